// A tile of a local alignment's columns, kept in registers while the rows pass. With gaps it follows align/affine.inl,
// and without them
//   H(i, j) = max(H(i - 1, j - 1) + s(i, j), floor)
// Scores count from `Lanes::kFloor`. Include it after affine.inl, inside the namespace that uses it.

template <class Lanes, bool kGapped, int kColumns>
struct ScanTile {
  using Vector = typename Lanes::Vector;

  AffineRecurrence<Lanes> recurrence;
  Vector h[kColumns], e[kColumns], corner;

  WARPSEQ_INLINE explicit ScanTile(GapCost gap) : recurrence(gap, gap, Lanes::kFloor), corner(recurrence.floor) {
    WARPSEQ_SCORE_UNROLL
    for (int j = 0; j < kColumns; ++j) h[j] = e[j] = recurrence.floor;
  }

  /// Moves on by a row, whose H is `left` just before the tile, and whose scores are `gain_at(j)`.
  template <class Gains>
  WARPSEQ_INLINE void advance(Gains gain_at, Vector left, [[maybe_unused]] Vector& f, Vector& best) {
    if constexpr (kGapped) {
      WARPSEQ_SCORE_UNROLL
      for (int j = 0; j < kColumns; ++j) {
        const Vector above = h[j];
        h[j] = recurrence.cell(corner, gain_at(j), e[j], f);
        corner = above;
      }
    } else {
      WARPSEQ_SCORE_UNROLL
      for (int j = kColumns - 1; j >= 0; --j) h[j] = Lanes::extend(j > 0 ? h[j - 1] : corner, gain_at(j));
    }
    corner = left;
    Vector highest = h[0];
    WARPSEQ_SCORE_UNROLL
    for (int j = 2; j < kColumns; j += 2) highest = Lanes::highest(highest, h[j - 1], h[j]);
    best = Lanes::highest(highest, h[kColumns - 1], best);
  }
};
