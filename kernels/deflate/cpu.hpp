// The CPU's steps for one block.
#pragma once

#include <array>

#include "kernels/deflate/huffman.hpp"
#include "kernels/deflate/parse.hpp"

namespace warpseq::deflate {

/// How far parsers read beyond either end of a block, and write beyond their last token.
inline constexpr uint32_t kMargin = 256;

/// A range of a block under one code. A parser leaves its tokens at `begin` in the block's array of tokens.
struct Part : Segment {
  uint32_t token_count;
};

/// Joins a block's segments to parts, and returns their count. The block's last cell is padded with bases.
uint32_t find_parts(Span<const uint8_t> block, std::array<Part, kMaxSegments>& parts);

// ---- The parser of lines: three times as fast as a search, and as good where qualities come in runs.

void parse_lines(const uint8_t* block, Span<Part> parts, Token* tokens);

/// What decides between the parsers.
struct Survey {
  bool has_long_reads = false;
  double quality_tokens_per_base = 0;  ///< from the parser of lines
  double repeated_share = 0;           ///< of the bases
};

/// `tokens` is scratch.
Survey survey_fastq(Span<const uint8_t> block, Token* tokens);

// ---- The parser that searches for matches anywhere.

inline constexpr int kCpuHashBits = 15;

struct Search {
  bool long_keys = false;    ///< whether matches are found by 8 bytes, not by 5 or 6
  int lookahead = 3;         ///< the positions that a step weighs, from 1 to 3
  bool second_pass = false;  ///< whether a match of 12 bytes replaces the first candidate
};

struct SearchTables {
  /// The last position with each hash. It starts as zeros; what an earlier block left is as harmless.
  alignas(64) std::array<uint16_t, 1 << kCpuHashBits> last_position;
  /// For the second pass: the last position with each hash, under 16 further bits of that hash.
  std::array<uint32_t, 1 << (kCpuHashBits - 1)> last_long_position;
  /// For each position, how far back its one candidate lies.
  alignas(64) std::array<uint16_t, kBlockBytes + 2 * kMargin> distances;
};

void parse_by_search(Span<const uint8_t> block, Search search, SearchTables& tables, Span<Part> parts, Token* tokens);

// ---- From tokens to bits.

/// A code, spread out to one entry for each token. It serves block after block for as long as it fits them.
struct Codebook {
  Code code;
  std::array<uint32_t, kSymbols> counts;  ///< what it was made from
  double bits_per_token;                  ///< on the block that it was made for
  int blocks_left;                        ///< until it is made anew in any case; 0 before its first use
  alignas(64) std::array<uint32_t, kTokens> values;
  alignas(64) std::array<uint8_t, kTokens> lengths;
};

struct Coder {
  std::array<Codebook, 2> books;  ///< by `is_bases`
  alignas(64) std::array<uint16_t, kTokens> token_counts;

  void reset() {
    for (Codebook& book : books) {
      book.counts = {};
      book.blocks_left = 0;
    }
  }
};

/// Writes the parts as a deflate stream, and returns its size.
uint32_t encode_parts(Coder& coder, Span<const Part> parts, const Token* tokens, uint8_t* output);

}  // namespace warpseq::deflate
