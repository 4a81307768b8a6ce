// One batch's way through the kernels: a group of profiles against a chunk of proteins.
#pragma once

#include <vector>

#include "kernels/hmm/domains.hpp"
#include "kernels/hmm/filters.hpp"
#include "stages/hmmscan/group.hpp"
#include "stages/hmmscan/rounds.hpp"

namespace warpseq::hmmscan {

struct Envelope {
  uint32_t match = 0;
  int region_from = 0, from = 0, to = 0;
  hmm::Alignment alignment;
  std::vector<hmm::Column> columns;  ///< if they were asked for
};

/// A pair that passed all filters, or is about to.
struct Match {
  uint32_t model = 0, target = 0;
  float null = 0;        ///< the bias filter's null model
  float forward = 0;     ///< in nats
  float correction = 0;  ///< for the composition of all its regions
  float expected_domains = 0;
  int regions = 0, split_regions = 0;
  std::vector<Envelope> envelopes;  ///< in order of start
};

/// The pairs that pass SSV, MSV, bias and Viterbi, whose models then have their tables. Sets the MSV and bias counts of
/// `passed`, which has an item for each target in a scan, and for each model in a search.
std::vector<hmm::Pair> run_filters(const Batch& batch, const Group& group, const Options& options,
                                   Span<hmm::Passed> passed);

/// Those of `pairs` that pass Forward. With `trust_msv` it also keeps, untested, those whose MSV score alone would:
/// `define_domains` runs Forward anyway.
std::vector<Match> run_forward(const Batch& batch, Span<const hmm::Pair> pairs, bool trust_msv);

inline bool passes_forward(const Batch& batch, const Match& match) {
  // No path exists through a sequence of stops alone.
  return std::isfinite(match.forward) &&
         hmm::bits_over(match.forward, match.null) >= batch.host_models[match.model].cutoffs.forward;
}

/// Drops the matches that fail Forward, finds the others' regions and envelopes, and scores and aligns those.
void define_domains(const Batch& batch, std::vector<Match>& matches, uint32_t seed, bool keep_columns);

}  // namespace warpseq::hmmscan
