// Trim's config file, and through it every option, the adapters' notation, and the files of adapters and barcodes. What
// is accepted trims the reads, whose headers may hold tags that have to follow the cut.
// Input: a digit that says which option names the list, a digit for the output's format, and then, parted by form
// feeds, the config file, the list and the reads.
#include "warpseq/trim.hpp"

#include <algorithm>
#include "tests/fuzz/harness.hpp"

namespace warpseq::fuzz {
namespace {

/// So that no config makes a run read or write a file of the machine's. False if it cannot be kept from that.
bool confine(trim::Options& options, const std::string& reads) {
  for (trim::MateOptions& mate : options.mates) {
    mate.inputs.clear();
    mate.output = mate.unpaired_output = mate.unwanted_barcodes = "";
    const auto names_file = [](const std::string& notation) { return notation.find("file") != std::string::npos; };
    if (names_file(mate.adapter_sequence)) return false;
    if (std::ranges::any_of(mate.adapters, names_file, &trim::NotedAdapter::notation)) return false;
  }
  options.mates[0].inputs = {reads};
  options.mates[0].output = kNowhere;
  options.files = {.interleaved = options.files.interleaved,
                   .phred64 = options.files.phred64,
                   .quality_base = options.files.quality_base,
                   .reads_to_process = options.files.reads_to_process,
                   .merged_output = options.merge ? kNowhere : ""};
  options.adapters.fasta = options.report.json = options.report.html = "";
  options.runtime = runtime_options();
  return true;
}

/// Declaring the options takes longer than a run, and most inputs have the config of the one before them.
trim::Options parse_config(const std::string& text) {
  static std::string last_text;
  static trim::Options last;
  if (text != last_text) {
    last = trim::parse_options({"--config", MemoryFile(text).path()}).value_or(trim::Options{});
    last_text = text;
  }
  return last;
}

}  // namespace

void try_input(std::string_view input) {
  enum Use : uint8_t { unused, adapter_fasta, back_adapters, front_adapters, barcodes };
  constexpr trim::OutputFormat kFormats[] = {trim::OutputFormat::fastq, trim::OutputFormat::fasta,
                                             trim::OutputFormat::bam};
  const unsigned use = take_choice(input, 5), format = take_choice(input, std::size(kFormats));
  const std::string config = take_part(input);
  const MemoryFile list(take_part(input));
  if (is_packed(input)) return;
  const MemoryFile reads(input);

  accepts([&] {
    trim::Options options = parse_config(config);
    if (!confine(options, reads.path())) return;
    options.files.format = kFormats[format];
    trim::MateOptions& first = options.mates[0];
    if (use == adapter_fasta) options.adapters.fasta = list.path();
    if (use == back_adapters) first.adapters.push_back({trim::NotedAdapter::Place::back, "file:" + list.path()});
    if (use == front_adapters) first.adapters.push_back({trim::NotedAdapter::Place::front, "^file:" + list.path()});
    if (use == barcodes) first.unwanted_barcodes = list.path();
    const trim::Result result = trim::run(options);
    require(result.reads_out <= result.reads_in && result.bases_out <= result.bases_in, "trimming adds nothing");
  });
}

}  // namespace warpseq::fuzz
