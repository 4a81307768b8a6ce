// Anchors, which are exact matches, and the regions that they grow into.
#pragma once

#include "kernels/align/scoring.hpp"
#include "kernels/seed/hits.hpp"

namespace warpseq::align {

using seed::Queries;
using seed::Query;
using seed::Range;
using seed::Reference;

/// What every step of mapping a batch looks at.
struct Context {
  Reference reference;
  Queries queries;
  Scoring scoring;
  Span<const uint8_t> alternate_contigs;  ///< for each contig, whether it is another haplotype; empty if none is

  [[nodiscard]] WARPSEQ_HD uint32_t contig(uint32_t stretch) const { return reference.stretches[stretch].contig; }
  [[nodiscard]] WARPSEQ_HD bool is_alternate(uint32_t stretch) const {
    return !alternate_contigs.empty() && alternate_contigs[contig(stretch)] != 0;
  }
};

/// Bases `begin` to `end` of a read.
struct Interval {
  uint16_t begin = 0, end = 0;

  static WARPSEQ_HD Interval of(int64_t first, int64_t last) {
    return {static_cast<uint16_t>(first), static_cast<uint16_t>(last)};
  }
  [[nodiscard]] WARPSEQ_HD int length() const { return end - begin; }
  /// Negative if they lie apart.
  [[nodiscard]] WARPSEQ_HD int overlap(Interval other) const {
    return std::min(end, other.end) - std::max(begin, other.begin);
  }
  /// Whether both explain the same part of the read: they share half of the shorter.
  [[nodiscard]] WARPSEQ_HD bool competes_with(Interval other) const {
    return 2 * overlap(other) >= std::min(length(), other.length());
  }
};

/// An exact match within one stretch. An empty one stands for none.
struct Anchor {
  int64_t diagonal = 0;
  uint32_t read = 0, stretch = 0;
  Interval span;
};

/// An alignment's ends and score, without its path.
struct Region {
  int64_t position = 0;  ///< in the text, of the read's first aligned base
  uint32_t read = 0, stretch = 0;
  Interval span;
  uint16_t reference_length = 0;
  int16_t score = 0;       ///< of its best part; 0 if there is no region
  int16_t path_score = 0;  ///< from end to end, which is less where reaching the read's end beat clipping
  bool gapped = false;
  bool redundant = false;  ///< a better region covers the same bases
};

/// Each read's regions, by position.
struct Regions {
  Span<Region> all;
  Span<uint32_t> firsts;  ///< where each read's begin, and where the last one's end

  [[nodiscard]] WARPSEQ_HD Span<const Region> of(size_t read) const {
    return {all.data() + firsts[read], firsts[read + 1] - firsts[read]};
  }
};

/// Gives regions the keys that sort them by read and position, with the worthless ones after all reads.
struct KeyRegions {
  Span<const Region> regions;
  seed::PlaceKey key;
  uint32_t read_count;
  Span<uint64_t> keys;
  Span<uint32_t> order;

  [[nodiscard]] WARPSEQ_HD size_t size() const { return regions.size(); }
  WARPSEQ_HD void operator()(size_t index) const {
    const Region& region = regions[index];
    keys[index] = region.score > 0 && !region.redundant ? key(region.read, region.position) : key(read_count, 0);
    order[index] = static_cast<uint32_t>(index);
  }
};

struct FindFirstRegions {
  Span<const uint64_t> sorted_keys;
  seed::PlaceKey key;
  Span<uint32_t> firsts;

  [[nodiscard]] WARPSEQ_HD size_t size() const { return firsts.size(); }
  WARPSEQ_HD void operator()(size_t read) const {
    firsts[read] =
        partition_index(sorted_keys.size(), [&](uint32_t index) { return key.read(sorted_keys[index]) < read; });
  }
};

/// Copies regions in sorted order, and marks each that a better neighbour covers to 95% in both read and text.
struct GatherRegions {
  static constexpr int kNeighbours = 128;

  Span<const Region> unsorted;
  Span<const uint32_t> order;
  Regions regions;

  [[nodiscard]] WARPSEQ_HD size_t size() const { return order.size(); }

  WARPSEQ_HD void operator()(size_t index) const {
    Region region = unsorted[order[index]];
    if (index < regions.firsts.back()) {
      region.redundant =
          is_covered(region, static_cast<int64_t>(index), -1) || is_covered(region, static_cast<int64_t>(index), 1);
    }
    regions.all[index] = region;
  }

 private:
  [[nodiscard]] WARPSEQ_HD bool is_covered(const Region& region, int64_t index, int step) const {
    const int64_t first = regions.firsts[region.read], last = regions.firsts[region.read + 1];
    for (int looked = 0; looked < kNeighbours; ++looked) {
      index += step;
      if (index < first || index >= last) break;
      const Region& other = unsorted[order[index]];
      const int64_t distance = other.position - region.position;
      if (distance >= region.reference_length || distance <= -2 * seed::kMaxReadLength) break;
      // Of two with one score the longer wins, since it was not clipped.
      const int lead =
          other.score != region.score ? other.score - region.score : other.span.length() - region.span.length();
      if (lead < 0 || (lead == 0 && step > 0) || other.stretch != region.stretch) continue;
      const int64_t shared = std::min<int64_t>(region.reference_length, distance + other.reference_length) -
                             std::max<int64_t>(0, distance);
      if (20 * shared > 19 * std::min(region.reference_length, other.reference_length) &&
          20 * region.span.overlap(other.span) > 19 * std::min(region.span.length(), other.span.length())) {
        return true;
      }
    }
    return false;
  }
};

}  // namespace warpseq::align
