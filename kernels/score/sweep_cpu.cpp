#include <algorithm>
#include <cstring>

#include "kernels/score/stripes.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/score/sweep_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace warpseq::score::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// clang-format off
#include "kernels/lanes/score_vectors.inl"
#include "kernels/lanes/score_across.inl"
#include "kernels/align/affine.inl"
#include "kernels/score/sweep_kernel.inl"
// clang-format on

struct OneThread {
  static constexpr int kColumns = 8;
  static constexpr bool kLoadsAhead = false;

  static constexpr int rank() { return 0; }
  static constexpr int size() { return 1; }
  static int longest(int length) { return length; }
  static void synchronize() {}
  template <class Vector>
  static HWY_INLINE Vector from_before(Vector value) {
    return value;
  }
  template <class Vector>
  static HWY_INLINE Vector exchange(Vector value, int /*distance*/) {
    return value;
  }
};

/// Each lane has a profile of its tile, in which a letter's eight scores fill a 128-bit block. A row loads one for each
/// lane, and transposes them within the vector's blocks.
template <class Lanes, int kColumns>
struct MatrixScores {
  using Vector = typename Lanes::Vector;
  using Score = typename Lanes::Score;
  static_assert(kColumns == 8);
  static constexpr int kPerBlock = 16 / sizeof(Score);

  static constexpr int kPerVector = hn::MaxLanes(ScoreVectors::Tag());

  HWY_ALIGN int16_t profile[kCodes][Lanes::kCount * kColumns];

  static int row_code(int code) { return code * Lanes::kCount * kColumns; }

  template <class Codes>
  HWY_INLINE MatrixScores(const Scheme& scheme, Codes code_at) {
    const ScoreVectors::Tag tag;
    for (int first = 0; first < Lanes::kCount * kColumns; first += kPerVector) {
      const auto codes =
          ScoreVectors::gather([&](int place) { return code_at((first + place) / kColumns, place % kColumns); });
      for (ptrdiff_t code = 0; code < scheme.letters; ++code) {
        hn::Store(AcrossLanes<ScoreVectors>::look_up(scheme.matrix + code * kCodes, codes), tag, &profile[code][first]);
      }
      hn::Store(ScoreVectors::splat(-1), tag, &profile[kPadding][first]);
    }
  }

  /// The scores of `lane`, and of the lanes in its place in the later blocks.
  template <class Tag>
  HWY_INLINE auto load_blocks(Tag tag, const Vector& code, ptrdiff_t lane) const {
    constexpr ptrdiff_t kBlocks = hn::MaxLanes(Tag()) / kColumns;
    if constexpr (kBlocks == 1) {
      Score own = 0;
      std::memcpy(&own, reinterpret_cast<const char*>(&code) + lane * sizeof(Score), sizeof(Score));
      return hn::Load(tag, reinterpret_cast<const int16_t*>(profile) + own + lane * kColumns);
    } else {
      const hn::Half<Tag> half;
      return hn::Combine(tag, load_blocks(half, code, lane + kBlocks / 2 * kPerBlock), load_blocks(half, code, lane));
    }
  }

  /// One of a transposition's three rounds.
  template <class Unit>
  static HWY_INLINE void interleave(Vector (&rows)[kColumns]) {
    const typename Lanes::Tag tag;
    const hn::ScalableTag<Unit> units;
    constexpr int kApart = sizeof(Unit) / 2;
    WARPSEQ_UNROLL
    for (int row = 0; row < kColumns; ++row) {
      if ((row & kApart) != 0) continue;
      const auto first = hn::BitCast(units, rows[row]), second = hn::BitCast(units, rows[row + kApart]);
      rows[row] = hn::BitCast(tag, hn::InterleaveLower(units, first, second));
      rows[row + kApart] = hn::BitCast(tag, hn::InterleaveUpper(units, first, second));
    }
  }

