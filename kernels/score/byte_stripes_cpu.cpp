// Farrar's layout (Bioinformatics 23:156, 2007) in saturating bytes: each lane holds a run of the columns. Gaps open as
// in stripes_cpu.cpp, but a byte has no room for its ramp. So what F brings from earlier lanes is passed on a lane at a
// time, which among unrelated residues is seldom more than once. Bound by the latency of F, two operations a cell.
//
// Among unrelated bases few rows have a score that can pay for a gap, and the others need only their diagonals.

#include <algorithm>
#include <utility>

#include "kernels/score/byte_stripes.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/score/byte_stripes_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace warpseq::score::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// clang-format off
#include "kernels/lanes/score_vectors.inl"
#include "kernels/lanes/score_across.inl"
#include "kernels/align/affine.inl"
// clang-format on

using Bytes = ByteVectors;

/// A pair whose insertions keep crossing lanes is left to a sweep.
constexpr size_t kSpareRounds = 256;

/// The first column that has the score `top`.
int first_column_with(const Bytes::Vector* h, int run, Bytes::Vector top) {
  int first = run * Bytes::kCount;
  for (int k = 0; k < run; ++k) {
    const auto lane = static_cast<int>(hn::FindFirstTrue(Bytes::Tag(), Bytes::equal(h[k], top)));
    if (lane >= 0) first = std::min(first, lane * run + k);
  }
  return first;
}

std::optional<End> sweep_bytes(const Scheme& scheme, Span<const uint8_t> query, Span<const uint8_t> target,
                               Span<std::byte> scratch) {
  using Vector = Bytes::Vector;
  static const AcrossLanes<Bytes> shared;
  const AcrossLanes<Bytes> across = shared;
  const AffineRecurrence<Bytes> recurrence(scheme.gap, scheme.gap, Bytes::kFloor);
  const Vector floor = recurrence.floor;
  const auto run = static_cast<ptrdiff_t>(divide_up(query.size(), Bytes::kCount));
  auto* const e = reinterpret_cast<Vector*>(scratch.data());
  // Three rows take turns: the one above, the one in work, and the best so far.
  Vector *above = e + run, *here = e + 2 * run, *kept = e + 3 * run;
  Vector* const profile = e + 4 * run;
  for (ptrdiff_t k = 0; k < run; ++k) {
    const Vector codes = Bytes::gather([&](int lane) {
      const size_t column = lane * run + k;
      return column < query.size() ? query[column] : kPadding;
    });
    for (ptrdiff_t letter = 0; letter < scheme.letters; ++letter) {
      profile[letter * run + k] = across.look_up(scheme.matrix + letter * kCodes, codes);
    }
    e[k] = above[k] = floor;
  }

  // A sum in bytes can take off at most 128 at once.
  const auto after = [&](Vector f, ptrdiff_t columns) HWY_ATTR {
    const auto loss = static_cast<int>(std::min<ptrdiff_t>(columns * scheme.gap.extend, UINT8_MAX));
    return Bytes::add(Bytes::add(f, Bytes::splat(-loss / 2)), Bytes::splat(loss / 2 - loss));
  };
  const Vector too_low_for_gaps = Bytes::splat(Bytes::kFloor + scheme.gap.of(1));
  Vector top = floor, brought = floor;
  Vector gaps = floor;  // no E or F is higher
  End best;
  bool best_is_above = false;
  for (size_t row = 0, rounds = 0; row < target.size(); ++row) {
    const Vector* const gains = profile + target[row] * run;
    Vector highest = floor;
    bool gapped = scheme.match == 0 || Bytes::any_greater(gaps, floor);
    if (!gapped) {
      highest = here[0] = Bytes::add(across.shift_in(floor, above[run - 1]), gains[0]);
#pragma GCC unroll 4
      for (ptrdiff_t k = 1; k < run; ++k) {
        here[k] = Bytes::add(above[k - 1], gains[k]);
        highest = Bytes::max(highest, here[k]);
      }
      gapped = Bytes::any_greater(highest, too_low_for_gaps);
    }
    if (gapped) {
      Vector diagonal = across.shift_in(floor, Bytes::max(above[run - 1], after(brought, run - 1))), f = floor;
      for (ptrdiff_t k = 0; k < run; ++k) {
        const Vector deleted = e[k], t = Bytes::add_max(diagonal, gains[k], deleted);
        diagonal = Bytes::max(above[k], brought);
        brought = Bytes::add(brought, recurrence.extend_insertion);
        here[k] = Bytes::max(t, f);
        e[k] = recurrence.next_e(deleted, t);
        f = recurrence.next_f(f, t);
        highest = Bytes::max(highest, t);
      }
      for (brought = across.shift_in(floor, f); Bytes::any_greater(after(brought, run), f); ++rounds) {
        f = Bytes::max(f, after(brought, run));
        brought = across.shift_in(floor, f);
      }
      if (rounds > 2 * row + kSpareRounds) return std::nullopt;
      gaps = recurrence.next_e(gaps, highest);
    }
    std::swap(above, here);
    if (std::exchange(best_is_above, false)) std::swap(here, kept);
    if (!Bytes::any_greater(highest, top)) continue;
    top = across.last(across.running_max(highest));
    if (hn::GetLane(top) == INT8_MAX) return std::nullopt;
    best = {hn::GetLane(top) - Bytes::kFloor, 0, static_cast<int>(row) + 1};
    best_is_above = true;
  }
  if (best.score > 0) best.columns = first_column_with(best_is_above ? above : kept, static_cast<int>(run), top) + 1;
  return best;
}

int byte_lanes() { return Bytes::kCount; }

}  // namespace warpseq::score::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpseq::score {

HWY_EXPORT(sweep_bytes);
HWY_EXPORT(byte_lanes);

bool suits_bytes(const Scheme& scheme, const Task& task) {
  const int shortest_run = scheme.match != 0 ? 2 : 5;
  return scheme.gap.of(1) <= INT8_MAX && task.columns >= shortest_run * HWY_DYNAMIC_DISPATCH(byte_lanes)();
}

size_t byte_stripes_scratch_bytes(int most_columns) {
  return size_t{kCodes + 4} * round_up(most_columns, HWY_DYNAMIC_DISPATCH(byte_lanes)());
}

std::optional<End> try_in_bytes(const Scheme& scheme, Span<const uint8_t> query, Span<const uint8_t> target,
                                Span<std::byte> scratch) {
  return HWY_DYNAMIC_DISPATCH(sweep_bytes)(scheme, query, target, scratch);
}

}  // namespace warpseq::score
#endif
