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

/// The files that one report is about.
struct Source {
  std::vector<std::string> files;
  std::string file_name;
  fs::path stem;  ///< of the reports' paths
};

/// "NAME_001.fastq.gz" as "NAME.fastq.gz".
std::string casava_name(std::string name) {
  const size_t extension = std::min(name.rfind(".fastq"), name.rfind(".fq"));
  if (extension == std::string::npos || extension < 4) return name;
  const size_t mark = name.find_last_not_of("0123456789", extension - 1);
  return mark == extension - 4 && name[mark] == '_' ? name.erase(mark, 4) : name;
}

std::vector<Source> find_sources(const Options& options) {
  std::vector<Source> sources;
  for (const std::string& input : options.inputs) {
    const bool streamed = input == "-" || input == "stdin" || input.starts_with("stdin:");
    const fs::path path = !streamed ? input : input.size() > 6 ? input.substr(6) : "stdin";
    const std::string file_name = options.casava ? casava_name(path.filename()) : path.filename().string();
    std::string stem = file_name;
    for (const std::string_view extension :
         {".gz", ".bgz", ".txt", ".fastq", ".fq", ".fasta", ".fa", ".sam", ".bam", ".ubam", ".cram"}) {
      if (stem.ends_with(extension)) stem.resize(stem.size() - extension.size());
    }
    const fs::path folder = !options.output_folder.empty() ? fs::path(options.output_folder)
                            : input.starts_with("/dev/") && !input.starts_with("/dev/shm/") ? fs::path()
                                                                                            : path.parent_path();
    const auto same = std::ranges::find(sources, folder / stem, &Source::stem);
    if (same == sources.end()) {
      sources.push_back({{streamed ? "-" : input}, file_name, folder / stem});
    } else if (options.casava && file_name != path.filename() && std::ranges::count(same->files, input) == 0) {
      same->files.push_back(input);
    } else {
      fail(Exit::usage, "the reports of {} and {} would have the same name; give each its own run and --outdir.",
           same->files[0], input);
    }
  }
  return sources;
}

ReadInputs inputs_of(const Source& source) { return {.first = source.files, .second = {}, .pair_alignments = false}; }

SampleResult report_on(const Source& source, Runtime& runtime, const Options& options, const Settings& settings,
                       Outputs& outputs) {
  ReadReader reader(inputs_of(source));
  if (!options.format.empty() && (options.format == "fastq") != (reader.sam_header() == nullptr)) {
    fail(Exit::bad_input, "{} is not {}, as --format says.", source.files[0], options.format);
  }
  const std::string folder = source.stem.string() + "_fastqc";
  OutputFile& page = outputs.open(folder + ".html");
  const Counts counts = measure(runtime, reader, options, settings);
  const Sample sample{options, settings, counts, summarise(source.file_name, counts)};
  const Modules modules = run_modules(sample);

  const std::vector<NamedText> files = {
      {"summary.txt", summary_text(sample, modules)},
      {"fastqc_data.txt", data_text(modules)},
      {"fastqc_report.html", html_report(sample, modules, runtime.on_gpu() ? "GPU" : "CPU")}};
  page.write(files.back().text);
  outputs.open(source.stem.string() + ".qc.json").write(json_report(sample, modules, runtime.device_name()));
  if (!options.extract || !options.delete_zip) {
    write_zip(outputs.open(folder + ".zip").working_path(), folder + ".zip", fs::path(folder).filename(), files);
  }
  for (const auto& [name, text] : options.extract ? files : std::vector<NamedText>())
    outputs.open(folder + "/" + name).write(text);

  SampleResult result{source.file_name, sample.summary.reads, sample.summary.bases, {}, {}};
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
  for (const std::string& file : files) {
    // A missing file is reported before any work. A pipe can be opened only once.
    std::error_code unreadable;
    if (file != "-" && !fs::is_other(file, unreadable)) const InputFile readable(file);
  }
  Runtime runtime("warpseq-qc", options.runtime,
                  {.cpu_seconds = estimate_text_bytes(files) * kCpuSecondsPerByte,
                   .streams_per_gpu = kStreams,
                   .spare_cpu_workers = true});
  files.insert(files.end(), {options.adapters, options.contaminants, options.limits});
  Outputs outputs(files);
  Result result;
  for (const Source& source : sources) result.samples.push_back(report_on(source, runtime, options, settings, outputs));
  outputs.commit();
  for (const SampleResult& sample : result.samples) {
    runtime.log().info(fmt::format("{}: {} reads, {}; checks with a warning: {}, failed: {}", sample.name,
                                   with_commas(sample.reads), report::base_count(sample.bases), sample.warnings.size(),
                                   sample.failures.size()));
  }
  return result;
}

}  // namespace warpseq::qc
