// The GPU's lane type of local scores: two half floats in a register. Below `kCeiling`, a half float whose bits are the
// integer n is n times the least one, so the float pipes can add what the integer pipe compares. Higher scores are
// rounded, but never wrap. A negative number has a sign and a magnitude. `ScorePairs` documents the operations.
#pragma once

#include <cuda_fp16.h>

#include <cstring>

#include "kernels/base/portable.hpp"

namespace warpseq::lanes {

struct ScoreHalves {
  using Vector = uint32_t;
  static constexpr int kFloor = 0, kCeiling = 2048;
  static constexpr bool kSumsStopAtFloor = true;
  /// Brings any score to the floor.
  static constexpr Vector kNever = 0xbc00bc00;

  static WARPSEQ_INLINE Vector pair(int low, int high) {
    const auto bits_of = [](int value) { return static_cast<Vector>(value < 0 ? 0x8000 - value : value); };
    return bits_of(low) | bits_of(high) << 16;
  }
  static WARPSEQ_INLINE Vector splat(int value) { return pair(value, value); }

  static __device__ Vector add(Vector score, Vector gain) {
    return cast<Vector>(__hadd2_sat(cast<__half2>(score), cast<__half2>(gain)));
  }
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800 && __CUDA_ARCH__ != 900 && __CUDA_ARCH__ != 1000
  static __device__ Vector max(Vector a, Vector b) { return cast<Vector>(__hmax2(cast<__half2>(a), cast<__half2>(b))); }
  static __device__ Vector max3(Vector a, Vector b, Vector c) { return max(max(a, c), b); }
  static __device__ Vector add_max(Vector score, Vector penalty, Vector other) {
    return max(add(score, penalty), other);
  }
#else
  static __device__ Vector max3(Vector a, Vector b, Vector c) { return __vimax3_s16x2(a, b, c); }
  /// `penalty` is the same in both lanes, and not positive.
  static __device__ Vector add_max(Vector score, Vector penalty, Vector other) {
    return __viaddmax_s16x2(score, (-(penalty & 0x7fff) & 0xffff) * 0x10001U, other);
  }
#endif

 private:
  template <class To, class From>
  static __device__ To cast(From from) {
    To to;
    memcpy(static_cast<void*>(&to), static_cast<const void*>(&from), sizeof(to));
    return to;
  }
};

}  // namespace warpseq::lanes
