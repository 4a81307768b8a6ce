// Deflate's symbols (RFC 1951), and the 16-bit tokens that parsers make of a block.
#pragma once

#include "kernels/base/portable.hpp"

namespace warpseq::deflate {

inline constexpr uint32_t kMinLength = 3;
inline constexpr uint32_t kMaxLength = 258;
inline constexpr uint32_t kMaxDistance = 32768;

// Both alphabets stand in one row: literals, the end of a block, lengths, and then distances.
inline constexpr uint32_t kEndOfBlock = 256;
inline constexpr uint32_t kFirstLengthSymbol = 257;
inline constexpr uint32_t kFirstDistanceSymbol = 286;
inline constexpr uint32_t kSymbols = kFirstDistanceSymbol + 30;

/// A literal is its own token. A match is a length token and a distance token, so a block never has more tokens than
/// bytes. The CPU's parser of lines also has one token for four bases, and one for a match at distance 1.
using Token = uint16_t;
inline constexpr uint32_t kFirstLengthToken = 256;
inline constexpr uint32_t kFirstQuadToken = 512;
inline constexpr uint32_t kFirstRunToken = 768;
inline constexpr uint32_t kFirstDistanceToken = 1024;
inline constexpr uint32_t kTokens = kFirstDistanceToken + kMaxDistance;

WARPSEQ_INLINE constexpr Token length_token(uint32_t length) { return kFirstLengthToken + length - kMinLength; }
WARPSEQ_INLINE constexpr Token run_token(uint32_t length) { return kFirstRunToken + length - kMinLength; }
WARPSEQ_INLINE constexpr Token distance_token(uint32_t distance) { return kFirstDistanceToken + distance - 1; }

/// The base at `index`, 0 to 3, of a quad token. Bits 1 and 2 of its letter stand for each base.
constexpr uint8_t quad_base(uint32_t token, int index) { return "ACTG"[(token >> (2 * index)) & 3]; }

/// A symbol, and the plain bits that follow its codeword.
struct Spelling {
  uint32_t symbol = 0;
  uint32_t extra_count = 0;
  uint32_t extra = 0;
};

/// Spells a literal, length or distance token. Lengths have four symbols for each power of two, and distances two.
WARPSEQ_INLINE Spelling spell(uint32_t token) {
  if (token < kFirstLengthToken) return {token, 0, 0};
  if (token == length_token(kMaxLength)) return {kFirstDistanceSymbol - 1, 0, 0};
  const bool is_distance = token >= kFirstDistanceToken;
  const uint32_t value = token - (is_distance ? kFirstDistanceToken : kFirstLengthToken);
  const uint32_t kept_bits = is_distance ? 1 : 2;
  const uint32_t extra_count = highest_bit(value | 1U << kept_bits) - kept_bits;
  const uint32_t first = is_distance ? kFirstDistanceSymbol : kFirstLengthSymbol;
  return {first + (extra_count << kept_bits) + (value >> extra_count), extra_count, value & ((1U << extra_count) - 1)};
}

/// Bits in the order of the stream: the lowest first.
struct Bits {
  uint32_t value = 0;
  uint32_t count = 0;
};

}  // namespace warpseq::deflate
