// The paths of the placements that may have gaps: a global affine alignment (banded.hpp) between their known ends, on
// the forward strand, with gaps as far left as they go. The known score bounds the band. Few reads get here, so each
// has a thread of its own, which keeps a byte of choices for every cell of the band.
#pragma once

#include "kernels/align/banded.hpp"
#include "kernels/align/placement.hpp"

namespace warpseq::align {

/// The 32 bases of a placed read from `offset` into its alignment, along the forward strand; not complemented.
WARPSEQ_INLINE uint64_t placed_window(const uint64_t* words, const Placement& placement, int offset) {
  return seed::bases_from(words, placement.reverse ? placement.span.end - offset : placement.span.begin + offset,
                          placement.reverse);
}

/// The diagonals that a placement's best path can touch. In row i, column j is cell j - i - `lowest`.
struct Band {
  int lowest, width;
  int max_operations;

  WARPSEQ_HD Band(const Scoring& scoring, const Placement& placement) {
    const int rows = placement.reference_length, columns = placement.span.length();
    const int surplus = columns - rows, distance = surplus < 0 ? -surplus : surplus;
    const int loss = std::min(rows, columns) * scoring.match - placement.path_score;
    const int shift_cost = surplus < 0 ? scoring.deletion.of(distance) : scoring.insertion.of(distance);
    const int other_open = surplus < 0 ? scoring.insertion.open : scoring.deletion.open;
    const int per_base = scoring.deletion.extend + scoring.insertion.extend + scoring.match;
    const int detour = std::clamp((loss - shift_cost - other_open) / per_base, 0, scoring.max_gap);
    lowest = std::min(0, surplus) - detour;
    width = distance + 2 * detour + 1;
    max_operations = rows + columns;
    if (detour < scoring.max_gap) {
      const int gaps = std::max(0, loss) / std::min(scoring.deletion.of(1), scoring.insertion.of(1));
      max_operations = std::min(max_operations, 2 * gaps + 3);
    }
  }

  /// The scratch memory for a path through `rows` rows.
  [[nodiscard]] WARPSEQ_HD uint32_t bytes(int rows) const { return round_up(rows * width + 8 * (width + 1), 32); }
};

struct PathTotals {
  uint32_t paths, operations, max_bytes;
};

struct PathTask {
  uint32_t read, slot;
};

/// Lists the placements that need a path, in any order, and gives each its room for operations.
struct PlanPaths {
  Context context;
  Placements placements;
  Span<PathTask> tasks;
  PathTotals* totals;

  [[nodiscard]] WARPSEQ_HD size_t size() const { return context.queries.size(); }

  WARPSEQ_HD void operator()(size_t read) const {
    const uint32_t first = context.queries.slots[read];
    for (uint32_t slot = first; slot < first + placements.verdicts[read].count; ++slot) {
      Placement& placement = placements.all[slot];
      if (!placement.gapped) continue;
      const Band band(context.scoring, placement);
      if (band.width == 1) continue;
      placement.first_operation = atomic_add(&totals->operations, band.max_operations);
      atomic_max(&totals->max_bytes, band.bytes(placement.reference_length));
      tasks[atomic_add(&totals->paths, 1)] = {static_cast<uint32_t>(read), slot};
    }
  }
};

/// An item is a piece of scratch memory, and traces every `size()`th task in it.
struct TracePaths {
  Context context;
  Placements placements;
  Span<const PathTask> tasks;
  Span<uint32_t> operations;
  Span<uint8_t> scratch;
  size_t bytes_per_item;

  [[nodiscard]] WARPSEQ_HD size_t size() const { return scratch.size() / bytes_per_item; }

  WARPSEQ_HD void operator()(size_t item) const {
    for (size_t task = item; task < tasks.size(); task += size()) {
      Placement& placement = placements.all[tasks[task].slot];
      const Band band(context.scoring, placement);
      auto* const scores = reinterpret_cast<Cell*>(scratch.data() + item * bytes_per_item);
      auto* const choices = reinterpret_cast<uint8_t*>(scores + band.width + 1);
      fill(context.queries[tasks[task].read], placement, band, scores, choices);
      trace(placement, band, choices);
    }
  }

 private:
  using Cell = BandedAlignment::Cell;

  WARPSEQ_HD void fill(const Query& query, const Placement& placement, Band band, Cell* cells, uint8_t* choices) const {
    const Scoring scoring = context.scoring;
    const BandedAlignment alignment{scoring.deletion, scoring.insertion, placement.span.length(), band.lowest,
                                    band.width};
    alignment.start(cells);
    for (int row = 0; row < placement.reference_length; ++row, choices += band.width) {
      const uint64_t base =
          seed::base_at(context.reference.text, placement.position + row) ^ (placement.reverse ? 3 : 0);
      uint64_t differing = 0, unknown = 0;
      int done = 0;
      alignment.fill_row(row, cells, choices, [&](int column) {
        differing <<= 2;
        unknown <<= 2;
        if (done++ % seed::kBasesPerWord == 0) {
          differing = seed::differing_bases(placed_window(query.bases, placement, column), base * seed::kLowBits);
          unknown = placed_window(query.unknown, placement, column);
        }
        return (unknown & seed::mark_of(0)) != 0     ? -kUnknownPenalty
               : (differing & seed::mark_of(0)) != 0 ? -scoring.mismatch
                                                     : scoring.match;
      });
    }
  }

  WARPSEQ_HD void trace(Placement& placement, Band band, const uint8_t* choices) const {
    uint32_t* const end = operations.data() + placement.first_operation + band.max_operations;
    uint32_t* path = BandedAlignment::trace(
        placement.reference_length, placement.span.length(), end,
        [&](int row, int column) { return choices[row * band.width + column - row - band.lowest]; });
    // A record cannot begin or end with a deletion.
    uint32_t count = static_cast<uint32_t>(end - path);
    if ((path[count - 1] & 15) == kDeletion) placement.reference_length -= path[--count] >> 4;
    if ((path[0] & 15) == kDeletion) {
      placement.position += path[0] >> 4;
      placement.reference_length -= *path++ >> 4;
      --count;
    }
    placement.first_operation = static_cast<uint32_t>(path - operations.data());
    placement.operation_count = static_cast<uint16_t>(count);
  }
};

}  // namespace warpseq::align
