// The filters' launches. A warp takes one pair at a time.

#include <algorithm>

#include "kernels/hmm/patterns.hpp"
#include "kernels/hmm/tables.hpp"
#include "kernels/lanes/hmm_warp.cuh"

#include "kernels/hmm/filters-inl.hpp"
#include "kernels/hmm/quick_viterbi.cuh"

namespace warpseq::hmm {
namespace {

using warp::WordLanes;

constexpr unsigned kFilterThreads = 128, kFilterWarps = kFilterThreads / kWarpSize;

constexpr unsigned kFillThreads = 128;

template <class Job>
__global__ void fill_kernel(const Job job) {
  fill_model(job, blockIdx.x, static_cast<int>(threadIdx.x), kFillThreads);
}

constexpr int kShallow = 6;  ///< rows up to this depth leave registers for many warps

/// Calls `visit(pair, depth)` with a whole warp for each pair that waits for `step`, at a depth in the range. Pairs
/// differ widely in work, so a warp draws `kTogether` at a time from `taken`.
template <unsigned kTogether, class Visit>
__device__ __forceinline__ void for_each_waiting(const WordFilter& job, uint32_t& taken, Step step, int least, int most,
                                                 Visit visit) {
  for (;;) {
    const uint32_t first = __shfl_sync(kFullWarp, warp_lane() == 0 ? atomicAdd(&taken, kTogether) : 0, 0);
    if (first >= job.pairs.size()) return;
    const Pair& own = job.pairs[min(size_t{first} + warp_lane() % kTogether, job.pairs.size() - 1)];
    const int depth = job.group.models[own.model].word_depth;
    if (__all_sync(kFullWarp, depth < least)) return;
    const bool waits = warp_lane() < kTogether && first + warp_lane() < job.pairs.size() && own.step == step;
    for (unsigned rest = __ballot_sync(kFullWarp, waits && depth >= least && depth <= most); rest != 0;
         rest &= rest - 1) {
      visit(job.pairs[first + lowest_bit(rest)], __shfl_sync(kFullWarp, depth, lowest_bit(rest)));
    }
  }
}

template <int kDepth>
struct RegisterRow {
  static constexpr int depth = kDepth, kUnrolled = kDepth;
  WordLanes::Vector cells[kDepth];

  [[nodiscard]] __device__ WordLanes::Vector get(int slot, int /*state*/) const { return cells[slot]; }
  __device__ void set(int slot, int /*state*/, WordLanes::Vector value) { cells[slot] = value; }
};

/// Calls `visit` with a `RegisterRow` of `depth`.
template <int kLeast, int kMost, class Visit>
__device__ __forceinline__ void with_row(int depth, Visit visit) {
  if (depth == kMost) return visit(RegisterRow<kMost>{});
  constexpr int kNext = kMost > kDeepestRegisterRow / 2 ? kMost - 2 : kMost - 1;
  if constexpr (kNext >= kLeast) with_row<kLeast, kNext>(depth, visit);
}

__device__ warp::MemoryRow memory_row(const WordFilter& job, int depth) {
  return {WordLanes::own(&job.scratch[grid_warp() * job.row_size()]), depth};
}

__global__ void __launch_bounds__(kFilterThreads, 6) msv_kernel(const Msv job) {
  for_each_waiting<8>(job, job.taken[0], Step::msv, 1, job.deepest, [&](Pair& pair, int depth) {
    if (depth > kDeepestRegisterRow) return warp::score_msv({}, job, pair, memory_row(job, depth));
    with_row<1, kDeepestRegisterRow>(depth, [&](auto row) { warp::score_msv({}, job, pair, row); });
  });
}

template <int kLeast, int kMost>
__global__ void __launch_bounds__(kFilterThreads, kMost > kShallow ? 2 : 5) quick_viterbi_kernel(const Viterbi job) {
  for_each_waiting<4>(
      job, job.taken[kMost > kShallow ? 1 : 2], Step::viterbi, kLeast, kMost, [&](Pair& pair, int depth) {
        with_row<kLeast, kMost>(depth, [&](auto row) { warp::QuickViterbi<decltype(row)::depth>().run(job, pair); });
      });
}

/// Takes the deep models' pairs, and then the few that the quick kernels have left.
__global__ void __launch_bounds__(kFilterThreads, 6) viterbi_kernel(const Viterbi job) {
  const auto filter = [&](Pair& pair, int depth) { warp::filter_viterbi({}, job, pair, memory_row(job, depth)); };
  for_each_waiting<1>(job, job.taken[3], Step::viterbi, kDeepestRegisterRow + 1, job.deepest, filter);
  for_each_waiting<kWarpSize>(job, job.taken[4], Step::viterbi, 1, kDeepestRegisterRow, filter);
}

/// A warp for each row of scratch.
Shape shape_of(const WordFilter& job) {
  const size_t warps = job.scratch.size() / job.row_size();
  return warps < kFilterWarps ? Shape{warps, kWarpSize} : Shape{warps / kFilterWarps, kFilterThreads};
}

}  // namespace

void run_gpu(Stream stream, const Msv& job) { launch_kernel(stream, shape_of(job), msv_kernel, job); }

void run_gpu(Stream stream, const Viterbi& job) {
  const Shape shape{std::min(divide_up<size_t>(job.pairs.size(), kFilterWarps), size_t{5} * stream.multiprocessors),
                    kFilterThreads};
  if (job.deepest > kShallow)
    launch_kernel(stream, shape, quick_viterbi_kernel<kShallow + 1, kDeepestRegisterRow>, job);
  launch_kernel(stream, shape, quick_viterbi_kernel<1, kShallow>, job);
  launch_kernel(stream, shape_of(job), viterbi_kernel, job);
}

void run_gpu(Stream stream, const FindPatterns& job) { for_each_item(stream, job); }
void run_gpu(Stream stream, const FillStrips& job) {
  launch_kernel(stream, {job.group.models.size(), kFillThreads}, fill_kernel<FillStrips>, job);
}
void run_gpu(Stream stream, const FillTables& job) {
  launch_kernel(stream, {job.group.models.size(), kFillThreads}, fill_kernel<FillTables>, job);
}
void run_gpu(Stream stream, const Collect<SsvSurvivors>& job) { for_each_item(stream, job); }
void run_gpu(Stream stream, const BiasFilter& job) { for_each_item(stream, job); }
void run_gpu(Stream stream, const Collect<FilterSurvivors>& job) { for_each_item(stream, job); }

}  // namespace warpseq::hmm
