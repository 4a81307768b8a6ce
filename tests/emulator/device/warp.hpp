// Barriers, shuffles, votes and warp reductions.
#pragma once

#include <atomic>
#include <cstring>

#include "tests/emulator/simt.hpp"

inline constexpr int warpSize = warpseq::emulator::kWarpLanes;

namespace warpseq::emulator {

template <class T>
std::int64_t to_bits(T value) {
  static_assert(sizeof(T) <= sizeof(std::int64_t));
  std::int64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  return bits;
}

/// The value of the lane at `pick(own position)` in this lane's group of `width`, or its own if that lies outside.
template <class T, class Pick>
T shuffle(unsigned mask, T value, int width, Pick pick) {
  if (width < 1 || width > warpSize || (width & (width - 1)) != 0) fail("a shuffle has width %d", width);
  const int lane = static_cast<int>(lane_index());
  const int own = lane & (width - 1);
  const int picked = pick(own);
  const int source = picked >= 0 && picked < width ? lane - own + picked : lane;
  const std::int64_t bits = warp_collective(Collective::shuffle, mask, to_bits(value), static_cast<unsigned>(source));
  std::memcpy(static_cast<void*>(&value), &bits, sizeof value);
  return value;
}

}  // namespace warpseq::emulator

inline void __syncthreads() { warpseq::emulator::block_barrier(false); }
inline int __syncthreads_count(int vote) { return static_cast<int>(warpseq::emulator::block_barrier(vote != 0)); }
inline int __syncthreads_or(int vote) { return __syncthreads_count(vote) != 0; }
inline int __syncthreads_and(int vote) { return __syncthreads_count(vote == 0) == 0; }

inline void __threadfence() { std::atomic_thread_fence(std::memory_order_seq_cst); }
inline void __threadfence_block() { __threadfence(); }
inline void __threadfence_system() { __threadfence(); }
inline void __nanosleep(unsigned) { warpseq::emulator::yield(); }

inline void __syncwarp(unsigned mask = ~0U) { warp_collective(warpseq::emulator::Collective::sync, mask, 0); }

/// CUDA promises no convergence, and the emulator gives none.
inline unsigned __activemask() { return 1U << warpseq::emulator::lane_index(); }

// The unary plus widens bytes and shorts to int, as CUDA's overloads do. Only a shuffle's low five bits count.
template <class T>
auto __shfl_sync(unsigned mask, T value, int lane, int width = warpSize) {
  return warpseq::emulator::shuffle(mask, +value, width, [=](int) { return lane & (width - 1); });
}

template <class T>
auto __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
  return warpseq::emulator::shuffle(mask, +value, width, [=](int own) { return own - static_cast<int>(delta & 31); });
}

template <class T>
auto __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
  return warpseq::emulator::shuffle(mask, +value, width, [=](int own) { return own + static_cast<int>(delta & 31); });
}

/// A lane may read from an earlier group, but gets its own value in place of a later group's.
template <class T>
auto __shfl_xor_sync(unsigned mask, T value, int bits, int width = warpSize) {
  return warpseq::emulator::shuffle(mask, +value, warpSize, [=](int lane) {
    const int source = lane ^ (bits & 31);
    return source <= (lane | (width - 1)) ? source : lane;
  });
}

inline unsigned __ballot_sync(unsigned mask, int vote) {
  const unsigned bit = vote != 0 ? __activemask() : 0;
  return static_cast<unsigned>(warp_collective(warpseq::emulator::Collective::ballot, mask, bit));
}

inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote == 0) == 0; }

template <class T>
unsigned __match_any_sync(unsigned mask, T value) {
  const std::int64_t bits = warpseq::emulator::to_bits(value);
  return static_cast<unsigned>(warp_collective(warpseq::emulator::Collective::match, mask, bits));
}

template <class T>
unsigned __match_all_sync(unsigned mask, T value, int* all_equal) {
  const unsigned equal = __match_any_sync(mask, value);
  *all_equal = equal == __ballot_sync(mask, 1);
  return *all_equal ? mask : 0;
}

#define WARPSEQ_WARP_REDUCTION(name, Type, operation)                                                 \
  inline Type name(unsigned mask, Type value) {                                                       \
    return static_cast<Type>(warp_collective(warpseq::emulator::Collective::operation, mask, value)); \
  }

WARPSEQ_WARP_REDUCTION(__reduce_add_sync, int, add)
WARPSEQ_WARP_REDUCTION(__reduce_min_sync, int, min)
WARPSEQ_WARP_REDUCTION(__reduce_max_sync, int, max)
WARPSEQ_WARP_REDUCTION(__reduce_add_sync, unsigned, add)
WARPSEQ_WARP_REDUCTION(__reduce_min_sync, unsigned, min)
WARPSEQ_WARP_REDUCTION(__reduce_max_sync, unsigned, max)
WARPSEQ_WARP_REDUCTION(__reduce_and_sync, unsigned, bit_and)
WARPSEQ_WARP_REDUCTION(__reduce_or_sync, unsigned, bit_or)
WARPSEQ_WARP_REDUCTION(__reduce_xor_sync, unsigned, bit_xor)
