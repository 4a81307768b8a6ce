// Where a read's mate can lie. Distances run from one mate's first base to the other's.
#pragma once

#include "kernels/align/regions.hpp"

namespace warpseq::align {

/// Where the second mate lies, seen along the first.
enum Orientation : int { kSameAhead, kInward, kOutward, kSameBehind, kOrientations };

/// The distances that the library has in one orientation; none if `high` < `low`.
struct InsertRange {
  int low = 0, high = -1;
  uint32_t first_bonus = 0;

  [[nodiscard]] WARPSEQ_HD bool exists() const { return high >= low; }
};

struct InsertModel {
  /// Pairs that lie further apart say nothing about the library.
  static constexpr int kMaxDistance = 10000;
  /// `bonuses` are in this fraction of a score.
  static constexpr int kBonusScale = 16;

  InsertRange ranges[kOrientations];
  Span<const int16_t> bonuses;  ///< for each range and distance, the log-odds that it adds to a pair's score

  /// The range for an orientation as mate `mate` sees it.
  [[nodiscard]] WARPSEQ_HD InsertRange range(int orientation, size_t mate) const {
    const bool same_strand = orientation == kSameAhead || orientation == kSameBehind;
    return ranges[mate == 1 && same_strand ? kSameBehind - orientation : orientation];
  }
};

/// The places that the mate of a read at `position` can have in one orientation.
struct MateWindow {
  int64_t origin;  ///< the place at distance 0
  int direction;
  Range places;

  WARPSEQ_HD MateWindow(const Reference& reference, int64_t position, int orientation, InsertRange range)
      : origin(orientation == kInward || orientation == kOutward ? reference.opposite(position) : position),
        direction(orientation == kSameAhead || orientation == kOutward ? 1 : -1),
        places(direction > 0 ? Range{origin + range.low, origin + range.high + 1}
                             : Range{origin - range.high, origin - range.low + 1}) {}

  [[nodiscard]] WARPSEQ_HD int64_t distance(int64_t place) const { return (place - origin) * direction; }
};

/// Calls `visit(index, distance)` for each of the mate's regions that forms a proper pair with `region`.
template <class Visit>
WARPSEQ_INLINE void for_each_partner(const Context& context, const Region& region, const MateWindow& window,
                                     Span<const Region> mates, Visit visit) {
  const auto before = [&](uint32_t index) { return mates[index].position < window.places.begin; };
  for (uint32_t index = partition_index(mates.size(), before);
       index < mates.size() && mates[index].position < window.places.end; ++index) {
    const Region& mate = mates[index];
    if (mate.redundant || context.reference.is_reverse(mate.position) != context.reference.is_reverse(window.origin)) {
      continue;
    }
    if (mate.stretch == region.stretch || context.contig(mate.stretch) == context.contig(region.stretch)) {
      visit(index, static_cast<int>(window.distance(mate.position)));
    }
  }
}

struct Insert {
  int orientation = kOrientations;  ///< `kOrientations` for none
  int distance = 0;
};

/// How two mates' regions lie, if that is on one contig and no further apart than `max_distance`.
WARPSEQ_INLINE Insert insert_between(const Context& context, const Region& first, const Region& second,
                                     int max_distance) {
  if (context.contig(first.stretch) != context.contig(second.stretch)) return {};
  const bool same = context.reference.is_reverse(first.position) == context.reference.is_reverse(second.position);
  const int64_t ahead = (same ? second.position : context.reference.opposite(second.position)) - first.position;
  if (ahead > max_distance || -ahead > max_distance) return {};
  if (ahead > 0) return {same ? kSameAhead : kInward, static_cast<int>(ahead)};
  return {same ? kSameBehind : kOutward, static_cast<int>(-ahead)};
}

/// The insert of each pair whose mates both have one clearly best region.
struct MeasureInserts {
  Context context;
  Regions regions;
  Span<Insert> inserts;

  [[nodiscard]] WARPSEQ_HD size_t size() const { return inserts.size(); }

  WARPSEQ_HD void operator()(size_t pair) const {
    const Region *first = clear_best(2 * pair), *second = clear_best(2 * pair + 1);
    const bool both = first != nullptr && second != nullptr;
    inserts[pair] = both ? insert_between(context, *first, *second, InsertModel::kMaxDistance) : Insert{};
  }

 private:
  [[nodiscard]] WARPSEQ_HD const Region* clear_best(size_t read) const {
    const Region* best = nullptr;
    for (const Region& region : regions.of(read)) {
      if (!region.redundant && (best == nullptr || region.score > best->score)) best = &region;
    }
    if (best == nullptr) return nullptr;
    int rival = context.scoring.seed_score();
    for (const Region& region : regions.of(read)) {
      if (region.redundant || &region == best || !region.span.competes_with(best->span)) continue;
      rival = std::max<int>(rival, region.score);
    }
    return 5 * rival <= 4 * best->score ? best : nullptr;
  }
};

}  // namespace warpseq::align
