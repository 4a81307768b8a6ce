// Bit scores, E-values, thresholds and the order of hits.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stages/hmmscan/pipeline.hpp"
#include "stages/hmmscan/sequences.hpp"

namespace warpseq::hmmscan {

struct Score {
  float bits = 0;
  double bias = 0;  ///< the bits that the correction for composition took off
  double log_pvalue = 0;
  bool reported = false, included = false;

  /// Among `space` comparisons.
  [[nodiscard]] double evalue(double space) const;
};

struct Domain {
  Score score;
  int envelope_from = 0, envelope_to = 0, from = 0, to = 0, node_from = 0, node_to = 0;
  float accuracy = 0;  ///< the mean posterior probability of its alignment
  /// Only for the outputs that show alignments.
  std::vector<hmm::Column> columns;
  std::vector<uint8_t> codes;
};

struct Hit {
  const Profile* profile = nullptr;
  Sequence sequence;
  Score score;
  float expected_domains = 0;
  int regions = 0, split_regions = 0, overlaps = 0, envelopes = 0;
  std::vector<Domain> domains;

  [[nodiscard]] const Domain& best_domain() const;
  [[nodiscard]] int count_domains(bool Score::* flag) const;
};

/// One side of a comparison, as the reports show it.
struct Label {
  std::string_view name, accession, description;
  int length = 0;

  Label() = default;
  explicit Label(const Profile& profile)
      : name(profile.name), accession(profile.accession), description(profile.description), length(profile.length()) {}
  explicit Label(const Sequence& sequence)
      : name(sequence.name), description(sequence.description), length(sequence.length) {}
};

/// A query's hits, best first. They include some that are not reported, because HMMER's columns make room for those.
struct Query {
  Mode mode = Mode::scan;
  Label label;
  Span<Hit* const> hits;
  hmm::Passed passed;
  uint64_t target_count = 0, target_length = 0;
  double space = 0, domain_space = 0;

  [[nodiscard]] Label target(const Hit& hit) const {
    return mode == Mode::scan ? Label(*hit.profile) : Label(hit.sequence);
  }
};

/// Scores a match, unless it has no domain or could not be reported even if its target were the last one.
std::optional<Hit> make_hit(Match& match, const Profile& profile, const Chunk& chunk, const Options& options);

/// Sorts one query's hits, marks those that pass the thresholds, and returns the space of their conditional E-values.
double rank_hits(Span<Hit*> hits, double space, const Options& options);

/// Whether one score stands before another in a report.
bool ranks_higher(const Score& one, const Score& other, const Options& options);

/// Withdraws each reported domain that overlaps a better one of its sequence, and each hit that loses all of them.
void keep_best_per_region(std::vector<Hit>& hits);

}  // namespace warpseq::hmmscan
