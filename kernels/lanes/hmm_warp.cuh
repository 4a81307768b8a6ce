// The lanes of the profile HMM recurrences on a GPU: a vector is one register in each thread of a warp.
#pragma once

#include "kernels/base/threads.cuh"
#include "kernels/hmm/passes.hpp"

#define WARPSEQ_HMM_TARGET warp
#define WARPSEQ_HMM_INLINE __device__ __forceinline__
#ifdef __CUDA_ARCH__
#define WARPSEQ_HMM_PRAGMA(text) _Pragma(#text)
#else
#define WARPSEQ_HMM_PRAGMA(text)
#endif
#define WARPSEQ_HMM_UNROLL_BY(count) WARPSEQ_HMM_PRAGMA(unroll(count))

namespace warpseq::hmm::warp {

/// A pointer that the compiler must keep as it is. It would otherwise add the thread's offset anew at each load,
/// instead of using constant displacements from this one.
template <class T>
WARPSEQ_HMM_INLINE T* opaque(T* pointer) {
#ifdef __CUDA_ARCH__
  asm("" : "+l"(pointer));
#endif
  return pointer;
}

/// Two lanes in each thread. A score from 0 to 256 is held as a half float in 256ths, whose saturating addition stops
/// it at both ends, and whose bits order as an integer's. So additions and maxima run in different pipelines.
struct StripLanes {
  using Vector = uint32_t;
  struct Gains {
    uint4 part[kStripDepth / 4];
  };

#ifdef __CUDA_ARCH__
  static WARPSEQ_HMM_INLINE uint32_t encode(int score) {
    uint16_t half;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(static_cast<float>(score) * 0x1p-8F));
    return half;
  }
  static WARPSEQ_HMM_INLINE int decode(uint32_t half) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(static_cast<uint16_t>(half)));
    return static_cast<int>(value * 256);
  }
  static WARPSEQ_HMM_INLINE Vector add(Vector a, Vector b) {
    Vector sum;
    asm("add.sat.f16x2 %0, %1, %2;" : "=r"(sum) : "r"(a), "r"(b));
    return sum;
  }
#else
  static uint32_t encode(int score) { return static_cast<uint16_t>(score); }
  static int decode(uint32_t half) { return static_cast<int16_t>(half); }
  static Vector add(Vector a, Vector b) {
    const auto clamped = [](int sum) { return encode(sum < 0 ? 0 : sum > 256 ? 256 : sum); };
    return clamped(decode(a) + decode(b)) | clamped(decode(a >> 16) + decode(b >> 16)) << 16;
  }
#endif

  static WARPSEQ_HMM_INLINE Vector zero() { return 0; }
  static WARPSEQ_HMM_INLINE Vector max(Vector a, Vector b, Vector c) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800 && __CUDA_ARCH__ < 900
    asm("max.f16x2 %0, %0, %1;" : "+r"(b) : "r"(c));
    asm("max.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    return a;
#else
    return __vimax3_s16x2(a, b, c);
#endif
  }
  static WARPSEQ_HMM_INLINE Vector rotate(Vector value) {
    return __byte_perm(__shfl_sync(kFullWarp, value, static_cast<int>(warp_lane() + kWarpSize - 1)), value, 0x5432);
  }
  static WARPSEQ_HMM_INLINE Vector extend(Vector cell, const Gains& gains, int slot) {
    const uint4& part = gains.part[slot / 4];
    return add(cell, slot % 4 == 0 ? part.x : slot % 4 == 1 ? part.y : slot % 4 == 2 ? part.z : part.w);
  }
  static WARPSEQ_HMM_INLINE Vector exchange_first(Vector value, uint16_t& other) {
    const uint32_t incoming = other;
    other = static_cast<uint16_t>(value);
    return warp_lane() == 0 ? (value & 0xffff0000U) | incoming : value;
  }
};

