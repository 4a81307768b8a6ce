#include "libcore/cli/fail.hpp"
#include "libcore/io/input_file.hpp"
#include "libcore/io/read_reader.hpp"
#include "libcore/report/page.hpp"
#include "stages/trim/trimmer.hpp"

namespace warpseq::trim {
namespace {

constexpr size_t kSampleSize = 50'000, kSampleBases = size_t{16} << 20;
/// Most of it is the aligner's columns.
constexpr size_t kGpuStackBytes = 3584;
constexpr double kCpuSecondsPerByte = 3e-9;

/// Ends the batches once --reads_to_process is reached.
struct EnoughReads : std::exception {};

ReadInputs find_inputs(const Options& options) {
  const auto& [first, second] = options.mates;
  if (first.inputs.empty() != options.files.from_stdin && first.inputs != std::vector<std::string>{"-"}) {
    fail(Exit::usage, "name the reads with either --in1 or --stdin; see warpseq-trim --help.");
  }
  if (options.files.interleaved_in && !second.inputs.empty()) fail(Exit::usage, "--interleaved_in takes no --in2.");
  return {.first = options.files.from_stdin ? std::vector<std::string>{"-"} : first.inputs,
          .second = second.inputs,
          .interleaved = options.files.interleaved_in || (options.files.interleaved && second.inputs.empty()),
          .keep_case = keeps_case(options)};
}

ReadBatch first_reads(ReadBatch batch, uint64_t count) {
  for (int mate = 0; mate < batch.mate_count; ++mate)
    batch.mates[mate].records = batch.mates[mate].records.first(count);
  return batch;
}

void trim_batches(Runtime& runtime, ReadReader& reader, Trimmer& trimmer, uint64_t limit) {
  try {
    reader.for_each_batch(runtime, {}, [&](Worker& worker, const ReadBatch& batch) {
      if (limit == 0) return trimmer.process(worker, batch);
      if (batch.first_index >= limit) throw EnoughReads();
      trimmer.process(worker, first_reads(batch, std::min<uint64_t>(batch.size(), limit - batch.first_index)));
    });
  } catch (const EnoughReads&) {
    runtime.log().info(fmt::format("stopped after {}, as --reads_to_process asks", with_commas(limit)));
  }
}

Result summarise(Log& log, const Options& options, const Plan& plan, const Figures& figures) {
  const Result result{figures.before.reads(), figures.before.bases(), figures.after.reads(), figures.after.bases(),
                      figures.counters[Counters::kAdapterReads]};
  for (const RuleCount& rule : options.report.verbose ? count_rules(plan, figures) : std::vector<RuleCount>()) {
    log.info(fmt::format("{}: {} reads dropped", rule.description, with_commas(rule.dropped)));
  }
  log.info(fmt::format("{} of {} reads passed ({}), {} had an adapter; {:.1f} s", with_commas(figures.passed()),
                       with_commas(result.reads_in), report::percent(report::share(figures.passed(), result.reads_in)),
                       with_commas(result.reads_with_adapter), log.seconds()));
  return result;
}

}  // namespace

Result run(const Options& options) {
  const ReadInputs inputs = find_inputs(options);
  std::vector<std::string> files = inputs.first;
  files.insert(files.end(), inputs.second.begin(), inputs.second.end());
  Runtime runtime("warpseq-trim", options.runtime,
                  {.cpu_seconds = estimate_text_bytes(files) * kCpuSecondsPerByte, .stack_bytes = kGpuStackBytes});
  ReadReader reader(inputs);
  check_options(options, reader.paired());
  const ReadBatch& sample = reader.sample(runtime, kSampleSize, kSampleBases);
  LaneCheck lanes(options.files, inputs, reader);
  lanes.check_sample(sample);
  Plan plan = make_plan(options, sample);
  CountedSequences starts[2];
  for (int mate = 0; mate < sample.mate_count && options.report.overrepresentation; ++mate) {
    starts[mate] = common_starts(sample.mates[mate], options.report.overrepresentation_sampling);
  }

  files.insert(files.end(), plan.adapters.files.begin(), plan.adapters.files.end());
  files.insert(files.end(),
               {options.adapters.fasta, options.mates[0].unwanted_barcodes, options.mates[1].unwanted_barcodes});
  Outputs outputs(files);
  Writers writers(options, {reader, inputs.first, sample.has_qualities}, plan.style, outputs);
  const auto open = [&](const std::string& path) {
    return path.empty() ? nullptr : &open_output(outputs, path, options.files);
  };
  OutputFile* const json = open(options.report.json);
  OutputFile* const html = open(options.report.html);
  plan.rules.routes = writers.routes();

  Trimmer trimmer(runtime, options, plan, lanes, writers, sample.mate_count);
  trim_batches(runtime, reader, trimmer, options.files.reads_to_process);
  lanes.finish();

  Figures figures = trimmer.figures();
  figures.device = runtime.device_name();
  for (int mate = 0; mate < 2; ++mate) figures.before.mates[mate].common_starts = starts[mate];
  if (json != nullptr) json->write(json_report(options, plan, figures));
  if (html != nullptr) html->write(html_report(options, plan, figures));
  outputs.commit();
  return summarise(runtime.log(), options, plan, figures);
}

}  // namespace warpseq::trim
