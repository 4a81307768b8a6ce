// Finds where deflate blocks start, without decoding what comes before.
#pragma once

#include "kernels/inflate/huffman.hpp"

namespace warpseq::gzip {

inline constexpr uint32_t kNoStart = ~uint32_t{0};

/// Bit i is set if a dynamic block's type and symbol counts could stand at bit i of `stream`.
WARPSEQ_INLINE uint32_t plausible_starts(uint64_t stream) {
  const uint64_t four_ones = stream & stream >> 1 & stream >> 2 & stream >> 3;
  return static_cast<uint32_t>(~(stream >> 1) & stream >> 2 & ~(four_ones >> 4) & ~(four_ones >> 9));
}

/// Whether the header's code for code lengths is complete. Counts its 3-bit fields of each value at once.
WARPSEQ_INLINE bool has_complete_length_code(const uint8_t* bytes, uint32_t position) {
  const uint32_t listed = 4 + low_bits(peek(bytes, position + 13), 4);
  const uint64_t fields = peek(bytes, position + 17);
  const uint64_t present = 0x1249249249249249ULL & ((uint64_t{1} << (3 * listed)) - 1);
  int space = 0;
  for (int length = 1; length <= 7; ++length) {
    const uint64_t equal = ~(fields ^ (present * length));
    space += count_ones(equal & equal >> 1 & equal >> 2 & present) << (7 - length);
  }
  return space == 1 << 7;
}

WARPSEQ_HD inline bool has_text_codes(const uint8_t* bytes, uint32_t position, uint32_t limit) {
  CodeLengths lengths;
  Code<kLiteralSymbols> literal_code;
  Code<kDistanceSymbols> distance_code;
  position += 3;
  return lengths.read(bytes, position, limit, true) && lengths.build(literal_code, distance_code);
}

/// The first of the 32 bits from `position` that `wanted` marks and at which a dynamic block of text seems to start.
WARPSEQ_INLINE uint32_t first_start(const uint8_t* bytes, uint32_t position, uint32_t limit, uint32_t wanted = ~0U) {
  for (uint32_t starts = plausible_starts(peek(bytes, position)) & wanted; starts != 0; starts &= starts - 1) {
    const uint32_t start = position + lowest_bit(starts);
    if (has_complete_length_code(bytes, start) && has_text_codes(bytes, start, limit)) return start;
  }
  return kNoStart;
}

}  // namespace warpseq::gzip
