// The GPU's lane type of signed 16-bit scores: two in a register. Sums wrap. Hopper does add_max and max3 in one
// instruction each, and the toolkit spells them out for older cards.
#pragma once

#include <cuda_runtime.h>

#include "kernels/base/portable.hpp"

namespace warpseq::lanes {

struct ScorePairs {
  using Score = int16_t;
  using Vector = uint32_t;
  using Mask = uint32_t;
  static constexpr int kCount = 2;

  static __device__ Vector splat(int value) { return (value & 0xffff) * 0x10001U; }
  /// Lane i gets `value_of(i)`.
  template <class Function>
  static __device__ Vector gather(Function value_of) {
    return __byte_perm(value_of(0), value_of(1), 0x5410);
  }
  static __device__ void store(Vector vector, int16_t* values) {
    values[0] = static_cast<int16_t>(vector);
    values[1] = static_cast<int16_t>(vector >> 16);
  }

  static __device__ Vector add(Vector a, Vector b) { return __vadd2(a, b); }
  static __device__ Vector max(Vector a, Vector b) { return __vmaxs2(a, b); }
  static __device__ Vector max3(Vector a, Vector b, Vector c) { return __vimax3_s16x2(a, b, c); }
  static __device__ Vector add_max(Vector a, Vector b, Vector c) { return __viaddmax_s16x2(a, b, c); }
  static __device__ Vector bit_xor(Vector a, Vector b) { return a ^ b; }
  /// Bits `lowest` and `lowest` + 1 of each lane, times 256.
  static __device__ Vector two_bits(Vector a, int lowest) { return (a >> lowest & 0x30003U) << 8; }

  static __device__ Mask greater(Vector a, Vector b) { return __vcmpgts2(a, b); }
  static __device__ Mask equal(Vector a, Vector b) { return __vcmpeq2(a, b); }
  static __device__ Mask both(Mask a, Mask b) { return a & b; }
  static __device__ bool any(Mask mask) { return mask != 0; }
  static __device__ bool any_greater(Vector a, Vector b) { return max(a, b) != b; }
  static __device__ Vector select(Mask mask, Vector yes, Vector no) { return (yes & mask) | (no & ~mask); }
};

}  // namespace warpseq::lanes
