// An adapter's best match by edit distance, with cutadapt's meaning of "best".
//
//   cost(i, j) = cost(i-1, j-1)                                           if adapter base i matches read base j
//              = 1 + min(cost(i-1, j-1), cost(i-1, j), cost(i, j-1))      otherwise, preferred in that order
//
// Each cell also carries where its path starts and a score of 1 a match, -1 a mismatch and -2 an indel. A match is a
// cell of the last row, or of the last column, within the allowed errors. Myers' bit vectors give the costs alone at a
// few operations a column, so the full cells are only computed near a match, and not for an exact one that the costs
// show to be the best. Bound by that chain of operations.
#pragma once

#include "kernels/trim/adapter.hpp"

namespace warpseq::trim {

/// One column of costs for an adapter of up to 64 bases, as the rows where they rise and fall.
struct CostColumn {
  uint64_t rises, falls = 0;
  int last_cost;

  WARPSEQ_INLINE CostColumn(int length, bool free_start)
      : rises(free_start ? 0 : ~uint64_t{0}), last_cost(free_start ? 0 : length) {}

  WARPSEQ_INLINE void advance(const Adapter& adapter, uint8_t letter) {
    const uint64_t equal = adapter.positions[Adapter::letter_index(letter)] | falls;
    const uint64_t keeps = (((equal & rises) + rises) ^ rises) | equal;
    const uint64_t grows = falls | ~(keeps | rises), shrinks = keeps & rises;
    last_cost +=
        static_cast<int>(grows >> (adapter.length - 1) & 1) - static_cast<int>(shrinks >> (adapter.length - 1) & 1);
    rises = shrinks << 1 | ~(keeps | grows << 1);
    falls = keeps & grows << 1;
  }
};

class Aligner {
 public:
  WARPSEQ_INLINE Aligner(const Adapter& adapter, const uint8_t* bases, int length)
      : adapter_(adapter),
        bases_(bases),
        length_(length),
        rows_(adapter.length),
        limit_(adapter.allowed(0, adapter.length)),
        reach_(rows_ + limit_) {}

  /// False if no match can hold a base that lies where it would with the adapter starting at `start`.
  [[nodiscard]] WARPSEQ_INLINE bool may_start_near(int start) const {
    const int from = std::max(1, start + rows_ - limit_), to = start + reach_;
    if ((!adapter_.freedom.read_before && start > limit_) || (!adapter_.freedom.read_after && to < length_))
      return false;
    if (from <= std::min(to, length_) && next_candidate(from, std::min(to, length_) + 1) != kNowhere) return true;
    return to >= length_ && survey_end().may_match;
  }

  template <class Team>
  WARPSEQ_INLINE Match run() {
    const Freedom freedom = adapter_.freedom;
    const int last = freedom.read_before ? length_ : std::min(length_, reach_);
    for (int column = 1; freedom.read_after; ++column) {
      column = Team::first(column, last + 1, [&](int from, int to) { return next_candidate(from, to); });
      if (column == kNowhere) break;
      if (const int end = best_.found() ? kNowhere : exact_end_near(column); end != kNowhere) return exact(end, rows_);
      for (; column <= last; ++column) {
        move_to(column);
        if (deepest_ < rows_ || cells_[rows_].cost > limit_) break;
        if (consider(rows_) && best_.errors == 0 && best_origin_ >= 0) return best_;
      }
    }
    if (const Ending ending = last == length_ ? survey_end() : Ending{}; ending.may_match) {
      if (ending.winning_rows > 0 && !best_.found()) return exact(length_, ending.winning_rows);
      move_to(length_);
      for (int row = deepest_; row >= (freedom.adapter_after ? 1 : rows_); --row) consider(row);
    }
    return best_;
  }

 private:
  static constexpr int16_t kHopeless = 1024;

  struct Cell {
    int origin;  ///< the column where the path starts, or minus its row
    int16_t cost, score;
  };

  struct Ending {
    bool may_match = false;
    int winning_rows = 0;  ///< of an exact match that beats all others at the read's end, if the costs show one
  };

  WARPSEQ_INLINE static Match exact(int end, int rows) { return {end - rows, end, rows, 0}; }

  /// The costs after `column` bases; exact wherever they are within the limit.
  [[nodiscard]] WARPSEQ_INLINE CostColumn costs_at(int column) const {
    const int start = std::max(0, column - reach_);
    CostColumn costs(rows_, start == 0 && adapter_.freedom.adapter_before);
    for (int at = start; at < column; ++at) costs.advance(adapter_, bases_[at]);
    return costs;
  }

  /// The first column in the range at which the adapter's last base may close a match.
  [[nodiscard]] WARPSEQ_INLINE int next_candidate(int from, int to) const {
    if (rows_ > 64) return from < to ? from : kNowhere;
    CostColumn costs = costs_at(from - 1);
    for (; from < to; ++from) {
      costs.advance(adapter_, bases_[from - 1]);
      if (costs.last_cost > limit_) continue;
      const int longest = std::min(rows_, from + costs.last_cost);
      if (longest >= adapter_.min_overlap && costs.last_cost <= adapter_.max_errors[longest]) return from;
    }
    return kNowhere;
  }

