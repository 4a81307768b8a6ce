// The lane type of one 32-bit score, for paths and for scores past 16 bits. `ScorePairs` documents the operations.
#pragma once

#include <algorithm>

#include "kernels/base/portable.hpp"

namespace warpseq::lanes {

struct ScalarLane {
  using Score = int32_t;
  using Vector = int32_t;
  using Mask = bool;
  static constexpr int kCount = 1;

  static WARPSEQ_INLINE Vector splat(int value) { return value; }
  template <class Function>
  static WARPSEQ_INLINE Vector gather(Function value_of) {
    return value_of(0);
  }
  static WARPSEQ_INLINE void store(Vector vector, Score* values) { *values = vector; }

  static WARPSEQ_INLINE Vector max(Vector a, Vector b) { return std::max(a, b); }
  static WARPSEQ_INLINE Vector add(Vector a, Vector b) { return a + b; }
  static WARPSEQ_INLINE Vector max3(Vector a, Vector b, Vector c) { return std::max(std::max(a, b), c); }
  static WARPSEQ_INLINE Vector add_max(Vector a, Vector b, Vector c) { return std::max(a + b, c); }
  static WARPSEQ_INLINE Vector bit_xor(Vector a, Vector b) { return a ^ b; }

  static WARPSEQ_INLINE Mask greater(Vector a, Vector b) { return a > b; }
  static WARPSEQ_INLINE Mask equal(Vector a, Vector b) { return a == b; }
  static WARPSEQ_INLINE Mask both(Mask a, Mask b) { return a && b; }
  static WARPSEQ_INLINE bool any(Mask mask) { return mask; }
  static WARPSEQ_INLINE bool any_greater(Vector a, Vector b) { return a > b; }
  static WARPSEQ_INLINE Vector select(Mask mask, Vector yes, Vector no) { return mask ? yes : no; }
};

}  // namespace warpseq::lanes
