// The small tables: qc's adapters, contaminants and limits, PROSITE files, substitution matrices, and trim's
// adapters as a notation and as FASTA. What is accepted is then used.
// Input: a digit for the kind, and the file.
#include "stages/hmmscan/patterns.hpp"
#include "stages/hmmscan/sequences.hpp"
#include "stages/qc/settings.hpp"
#include "stages/trim/adapter_set.hpp"
#include "tests/fuzz/harness.hpp"
#include "warpseq/align_score.hpp"

namespace warpseq::fuzz {
namespace {

void try_qc_list(const qc::Options& options) {
  qc::possible_source("AGATCGGAAGAGCACACGTCTGAACTCC", qc::load_settings(options).contaminants);
}

void try_patterns(const std::string& path) {
  constexpr int kLength = 40;
  const hmmscan::PatternLibrary library = hmmscan::read_patterns(path);
  std::vector<uint8_t> codes(kLength);
  for (int at = 0; at < kLength; ++at) codes[at] = at % hmm::kCodes;
  hmmscan::Chunk proteins;
  proteins.add("every-code", "", codes);
  proteins.finish();
  runtime().for_each(1, [&](Worker& worker, size_t) {
    for (const auto& match : find_patterns(worker, library, 0, library.patterns.size(), proteins.targets())) {
      require(1 <= match.from && match.from <= match.to && match.to <= kLength, "a match lies within its protein");
    }
  });
}

void try_matrix(const std::string& path) {
  static const MemoryFile queries(">q\nACCAAACAC\n"), targets(">t\nCAACCCAACAAC\n");
  align_score::run(align_score::PairsOptions{.queries = queries.path(),
                                             .targets = targets.path(),
                                             .output = kNowhere,
                                             .cigar = true,
                                             .scores = {.matrix = path},
                                             .runtime = runtime_options()});
}

void try_notation(std::string_view text) {
  const auto side = static_cast<trim::Side>(take_choice(text, 3));
  if (text.find("file") != std::string_view::npos) return;
  trim::AdapterSet set;
  set.add_cutadapt(std::string(text), side, {});
  for (const trim::Adapter& adapter : set.adapters) {
    require(1 <= adapter.min_overlap && adapter.min_overlap <= adapter.length, "an adapter's overlap fits it");
  }
}

void try_adapter_fasta(const std::string& path) {
  trim::AdapterSet set;
  for (const trim::AdapterSet::Label& label : trim::read_adapter_fasta(path)) set.add_fastp(label, 5, false);
}

}  // namespace

void try_input(std::string_view input) {
  enum Kind : uint8_t { adapters, contaminants, limits, patterns, matrix, notation, adapter_fasta };
  const unsigned kind = take_choice(input, 7);
  const MemoryFile file(input);
  accepts([&] {
    if (kind == adapters) try_qc_list({.adapters = file.path()});
    if (kind == contaminants) try_qc_list({.contaminants = file.path()});
    if (kind == limits) try_qc_list({.limits = file.path()});
    if (kind == patterns) try_patterns(file.path());
    if (kind == matrix) try_matrix(file.path());
    if (kind == notation) try_notation(input);
    if (kind == adapter_fasta) try_adapter_fasta(file.path());
  });
}

}  // namespace warpseq::fuzz
