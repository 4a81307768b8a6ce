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

struct OneThread {
  static constexpr int kColumns = 8;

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

/// Each lane has a profile of its tile, with two columns to a score's width. A row copies an entry of each, and
/// transposes them.
template <class Lanes, int kColumns>
struct MatrixScores {
  using Vector = typename Lanes::Vector;
  using Score = typename Lanes::Score;
  using Half = hwy::MakeNarrow<Score>;
  static_assert(kColumns == 8);

  Half profile[Lanes::kCount][kCodes][kColumns];

  static int row_code(int code) { return code; }

  template <class Codes>
  HWY_INLINE MatrixScores(const Scheme& scheme, Codes code_at) {
    for (int lane = 0; lane < Lanes::kCount; ++lane) {
      for (int j = 0; j < kColumns; ++j) {
        const int8_t* column = scheme.matrix + code_at(lane, j);
        for (int code = 0; code < scheme.letters; ++code, column += kCodes) profile[lane][code][j] = Half{*column};
        profile[lane][kPadding][j] = -1;
      }
    }
  }

  HWY_INLINE void look_up(const Vector& code, Vector (&scores)[kColumns]) const {
    constexpr int kBits = 8 * sizeof(Half);
    HWY_ALIGN Score entries[Lanes::kCount * kColumns / 2];
    for (ptrdiff_t lane = 0; lane < Lanes::kCount; ++lane) {
      Score own = 0;
      std::memcpy(&own, reinterpret_cast<const char*>(&code) + lane * sizeof(Score), sizeof(Score));
      std::memcpy(entries + lane * kColumns / 2, profile[lane][own], sizeof(profile[0][0]));
    }
    hn::LoadInterleaved4(typename Lanes::Tag(), entries, scores[0], scores[2], scores[4], scores[6]);
    WARPSEQ_SCORE_UNROLL
    for (int j = 0; j < kColumns; j += 2) {
      scores[j + 1] = hn::ShiftRight<kBits>(scores[j]);
      scores[j] = hn::ShiftRight<kBits>(hn::ShiftLeft<kBits>(scores[j]));
    }
  }
};

template <class Lanes, template <class, int> class Scores, bool kLocal>
HWY_NOINLINE void sweep_groups(const Sweep& job) {
  auto* const boundary = reinterpret_cast<SweepRow<Lanes>*>(job.scratch.data());
  for (size_t first = 0; first < job.tasks.size(); first += Lanes::kCount) {
    SweepGroup<Lanes, OneThread, Scores<Lanes, OneThread::kColumns>, kLocal>(job, {}, first, boundary).run();
  }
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
size_t row_bytes() { return sizeof(SweepRow<ScoreVectors>); }

}  // namespace warpseq::score::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpseq::score {

HWY_EXPORT(sweep);
HWY_EXPORT(row_bytes);

size_t cpu_scratch_bytes(const Sweep& job) { return job.most_rows * HWY_DYNAMIC_DISPATCH(row_bytes)(); }
void run_cpu(const Sweep& job) { HWY_DYNAMIC_DISPATCH(sweep)(job); }

}  // namespace warpseq::score
#endif