  HWY_INLINE void look_up(const Vector& code, Vector (&scores)[kColumns]) const {
    // A wide lane takes its scores twice, and shifts one copy out.
    WARPSEQ_UNROLL
    for (int row = 0; row < kColumns; ++row) {
      scores[row] =
          hn::BitCast(typename Lanes::Tag(), load_blocks(hn::ScalableTag<int16_t>(), code, row * kPerBlock / kColumns));
    }
    interleave<int16_t>(scores);
    interleave<int32_t>(scores);
    interleave<int64_t>(scores);
    // The rounds leave the columns in the order of their reversed bits.
    std::swap(scores[1], scores[4]);
    std::swap(scores[3], scores[6]);
    if constexpr (sizeof(Score) == 4) {
      for (Vector& score : scores) score = hn::ShiftRight<16>(score);
    }
  }
};

template <class Lanes, template <class, int> class Scores, bool kLocal>
HWY_NOINLINE void sweep_group(const Sweep& job, size_t first) {
  auto* const boundary = reinterpret_cast<SweepRow<Lanes>*>(job.scratch.data());
  SweepGroup<Lanes, OneThread, Scores<Lanes, OneThread::kColumns>, kLocal>(job, {}, first, boundary).run();
}

/// Whether tasks are done sooner side by side, padded to the largest, than one by one in stripes. The costs are about
/// those of a vector of cells, and of a row's start and end, in half cycles.
bool suit_lanes(const Sweep& job, Span<const Task> tasks) {
  const int64_t lanes_cell = job.scheme.match == 0 ? 11 : 7;
  constexpr int64_t kLanesRow = 200, kStripesCell = 6, kStripesRow = 100;
  int64_t rows = 0, columns = 0, band = 0, in_stripes = 0;
  for (const Task& task : tasks) {
    rows = std::max<int64_t>(rows, task.rows);
    columns = std::max<int64_t>(columns, task.columns);
    band = std::max<int64_t>(band, task.band);
    const int width = longest_run(task.band) * ScoreVectors::kCount;
    in_stripes +=
        (std::min(task.rows, 2 * task.band + width) + 32) *
        (divide_up(task.columns, ScoreVectors::kCount) * kStripesCell + divide_up(task.columns, width) * kStripesRow);
  }
  return std::min(rows, 2 * band + 32) * columns * lanes_cell + rows * kLanesRow < in_stripes;
}

template <class Lanes, template <class, int> class Scores, bool kLocal>
void sweep_groups(const Sweep& job) {
  for (size_t first = 0, count = 0; first < job.tasks.size(); first += count) {
    count = std::min<size_t>(Lanes::kCount, job.tasks.size() - first);
    if (suit_lanes(job, job.tasks.subspan(first, count))) {
      sweep_group<Lanes, Scores, kLocal>(job, first);
      continue;
    }
    count = 1;
    Sweep alone = job;
    alone.tasks = job.tasks.subspan(first, 1);
    alone.ends = job.ends.subspan(first, 1);
    sweep_stripes(alone);
  }
}

template <class Lanes, class Local>
void sweep_with(const Sweep& job) {
  const bool local = job.end == Bound::anywhere;
  if (job.scheme.match == 0) {
    return local ? sweep_groups<Local, MatrixScores, true>(job) : sweep_groups<Lanes, MatrixScores, false>(job);
  }
  return local ? sweep_groups<Local, BaseScores, true>(job) : sweep_groups<Lanes, BaseScores, false>(job);
}

void sweep(const Sweep& job) {
  using Wide = VectorsOf<int32_t>;
  job.wide ? sweep_with<Wide, Wide>(job) : sweep_with<ScoreVectors, LocalVectors>(job);
}
size_t boundary_bytes(const Sweep& job) { return job.most_rows * sizeof(SweepRow<ScoreVectors>); }

}  // namespace warpseq::score::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpseq::score {

HWY_EXPORT(sweep);
HWY_EXPORT(boundary_bytes);

size_t cpu_scratch_bytes(const Sweep& job) {
  return std::max(HWY_DYNAMIC_DISPATCH(boundary_bytes)(job), stripes_scratch_bytes(job));
}
void run_cpu(const Sweep& job) { HWY_DYNAMIC_DISPATCH(sweep)(job); }

}  // namespace warpseq::score
#endif
