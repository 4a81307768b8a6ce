// An FM-index of the reference's text. Row 0 is the empty suffix. Prefixing base c to the suffixes of rows [a, b) gives
// rows [step(c, a), step(c, b)), where step(c, r) = first row of c + the number of c before row r in the BWT.
// A step reads one 32-byte block, so searches are bound by memory latency. Rows and positions have 36 bits.
#pragma once

#include "kernels/seed/packed_bases.hpp"

namespace warpseq::seed {

inline constexpr int kRowBits = 36;
inline constexpr uint64_t kRowMask = (1ULL << kRowBits) - 1;
inline constexpr int kRowsPerBlock = 64;

/// 64 rows of the BWT, the first in the lowest bit.
struct alignas(32) BwtBlock {
  uint32_t before[4];  ///< each base's count from the start of the section to this block
  uint64_t low_bits, high_bits;
};

/// The rows whose suffixes start with some pattern.
struct Rows {
  uint64_t first = 0, count = 0;
};

/// `Rows` in a word. Rows that are too many to fit are stored with the count `kUnknown`.
struct PackedRows {
  static constexpr uint64_t kUnknown = ~0ULL >> kRowBits;
  uint64_t bits;

  [[nodiscard]] WARPSEQ_HD Rows unpack() const { return {bits & kRowMask, bits >> kRowBits}; }
};

WARPSEQ_INLINE void prefetch([[maybe_unused]] const void* address) {
#if !WARPSEQ_ON_GPU
  __builtin_prefetch(address);
#endif
}

/// The numbers that say how to read an index's arrays.
struct IndexShape {
  uint64_t row_count = 0;  ///< the text's length + 1
  uint64_t start_row = 0;  ///< of the whole text. No base precedes it, and the BWT holds an A there
  uint32_t section_bits = 0;
  uint32_t sample_shift = 0;   ///< a row's position is stored if the row is a multiple of 1 << this
  uint32_t position_bits = 0;  ///< the width of a stored position
  uint32_t table_length = 0;   ///< the table has the rows of every pattern of this many bases
};

struct FmIndex : IndexShape {
  const BwtBlock* blocks = nullptr;
  const uint64_t* sections =
      nullptr;  ///< step(c, r) for each c, at every row r that is a multiple of 1 << section_bits
  const uint64_t* samples = nullptr;
  const PackedRows* table = nullptr;

  [[nodiscard]] WARPSEQ_HD const BwtBlock* block_of(uint64_t row) const { return blocks + row / kRowsPerBlock; }

  [[nodiscard]] WARPSEQ_INLINE uint64_t step(uint32_t base, uint64_t row) const {
    const BwtBlock& block = *block_of(row);
    const uint64_t equal = (block.low_bits ^ ((base & 1) - 1ULL)) & (block.high_bits ^ ((base >> 1) - 1ULL));
    const int within = count_ones(equal & ((1ULL << row % kRowsPerBlock) - 1));
    return sections[(row >> section_bits) * 4 + base] + block.before[base] + within - (base == 0 && row > start_row);
  }

  [[nodiscard]] WARPSEQ_INLINE Rows prefixed(uint32_t base, Rows rows) const {
    const uint64_t first = step(base, rows.first);
    return {first, step(base, rows.first + rows.count) - first};
  }

  /// The row of the suffix that is one base longer; `row` is not `start_row`.
  [[nodiscard]] WARPSEQ_INLINE uint64_t previous(uint64_t row) const {
    const BwtBlock& block = *block_of(row);
    const uint64_t bit = row % kRowsPerBlock;
    return step((block.low_bits >> bit & 1) | (block.high_bits >> bit & 1) << 1, row);
  }

  [[nodiscard]] WARPSEQ_HD bool is_sampled(uint64_t row) const { return (row & ((1U << sample_shift) - 1)) == 0; }
  [[nodiscard]] WARPSEQ_HD uint64_t sample_bit(uint64_t row) const { return (row >> sample_shift) * position_bits; }
  [[nodiscard]] WARPSEQ_HD const uint64_t* sample_word(uint64_t row) const { return samples + sample_bit(row) / 64; }

  /// Where a sampled row's suffix starts.
  [[nodiscard]] WARPSEQ_INLINE int64_t position(uint64_t row) const {
    const uint64_t shift = sample_bit(row) % 64;
    uint64_t bits = sample_word(row)[0] >> shift;
    if (shift + position_bits > 64) bits |= sample_word(row)[1] << (64 - shift);
    return static_cast<int64_t>(bits & ((1ULL << position_bits) - 1));
  }
};

}  // namespace warpseq::seed
