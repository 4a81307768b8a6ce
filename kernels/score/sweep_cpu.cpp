#include <algorithm>
#include <cstring>

#include "kernels/score/sweep.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/score/sweep_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace warpseq::score::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// clang-format off
#include "kernels/lanes/score_vectors.inl"
#include "kernels/align/affine.inl"
#include "kernels/score/sweep_kernel.inl"
// clang-format on

template <bool kOnePair>
struct OneThread {
  static constexpr int kColumns = 8;
  static constexpr bool kSpreads = kOnePair;

  static constexpr int rank() { return 0; }
  static constexpr int size() { return 1; }
  static int longest(int length) { return length; }
  static void synchronize() {}
  template <class Vector>
  static HWY_INLINE Vector from_before(Vector value) {
    return value;
  }
  /// For one pair, `passed` moves up by a lane, and the last lane of `stored` comes first.
  template <class Vector>
  static HWY_INLINE Vector enter(Vector stored, Vector passed) {
    if constexpr (!kSpreads) return stored;
    const hn::DFromV<Vector> tag;
    const hn::ScalableTag<uint32_t> words;
    const auto joined = hn::BitCast(words, hn::IfThenElse(hn::FirstN(tag, hn::Lanes(tag) - 1), passed, stored));
    const auto before = hn::And(hn::Iota(words, hn::Lanes(words) - 1), hn::Set(words, hn::Lanes(words) - 1));
    const auto rotated = hn::TableLookupLanes(joined, hn::IndicesFromVec(words, before));
    if (hn::Lanes(tag) == hn::Lanes(words)) return hn::BitCast(tag, rotated);
    return hn::BitCast(tag, hn::Or(hn::ShiftLeft<16>(joined), hn::ShiftRight<16>(rotated)));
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

  HWY_ALIGN int16_t profile[Lanes::kCount][kCodes * kColumns];

  static int row_code(int code) { return code * kColumns; }

  template <class Codes>
  HWY_INLINE MatrixScores(const Scheme& scheme, Codes code_at) {
    for (int lane = 0; lane < Lanes::kCount; ++lane) {
      const int8_t* columns[kColumns];
      for (int j = 0; j < kColumns; ++j) columns[j] = scheme.matrix + code_at(lane, j);
      for (int code = 0; code < scheme.letters; ++code) {
        for (int j = 0; j < kColumns; ++j)
          profile[lane][row_code(code) + j] = int16_t{columns[j][ptrdiff_t{code} * kCodes]};
      }
      std::fill_n(&profile[lane][row_code(kPadding)], kColumns, -1);
    }
  }

  /// The scores of `lane`, and of the lanes in its place in the later blocks.
  template <class Tag>
  HWY_INLINE auto load_blocks(Tag tag, const Vector& code, ptrdiff_t lane) const {
    constexpr ptrdiff_t kBlocks = hn::MaxLanes(Tag()) / kColumns;
    if constexpr (kBlocks == 1) {
      Score own = 0;
      std::memcpy(&own, reinterpret_cast<const char*>(&code) + lane * sizeof(Score), sizeof(Score));
      return hn::Load(tag, &profile[lane][own]);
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
    WARPSEQ_SCORE_UNROLL
    for (int row = 0; row < kColumns; ++row) {
      if ((row & kApart) != 0) continue;
      const auto first = hn::BitCast(units, rows[row]), second = hn::BitCast(units, rows[row + kApart]);
      rows[row] = hn::BitCast(tag, hn::InterleaveLower(units, first, second));
      rows[row + kApart] = hn::BitCast(tag, hn::InterleaveUpper(units, first, second));
    }
  }

  HWY_INLINE void look_up(const Vector& code, Vector (&scores)[kColumns]) const {
    // A wide lane takes its scores twice, and shifts one copy out.
    WARPSEQ_SCORE_UNROLL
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

template <class Lanes, template <class, int> class Scores, bool kLocal, class Team>
HWY_NOINLINE void sweep_teams(const Sweep& job) {
  auto* const boundary = reinterpret_cast<SweepRow<Lanes>*>(job.scratch.data());
  for (size_t first = 0; first < job.tasks.size(); first += Team::kSpreads ? 1 : Lanes::kCount) {
    SweepGroup<Lanes, Team, Scores<Lanes, Team::kColumns>, kLocal>(job, {}, first, boundary).run();
  }
}

/// Spreads the tasks that are long, or too few to fill the lanes.
template <class Lanes, template <class, int> class Scores, bool kLocal>
void sweep_groups(const Sweep& job) {
  if (std::min(job.most_rows, job.most_columns) > Sweep::kLongSide || job.tasks.size() < Lanes::kCount / 3) {
    return sweep_teams<Lanes, Scores, kLocal, OneThread<true>>(job);
  }
  sweep_teams<Lanes, Scores, kLocal, OneThread<false>>(job);
}

template <class Lanes>
void sweep_with(const Sweep& job) {
  const bool local = job.end == Bound::anywhere;
  if (job.scheme.match == 0) {
    return local ? sweep_groups<Lanes, MatrixScores, true>(job) : sweep_groups<Lanes, MatrixScores, false>(job);
  }
  return local ? sweep_groups<Lanes, BaseScores, true>(job) : sweep_groups<Lanes, BaseScores, false>(job);
}

void sweep(const Sweep& job) { job.wide ? sweep_with<VectorsOf<int32_t>>(job) : sweep_with<ScoreVectors>(job); }
size_t boundary_bytes(const Sweep& job) {
  return (job.most_rows + ScoreVectors::kCount) * sizeof(SweepRow<ScoreVectors>);
}

}  // namespace warpseq::score::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpseq::score {

HWY_EXPORT(sweep);
HWY_EXPORT(boundary_bytes);

size_t cpu_scratch_bytes(const Sweep& job) { return HWY_DYNAMIC_DISPATCH(boundary_bytes)(job); }
void run_cpu(const Sweep& job) { HWY_DYNAMIC_DISPATCH(sweep)(job); }

}  // namespace warpseq::score
#endif
