// The reference as one text: all contigs end to end, then the reverse complement of that. A read always runs forwards
// along the text, and lies on the reverse strand if it lies in the second half.
#pragma once

#include "kernels/seed/packed_bases.hpp"

namespace warpseq::seed {

/// The longest read that can be mapped.
inline constexpr int kMaxReadLength = 2000;
/// Words of zeros before and after the text, so that a read may hang over either end.
inline constexpr int kTextPaddingWords = 128;

struct Range {
  int64_t begin = 0, end = 0;
};

/// Part of a contig, on the forward strand, that an alignment cannot leave: it ends with the contig or at a run of N.
struct Stretch {
  int64_t begin, end;
  int64_t contig_begin;
  uint32_t contig;
  uint32_t has_ambiguities;
};

/// A base within a stretch that is not A, C, G or T. The text holds an arbitrary base in its place.
struct Ambiguity {
  uint64_t bits;

  [[nodiscard]] WARPSEQ_HD int64_t position() const { return static_cast<int64_t>(bits >> 8); }
  [[nodiscard]] WARPSEQ_HD uint8_t letter() const { return static_cast<uint8_t>(bits); }
};

struct Reference {
  const uint64_t* text = nullptr;
  int64_t length = 0;  ///< of both strands together
  Span<const Stretch> stretches;
  Span<const Ambiguity> ambiguities;

  [[nodiscard]] WARPSEQ_HD bool is_reverse(int64_t position) const { return 2 * position >= length; }
  /// The same base on the other strand.
  [[nodiscard]] WARPSEQ_HD int64_t opposite(int64_t position) const { return length - 1 - position; }
  [[nodiscard]] WARPSEQ_HD Range opposite(Range range) const { return {length - range.end, length - range.begin}; }

  /// The first stretch that ends after `position`, or else the last. It need not hold the position.
  [[nodiscard]] WARPSEQ_HD uint32_t stretch_near(int64_t position) const {
    const int64_t forward = is_reverse(position) ? opposite(position) : position;
    return partition_index(stretches.size() - 1, [&](uint32_t index) { return stretches[index].end <= forward; });
  }

  [[nodiscard]] WARPSEQ_HD Range bounds(uint32_t stretch, bool reverse) const {
    const Range forward{stretches[stretch].begin, stretches[stretch].end};
    return reverse ? opposite(forward) : forward;
  }
};

}  // namespace warpseq::seed
