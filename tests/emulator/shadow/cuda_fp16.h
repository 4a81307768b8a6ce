// Stands in for the toolkit's header, whose arithmetic is partly for devices only. Operations are done in float,
// which is wide enough that rounding twice gives the same half as rounding once.
#pragma once

#include <bit>
#include <cmath>

#include "tests/emulator/device/floats.hpp"

struct __half {
  _Float16 value;

  __half() = default;
  __half(float x) : value(static_cast<_Float16>(x)) {}
  operator float() const { return value; }
};

struct alignas(4) __half2 {
  __half x, y;
};

using half = __half;
using half2 = __half2;

inline half __float2half(float x) { return x; }
inline half __float2half_rn(float x) { return x; }
inline half __int2half_rn(int x) { return static_cast<float>(x); }
inline half __short2half_rn(short x) { return static_cast<float>(x); }
inline float __half2float(half x) { return x; }
inline int __half2int_rn(half x) { return __float2int_rn(x); }
inline int __half2int_rz(half x) { return __float2int_rz(x); }
inline unsigned short __half_as_ushort(half x) { return std::bit_cast<unsigned short>(x); }
inline short __half_as_short(half x) { return std::bit_cast<short>(x); }
inline half __ushort_as_half(unsigned short x) { return std::bit_cast<half>(x); }
inline half __short_as_half(short x) { return std::bit_cast<half>(x); }

inline half2 make_half2(half low, half high) { return {low, high}; }
inline half2 __halves2half2(half low, half high) { return {low, high}; }
inline half2 __floats2half2_rn(float low, float high) { return {low, high}; }
inline half2 __float2half2_rn(float x) { return {x, x}; }
inline half2 __half2half2(half x) { return {x, x}; }
inline float2 __half22float2(half2 a) { return {a.x, a.y}; }
inline half __low2half(half2 a) { return a.x; }
inline half __high2half(half2 a) { return a.y; }
inline float __low2float(half2 a) { return a.x; }
inline float __high2float(half2 a) { return a.y; }
inline half2 __low2half2(half2 a) { return {a.x, a.x}; }
inline half2 __high2half2(half2 a) { return {a.y, a.y}; }
inline half2 __lowhigh2highlow(half2 a) { return {a.y, a.x}; }
inline half2 __lows2half2(half2 a, half2 b) { return {a.x, b.x}; }
inline half2 __highs2half2(half2 a, half2 b) { return {a.y, b.y}; }

#define WARPSEQ_HALF_BINARY(single, pair, result) \
  inline half single(half first, half second) {   \
    const float a = first;                        \
    const float b = second;                       \
    return result;                                \
  }                                               \
  inline half2 pair(half2 a, half2 b) { return {single(a.x, b.x), single(a.y, b.y)}; }

WARPSEQ_HALF_BINARY(__hadd, __hadd2, a + b)
WARPSEQ_HALF_BINARY(__hsub, __hsub2, a - b)
WARPSEQ_HALF_BINARY(__hmul, __hmul2, (a * b))
WARPSEQ_HALF_BINARY(__hadd_sat, __hadd2_sat, __saturatef(a + b))
WARPSEQ_HALF_BINARY(__hsub_sat, __hsub2_sat, __saturatef(a - b))
// A NaN loses to a number, and -0 is less than +0.
WARPSEQ_HALF_BINARY(__hmax, __hmax2, a > b || b != b || (a == b && std::signbit(b)) ? a : b)
WARPSEQ_HALF_BINARY(__hmin, __hmin2, a < b || b != b || (a == b && std::signbit(a)) ? a : b)

/// A fused result may need more bits than a float has. Only then is the slow conversion from double used.
inline half __hfma(half a, half b, half c) {
  const double exact = static_cast<double>(float{a} * float{b}) + float{c};
  const auto narrow = static_cast<float>(exact);
  return narrow == exact ? half(narrow) : std::bit_cast<half>(static_cast<_Float16>(exact));
}

inline half __hfma_relu(half a, half b, half c) {
  const half result = __hfma(a, b, c);
  return result <= 0.0F ? half(0.0F) : result;
}

inline half __hfma_sat(half a, half b, half c) { return __saturatef(__hfma(a, b, c)); }
inline half2 __hfma2(half2 a, half2 b, half2 c) { return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)}; }
inline half2 __hfma2_relu(half2 a, half2 b, half2 c) {
  return {__hfma_relu(a.x, b.x, c.x), __hfma_relu(a.y, b.y, c.y)};
}
inline half2 __hfma2_sat(half2 a, half2 b, half2 c) { return {__hfma_sat(a.x, b.x, c.x), __hfma_sat(a.y, b.y, c.y)}; }
inline half __hneg(half a) { return -float{a}; }
inline half2 __hneg2(half2 a) { return {__hneg(a.x), __hneg(a.y)}; }

#define WARPSEQ_HALF_COMPARISON(name, sign)                                                          \
  inline bool __h##name(half a, half b) { return float{a} sign float{b}; }                           \
  inline bool __hb##name##2(half2 a, half2 b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); } \
  inline unsigned __h##name##2_mask(half2 a, half2 b) {                                              \
    return (__h##name(a.x, b.x) ? 0xffffU : 0) | (__h##name(a.y, b.y) ? 0xffff0000U : 0);            \
  }

WARPSEQ_HALF_COMPARISON(eq, ==)
WARPSEQ_HALF_COMPARISON(gt, >)
WARPSEQ_HALF_COMPARISON(ge, >=)
WARPSEQ_HALF_COMPARISON(lt, <)
WARPSEQ_HALF_COMPARISON(le, <=)

inline half operator+(half a) { return a; }
inline half operator+(half a, half b) { return __hadd(a, b); }
inline half operator-(half a, half b) { return __hsub(a, b); }
inline half operator*(half a, half b) { return __hmul(a, b); }
inline half2 operator+(half2 a) { return a; }
inline half2 operator+(half2 a, half2 b) { return __hadd2(a, b); }
inline half2 operator-(half2 a, half2 b) { return __hsub2(a, b); }
inline half2 operator*(half2 a, half2 b) { return __hmul2(a, b); }
