#pragma once

#include "kernels/base/portable.hpp"

namespace warpseq::align {

/// No score falls below this, so 16-bit lanes never wrap. No alignment of a read can climb back from it.
inline constexpr int kFloorScore = -16000;
/// What a read's N costs.
inline constexpr int kUnknownPenalty = 1;

/// A gap of k bases costs open + k * extend.
struct GapCost {
  int open = 6, extend = 1;

  [[nodiscard]] WARPSEQ_HD int of(int length) const { return open + length * extend; }
};

struct Scoring {
  int match = 1, mismatch = 4;
  GapCost deletion, insertion;
  int clip[2] = {5, 5};  ///< at the read's 5' and 3' end
  int unpaired = 17;
  int min_score = 30;
  int min_seed_length = 19;
  int max_gap = 100;

  /// The score of a bare seed, which is what chance gives.
  [[nodiscard]] WARPSEQ_HD int seed_score() const { return min_seed_length * match; }
  /// Two scores this close may differ by a single error.
  [[nodiscard]] WARPSEQ_HD int one_error() const {
    const int gap = deletion.of(1) > insertion.of(1) ? deletion.of(1) : insertion.of(1);
    return gap > match + mismatch ? gap : match + mismatch;
  }
};

}  // namespace warpseq::align
