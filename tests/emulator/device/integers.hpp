// Bit, byte and multiply intrinsics, and the global min and max.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <type_traits>

template <class A, class B>
  requires std::is_arithmetic_v<decltype(A{} + B{})>
constexpr auto min(A a, B b) {
  using Common = decltype(a + b);
  if constexpr (std::is_floating_point_v<Common>)
    return std::fmin(a, b);
  else
    return static_cast<Common>(b) < static_cast<Common>(a) ? static_cast<Common>(b) : static_cast<Common>(a);
}

template <class A, class B>
  requires std::is_arithmetic_v<decltype(A{} + B{})>
constexpr auto max(A a, B b) {
  using Common = decltype(a + b);
  if constexpr (std::is_floating_point_v<Common>)
    return std::fmax(a, b);
  else
    return static_cast<Common>(b) > static_cast<Common>(a) ? static_cast<Common>(b) : static_cast<Common>(a);
}

inline unsigned umin(unsigned a, unsigned b) { return min(a, b); }
inline unsigned umax(unsigned a, unsigned b) { return max(a, b); }

inline int __popc(unsigned x) { return std::popcount(x); }
inline int __popcll(unsigned long long x) { return std::popcount(x); }
inline int __clz(unsigned x) { return std::countl_zero(x); }
inline int __clzll(unsigned long long x) { return std::countl_zero(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }

inline unsigned long long __brevll(unsigned long long x) {
  x = (x & 0x5555555555555555) << 1 | (x >> 1 & 0x5555555555555555);
  x = (x & 0x3333333333333333) << 2 | (x >> 2 & 0x3333333333333333);
  x = (x & 0x0f0f0f0f0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f0f0f0f0f);
  return __builtin_bswap64(x);
}

inline unsigned __brev(unsigned x) { return __brevll(x) >> 32; }

/// The position of the `offset`th set bit from `base`, upwards or (if negative) downwards; all ones if there is none.
inline unsigned __fns(unsigned mask, unsigned base, int offset) {
  if (offset == 0) return (mask >> base & 1) != 0 ? base : ~0U;
  const int step = offset > 0 ? 1 : -1;
  for (unsigned bit = base; bit < 32; bit += step) {
    if ((mask >> bit & 1) != 0 && (offset -= step) == 0) return bit;
  }
  return ~0U;
}

namespace warpseq::emulator {

inline std::uint64_t join(unsigned low, unsigned high) { return std::uint64_t{high} << 32 | low; }

}  // namespace warpseq::emulator

/// Each selector has three bits: unlike PTX's prmt, this never replicates a sign.
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
  const auto byte = [=](int i) { return warpseq::emulator::join(low, high) >> (selectors >> 4 * i & 7) * 8 & 0xff; };
  return byte(0) | byte(1) << 8 | byte(2) << 16 | byte(3) << 24;
}

inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return warpseq::emulator::join(low, high) << min(shift, 32) >> 32;
}

inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
  return warpseq::emulator::join(low, high) >> min(shift, 32);
}

inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_lc(low, high, shift & 31);
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_rc(low, high, shift & 31);
}

inline int __mulhi(int a, int b) { return std::int64_t{a} * b >> 32; }
inline unsigned __umulhi(unsigned a, unsigned b) { return std::uint64_t{a} * b >> 32; }
inline long long __mul64hi(long long a, long long b) { return __int128_t{a} * b >> 64; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return __uint128_t{a} * b >> 64; }
inline int __mul24(int a, int b) { return std::int64_t{a << 8 >> 8} * (b << 8 >> 8); }
inline unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
inline unsigned __sad(int a, int b, unsigned sum) { return sum + std::abs(std::int64_t{a} - b); }
inline unsigned __usad(unsigned a, unsigned b, unsigned sum) { return sum + max(a, b) - min(a, b); }
