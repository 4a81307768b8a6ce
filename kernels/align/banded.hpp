// A global affine alignment (affine.inl) within a band of diagonals, on one thread, with a byte of choices for each
// cell. Gaps lie as far left as they go.
#pragma once

#include "kernels/align/scoring.hpp"
#include "kernels/lanes/scalar_lane.hpp"

namespace warpseq::align {

namespace one_lane {
#include "kernels/align/affine.inl"
}  // namespace one_lane

/// BAM's codes. An operation is its length times 16 plus its code.
enum Operation : uint32_t { kMatch = 0, kInsertion = 1, kDeletion = 2, kSoftClip = 4, kHardClip = 5 };

/// In row i, column j is cell j - i - `lowest`. A row has `width` choices, and `width` + 1 cells.
struct BandedAlignment {
  struct alignas(8) Cell {
    int32_t h, e;
  };

  GapCost deletion, insertion;
  int columns, lowest, width;

  /// Sets the cells to the border above row 0.
  WARPSEQ_INLINE void start(Cell* cells) const {
    for (int cell = 0; cell <= width; ++cell) {
      const int length = cell + lowest;
      const int h = length < 0 || cell == width ? kOutside : length == 0 ? 0 : -insertion.of(length);
      cells[cell] = {h, h - deletion.of(1)};
    }
  }

  /// Moves the cells on to `row`. It calls `substitution(column)` for the row's columns in order.
  template <class Substitution>
  WARPSEQ_INLINE void fill_row(int row, Cell* cells, uint8_t* choices, Substitution substitution) const {
    const one_lane::AffineRecurrence<lanes::ScalarLane> recurrence(deletion, insertion, kOutside);
    const int offset = row + lowest, first = std::max(0, -offset), last = std::min(width, columns - offset);
    int f = kOutside;
    if (first > 0) {
      cells[first - 1].h = -deletion.of(row + 1);
      f = cells[first - 1].h + recurrence.open_insertion;
    }
    for (int cell = first; cell < last; ++cell) {
      const int gain = substitution(offset + cell), diagonal = cells[cell].h, deleted = cells[cell + 1].e;
      int e = deleted;
      const int h = recurrence.cell(diagonal, gain, e, f);
      const uint32_t ending = (h != diagonal + gain ? 1U : 0U) * (h == deleted ? kDeletion : kInsertion);
      choices[cell] = static_cast<uint8_t>(ending | (e > h + recurrence.open_deletion ? kDeletionGoesOn : 0) |
                                           (f > h + recurrence.open_insertion ? kInsertionGoesOn : 0));
      cells[cell] = {h, e};
    }
  }

  /// Writes the path's operations so that they stop at `end`, and returns their start. It calls
  /// `choice_at(row, column)` from the last row to the first.
  template <class Choices>
  static WARPSEQ_INLINE uint32_t* trace(int row_count, int column_count, uint32_t* end, Choices choice_at) {
    uint32_t* path = end;
    uint32_t code = kMatch;
    for (int row = row_count - 1, column = column_count - 1; row >= 0 || column >= 0;) {
      if (row < 0 || column < 0) {
        code = row < 0 ? kInsertion : kDeletion;
      } else {
        const uint8_t choice = choice_at(row, column);
        const uint8_t goes_on = code == kDeletion ? kDeletionGoesOn : code == kInsertion ? kInsertionGoesOn : 0;
        if ((choice & goes_on) == 0) code = choice & 3;
      }
      if (path == end || (*path & 15) != code) *--path = code;
      *path += 16;
      row -= code != kInsertion;
      column -= code != kDeletion;
    }
    return path;
  }

  static constexpr int kOutside = -(1 << 28);
  /// A choice's low bits are the operation that ends in the cell. These say that a gap which leaves it was open before.
  static constexpr uint8_t kDeletionGoesOn = 4, kInsertionGoesOn = 8;
};

}  // namespace warpseq::align
