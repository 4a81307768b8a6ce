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
#define WARPSEQ_HMM_UNROLL WARPSEQ_HMM_PRAGMA(unroll)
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

  const uint4* strip;  ///< in shared memory, from this thread's place in [code][part][thread]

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
    return __byte_perm(__shfl_sync(kFullWarp, value, static_cast<int>((warp_lane() - 1) % kWarpSize)), value, 0x5432);
  }
  static WARPSEQ_HMM_INLINE uint32_t four_codes(const uint8_t* codes) {
    return __ldg(reinterpret_cast<const uint32_t*>(codes));
  }
  [[nodiscard]] WARPSEQ_HMM_INLINE Gains gains(uint32_t code) const {
    const uint4* row = strip + code * (kStripDepth / 4) * kWarpSize;
    return {{row[0], row[kWarpSize], row[2 * kWarpSize], row[3 * kWarpSize]}};
  }
  static WARPSEQ_HMM_INLINE Vector extend(Vector cell, const Gains& gains, int slot) {
    const uint4& part = gains.part[slot / 4];
    return add(cell, slot % 4 == 0 ? part.x : slot % 4 == 1 ? part.y : slot % 4 == 2 ? part.z : part.w);
  }
  static WARPSEQ_HMM_INLINE Vector exchange_first(Vector value, uint16_t& other) {
    if (warp_lane() != 0) return value;
    const uint32_t incoming = other;
    other = static_cast<uint16_t>(value);
    return (value & 0xffff0000U) | incoming;
  }
};

/// A 32-bit score in each thread. It needs no saturation: a value below the 16-bit range loses every later maximum,
/// and one above it ends the filter.
struct WordLanes {
  using Vector = int;

  static constexpr WARPSEQ_HMM_INLINE int count() { return kWarpSize; }
  static WARPSEQ_HMM_INLINE bool leads() { return warp_lane() == 0; }
  static WARPSEQ_HMM_INLINE Vector all(int value) { return value; }
  /// Where this thread's lane starts in a table or row.
  template <class T>
  static WARPSEQ_HMM_INLINE T* own(T* all) {
    return opaque(all + warp_lane());
  }
  static WARPSEQ_HMM_INLINE Vector load(const int16_t* from) { return *from; }
  static WARPSEQ_HMM_INLINE Vector table(const int16_t* from) { return __ldg(from); }
  static WARPSEQ_HMM_INLINE void store(Vector value, int16_t* to) {
    *to = static_cast<int16_t>(max(value, kWordLowest));
  }
  static WARPSEQ_HMM_INLINE Vector add(Vector a, Vector b) { return a + b; }
  static WARPSEQ_HMM_INLINE Vector max(Vector a, Vector b) { return a > b ? a : b; }
  static WARPSEQ_HMM_INLINE Vector add_max(Vector a, Vector b, Vector c) { return __viaddmax_s32(a, b, c); }
  static WARPSEQ_HMM_INLINE bool any_greater(Vector a, Vector b) { return __any_sync(kFullWarp, a > b); }
  static WARPSEQ_HMM_INLINE int highest(Vector value) {
    for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
      value = max(value, __shfl_xor_sync(kFullWarp, value, distance));
    }
    return value;
  }
  static WARPSEQ_HMM_INLINE Vector shift_up(Vector value) {
    const Vector below = __shfl_up_sync(kFullWarp, value, 1);
    return leads() ? kWordLowest : below;
  }
};

/// Four threads for each task of a bundle. The warp's other threads have left.
struct QuadLanes {
  using Vector = float;
  using Rows = const float*;
  static constexpr int kTasks = 1;  ///< that one thread sees
  static constexpr int kLoadsAhead = 8;

  float* row;  ///< this thread's own
  unsigned used;

  static WARPSEQ_HMM_INLINE int task() { return static_cast<int>(threadIdx.x / kQuad); }
  static WARPSEQ_HMM_INLINE int task_at(int) { return task(); }
  static WARPSEQ_HMM_INLINE int place() { return static_cast<int>(threadIdx.x % kQuad); }
  static WARPSEQ_HMM_INLINE Vector all(float value) { return value; }
  static WARPSEQ_HMM_INLINE Vector lane() { return static_cast<float>(place()); }
  static WARPSEQ_HMM_INLINE Vector max(Vector a, Vector b) { return a > b ? a : b; }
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

  [[nodiscard]] WARPSEQ_HMM_INLINE Vector get(int slot, int state) const {
    return row[ptrdiff_t{slot} * kStates + state];
  }
  WARPSEQ_HMM_INLINE void set(int slot, int state, Vector value) const {
    row[ptrdiff_t{slot} * kStates + state] = value;
  }
  /// Where this thread starts in a matrix's row, in a table of match odds, and in one of transitions.
  static WARPSEQ_HMM_INLINE float* own_cells(float* cells) { return opaque(cells + threadIdx.x); }
  static WARPSEQ_HMM_INLINE const float* own_odds(const float* odds) { return opaque(odds + place()); }
  static WARPSEQ_HMM_INLINE const float* own_transitions(const float* odds) {
    return opaque(odds + transition_place(true, 0, place(), 0));
  }
  static WARPSEQ_HMM_INLINE Vector load(const float* cells) { return *cells; }
  static WARPSEQ_HMM_INLINE void store(Vector value, float* cells) { *cells = value; }

  static WARPSEQ_HMM_INLINE Vector table(const float* four) { return __ldg(four); }
  static WARPSEQ_HMM_INLINE Vector transition(const float* odds, int slot, int which) {
    return __ldg(odds + transition_place(true, slot, 0, which));
  }
  static WARPSEQ_HMM_INLINE void load_transitions(const float* odds, int slot, Vector* loaded) {
    const auto* own = reinterpret_cast<const float4*>(odds + transition_place(true, slot, 0, 0));
    const float4 parts[2] = {__ldg(own), __ldg(own + 1)};
    memcpy(loaded, parts, sizeof parts);
  }
  static WARPSEQ_HMM_INLINE Vector table(Rows rows, int slot) { return table(rows + ptrdiff_t{slot} * kQuad); }
  template <class RowOf>
  static WARPSEQ_HMM_INLINE Rows rows(RowOf row_of) {
    return opaque(row_of(task()));
  }
  template <class ValueOf>
  static WARPSEQ_HMM_INLINE Vector from_tasks(ValueOf value_of) {
    return value_of(task());
  }
  /// Calls `visit(task, its values...)` for each task.
  template <class Visit, class... Vectors>
  WARPSEQ_HMM_INLINE void for_tasks(Visit visit, Vectors... values) const {
    if (place() == 0) visit(task(), values...);
    __syncwarp(used);
  }
};

}  // namespace warpseq::hmm::warp
