// The columns are cut into strips, and each lane holds a run of a strip's columns, as in Farrar's layout
// (Bioinformatics 23:156, 2007). A score in the strip's column j is kept with j * extend added, so that an insertion
// loses nothing as it goes on, and the floor of a local alignment is a ramp. Both kinds of gap open from T, the best
// score without an insertion, since an insertion and then a deletion score as the other order does. F is then a running
// maximum, and what it brings from earlier lanes is applied by the next row as it reads H. Bound by the vector pipes,
// with 10 to 12 operations a cell, and in narrow strips by the latency of that maximum.

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

#include "kernels/score/stripes.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/score/stripes_cpu.cpp"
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

template <class Lanes>
struct Strip {
  using Run = typename Lanes::Vector[kLongestRun];

  Run gains[kCodes], ramp, e;
  Run h[2];  ///< the row in work; and the best row so far of a local sweep
};

/// H in the last column before a strip, and F in its first, with nothing added.
struct Side {
  int h, f;
};

template <class Lanes, bool kLocal>
class StripedPair {
 public:
  using Vector = typename Lanes::Vector;
  using Score = typename Lanes::Score;

  StripedPair(const Sweep& job, const AcrossLanes<Lanes>& across, const Task& task)
      : job_(job),
        across_(across),
        task_(task),
        gap_(job.scheme.gap),
        strip_(*reinterpret_cast<Strip<Lanes>*>(job.scratch.data())),
        sides_(reinterpret_cast<Side*>(&strip_ + 1)) {}

  /// None if the scores do not fit the lanes.
  HWY_NOINLINE std::optional<End> run() {
    const int strips = divide_up(task_.columns, longest_run(task_.band) * Lanes::kCount);
    const int width = round_up(divide_up(task_.columns, strips), Lanes::kCount);
    ceiling_ = -kFloor - width * gap_.extend;
    if (ceiling_ < 0 || (!kLocal && -gap_.of(task_.rows) - gap_.of(task_.columns) <= kFloor)) return std::nullopt;
    for (int first = 0, ready = 0; first < task_.columns; first += width) {
      const int columns = std::min(width, task_.columns - first);
      skipped_ = std::clamp(first - task_.band - 1, 0, task_.rows);
      last_row_ = std::min(first + columns + task_.band, task_.rows);
      for (; ready <= last_row_; ++ready) sides_[ready] = {border(ready, first), border(ready, first) - gap_.of(1)};
      if (!sweep_strip(first, columns)) return std::nullopt;
    }
    if (job_.end == Bound::corner) return End{sides_[task_.rows].h, task_.columns, task_.rows};
    for (int row = skipped_ + 1; !kLocal && row <= last_row_; ++row) offer({sides_[row].h, task_.columns, row});
    return best_;
  }

 private:
  static constexpr int kFloor = kLowest<Score>;

  /// The score of a cell that is not swept: before the first row or column, or outside the band, where gaps reach it.
  [[nodiscard]] int border(int row, int column) const {
    if (kLocal || (job_.start != Bound::corner && std::min(row, column) == 0)) return 0;
    return -(row > 0 ? gap_.of(row) : 0) - (column > 0 ? gap_.of(column) : 0);
  }

  void offer(const End& end) {
    if (end.beats(best_)) best_ = end;
  }

  static HWY_INLINE int lane_of(const Vector& vector, int lane) {
    Score value = 0;
    std::memcpy(&value, reinterpret_cast<const Score*>(&vector) + lane, sizeof(Score));
    return value;
  }

  /// Sets the gains, and H and E of the border above.
  HWY_INLINE void start_strip(int first, int columns, int run) const {
    const uint8_t* const query = job_.queries + task_.query + ptrdiff_t{first} * job_.direction;
    const Vector extend = Lanes::splat(gap_.extend);
    const bool along_gap = !kLocal && (job_.start == Bound::corner || skipped_ > 0);
    Vector ramp = hn::Mul(hn::Iota(typename Lanes::Tag(), 0), Lanes::splat(run * gap_.extend));
    for (int k = 0; k < run; ++k, ramp = Lanes::add(ramp, extend)) {
      strip_.e[k] = Lanes::gather([&](int lane) {
        const ptrdiff_t column = lane * run + k;
        return column < columns ? query[column * job_.direction] : kPadding;
      });
      strip_.ramp[k] = ramp;
      strip_.h[0][k] = along_gap ? Lanes::splat(border(skipped_, first + 1)) : ramp;
    }
    for (int k = 0; k < run; ++k) {
      const Vector codes = strip_.e[k];
      for (ptrdiff_t letter = 0; letter < job_.scheme.letters; ++letter) {
        strip_.gains[letter][k] = Lanes::add(across_.look_up(job_.scheme.matrix + letter * kCodes, codes), extend);
      }
      strip_.e[k] = Lanes::add(strip_.h[0][k], Lanes::splat(-gap_.of(1)));
    }
  }

  /// Of a strip: a local sweep's best row, or else the last.
  struct Outcome {
    Vector top;      ///< the row's best score, or else the highest score of all rows
    Vector brought;  ///< into the lanes of the last row
    const Vector* h;
    int row;  ///< 0 if no row has reached the best score so far, or the last lies outside the band
  };

