// The small tables: qc's adapters, contaminants and limits, PROSITE files and substitution matrices. What is accepted
// is then used.
// Input: a digit for the kind, and the file.
#include "stages/hmmscan/patterns.hpp"
#include "stages/hmmscan/sequences.hpp"
#include "stages/qc/settings.hpp"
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

}  // namespace

void try_input(std::string_view input) {
  enum Kind : uint8_t { adapters, contaminants, limits, patterns, matrix };
  const unsigned kind = take_choice(input, 5);
  const MemoryFile file(input);
  accepts([&] {
    if (kind == adapters) try_qc_list({.adapters = file.path()});
    if (kind == contaminants) try_qc_list({.contaminants = file.path()});
    if (kind == limits) try_qc_list({.limits = file.path()});
    if (kind == patterns) try_patterns(file.path());
    if (kind == matrix) try_matrix(file.path());
  });
}

}  // namespace warpseq::fuzz
