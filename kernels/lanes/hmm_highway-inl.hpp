// The lanes of the profile HMM recurrences on a CPU. Included once for each of Highway's targets.

#include "kernels/hmm/passes.hpp"

#define WARPSEQ_HMM_INLINE HWY_INLINE
#define WARPSEQ_HMM_UNROLL_BY(count)

namespace warpseq::hmm::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Moves each lane one up, and the last to the first.
template <class Tag>
HWY_INLINE hn::Vec<Tag> rotate_up(Tag tag, hn::Vec<Tag> value) {
  const hn::Repartition<int32_t, Tag> words;
  const auto block_below = hn::And(hn::Iota(words, -4), hn::Set(words, static_cast<int>(hn::Lanes(words)) - 1));
  const auto below = hn::TableLookupLanes(hn::BitCast(words, value), hn::IndicesFromVec(words, block_below));
  return hn::CombineShiftRightLanes<16 / sizeof(hn::TFromD<Tag>) - 1>(tag, value, hn::BitCast(tag, below));
}

/// Scores from 0 to 255, held as signed bytes less 128 so that a saturating addition also stops them at 0.
struct StripLanes {
  using Tag = hn::ScalableTag<int8_t>;
  using Vector = hn::Vec<Tag>;
  static constexpr int kCount = hn::MaxLanes(Tag());

  const int8_t* strip;

  static HWY_INLINE Vector zero() { return hn::Set(Tag(), -128); }
  static HWY_INLINE Vector max(Vector a, Vector b, Vector c) { return hn::Max(a, hn::Max(b, c)); }
  static HWY_INLINE Vector rotate(Vector value) { return rotate_up(Tag(), value); }
  [[nodiscard]] HWY_INLINE const int8_t* gains(uint32_t code) const { return strip + code * kStripDepth * kCount; }
  static HWY_INLINE Vector extend(Vector cell, const int8_t* gains, int slot) {
    return hn::SaturatedAdd(cell, hn::Load(Tag(), gains + slot * kCount));
  }
  static HWY_INLINE Vector exchange_first(Vector value, uint16_t& other) {
    const Vector incoming = hn::Set(Tag(), static_cast<int8_t>(other - 128));
    other = static_cast<uint16_t>(hn::GetLane(value) + 128);
    return hn::IfThenElse(hn::FirstN(Tag(), 1), incoming, value);
  }
};

/// Saturating 16-bit scores.
struct WordLanes {
  using Tag = hn::ScalableTag<int16_t>;
  using Vector = hn::Vec<Tag>;

  static constexpr int count() { return hn::MaxLanes(Tag()); }
  static constexpr bool leads() { return true; }
  static HWY_INLINE Vector all(int value) { return hn::Set(Tag(), static_cast<int16_t>(value)); }
  template <class T>
  static T* own(T* all) {
    return all;
  }
  static HWY_INLINE Vector load(const int16_t* from) { return hn::Load(Tag(), from); }
  static HWY_INLINE Vector table(const int16_t* from) { return load(from); }
  static HWY_INLINE void store(Vector value, int16_t* to) { hn::Store(value, Tag(), to); }
  static HWY_INLINE Vector add(Vector a, Vector b) { return hn::SaturatedAdd(a, b); }
  static HWY_INLINE Vector add_in_range(Vector a, Vector b) { return hn::Add(a, b); }
  static HWY_INLINE Vector max(Vector a, Vector b) { return hn::Max(a, b); }
  static HWY_INLINE Vector add_max(Vector a, Vector b, Vector c) { return max(add(a, b), c); }
  static HWY_INLINE bool any_greater(Vector a, Vector b) { return !hn::AllFalse(Tag(), hn::Gt(a, b)); }
  static HWY_INLINE int highest(Vector value) { return hn::GetLane(hn::MaxOfLanes(Tag(), value)); }
  static HWY_INLINE Vector shift_up(Vector value) {
    return hn::IfThenElse(hn::FirstN(Tag(), 1), all(kWordLowest), rotate_up(Tag(), value));
  }
};

/// A 128-bit block of floats for each task of a bundle. Spare blocks repeat the first task.
template <int kMostTasks>
struct Quads {
  using Tag = hn::CappedTag<float, size_t{kQuad} * kMostTasks>;
  using Vector = hn::Vec<Tag>;
  using Mask = hn::Mask<Tag>;
  static constexpr int kCount = hn::MaxLanes(Tag()), kTasks = kCount / kQuad, kPrefetchFloats = 512;
  struct Rows {
    const float* of[kTasks];
  };

  float* row;
  int task_count;
  Mask used;
  /// The matrix row that was used last, and the next in the same direction.
  mutable const float *last_cells = nullptr, *next_cells = nullptr;

  HWY_INLINE Quads(float* working_row, int tasks)
      : row(working_row), task_count(tasks), used(hn::FirstN(Tag(), size_t{kQuad} * tasks)) {}

  /// Calls `use(step, load(step))` for `count` steps. False if `go_on`, which is asked now and then, said no.
  template <class Load, class Use, class GoOn>
  static HWY_INLINE bool sweep_while(int count, Load load, Use use, GoOn go_on) {
    constexpr int kTogether = 8;
    int first = 0;
    for (; first + kTogether <= count; first += kTogether) {
      WARPSEQ_UNROLL
      for (int step = 0; step < kTogether; ++step) use(first + step, load(first + step));
      if (!go_on()) return false;
    }
    for (; first < count; ++first) use(first, load(first));
    return go_on();
  }