/// The greatest of the warp's values, in every thread.
WARPSEQ_HMM_INLINE int warp_highest(int value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
    value = max(value, __shfl_xor_sync(kFullWarp, value, distance));
  }
  return value;
#else
  return __reduce_max_sync(kFullWarp, value);
#endif
}

/// Two 16-bit scores in each thread.
struct WordLanes {
  using Vector = uint32_t;

  static constexpr WARPSEQ_HMM_INLINE int count() { return 2 * kWarpSize; }
  static WARPSEQ_HMM_INLINE bool leads() { return warp_lane() == 0; }
  static WARPSEQ_HMM_INLINE Vector all(int value) { return __byte_perm(value, 0, 0x1010); }
  /// Where this thread's lanes start in a table or row.
  template <class T>
  static WARPSEQ_HMM_INLINE T* own(T* all) {
    return opaque(all + 2 * warp_lane());
  }
  static WARPSEQ_HMM_INLINE Vector load(const int16_t* from) { return *reinterpret_cast<const Vector*>(from); }
  static WARPSEQ_HMM_INLINE Vector table(const int16_t* from) { return __ldg(reinterpret_cast<const Vector*>(from)); }
  static WARPSEQ_HMM_INLINE void store(Vector value, int16_t* to) { *reinterpret_cast<Vector*>(to) = value; }
  /// Saturating, which takes several instructions.
  static WARPSEQ_HMM_INLINE Vector add(Vector a, Vector b) { return __vaddss2(a, b); }
  static WARPSEQ_HMM_INLINE Vector add_in_range(Vector a, Vector b) { return __vadd2(a, b); }
  static WARPSEQ_HMM_INLINE Vector max(Vector a, Vector b) { return __vmaxs2(a, b); }
  static WARPSEQ_HMM_INLINE Vector add_max(Vector a, Vector b, Vector c) { return max(add(a, b), c); }
  static WARPSEQ_HMM_INLINE bool any_greater(Vector a, Vector b) { return __any_sync(kFullWarp, max(a, b) != b); }
  static WARPSEQ_HMM_INLINE int highest(Vector value) {
    return warp_highest(static_cast<int>(max(value, value << 16)) >> 16);
  }
  static WARPSEQ_HMM_INLINE Vector shift_up(Vector value) {
    const Vector below = __shfl_up_sync(kFullWarp, value, 1);
    return __byte_perm(leads() ? all(kWordLowest) : below, value, 0x5432);
  }
  /// The highest lane gets the lowest.
  static WARPSEQ_HMM_INLINE Vector rotate_down(Vector value) {
    return __byte_perm(value, __shfl_sync(kFullWarp, value, static_cast<int>(warp_lane() + 1)), 0x5432);
  }
  static WARPSEQ_HMM_INLINE Vector rotate_up(Vector value) { return StripLanes::rotate(value); }
};

/// The serial steps of a bundle's rows: four threads of one warp for each task.
struct QuadLanes {
  using Vector = float;
  static constexpr int kTasks = 1;  ///< that one thread sees

  float* row;          ///< from this thread's lane in its task's first plane
  const float* links;  ///< from its lane in the block's
  int plane_size;
  int own_task;
  unsigned used;

  /// Where the transitions that these steps need lie among a node's `kLinks`.
  static constexpr WARPSEQ_HMM_INLINE int link_of(int which) {
    return which == kMD ? 0 : which == kDD ? 1 : which == kDM ? 2 : 3;
  }

