// Intrinsics on the bytes or halves of a word: SIMD in a word, dot products, and Hopper's DPX.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <limits>

#include "tests/emulator/device/integers.hpp"

namespace warpseq::emulator {

/// Applies `operation` to each `Part` of the two words, and keeps the low bits of each result.
template <class Part, class Operation>
[[gnu::always_inline]] inline unsigned map_parts(unsigned a, unsigned b, Operation operation) {
  unsigned result = 0;
#pragma GCC unroll 4
  for (unsigned shift = 0; shift < 32; shift += 8 * sizeof(Part)) {
    const int part = operation(static_cast<Part>(a >> shift), static_cast<Part>(b >> shift));
    result |= unsigned{static_cast<std::make_unsigned_t<Part>>(part)} << shift;
  }
  return result;
}

template <class Part>
int saturate(int value) {
  return min(max(value, std::numeric_limits<Part>::min()), std::numeric_limits<Part>::max());
}

template <class Part>
unsigned dot_product(unsigned a, unsigned b, unsigned sum) {
  for (unsigned shift = 0; shift < 32; shift += 8) sum += static_cast<Part>(a >> shift) * static_cast<Part>(b >> shift);
  return sum;
}

}  // namespace warpseq::emulator

#define WARPSEQ_PACKED_AS(name, Type, result)                                               \
  inline unsigned name(unsigned x, unsigned y) {                                            \
    using Part = Type;                                                                      \
    return warpseq::emulator::map_parts<Part>(x, y, [](int a, int b) { return (result); }); \
  }