  [[nodiscard]] int task_at(int block) const { return block < task_count ? block : 0; }
  static HWY_INLINE Vector all(float value) { return hn::Set(Tag(), value); }
  static HWY_INLINE Vector lane() {
    alignas(16) static constexpr float kLanes[kQuad] = {0, 1, 2, 3};
    return table(kLanes);
  }
  static HWY_INLINE Vector max(Vector a, Vector b) { return hn::Max(a, b); }
  static HWY_INLINE Vector select(Mask mask, Vector yes, Vector no) { return hn::IfThenElse(mask, yes, no); }
  [[nodiscard]] HWY_INLINE bool any(Mask mask) const { return !hn::AllFalse(Tag(), hn::And(mask, used)); }
  static HWY_INLINE Vector shift_up(Vector value, Vector first) {
    return hn::CombineShiftRightLanes<kQuad - 1>(Tag(), value, first);
  }
  static HWY_INLINE Vector shift_down(Vector value) { return hn::ShiftRightLanes<1>(Tag(), value); }
  static HWY_INLINE Vector task_sum(Vector value) {
    const Vector pairs = value + hn::Shuffle2301(value);
    return pairs + hn::Shuffle1032(pairs);
  }
  static HWY_INLINE Vector task_max(Vector value) {
    const Vector pairs = max(value, hn::Shuffle2301(value));
    return max(pairs, hn::Shuffle1032(pairs));
  }

  [[nodiscard]] HWY_INLINE Vector get(int slot, int state) const {
    return hn::Load(Tag(), row + (slot * ptrdiff_t{kStates} + state) * kCount);
  }
  HWY_INLINE void set(int slot, int state, Vector value) const {
    hn::Store(value, Tag(), row + (slot * ptrdiff_t{kStates} + state) * kCount);
  }
  HWY_INLINE float* own_cells(float* cells) const {
    next_cells = last_cells == nullptr ? nullptr : cells + (cells - last_cells);
    last_cells = cells;
    return cells;
  }
  static const float* own_transitions(const float* odds) { return odds; }
  /// A matrix has no room for spare blocks. It is mostly beyond the cache, and read in order.
  [[nodiscard]] HWY_INLINE Vector load(const float* cells) const {
    __builtin_prefetch(cells + kPrefetchFloats);
    return kTasks <= 2 ? hn::LoadU(Tag(), cells) : hn::MaskedLoad(used, Tag(), cells);
  }
  HWY_INLINE void store(Vector value, float* cells) const {
    kTasks <= 2 ? hn::StoreU(value, Tag(), cells) : hn::BlendedStore(value, used, Tag(), cells);
  }

  /// Four values for all tasks alike.
  static HWY_INLINE Vector table(const float* four) { return hn::LoadDup128(Tag(), four); }
  static HWY_INLINE Vector transition(const float* odds, int slot, int which) {
    return table(odds + transition_place(false, 0, slot, 0, which));
  }
  /// A slot of each task's own row of odds. The sweeps that use it are all arithmetic, so the matrix's next row is
  /// fetched meanwhile.
  [[nodiscard]] HWY_INLINE Vector table(const Rows& rows, int slot) const {
    constexpr int kLineFloats = 16;
    for (int line = 0; next_cells != nullptr && line < kStates * kCount; line += kLineFloats) {
      __builtin_prefetch(next_cells + slot * kStates * kQuad * task_count + line, 0, 2);
    }
    return by_task([&](int task) { return table(rows.of[task] + slot * kQuad); });
  }
  template <class RowOf>
  [[nodiscard]] HWY_INLINE Rows rows(RowOf row_of) const {
    Rows found;
    for (int task = 0; task < kTasks; ++task) found.of[task] = row_of(task_at(task));
    return found;
  }
  template <class ValueOf>
  [[nodiscard]] HWY_INLINE Vector from_tasks(ValueOf value_of) const {
    return by_task([&](int task) { return all(value_of(task_at(task))); });
  }
  /// Calls `visit(task, its values...)` for each task.
  template <class Visit, class... Vectors>
  HWY_INLINE void for_tasks(Visit visit, Vectors... values) const {
    [&](const auto&... stored) {
      for (int task = 0; task < task_count; ++task) visit(task, stored.lanes[task * kQuad]...);
    }(Stored(values)...);
  }

 private:
  struct Stored {
    alignas(sizeof(Vector)) float lanes[kCount];
    HWY_INLINE explicit Stored(Vector value) { hn::Store(value, Tag(), lanes); }
  };

  template <class VectorOf>
  static HWY_INLINE Vector by_task(VectorOf vector_of) {
    Vector merged = vector_of(kTasks - 1);
    WARPSEQ_UNROLL
    for (int task = kTasks - 1; task > 0; --task) {
      merged = select(hn::FirstN(Tag(), size_t{kQuad} * task), vector_of(task - 1), merged);
    }
    return merged;
  }
};

// A bundle is quickest in a vector of its own size: its row is smaller, and no masked store holds up a load.
namespace lone {
using QuadLanes = Quads<1>;
}  // namespace lone
namespace twin {
using QuadLanes = Quads<2>;
}  // namespace twin
namespace full {
using QuadLanes = Quads<4>;
}  // namespace full

}  // namespace warpseq::hmm::HWY_NAMESPACE
