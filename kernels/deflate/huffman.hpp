// From symbol counts to a length-limited Huffman code and the header of a dynamic deflate block. One thread runs each
// function; only the sorting of the counts is left to the back end.
#pragma once

#include "kernels/deflate/format.hpp"

namespace warpseq::deflate {

inline constexpr int kMaxCodeBits = 15;
/// Shorter than deflate allows, so that a whole match at distance 1 fits 32 bits.
inline constexpr int kMaxDistanceCodeBits = 12;
inline constexpr int kMaxHeaderCodeBits = 7;
inline constexpr uint32_t kHeaderSymbols = 19;
inline constexpr uint32_t kHeaderWords = divide_up(17 + 3 * kHeaderSymbols + kMaxHeaderCodeBits * kSymbols, 32);

struct Codeword {
  uint16_t value;  ///< reversed, ready for the stream
  uint16_t length;
};

struct Code {
  Codeword words[kSymbols];
  uint32_t header_bits;
  uint32_t header[kHeaderWords];  ///< its lowest bit, which marks the last block of a stream, is left 0

  /// The bits of a literal, length or distance token.
  [[nodiscard]] WARPSEQ_INLINE Bits encode(uint32_t token) const {
    const Spelling spelling = spell(token);
    const Codeword word = words[spelling.symbol];
    return {word.value | spelling.extra << word.length, word.length + spelling.extra_count};
  }
  [[nodiscard]] WARPSEQ_INLINE Bits end_of_block() const {
    return {words[kEndOfBlock].value, words[kEndOfBlock].length};
  }
  /// Piece `index` of the header, for each index below `header_bits` / 32, rounded up.
  [[nodiscard]] WARPSEQ_INLINE Bits header_piece(uint32_t index, bool is_last_block) const {
    const uint32_t left = header_bits - 32 * index;
    return {header[index] | (index == 0 && is_last_block), left < 32 ? left : 32};
  }
};

/// Orders symbols by count. Counts stay below 2^23.
WARPSEQ_INLINE uint32_t sort_key(uint32_t count, uint32_t symbol) { return count << 9 | symbol; }

/// Counts the leaves at each depth of the Huffman tree over at least two ascending keys; leaves below `max_depth` count
/// as at it. The tree is built in `nodes` alone, after Moffat and Katajainen: a node holds its weight until it gets a
/// parent, then that parent, and at last its depth.
WARPSEQ_HD inline void count_leaves(const uint32_t* keys, int count, int max_depth, uint32_t* nodes, int* leaves) {
  int leaf = 0;
  int orphan = 0;
  for (int node = 0; node < count - 1; ++node) {
    uint32_t weight = 0;
    for (int child = 0; child < 2; ++child) {
      if (leaf < count && (orphan == node || keys[leaf] >> 9 <= nodes[orphan])) {
        weight += keys[leaf++] >> 9;
      } else {
        weight += nodes[orphan];
        nodes[orphan++] = node;
      }
    }
    nodes[node] = weight;
  }
  nodes[count - 2] = 0;
  for (int node = count - 3; node >= 0; --node) nodes[node] = nodes[nodes[node]] + 1;

  for (int depth = 0, places = 1, node = count - 2; places > 0; ++depth) {
    int inner = 0;
    for (; node >= 0 && static_cast<int>(nodes[node]) == depth; --node) ++inner;
    leaves[depth < max_depth ? depth : max_depth] += places - inner;
    places = 2 * inner;
  }
}

/// Makes an overfull tree complete: each step hangs one of the deepest leaves beside the lowest leaf above them.
WARPSEQ_HD inline void repair_tree(int max_depth, int* leaves) {
  int excess = -(1 << max_depth);
  for (int depth = 1; depth <= max_depth; ++depth) excess += leaves[depth] << (max_depth - depth);
  for (; excess > 0; --excess) {
    int depth = max_depth - 1;
    while (leaves[depth] == 0) --depth;
    --leaves[depth];
    leaves[depth + 1] += 2;
    --leaves[max_depth];
  }
}

WARPSEQ_INLINE uint16_t reverse_bits(uint32_t value, uint32_t count) {
  value = (value & 0x5555) << 1 | (value >> 1 & 0x5555);
  value = (value & 0x3333) << 2 | (value >> 2 & 0x3333);
  value = (value & 0x0f0f) << 4 | (value >> 4 & 0x0f0f);
  return ((value & 0xff) << 8 | value >> 8) >> (16 - count);
}

/// Makes the canonical code of one alphabet from the ascending keys of the `used` symbols that occur. The code is
/// always complete, as some decoders demand. `nodes` is scratch for `used` items.
WARPSEQ_HD inline void make_codewords(const uint32_t* keys, int used, int max_bits, uint32_t* nodes,
                                      Span<Codeword> words) {
  for (Codeword& word : words) word = {0, 0};
  if (used < 2) {
    const uint32_t only = used == 1 ? keys[0] & 511 : 0;
    words[0] = {0, 1};
    words[only == 0 ? 1 : only] = {1, 1};
    return;
  }
  int leaves[kMaxCodeBits + 1] = {};
  count_leaves(keys, used, max_bits, nodes, leaves);
  repair_tree(max_bits, leaves);
  for (int length = max_bits, key = 0; length > 0; --length) {
    for (int left = leaves[length]; left > 0; --left) words[keys[key++] & 511].length = length;
  }

  int* next_value = leaves;
  for (int length = 1, value = 0; length <= max_bits; ++length) {
    const int count = leaves[length];
    next_value[length] = value;
    value = 2 * (value + count);
  }
  for (Codeword& word : words) {
    if (word.length != 0) word.value = reverse_bits(next_value[word.length]++, word.length);
  }
}

/// One of a code's two alphabets, as a range of symbols.
struct Alphabet {
  uint32_t first;
  uint32_t size;
  int max_bits;
};

WARPSEQ_INLINE constexpr Alphabet alphabet(bool distances) {
  return distances ? Alphabet{kFirstDistanceSymbol, kSymbols - kFirstDistanceSymbol, kMaxDistanceCodeBits}
                   : Alphabet{0, kFirstDistanceSymbol, kMaxCodeBits};
}

/// Appends the header's run-length coding of the codewords' lengths, as items of symbol + 32 * extra bits.
WARPSEQ_HD inline uint32_t* spell_lengths(const Codeword* words, uint32_t count, uint32_t* items) {
  for (uint32_t at = 0; at < count;) {
    const uint32_t length = words[at].length;
    uint32_t run = 1;
    while (at + run < count && words[at + run].length == length) ++run;
    at += run;
    if (length != 0) {
      *items++ = length;
      --run;
    }
    while (run >= 3) {
      const uint32_t most = length == 0 ? 138 : 6;
      const uint32_t taken = run < most ? run : most;
      *items++ = length != 0 ? 16 + 32 * (taken - 3) : taken < 11 ? 17 + 32 * (taken - 3) : 18 + 32 * (taken - 11);
      run -= taken;
    }
    for (; run > 0; --run) *items++ = length;
  }
  return items;
}

WARPSEQ_HD inline void make_header_code(Span<const uint32_t> items, Span<Codeword> words) {
  uint32_t counts[kHeaderSymbols] = {};
  for (const uint32_t item : items) ++counts[item % 32];
  uint32_t keys[kHeaderSymbols];
  int used = 0;
  for (uint32_t symbol = 0; symbol < kHeaderSymbols; ++symbol) {
    if (counts[symbol] == 0) continue;
    const uint32_t key = sort_key(counts[symbol], symbol);
    int at = used++;
    for (; at > 0 && keys[at - 1] > key; --at) keys[at] = keys[at - 1];
    keys[at] = key;
  }
  make_codewords(keys, used, kMaxHeaderCodeBits, counts, words);
}

/// Fills in the header of a code whose words are made. `items` is scratch for `kSymbols`.
WARPSEQ_HD inline void make_header(Code& code, uint32_t* items) {
  uint32_t literals = kFirstDistanceSymbol;
  while (code.words[literals - 1].length == 0) --literals;
  uint32_t distances = kSymbols - kFirstDistanceSymbol;
  while (code.words[kFirstDistanceSymbol + distances - 1].length == 0) --distances;
  const uint32_t* items_end =
      spell_lengths(code.words + kFirstDistanceSymbol, distances, spell_lengths(code.words, literals, items));
  const Span<const uint32_t> spelled(items, static_cast<size_t>(items_end - items));
  Codeword words[kHeaderSymbols];
  make_header_code(spelled, {words, kHeaderSymbols});

  constexpr uint8_t kOrder[kHeaderSymbols] = {16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15};
  uint32_t listed = kHeaderSymbols;
  while (listed > 4 && words[kOrder[listed - 1]].length == 0) --listed;

  uint64_t pending = 0;
  uint32_t written = 0;
  const auto put = [&](uint32_t value, uint32_t count) {
    pending |= uint64_t{value} << (written % 32);
    if (written % 32 + count >= 32) {
      code.header[written / 32] = static_cast<uint32_t>(pending);
      pending >>= 32;
    }
    written += count;
  };
  constexpr uint32_t kDynamicBlock = 2 << 1;
  put(kDynamicBlock | (literals - 257) << 3 | (distances - 1) << 8 | (listed - 4) << 13, 17);
  for (uint32_t index = 0; index < listed; ++index) put(words[kOrder[index]].length, 3);
  for (const uint32_t item : spelled) {
    const uint32_t symbol = item % 32;
    const uint32_t extra_count = symbol < 16 ? 0 : symbol == 18 ? 7 : symbol - 14;
    put(words[symbol].value | item / 32 << words[symbol].length, words[symbol].length + extra_count);
  }
  if (written % 32 != 0) code.header[written / 32] = static_cast<uint32_t>(pending);
  code.header_bits = written;
}

}  // namespace warpseq::deflate
