// What logic needs in order to compile for both back ends.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#ifdef __CUDACC__
#define WARPSEQ_HD __host__ __device__
#else
#define WARPSEQ_HD
#endif

// WARPSEQ_ON_GPU is 1 in code that is being compiled to run on a GPU.
#ifndef WARPSEQ_ON_GPU
#ifdef __CUDA_ARCH__
#define WARPSEQ_ON_GPU 1
#else
#define WARPSEQ_ON_GPU 0
#endif
#endif

/// For hot shared logic. It also lets a Highway function compile that logic for its own instruction set.
#define WARPSEQ_INLINE WARPSEQ_HD inline __attribute__((always_inline))

/// Before a loop of constant length, over an array that must live in registers.
#ifdef __CUDA_ARCH__
#define WARPSEQ_UNROLL _Pragma("unroll")
#elif defined(__NVCC__) || WARPSEQ_ON_GPU
#define WARPSEQ_UNROLL
#else
#define WARPSEQ_UNROLL _Pragma("GCC unroll 32")
#endif

namespace warpseq {

using std::int16_t;
using std::int32_t;
using std::int64_t;
using std::int8_t;
using std::size_t;
using std::uint16_t;
using std::uint32_t;
using std::uint64_t;
using std::uint8_t;

/// Items in the memory of the back end that will use them: a GPU's spans cannot be read on the host.
template <class T>
using Span = std::span<T>;

template <class T>
WARPSEQ_INLINE constexpr T divide_up(T value, std::type_identity_t<T> divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
WARPSEQ_INLINE constexpr T round_up(T value, std::type_identity_t<T> multiple) {
  return divide_up(value, multiple) * multiple;
}

/// The first of `count` indices for which `is_before` is false; it is true for all before that and none after.
/// The standard searches rest on `std::advance`, which nvcc silently leaves out of a kernel.
template <class Predicate>
WARPSEQ_INLINE uint32_t partition_index(size_t count, Predicate is_before) {
  uint32_t low = 0;
  for (auto high = static_cast<uint32_t>(count); low < high;) {
    const uint32_t middle = low + (high - low) / 2;
    if (is_before(middle)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

/// A bijection in which every input bit changes about half of the output bits.
WARPSEQ_INLINE constexpr uint64_t mix_bits(uint64_t value) {
  value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9ULL;
  value = (value ^ (value >> 27)) * 0x94d049bb133111ebULL;
  return value ^ (value >> 31);
}

WARPSEQ_INLINE int count_ones(uint64_t bits) {
#ifdef __CUDA_ARCH__
  return __popcll(bits);
#else
  return std::popcount(bits);
#endif
}

/// The index of the lowest set bit; `bits` is not 0.
WARPSEQ_INLINE int lowest_bit(uint64_t bits) {
#ifdef __CUDA_ARCH__
  return __ffsll(static_cast<long long>(bits)) - 1;
#else
  return __builtin_ctzll(bits);
#endif
}

/// The index of the highest set bit; `bits` is not 0.
WARPSEQ_INLINE int highest_bit(uint64_t bits) {
#ifdef __CUDA_ARCH__
  return 63 - __clzll(static_cast<long long>(bits));
#else
  return 63 - __builtin_clzll(bits);
#endif
}

// Updates of an integer that the items of one job share; each returns the old value. A CPU worker runs its job on one
// thread, so there they are plain operations, and the integer must be that worker's own.

#if WARPSEQ_ON_GPU
/// CUDA's atomics know `long long` but not `long`.
template <class T>
using AtomicWord =
    std::conditional_t<sizeof(T) == 8, std::conditional_t<std::is_signed_v<T>, long long, unsigned long long>, T>;
#endif

template <class T>
WARPSEQ_INLINE T atomic_add(T* target, std::type_identity_t<T> value) {
#if WARPSEQ_ON_GPU
  using Word = std::make_unsigned_t<AtomicWord<T>>;
  return static_cast<T>(atomicAdd(reinterpret_cast<Word*>(target), static_cast<Word>(value)));
#else
  const T old = *target;
  *target = old + value;
  return old;
#endif
}

template <class T>
WARPSEQ_INLINE T atomic_min(T* target, std::type_identity_t<T> value) {
#if WARPSEQ_ON_GPU
  return atomicMin(reinterpret_cast<AtomicWord<T>*>(target), static_cast<AtomicWord<T>>(value));
#else
  const T old = *target;
  if (value < old) *target = value;
  return old;
#endif
}

template <class T>
WARPSEQ_INLINE T atomic_max(T* target, std::type_identity_t<T> value) {
#if WARPSEQ_ON_GPU
  return atomicMax(reinterpret_cast<AtomicWord<T>*>(target), static_cast<AtomicWord<T>>(value));
#else
  const T old = *target;
  if (value > old) *target = value;
  return old;
#endif
}

template <class T>
WARPSEQ_INLINE T atomic_or(T* target, std::type_identity_t<T> value) {
#if WARPSEQ_ON_GPU
  return atomicOr(reinterpret_cast<AtomicWord<T>*>(target), static_cast<AtomicWord<T>>(value));
#else
  const T old = *target;
  *target = old | value;
  return old;
#endif
}

}  // namespace warpseq
