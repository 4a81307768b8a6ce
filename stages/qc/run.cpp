#include <atomic>
#include <filesystem>

#include "libcore/cli/fail.hpp"
#include "libcore/io/input_file.hpp"
#include "libcore/io/outputs.hpp"
#include "stages/qc/reports.hpp"

namespace warpseq::qc {
namespace {

namespace fs = std::filesystem;

constexpr double kCpuSecondsPerByte = 1.5e-9;
/// With nothing to write, a worker mostly waits for inflate, so more of them keep the cores reading.
constexpr int kStreams = 6;
/// How many samples are open at once. Each holds some 15 MB of counts.
constexpr size_t kOpenPerThread = 4, kMostOpen = 32;
/// What a worker may hold for a sample of long reads.
constexpr size_t kCountBytes = size_t{128} << 20;

/// A sample's outputs. They are opened before the work, so that a folder without permission is seen at once.
struct ReportFiles {
  ReportFiles(const Source& source, const Options& options, Outputs& outputs)
      : folder(source.stem.string() + "_fastqc"),
        page(outputs.open(folder + ".html")),
        json(outputs.open(source.stem.string() + ".qc.json")) {
    if (!options.extract || !options.delete_zip) zip = &outputs.open(folder + ".zip");
    if (!options.extract) return;
    for (const char* name : kArchived) extracted.push_back(&outputs.open(folder + "/" + name));
  }

  static constexpr std::array kArchived = {"summary.txt", "fastqc_data.txt", "fastqc_report.html"};

  std::string folder;
  OutputFile &page, &json;
  OutputFile* zip = nullptr;
  std::vector<OutputFile*> extracted;
};

SampleResult report_on(const Sample& sample, Runtime& runtime, const ReportFiles& files) {
  const Modules modules = run_modules(sample);
  const std::vector<NamedText> archived = {
      {ReportFiles::kArchived[0], summary_text(sample, modules)},
      {ReportFiles::kArchived[1], data_text(modules)},
      {ReportFiles::kArchived[2], html_report(sample, modules, runtime.on_gpu() ? "GPU" : "CPU")}};
  const auto write = [](OutputFile& file, std::string_view text) {
    file.write(text);
    file.finish();
  };
  write(files.page, archived.back().text);
  write(files.json, json_report(sample, modules, runtime.device_name()));
  for (size_t index = 0; index < files.extracted.size(); ++index) write(*files.extracted[index], archived[index].text);
  if (files.zip != nullptr) {
    write_zip(files.zip->working_path(), files.zip->name(), fs::path(files.folder).filename(), archived);
    files.zip->finish();
  }

  SampleResult result{sample.summary.file_name, sample.summary.reads, sample.summary.bases, {}, {}};
  for (const Module& module : modules) {
    if (module.grade != report::Grade::pass)
      (module.grade == report::Grade::warn ? result.warnings : result.failures).push_back(module.name);
  }
  return result;
}

}  // namespace

Result run(const Options& options) {
  const std::vector<Source> sources = find_sources(options);
  const Settings settings = load_settings(options);
  std::vector<std::string> files;
  for (const Source& source : sources) files.insert(files.end(), source.files.begin(), source.files.end());
  // One program may be writing all the pipes, so none must wait for a worker.
  const int pipes = static_cast<int>(std::min<size_t>(std::ranges::count_if(sources, &Source::is_pipe), kMostOpen));
  RuntimeOptions with_pipes = options.runtime;
  with_pipes.threads = std::max(with_pipes.threads > 0 ? with_pipes.threads : available_threads(), pipes);
  Runtime runtime(
      "warpseq-qc", with_pipes,
      {.cpu_seconds = estimate_text_bytes(files) * kCpuSecondsPerByte, .streams_per_gpu = std::max(kStreams, pipes)});
  files.insert(files.end(), {options.adapters, options.contaminants, options.limits});
  Outputs outputs(files);
  Result result;
  result.samples.resize(sources.size());
  std::atomic<uint64_t> reads = 0;
  size_t most_open = std::min(kMostOpen, kOpenPerThread * runtime.threads());
  if (runtime.on_gpu()) {
    most_open = std::min(most_open, std::max<size_t>(runtime.bytes_per_gpu_worker() / kCountBytes, pipes));
  }
  for (size_t first = 0; first < sources.size(); first += most_open) {
    const auto group = std::span(sources).subspan(first, std::min(most_open, sources.size() - first));
    std::vector<ReportFiles> reports;
    for (const Source& source : group) reports.emplace_back(source, options, outputs);
    const std::vector<Counts> counts = measure(runtime, group, options, settings, [&](size_t more, double done) {
      const double samples_done = static_cast<double>(first) + done * static_cast<double>(group.size());
      runtime.log().progress(reads += more, "reads",
                             done < 0 ? done : samples_done / static_cast<double>(sources.size()));
    });
    runtime.for_each_on_host(group.size(), [&](Worker&, size_t index) {
      const Sample sample{options, settings, counts[index], summarise(group[index].file_name, counts[index])};
      result.samples[first + index] = report_on(sample, runtime, reports[index]);
    });
  }
  outputs.commit();
  for (const SampleResult& sample : result.samples) {
    runtime.log().info(fmt::format("{}: {} reads, {}; checks with a warning: {}, failed: {}", sample.name,
                                   with_commas(sample.reads), report::base_count(sample.bases), sample.warnings.size(),
                                   sample.failures.size()));
  }
  return result;
}

}  // namespace warpseq::qc