#define WARPSEQ_PACKED_SIGNED(name, result) \
  WARPSEQ_PACKED_AS(name##2, std::int16_t, result) WARPSEQ_PACKED_AS(name##4, std::int8_t, result)
#define WARPSEQ_PACKED_UNSIGNED(name, result) \
  WARPSEQ_PACKED_AS(name##2, std::uint16_t, result) WARPSEQ_PACKED_AS(name##4, std::uint8_t, result)
#define WARPSEQ_PACKED(name, result) WARPSEQ_PACKED_SIGNED(name##s, result) WARPSEQ_PACKED_UNSIGNED(name##u, result)

WARPSEQ_PACKED_UNSIGNED(__vadd, a + b)
WARPSEQ_PACKED_UNSIGNED(__vsub, a - b)
WARPSEQ_PACKED_SIGNED(__vaddss, warpseq::emulator::saturate<Part>(a + b))
WARPSEQ_PACKED_SIGNED(__vsubss, warpseq::emulator::saturate<Part>(a - b))
WARPSEQ_PACKED_UNSIGNED(__vaddus, warpseq::emulator::saturate<Part>(a + b))
WARPSEQ_PACKED_UNSIGNED(__vsubus, warpseq::emulator::saturate<Part>(a - b))
WARPSEQ_PACKED_UNSIGNED(__vavgu, (a + b + 1) / 2)
WARPSEQ_PACKED_UNSIGNED(__vhaddu, (a + b) / 2)
WARPSEQ_PACKED(__vmax, max(a, b))
WARPSEQ_PACKED(__vmin, min(a, b))
WARPSEQ_PACKED(__vabsdiff, std::abs(a - b))
WARPSEQ_PACKED_UNSIGNED(__vcmpeq, -(a == b))
WARPSEQ_PACKED_UNSIGNED(__vcmpne, -(a != b))
WARPSEQ_PACKED(__vcmpgt, -(a > b))
WARPSEQ_PACKED(__vcmpge, -(a >= b))
WARPSEQ_PACKED(__vcmplt, -(a < b))
WARPSEQ_PACKED(__vcmple, -(a <= b))
WARPSEQ_PACKED_UNSIGNED(__vseteq, a == b)
WARPSEQ_PACKED_UNSIGNED(__vsetne, a != b)
WARPSEQ_PACKED(__vsetgt, a > b)
WARPSEQ_PACKED(__vsetge, a >= b)
WARPSEQ_PACKED(__vsetlt, a < b)
WARPSEQ_PACKED(__vsetle, a <= b)

inline unsigned __vneg2(unsigned a) { return __vsub2(0, a); }
inline unsigned __vneg4(unsigned a) { return __vsub4(0, a); }
inline unsigned __vabs2(unsigned a) { return __vabsdiffs2(a, 0); }
inline unsigned __vabs4(unsigned a) { return __vabsdiffs4(a, 0); }

inline unsigned __dp4a(unsigned a, unsigned b, unsigned sum) {
  return warpseq::emulator::dot_product<std::uint8_t>(a, b, sum);
}
inline int __dp4a(int a, int b, int sum) { return warpseq::emulator::dot_product<std::int8_t>(a, b, sum); }
inline unsigned __dp2a_lo(unsigned halves, unsigned bytes, unsigned sum) {
  return sum + (halves & 0xffff) * (bytes & 0xff) + (halves >> 16) * (bytes >> 8 & 0xff);
}
inline unsigned __dp2a_hi(unsigned halves, unsigned bytes, unsigned sum) { return __dp2a_lo(halves, bytes >> 16, sum); }
inline unsigned __vsadu4(unsigned a, unsigned b) { return __dp4a(__vabsdiffu4(a, b), 0x01010101U, 0U); }

// DPX. The sum wraps.
#define WARPSEQ_DPX(name, suffix, Word, pick, add)                                           \
  inline Word __vi##name##3_##suffix(Word a, Word b, Word c) { return pick(pick(a, b), c); } \
  inline Word __viadd##name##_##suffix(Word a, Word b, Word c) { return pick(static_cast<Word>(add), c); }
#define WARPSEQ_DPX_RELU(name, suffix, Word, pick, larger)                                   \
  inline Word __vi##name##_##suffix##_relu(Word a, Word b) { return larger(pick(a, b), 0); } \
  inline Word __vi##name##3_##suffix##_relu(Word a, Word b, Word c) {                        \
    return larger(__vi##name##3_##suffix(a, b, c), 0);                                       \
  }                                                                                          \
  inline Word __viadd##name##_##suffix##_relu(Word a, Word b, Word c) {                      \
    return larger(__viadd##name##_##suffix(a, b, c), 0);                                     \
  }
#define WARPSEQ_DPX_CHOICE(name, suffix, Word)                       \
  inline Word __vib##name##_##suffix(Word a, Word b, bool* took_a) { \
    *took_a = name(a, b) == a;                                       \
    return name(a, b);                                               \
  }
#define WARPSEQ_DPX_PAIR_CHOICE(name, suffix, pick)                                                     \
  inline unsigned __vib##name##_##suffix(unsigned a, unsigned b, bool* high_took_a, bool* low_took_a) { \
    const unsigned result = pick(a, b);                                                                 \
    *high_took_a = (result ^ a) >> 16 == 0;                                                             \
    *low_took_a = (result ^ a) << 16 == 0;                                                              \
    return result;                                                                                      \
  }
#define WARPSEQ_DPX_FAMILY(name)                                   \
  WARPSEQ_DPX(name, s32, int, name, static_cast<unsigned>(a) + b)  \
  WARPSEQ_DPX(name, u32, unsigned, name, a + b)                    \
  WARPSEQ_DPX(name, s16x2, unsigned, __v##name##s2, __vadd2(a, b)) \
  WARPSEQ_DPX(name, u16x2, unsigned, __v##name##u2, __vadd2(a, b)) \
  WARPSEQ_DPX_RELU(name, s32, int, name, max)                      \
  WARPSEQ_DPX_RELU(name, s16x2, unsigned, __v##name##s2, __vmaxs2) \
  WARPSEQ_DPX_CHOICE(name, s32, int)                               \
  WARPSEQ_DPX_CHOICE(name, u32, unsigned)                          \
  WARPSEQ_DPX_PAIR_CHOICE(name, s16x2, __v##name##s2)              \
  WARPSEQ_DPX_PAIR_CHOICE(name, u16x2, __v##name##u2)

WARPSEQ_DPX_FAMILY(max)
WARPSEQ_DPX_FAMILY(min)
