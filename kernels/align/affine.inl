// The affine-gap recurrence, over any lane type. Row i is a base of the target, and column j one of the query:
//   H(i, j)     = max(H(i - 1, j - 1) + s(i, j), E(i, j), F(i, j), floor)
//   E(i + 1, j) = max(H(i, j) - deletion.of(1), E(i, j) - deletion.extend)
//   F(i, j + 1) = max(H(i, j) - insertion.of(1), F(i, j) - insertion.extend)
// A floor of 0 makes the alignment local.
//
// Highway compiles code once for each instruction set, so this file has no guard: include it, after scoring.hpp, inside
// the namespace that uses it.

template <class Lanes>
struct AffineRecurrence {
  using Vector = typename Lanes::Vector;

  Vector open_deletion, extend_deletion, open_insertion, extend_insertion, floor;

  WARPSEQ_INLINE AffineRecurrence(GapCost deletion, GapCost insertion, int floor_score)
      : open_deletion(Lanes::splat(-deletion.of(1))),
        extend_deletion(Lanes::splat(-deletion.extend)),
        open_insertion(Lanes::splat(-insertion.of(1))),
        extend_insertion(Lanes::splat(-insertion.extend)),
        floor(Lanes::splat(floor_score)) {}

  /// E(i + 1, j) and F(i, j + 1).
  WARPSEQ_INLINE Vector next_e(Vector e, Vector h) const {
    return Lanes::add_max(e, extend_deletion, Lanes::add(h, open_deletion));
  }
  WARPSEQ_INLINE Vector next_f(Vector f, Vector h) const {
    return Lanes::add_max(f, extend_insertion, Lanes::add(h, open_insertion));
  }

  /// Returns H(i, j), and moves `e` on to the next row and `f` to the next column.
  WARPSEQ_INLINE Vector cell(Vector diagonal, Vector substitution, Vector& e, Vector& f) const {
    Vector h;
    if constexpr (requires { Lanes::kGapsStopAtFloor; }) {
      // An insertion and then a deletion score as the other order does, so no gap need wait for F.
      const Vector before_f = Lanes::add_max(diagonal, substitution, e);
      h = Lanes::max(before_f, f);
      e = next_e(e, before_f);
      f = next_f(f, before_f);
      return h;
    } else if constexpr (requires { Lanes::kSumsStopAtFloor; }) {
      h = Lanes::max3(Lanes::add(diagonal, substitution), f, e);
    } else {
      h = Lanes::max3(Lanes::add_max(diagonal, substitution, e), f, floor);
    }
    e = next_e(e, h);
    f = next_f(f, h);
    return h;
  }
};
