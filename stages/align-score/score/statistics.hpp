// What chance gives: Karlin and Altschul's statistics (PNAS 87:2264, 1990), with the correction for short sequences of
// Park, Sheetlin, Ma, Madden and Spouge (BMC Research Notes 5:286, 2012).
#pragma once

#include "libcore/runtime/runtime.hpp"
#include "stages/align-score/score/scoring.hpp"

namespace warpseq::align_score {

/// The shares of the 20 amino acids in a protein.
using Composition = std::array<double, 20>;

/// Drawn a little towards the usual shares, since a short protein says little.
Composition composition_of(const ScoreTable& table, Span<const uint8_t> codes);

struct Statistics {
  double lambda = 0, k = 0;
  /// The mean and the variance of a chance alignment's length are straight lines in its score.
  double length_slope = 0, length_offset = 0, variance_slope = 0, variance_offset = 0;
  double ungapped_lambda = 0;
  double filter_share = 0.04;  ///< of unrelated pairs, that the filter aims to pass

  [[nodiscard]] double bits(double score) const;
  /// The logarithm of the E-value in a database of one residue.
  [[nodiscard]] double log_chance(double score, int query_length, int target_length) const;
  /// At most that, whatever the target's length.
  [[nodiscard]] double least_log_chance(int score, int query_length) const;
  /// What a pair's score is worth, from a half to all of it: less if the two compositions favour high scores. It
  /// follows their ungapped lambda, as in Schäffer and others (Nucleic Acids Research 29:2994, 2001).
  [[nodiscard]] double worth(const ScoreTable& table, const Composition& query, const Composition& target) const;
  /// A sequence's `score::Entry::bar`.
  [[nodiscard]] int filter_bar(int length) const;
};

/// BLAST's published values for its default scores; for others, a fit to the scores of seeded random proteins. Throws
/// `Exit::usage` for scores that make no local alignments. `first_records` are those at the database's start.
Statistics find_statistics(Runtime& runtime, const ScoreTable& table, size_t first_records);

/// Replaces each window of low complexity by `score::kPadding`, which scores -1 against everything. The window and its
/// threshold are those that start a segment in Wootton and Federhen's SEG.
void mask_low_complexity(Span<uint8_t> codes);

}  // namespace warpseq::align_score
