// Float intrinsics with a rounding mode, conversions and bit casts. The approximate ones (__expf, __logf) are left
// out: a CPU cannot reproduce their results, and both back ends must agree.
#pragma once

#include <math.h>

#include <bit>
#include <cfenv>
#include <limits>

namespace warpseq::emulator {

/// Volatile keeps the arithmetic between the two changes of mode.
template <int mode, class Result, class Operation, class... Operands>
Result rounded(Operation operation, Operands... operands) {
  if constexpr (mode == FE_TONEAREST) {
    return operation(operands...);
  } else {
    std::fesetround(mode);
    const volatile Result result = operation(*static_cast<volatile Operands*>(&operands)...);
    std::fesetround(FE_TONEAREST);
    return result;
  }
}

/// A GPU saturates, and turns a NaN into zero.
template <class Integer>
Integer saturating_cast(double whole) {
  using Limits = std::numeric_limits<Integer>;
  if (whole != whole) return 0;
  if (whole >= Limits::max()) return Limits::max();
  return whole <= Limits::min() ? Limits::min() : static_cast<Integer>(whole);
}

}  // namespace warpseq::emulator

#define WARPSEQ_ROUNDED_BINARY(name, mode, Real, sign)                                            \
  inline Real name(Real a, Real b) {                                                              \
    return warpseq::emulator::rounded<mode, Real>([](Real x, Real y) { return x sign y; }, a, b); \
  }
#define WARPSEQ_ROUNDED_FMA(name, mode, Real)                                                         \
  inline Real name(Real a, Real b, Real c) {                                                          \
    return warpseq::emulator::rounded<mode, Real>([](auto... x) { return std::fma(x...); }, a, b, c); \
  }
#define WARPSEQ_ROUNDED_UNARY(name, mode, Real, From, result)                                           \
  inline Real name(From a) {                                                                            \
    return warpseq::emulator::rounded<mode, Real>([](From x) { return static_cast<Real>(result); }, a); \
  }
#define WARPSEQ_TO_INTEGER(name, Integer, whole) \
  inline Integer name(double a) { return warpseq::emulator::saturating_cast<Integer>(whole(a)); }

#define WARPSEQ_ROUNDING_MODE(suffix, mode, whole)                       \
  WARPSEQ_ROUNDED_BINARY(__fadd_##suffix, mode, float, +)                \
  WARPSEQ_ROUNDED_BINARY(__fsub_##suffix, mode, float, -)                \
  WARPSEQ_ROUNDED_BINARY(__fmul_##suffix, mode, float, *)                \
  WARPSEQ_ROUNDED_BINARY(__fdiv_##suffix, mode, float, /)                \
  WARPSEQ_ROUNDED_BINARY(__dadd_##suffix, mode, double, +)               \
  WARPSEQ_ROUNDED_BINARY(__dsub_##suffix, mode, double, -)               \
  WARPSEQ_ROUNDED_BINARY(__dmul_##suffix, mode, double, *)               \
  WARPSEQ_ROUNDED_BINARY(__ddiv_##suffix, mode, double, /)               \
  WARPSEQ_ROUNDED_FMA(__fmaf_##suffix, mode, float)                      \
  WARPSEQ_ROUNDED_FMA(__fma_##suffix, mode, double)                      \
  WARPSEQ_ROUNDED_UNARY(__frcp_##suffix, mode, float, float, 1 / x)      \
  WARPSEQ_ROUNDED_UNARY(__fsqrt_##suffix, mode, float, float, sqrtf(x))  \
  WARPSEQ_ROUNDED_UNARY(__double2float_##suffix, mode, float, double, x) \
  WARPSEQ_ROUNDED_UNARY(__int2float_##suffix, mode, float, int, x)       \
  WARPSEQ_ROUNDED_UNARY(__uint2float_##suffix, mode, float, unsigned, x) \
  WARPSEQ_TO_INTEGER(__float2int_##suffix, int, whole)                   \
  WARPSEQ_TO_INTEGER(__float2uint_##suffix, unsigned, whole)             \
  WARPSEQ_TO_INTEGER(__double2int_##suffix, int, whole)

WARPSEQ_ROUNDING_MODE(rn, FE_TONEAREST, nearbyint)
WARPSEQ_ROUNDING_MODE(rz, FE_TOWARDZERO, trunc)
WARPSEQ_ROUNDING_MODE(ru, FE_UPWARD, ceil)
WARPSEQ_ROUNDING_MODE(rd, FE_DOWNWARD, floor)

inline int __float_as_int(float x) { return std::bit_cast<int>(x); }
inline unsigned __float_as_uint(float x) { return std::bit_cast<unsigned>(x); }
inline float __int_as_float(int x) { return std::bit_cast<float>(x); }
inline float __uint_as_float(unsigned x) { return std::bit_cast<float>(x); }
inline long long __double_as_longlong(double x) { return std::bit_cast<long long>(x); }
inline double __longlong_as_double(long long x) { return std::bit_cast<double>(x); }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }

/// A GPU's quotient may be off by two units in the last place.
inline float __fdividef(float a, float b) { return a / b; }