  HWY_NOINLINE Outcome sweep_rows(int first, int columns, int run) const {
    if (run < 1) __builtin_unreachable();
    const int step = gap_.extend, last_lane = (columns - 1) / run, last_k = (columns - 1) % run;
    const int skipped = skipped_, rows = last_row_;
    const AcrossLanes<Lanes> across = across_;
    const AffineRecurrence<Lanes> recurrence(gap_, {gap_.open, 0}, kFloor);
    const Vector floor = recurrence.floor;
    const bool keeps_side = !kLocal || first + columns < task_.columns;
    const ptrdiff_t direction = job_.direction;
    const uint8_t* target = job_.targets + task_.target + skipped * direction;
    Strip<Lanes>& strip = strip_;
    Side* const sides = sides_;

    Vector top = kLocal ? Lanes::splat(std::max(best_.score - 1, 0)) : floor, brought = floor;
    Vector *above = strip.h[0], *here = above, *kept = strip.h[1];
    int top_row = 0, corner = std::exchange(sides[skipped].h, border(skipped, first + columns));
    for (int row = skipped + 1; row <= rows; ++row, target += direction) {
      const Vector* const gains = strip.gains[*target];
      Vector diagonal = across.shift_in(Lanes::splat(corner - step), above[run - 1]), f = floor, highest = top;
      for (int k = 0; k < run; ++k) {
        const Vector e = strip.e[k];
        const Vector t =
            Lanes::add_max(Lanes::max(diagonal, brought), gains[k], kLocal ? Lanes::max(e, strip.ramp[k]) : e);
        diagonal = above[k];
        here[k] = Lanes::max(t, f);
        strip.e[k] = recurrence.next_e(e, t);
        f = recurrence.next_f(f, t);
        highest = Lanes::max(highest, kLocal ? hn::Sub(t, strip.ramp[k]) : t);
      }
      corner = sides[row].h;
      brought = across.running_max(across.shift_in(Lanes::splat(sides[row].f), f));
      if (keeps_side) {
        sides[row] = {lane_of(Lanes::max(here[last_k], brought), last_lane) - (columns - 1) * step,
                      lane_of(Lanes::max(f, brought), last_lane) - columns * step};
      }
      above = here;
      if constexpr (!kLocal) {
        top = highest;
      } else if (Lanes::any_greater(highest, top)) {
        top = across.last(across.running_max(highest));
        top_row = row;
        std::swap(here, kept);
      }
    }
    return {top, brought, kLocal ? kept : above, kLocal ? top_row : rows == task_.rows ? rows : 0};
  }

  HWY_INLINE bool sweep_strip(int first, int columns) {
    const int run = divide_up(columns, Lanes::kCount);
    start_strip(first, columns, run);
    const auto [top, brought, kept, row] = sweep_rows(first, columns, run);
    if (Lanes::any_greater(top, Lanes::splat(kLocal ? ceiling_ : -kFloor))) return false;
    for (int k = 0; k < run && row > 0 && job_.end != Bound::corner; ++k) {
      const Vector h = hn::Sub(kLocal ? kept[k] : Lanes::max(kept[k], brought), strip_.ramp[k]);
      if (kLocal && !Lanes::any(Lanes::equal(h, top))) continue;
      for (int lane = 0; lane * run + k < columns; ++lane) offer({lane_of(h, lane), first + lane * run + k + 1, row});
    }
    return true;
  }

  const Sweep& job_;
  const AcrossLanes<Lanes>& across_;
  Task task_;
  GapCost gap_;
  Strip<Lanes>& strip_;
  Side* sides_;  ///< from the border above
  int ceiling_ = 0;
  int skipped_ = 0, last_row_ = 0;  ///< the strip in work has the rows between these in the band
  End best_{kLocal ? 0 : kFloor};
};

template <bool kLocal>
void sweep_each(const Sweep& job) {
  using Wide = VectorsOf<int32_t>;
  static const AcrossLanes<ScoreVectors> narrow;
  static const AcrossLanes<Wide> wide;
  for (size_t index = 0; index < job.tasks.size(); ++index) {
    const std::optional<End> end = StripedPair<ScoreVectors, kLocal>(job, narrow, job.tasks[index]).run();
    job.ends[index] = end ? *end : StripedPair<Wide, kLocal>(job, wide, job.tasks[index]).run().value();
  }
}

void sweep_in_stripes(const Sweep& job) { job.end == Bound::anywhere ? sweep_each<true>(job) : sweep_each<false>(job); }
size_t strip_bytes(const Sweep& job) { return sizeof(Strip<ScoreVectors>) + (job.most_rows + 1) * sizeof(Side); }

}  // namespace warpseq::score::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpseq::score {

HWY_EXPORT(sweep_in_stripes);
HWY_EXPORT(strip_bytes);

size_t stripes_scratch_bytes(const Sweep& job) { return HWY_DYNAMIC_DISPATCH(strip_bytes)(job); }
void sweep_stripes(const Sweep& job) { HWY_DYNAMIC_DISPATCH(sweep_in_stripes)(job); }

}  // namespace warpseq::score
#endif
