// The parsers' decisions: where a block changes its code, and which match to take.
#pragma once

#include "kernels/deflate/bgzf.hpp"
#include "kernels/deflate/format.hpp"

namespace warpseq::deflate {

// A long read's bases cost 2.25 bits each under a code of their own, and a bit more under one shared with qualities,
// which then cost a bit more too. So a block has two codes. It is cut into segments of about 1 KB, each coded by one of
// them, and a new deflate block starts wherever the code changes. Short reads never fill a segment with bases.

inline constexpr uint32_t kCellBytes = 32;
inline constexpr uint32_t kSegmentBytes = 32 * kCellBytes;
inline constexpr uint32_t kMaxSegments = divide_up(kBlockBytes, kSegmentBytes);

/// The bytes that a stretch of bases may hold, each at the place that its low three bits name: A, newline, C, T, U, N
/// and G. Place 0 holds a byte that does not belong there.
inline constexpr uint64_t kBaseLetters = 0x47'4e'55'54'43'0a'41'41;

struct Segment {
  uint32_t begin;
  uint32_t end;
  bool is_bases;
};

/// Segment `index` of a block. Bit c of `base_cells[s]` says that the cell at 32 * s + c holds nothing but base
/// letters, or lies past the end. A segment of bases grows into its neighbours as far as the bases go.
WARPSEQ_INLINE Segment find_segment(const uint32_t* base_cells, uint32_t index, uint32_t block_size) {
  const auto begin_of = [&](uint32_t segment) -> uint32_t {
    const uint32_t nominal = segment * kSegmentBytes;
    if (segment == 0) return 0;
    if (nominal >= block_size) return block_size;
    const uint32_t others_before = ~base_cells[segment - 1];
    const uint32_t others = ~base_cells[segment];
    if (others == 0 && others_before != 0) return nominal - kCellBytes * (31 - highest_bit(others_before));
    if (others != 0 && others_before == 0) return nominal + kCellBytes * lowest_bit(others);
    return nominal;
  };
  return {begin_of(index), begin_of(index + 1), ~base_cells[index] == 0};
}

/// The shortest match worth taking. In mixed text, taking even the matches that only break even keeps bases out of the
/// literals' code, which makes all other literals cheaper.
WARPSEQ_INLINE uint32_t shortest_match(bool is_bases) { return is_bases ? 12 : 4; }

/// One step of a parse: some literals, and then a match or none. A parser weighs the matches that start at the next few
/// positions, and takes the step with the greatest key.
struct Step {
  /// Matches are compared by this many bytes at most; only the winner is measured to its end.
  static constexpr uint32_t kMeasured = 32;

  uint32_t key;  ///< from the top: 8 bits of worth, 3 of 7 - literals, 6 of length, 15 of distance - 1

  static WARPSEQ_INLINE Step only_literals(uint32_t literals) { return {(7 - literals) << 21}; }

  /// A byte of a match saves about three bits, a literal before it forgoes two, and twice the distance costs one.
  /// A match under `shortest` loses to every other step.
  static WARPSEQ_INLINE Step with_match(uint32_t literals, uint32_t length, uint32_t distance, uint32_t shortest) {
    // A float's exponent is a logarithm that vector units can take.
    const uint32_t logarithm = (std::bit_cast<uint32_t>(static_cast<float>(static_cast<int>(distance))) >> 23) - 127;
    const uint32_t worth = 32 + 3 * length - 2 * literals - logarithm;
    const uint32_t key = (worth << 24) + ((7 - literals) << 21) + (length << 15) + distance - 1;
    return {key & (0U - (length >= shortest))};
  }

  WARPSEQ_INLINE void keep_better(Step other) { key = other.key > key ? other.key : key; }
  [[nodiscard]] WARPSEQ_INLINE uint32_t literals() const { return 7 - (key >> 21 & 7); }
  [[nodiscard]] WARPSEQ_INLINE uint32_t length() const { return key >> 15 & 63; }
  [[nodiscard]] WARPSEQ_INLINE uint32_t distance() const { return (key & 0x7fff) + 1; }
};

}  // namespace warpseq::deflate
