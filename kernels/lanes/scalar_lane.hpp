// The lane type of one 32-bit score, for the rare alignments that are not worth batching.
#pragma once

#include <algorithm>

#include "kernels/base/portable.hpp"

namespace warpseq::lanes {

struct ScalarLane {
  using Vector = int32_t;

  static WARPSEQ_INLINE Vector splat(int value) { return value; }
  static WARPSEQ_INLINE Vector add(Vector a, Vector b) { return a + b; }
  static WARPSEQ_INLINE Vector max3(Vector a, Vector b, Vector c) { return std::max(std::max(a, b), c); }
  static WARPSEQ_INLINE Vector add_max(Vector a, Vector b, Vector c) { return std::max(a + b, c); }
};

}  // namespace warpseq::lanes
