// Deflate's bit stream, block headers and Huffman tables (RFC 1951).
#pragma once

#include <cstring>

#include "kernels/base/portable.hpp"

namespace warpseq::gzip {

/// At least 57 bits from bit `position` on. `bytes` is aligned to 4 bytes, and readable 12 bytes past that position.
WARPSEQ_INLINE uint64_t peek(const uint8_t* bytes, uint32_t position) {
#if WARPSEQ_ON_GPU
  const uint32_t* words = reinterpret_cast<const uint32_t*>(bytes) + position / 32;
  const uint32_t low = __ldg(words), middle = __ldg(words + 1), high = __ldg(words + 2);
  return uint64_t{__funnelshift_r(middle, high, position)} << 32 | __funnelshift_r(low, middle, position);
#else
  uint64_t bits = 0;
  std::memcpy(&bits, bytes + position / 8, sizeof bits);
  return bits >> (position % 8);
#endif
}

WARPSEQ_INLINE uint32_t low_bits(uint64_t bits, uint32_t count) {
  return static_cast<uint32_t>(bits) & ((1U << count) - 1);
}

inline constexpr uint32_t kMaxCodeBits = 15;
inline constexpr uint32_t kEndOfBlock = 256;
inline constexpr uint32_t kLiteralSymbols = 288, kDistanceSymbols = 32, kLengthSymbols = 19;

/// What a code means, in one word: the value or its base in the top half, then the flags, the code's bits in bits 8 to
/// 11, and those together with its extra bits in the low byte.
struct Entry {
  static constexpr uint32_t kLiteral = 1U << 15;
  static constexpr uint32_t kUnusual = 1U << 14;  ///< the block's end, a code too long for the table, or none at all
  static constexpr uint32_t kEnd = 1U << 13;

  uint32_t word;

  WARPSEQ_INLINE static Entry make(uint32_t base, uint32_t flags, uint32_t code_bits, uint32_t extra_bits) {
    return {base << 16 | flags | code_bits << 8 | (code_bits + extra_bits)};
  }
  [[nodiscard]] WARPSEQ_INLINE bool has(uint32_t flag) const { return (word & flag) != 0; }
  [[nodiscard]] WARPSEQ_INLINE uint32_t bits() const { return word & 0xff; }
  [[nodiscard]] WARPSEQ_INLINE uint32_t base() const { return word >> 16; }
  /// The length or distance, given the stream's bits from the code on.
  [[nodiscard]] WARPSEQ_INLINE uint32_t value(uint64_t stream) const {
    return base() + (low_bits(stream, bits()) >> (word >> 8 & 15));
  }
};

struct LiteralsAndLengths {
  WARPSEQ_INLINE static Entry meaning(uint32_t symbol, uint32_t bits) {
    if (symbol < kEndOfBlock) return Entry::make(symbol, Entry::kLiteral, bits, 0);
    if (symbol == kEndOfBlock) return Entry::make(0, Entry::kUnusual | Entry::kEnd, bits, 0);
    const uint32_t index = symbol - kEndOfBlock - 1;
    if (index > 28) return {Entry::kUnusual};
    if (index < 4 || index == 28) return Entry::make(index == 28 ? 258 : 3 + index, 0, bits, 0);
    const uint32_t extra = index / 4 - 1;
    return Entry::make(3 + ((4 + index % 4) << extra), 0, bits, extra);
  }
};

struct Distances {
  WARPSEQ_INLINE static Entry meaning(uint32_t symbol, uint32_t bits) {
    if (symbol > 29) return {Entry::kUnusual};
    if (symbol < 2) return Entry::make(1 + symbol, 0, bits, 0);
    const uint32_t extra = symbol / 2 - 1;
    return Entry::make(1 + ((2 + symbol % 2) << extra), 0, bits, extra);
  }
};

/// A canonical Huffman code, as its symbols in code order.
template <uint32_t kSymbols>
struct Code {
  struct Decoded {
    uint32_t symbol;
    uint32_t bits;  ///< 0 if the stream holds no code here
  };

  uint16_t counts[kMaxCodeBits + 1];
  uint16_t symbols[kSymbols];

  /// False unless the lengths make a complete code, a single code of one bit, or no code: the three that zlib takes.
  WARPSEQ_HD bool build(const uint8_t* lengths, uint32_t count) {
    for (uint16_t& codes : counts) codes = 0;
    for (uint32_t symbol = 0; symbol < count; ++symbol) ++counts[lengths[symbol]];
    uint16_t next[kMaxCodeBits + 1];
    uint32_t used = 0, space = 0;
    for (uint32_t bits = 1; bits <= kMaxCodeBits; ++bits) {
      next[bits] = static_cast<uint16_t>(used);
      used += counts[bits];
      space += uint32_t{counts[bits]} << (kMaxCodeBits - bits);
    }
    if (space != 1U << kMaxCodeBits && (used > 1 || used != counts[1])) return false;
    for (uint32_t symbol = 0; symbol < count; ++symbol) {
      if (lengths[symbol] != 0) symbols[next[lengths[symbol]]++] = static_cast<uint16_t>(symbol);
    }
    return true;
  }