  /// Where an exact match ends that overlaps by half any match that ends from `column` on, and so replaces it.
  [[nodiscard]] WARPSEQ_INLINE int exact_end_near(int column) const {
    if (rows_ > 64 || rows_ < adapter_.min_overlap || !adapter_.freedom.read_before) return kNowhere;
    CostColumn costs = costs_at(column - 1);
    for (const int last = std::min(length_, column + rows_ / 2 - limit_); column <= last; ++column) {
      costs.advance(adapter_, bases_[column - 1]);
      if (costs.last_cost == 0 && column >= rows_) return column;
    }
    return kNowhere;
  }

  [[nodiscard]] WARPSEQ_INLINE Ending survey_end() const {
    const Freedom freedom = adapter_.freedom;
    if (!freedom.adapter_after && freedom.read_after) return {};
    if (rows_ > 64) return {true};
    const CostColumn costs = costs_at(length_);
    // A match with errors loses at least 2 points for each, and spans at most one more base of the read.
    int cost = 0, exact_rows = 0, rival_score = 0, rival_span = 0;
    for (int row = 1; row <= rows_; ++row) {
      cost += static_cast<int>(costs.rises >> (row - 1) & 1) - static_cast<int>(costs.falls >> (row - 1) & 1);
      if (row < adapter_.min_overlap || cost > adapter_.max_errors[row]) continue;
      if (cost == 0) {
        exact_rows = row;
      } else {
        rival_score = std::max(rival_score, row - 2 * cost);
        rival_span = std::max(rival_span, row + cost);
      }
    }
    const bool wins = freedom.adapter_after && freedom.read_before && exact_rows <= length_ &&
                      rival_score < exact_rows && rival_span <= exact_rows + rows_ / 2;
    return {exact_rows > 0 || rival_span > 0, wins ? exact_rows : 0};
  }

  [[nodiscard]] WARPSEQ_INLINE int indel_cost() const { return adapter_.max_indels > 0 ? 1 : kHopeless; }
  WARPSEQ_INLINE static Cell step(const Cell& from, int cost, int score) {
    return {from.origin, static_cast<int16_t>(std::min(from.cost + cost, int{kHopeless})),
            static_cast<int16_t>(from.score + score)};
  }

  /// Computes cells up to `column`, from no further back than a match can reach.
  WARPSEQ_HD __attribute__((noinline)) void move_to(int column) {
    const int start = adapter_.freedom.read_before ? std::max(0, column - reach_) : 0;
    if (column_ < start) {
      column_ = start;
      const bool free_start = start == 0 && adapter_.freedom.adapter_before;
      cells_[0] = {start, 0, 0};
      for (int row = 1; row <= rows_; ++row) {
        cells_[row] = free_start ? Cell{-row, 0, 0} : step(cells_[row - 1], indel_cost(), -2);
      }
      deepest_ = free_start ? rows_ : std::min(rows_, limit_);
    }
    while (column_ < column) advance(bases_[column_++]);
  }

  WARPSEQ_INLINE void advance(uint8_t letter) {
    const int gap = indel_cost();
    Cell diagonal = cells_[0];
    cells_[0] = adapter_.freedom.read_before ? Cell{column_, 0, 0} : step(diagonal, gap, -2);
    deepest_ = std::min(rows_, deepest_ + 1);
    for (int row = 1; row <= deepest_; ++row) {
      const Cell left = cells_[row], above = cells_[row - 1];
      if (adapter_.accepts(row - 1, letter)) {
        cells_[row] = step(diagonal, 0, 1);
      } else if (diagonal.cost + 1 <= std::min(left.cost, above.cost) + gap) {
        cells_[row] = step(diagonal, 1, -1);
      } else {
        cells_[row] = step(above.cost <= left.cost ? above : left, gap, -2);
      }
      diagonal = left;
    }
    while (deepest_ > 0 && cells_[deepest_].cost > limit_) --deepest_;
  }

  /// A later match replaces an earlier one only if it scores more, and either is longer or overlaps it by half.
  WARPSEQ_INLINE bool consider(int row) {
    const Cell cell = cells_[row];
    const int first_row = std::max(0, -cell.origin), length = row - first_row;
    if (length < adapter_.min_overlap || cell.cost > adapter_.allowed(first_row, row)) return false;
    if (best_.found() &&
        (cell.score <= best_.score || (cell.origin > best_origin_ + rows_ / 2 && length <= best_length_))) {
      return false;
    }
    best_ = {std::max(0, cell.origin), column_, cell.score, cell.cost};
    best_origin_ = cell.origin;
    best_length_ = length;
    return true;
  }

  const Adapter& adapter_;
  const uint8_t* bases_;
  int length_, rows_, limit_, reach_;
  int column_ = -1;
  int deepest_ = 0;  ///< no row below it is within the limit
  Match best_;
  int best_origin_ = 0, best_length_ = 0;
  Cell cells_[Adapter::kMaxLength + 1];
};

}  // namespace warpseq::trim