  /// Calls `use(step, load(step))` for `count` steps. False if `go_on`, which is asked now and then, said no. The loads
  /// run some steps ahead, because no other warp hides their latency.
  template <class Load, class Use, class GoOn>
  static WARPSEQ_HMM_INLINE bool sweep_while(int count, Load load, Use use, GoOn go_on) {
    constexpr int kAhead = sizeof(load(0)) > sizeof(float2) ? 4 : 8;
    decltype(load(0)) loaded[kAhead] = {};
    WARPSEQ_UNROLL
    for (int step = 0; step < kAhead; ++step) {
      if (step < count) loaded[step] = load(step);
    }
    int first = 0;
    const auto take = [&](bool near_end) {
      WARPSEQ_UNROLL
      for (int step = 0; step < kAhead; ++step) {
        if (!near_end || step < count - first) use(first + step, loaded[step]);
        if (!near_end || kAhead + step < count - first) loaded[step] = load(first + kAhead + step);
      }
      first += kAhead;
      return go_on();
    };
    WARPSEQ_HMM_UNROLL_BY(1)
    while (first + 2 * kAhead <= count) {
      if (!take(false)) return false;
    }
    WARPSEQ_HMM_UNROLL_BY(1)
    while (first < count) {
      if (!take(true)) return false;
    }
    return true;
  }

  [[nodiscard]] WARPSEQ_HMM_INLINE int task_at(int) const { return own_task; }
  static WARPSEQ_HMM_INLINE int place() { return static_cast<int>(threadIdx.x % kQuad); }
  static WARPSEQ_HMM_INLINE Vector all(float value) { return value; }
  static WARPSEQ_HMM_INLINE Vector lane() { return static_cast<float>(place()); }
  static WARPSEQ_HMM_INLINE Vector max(Vector a, Vector b) { return fmaxf(a, b); }
  static WARPSEQ_HMM_INLINE Vector select(bool mask, Vector yes, Vector no) { return mask ? yes : no; }
  [[nodiscard]] WARPSEQ_HMM_INLINE bool any(bool mask) const { return __any_sync(used, mask); }
  [[nodiscard]] WARPSEQ_HMM_INLINE Vector shift_up(Vector value, Vector first) const {
    return select(place() == 0, first, __shfl_up_sync(used, value, 1, kQuad));
  }
  [[nodiscard]] WARPSEQ_HMM_INLINE Vector shift_down(Vector value) const {
    return select(place() == kQuad - 1, 0, __shfl_down_sync(used, value, 1, kQuad));
  }
  [[nodiscard]] WARPSEQ_HMM_INLINE Vector task_sum(Vector value) const {
    value += __shfl_xor_sync(used, value, 1);
    return value + __shfl_xor_sync(used, value, 2);
  }
  [[nodiscard]] WARPSEQ_HMM_INLINE Vector task_max(Vector value) const {
    value = max(value, __shfl_xor_sync(used, value, 1));
    return max(value, __shfl_xor_sync(used, value, 2));
  }

  [[nodiscard]] WARPSEQ_HMM_INLINE Vector get(int slot, int plane) const {
    return (row + plane * plane_size)[ptrdiff_t{slot} * kQuad];
  }
  WARPSEQ_HMM_INLINE void set(int slot, int plane, Vector value) const {
    (row + plane * plane_size)[ptrdiff_t{slot} * kQuad] = value;
  }
  [[nodiscard]] WARPSEQ_HMM_INLINE const float* own_transitions(const float*) const { return links; }
  static WARPSEQ_HMM_INLINE Vector transition(const float* own, int slot, int which) {
    const float2 two =
        reinterpret_cast<const float2*>(own)[ptrdiff_t{slot} * (kQuad * kLinks / 2) + link_of(which) / 2];
    return link_of(which) % 2 == 0 ? two.x : two.y;
  }
  template <class ValueOf>
  [[nodiscard]] WARPSEQ_HMM_INLINE Vector from_tasks(ValueOf value_of) const {
    return value_of(own_task);
  }
  /// Calls `visit(task, its values...)` for each task.
  template <class Visit, class... Vectors>
  WARPSEQ_HMM_INLINE void for_tasks(Visit visit, Vectors... values) const {
    if (place() == 0) visit(own_task, values...);
    __syncwarp(used);
  }
};

}  // namespace warpseq::hmm::warp