  /// Decodes bit by bit, for the codes that are too rare to earn a table.
  [[nodiscard]] WARPSEQ_HD Decoded decode(uint64_t stream) const {
    uint32_t rank = 0, shorter = 0;
    for (uint32_t bits = 1; bits <= kMaxCodeBits; ++bits, stream >>= 1) {
      rank = 2 * rank + (stream & 1);
      if (rank < counts[bits]) return {symbols[shorter + rank], bits};
      rank -= counts[bits];
      shorter += counts[bits];
    }
    return {0, 0};
  }
};

/// A code with a table for all codes of up to `kTableBits`.
template <class Alphabet, uint32_t kSymbols, uint32_t kTableBits>
struct Table {
  Entry entries[1U << kTableBits];
  Code<kSymbols> code;

  /// Fills the table from `code`. Each length doubles the table so far, and then adds its own codes.
  WARPSEQ_HD void fill() {
    entries[0] = {Entry::kUnusual};
    uint32_t reversed = 0, rank = 0;
    for (uint32_t bits = 1; bits <= kTableBits; ++bits) {
      const uint32_t half = 1U << (bits - 1);
      for (uint32_t index = 0; index < half; ++index) entries[half + index] = entries[index];
      for (uint32_t left = code.counts[bits]; left > 0; --left) {
        entries[reversed] = Alphabet::meaning(code.symbols[rank++], bits);
        const uint32_t carry = 1U << highest_bit((reversed ^ (2 * half - 1)) | 1);
        reversed = (reversed & (carry - 1)) | carry;
      }
    }
  }

  [[nodiscard]] WARPSEQ_INLINE Entry look_up(uint64_t stream) const { return entries[low_bits(stream, kTableBits)]; }
  [[nodiscard]] WARPSEQ_HD Entry look_up_slowly(uint64_t stream) const {
    const auto [symbol, bits] = code.decode(stream);
    return bits == 0 ? Entry{Entry::kUnusual} : Alphabet::meaning(symbol, bits);
  }
};

/// The code lengths of one block: its literals and lengths, and then its distances.
struct CodeLengths {
  uint8_t lengths[kLiteralSymbols + kDistanceSymbols];
  uint32_t literals, distances;

  WARPSEQ_HD void set_fixed() {
    literals = kLiteralSymbols;
    distances = kDistanceSymbols;
    for (uint32_t symbol = 0; symbol < literals; ++symbol) {
      lengths[symbol] = symbol >= 144 && symbol < 256 ? 9 : (symbol >= 256 && symbol < 280 ? 7 : 8);
    }
    for (uint32_t symbol = 0; symbol < distances; ++symbol) lengths[literals + symbol] = 5;
  }

  /// Reads a dynamic block's header from after its first three bits. With `text_only` it also refuses a block that has
  /// codes for bytes that are not ASCII text, which rules out nearly every chance match after a symbol or two.
  WARPSEQ_HD bool read(const uint8_t* bytes, uint32_t& position, uint32_t limit, bool text_only) {
    const uint64_t sizes = peek(bytes, position);
    literals = 257 + low_bits(sizes, 5);
    distances = 1 + low_bits(sizes >> 5, 5);
    const uint32_t listed = 4 + low_bits(sizes >> 10, 4);
    if (literals > 286 || distances > 30) return false;
    uint64_t fields = peek(bytes, position + 14);
    for (uint32_t index = 0; index < kLengthSymbols; ++index, fields >>= 3) {
      // The order is 16, 17, 18, 0, and then outwards from 8: 8, 7, 9, 6, ...
      const uint32_t symbol = index < 4 ? (16 + index) % 19 : (index % 2 == 0 ? 6 + index / 2 : 9 - index / 2);
      lengths[symbol] = static_cast<uint8_t>(index < listed ? low_bits(fields, 3) : 0);
    }
    position += 14 + 3 * listed;
    Code<kLengthSymbols> code;
    if (!code.build(lengths, kLengthSymbols)) return false;

    for (uint32_t done = 0; done < literals + distances;) {
      if (position > limit) return false;
      const uint64_t stream = peek(bytes, position);
      const auto [symbol, bits] = code.decode(stream);
      if (bits == 0 || (symbol == 16 && done == 0)) return false;
      const uint32_t extra = symbol < 16 ? 0 : (symbol == 18 ? 7 : symbol - 14);
      const uint32_t end = done + (symbol < 16 ? 1 : (symbol == 18 ? 11 : 3) + low_bits(stream >> bits, extra));
      const auto length = static_cast<uint8_t>(symbol < 16 ? symbol : (symbol == 16 ? lengths[done - 1] : 0));
      if (end > literals + distances) return false;
      if (text_only && length != 0 && (done < '\t' || (end > 127 && done < kEndOfBlock))) return false;
      while (done < end) lengths[done++] = length;
      position += bits + extra;
    }
    return lengths[kEndOfBlock] != 0;
  }

  WARPSEQ_HD bool build(Code<kLiteralSymbols>& literal_code, Code<kDistanceSymbols>& distance_code) const {
    return literal_code.build(lengths, literals) && distance_code.build(lengths + literals, distances);
  }
};

}  // namespace warpseq::gzip
