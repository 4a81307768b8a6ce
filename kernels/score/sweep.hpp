// The job that finds the score and the end of each pair's best alignment.
#pragma once

#include "kernels/base/stream.hpp"
#include "kernels/score/scheme.hpp"

namespace warpseq::score {

/// Two stretches of codes: where each starts, and its length. Columns are the query's, and rows the target's.
struct Task {
  uint32_t query = 0, target = 0;
  int columns = 0, rows = 0;
  int band = kLongestProtein;  ///< a sweep may leave out the cells that are further from the main diagonal
};

/// Of equal scores, the one with the fewest rows wins, and then the one with the fewest columns.
struct End {
  int score = 0, columns = 0, rows = 0;

  [[nodiscard]] WARPSEQ_HD bool beats(const End& other) const {
    return score != other.score ? score > other.score
           : rows != other.rows ? rows < other.rows
                                : columns < other.columns;
  }
};

/// Where an alignment may start, or end.
enum class Bound { anywhere, edge, corner };

struct Sweep {
  /// Tasks with longer sides than this get a whole warp, or a whole vector, each.
  static constexpr int kLongSide = 2000;
  /// The others take a GPU's team one pass for each this many columns.
  static constexpr int kTeamColumns = 160;

  Scheme scheme;
  const uint8_t *queries = nullptr, *targets = nullptr;
  Bound start = Bound::anywhere, end = Bound::anywhere;  ///< both or neither are `anywhere`
  int direction = 1;                                     ///< -1 reads the codes backwards from where they start
  Span<const Task> tasks;                                ///< none is empty; fastest if neighbours are of like size
  bool wide = false;                                     ///< whether some task `needs_wide_scores`
  int most_rows = 0, most_columns = 0;
  Span<End> ends;
  Span<std::byte> scratch;
};

/// No score that matters falls to this, and no sum below it wraps.
template <class Score>
inline constexpr int kLowest = sizeof(Score) == 2 ? -29'000 : -(1 << 29);

inline bool needs_wide_scores(const Scheme& scheme, Bound end, const Task& task) {
  constexpr int kHighest = 32'000;
  const int shorter = task.rows < task.columns ? task.rows : task.columns;
  if (task.rows > kHighest || task.columns > kHighest || shorter * scheme.highest > kHighest) return true;
  return end != Bound::anywhere && scheme.gap.of(task.rows) + scheme.gap.of(task.columns) >= -kLowest<int16_t>;
}

size_t cpu_scratch_bytes(const Sweep& job);
size_t gpu_scratch_bytes(Stream stream, const Sweep& job);
void run_cpu(const Sweep& job);
void run_gpu(Stream stream, const Sweep& job);

}  // namespace warpseq::score
