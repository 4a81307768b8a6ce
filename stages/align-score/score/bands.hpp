// How far from its main diagonal a pair must be swept.
#pragma once

#include <array>

#include "kernels/score/sweep.hpp"

namespace warpseq::align_score {

inline constexpr int kNoBand = score::Task{}.band;

/// A band that holds both corners and a little drift, if it costs a small part of a whole sweep; else `kNoBand`.
int trial_band(const score::Task& task, bool on_gpu);

/// Gives a task the band that no alignment can leave and still reach a score. To lie some columns off the diagonal, it
/// must leave as many residues unmatched, and from a corner it must also pay for a gap.
class BandFinder {
 public:
  BandFinder(const score::Scheme& scheme, const uint8_t* queries, const uint8_t* targets);

  /// For alignments that start and end at `bound`.
  [[nodiscard]] score::Task forwards(score::Task task, score::Bound bound, int score) const;
  /// For reversed stretches, and alignments from their corner.
  [[nodiscard]] score::Task backwards(score::Task task, int score) const;

 private:
  /// How many of `codes` may go unmatched, if each costs `extra` beyond its match, and the rest must gain `needed`.
  [[nodiscard]] int most_unmatched(Span<const uint8_t> codes, int64_t needed, int extra) const;

  const score::Scheme& scheme_;
  const uint8_t *queries_, *targets_;
  std::array<int8_t, score::kCodes> best_{};  ///< of each code, and at least 0
};

}  // namespace warpseq::align_score
