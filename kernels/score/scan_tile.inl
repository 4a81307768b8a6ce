// A tile of a local alignment's columns, kept in registers while the rows pass. Scores count from `Lanes::kFloor`.
// Include it after affine.inl, inside the namespace that uses it.

template <class Lanes, int kColumns>
struct ScanTile {
  using Vector = typename Lanes::Vector;

  AffineRecurrence<Lanes> recurrence;
  Vector h[kColumns], e[kColumns], corner;

  WARPSEQ_INLINE explicit ScanTile(const AffineRecurrence<Lanes>& steps) : recurrence(steps), corner(steps.floor) {
    WARPSEQ_UNROLL
    for (int j = 0; j < kColumns; ++j) h[j] = e[j] = recurrence.floor;
  }

  /// Moves on by a row, whose H is `left` just before the tile, and whose scores are `gain_at(j)`.
  template <class Gains>
  WARPSEQ_INLINE void advance(Gains gain_at, Vector left, Vector& f, Vector& best) {
    WARPSEQ_UNROLL
    for (int j = 0; j < kColumns; ++j) {
      const Vector above = h[j];
      h[j] = recurrence.cell(corner, gain_at(j), e[j], f);
      corner = above;
      if (j % 2 == 1) best = Lanes::max3(h[j - 1], best, h[j]);
    }
    corner = left;
  }
};
