// The filters' launches. A warp takes one target against a strip, or one pair.

#include <algorithm>

#include "kernels/hmm/patterns.hpp"
#include "kernels/lanes/hmm_warp.cuh"

#include "kernels/hmm/filters-inl.hpp"

namespace warpseq::hmm {
namespace {

using warp::StripLanes;
using warp::WordLanes;

constexpr unsigned kSsvThreads = 512, kSsvWarps = kSsvThreads / kWarpSize;
constexpr unsigned kStripWords = kCodes * kStripDepth * kWarpSize;
constexpr unsigned kFilterThreads = 128, kFilterWarps = kFilterThreads / kWarpSize;

/// A block loads one strip into shared memory. The strip's blocks take the targets in turn, so their loads are even.
template <bool kChained>
__global__ void __launch_bounds__(kSsvThreads, 2) ssv_kernel(const Ssv job, unsigned blocks_per_strip) {
  const size_t strip = job.first_strip + blockIdx.x / blocks_per_strip;
  const int8_t* gains = job.group.strips.data() + strip * job.group.strip_size();
  uint32_t* shared = dynamic_shared<uint32_t>();
  for (unsigned index = threadIdx.x; index < kStripWords; index += kSsvThreads) {
    const unsigned thread = index / 4 % kWarpSize, row = index / (4 * kWarpSize) * 4 + index % 4;
    const int8_t* two = gains + 2 * (row * kWarpSize + thread);
    shared[index] = StripLanes::encode(two[0]) | StripLanes::encode(two[1]) << 16;
  }
  __syncthreads();

  const StripLanes lanes{dynamic_shared<uint4>() + warp_lane()};
  const StripLane low = job.lanes[2 * (strip * kWarpSize + warp_lane())];
  const StripLane high = job.lanes[2 * (strip * kWarpSize + warp_lane()) + 1];
  for (size_t index = blockIdx.x % blocks_per_strip * kSsvWarps + threadIdx.x / kWarpSize;
       index < job.set.targets.size(); index += size_t{blocks_per_strip} * kSsvWarps) {
    const Target& target = job.set.targets[index];
    const int move_cost = target.msv_move_cost;
    const uint32_t best = warp::best_diagonals<kChained>(lanes, job.set.codes_of(target), target.length,
                                                         kChained ? &job.boundary[target.offset] : nullptr);
    const int low_score = StripLanes::decode(best), high_score = StripLanes::decode(best >> 16);
    if (low_score >= low.floor + move_cost) job.record(low.model, index, low_score);
    if (high_score >= high.floor + move_cost) job.record(high.model, index, high_score);
  }
}

__device__ size_t grid_warps() { return size_t{gridDim.x} * blockDim.x / kWarpSize; }

/// Whether the pair waits for `step`. All threads read that before the first may change it.
__device__ bool waits_for(const Pair& pair, Step step) { return __all_sync(kFullWarp, pair.step == step); }

__global__ void msv_kernel(const Msv job) {
  for (size_t index = grid_warp(); index < job.pairs.size(); index += grid_warps()) {
    if (!waits_for(job.pairs[index], Step::msv)) continue;
    warp::score_msv({}, job, job.pairs[index], &job.scratch[grid_warp() * job.row_size()]);
  }
}

/// A Viterbi row and its transitions, in registers.
template <int kDepth>
struct RegisterRow {
  static constexpr int depth = kDepth, kUnrolled = kDepth;
  int transitions[kDepth][kTransitions];
  int cells[kDepth][2];

  __device__ explicit RegisterRow(const int16_t* words) {
    WARPSEQ_HMM_UNROLL
    for (int index = 0; index < kDepth * kTransitions; ++index) {
      transitions[index / kTransitions][index % kTransitions] = WordLanes::table(words + index * kWarpSize);
    }
  }
  [[nodiscard]] __device__ int transition(int slot, int which) const { return transitions[slot][which]; }
  [[nodiscard]] __device__ int get(int slot, int state) const { return cells[slot][state]; }
  __device__ void set(int slot, int state, int value) { cells[slot][state] = value; }
};

/// How many pairs have a model deeper than `depth`. They come first.
__device__ size_t pairs_deeper_than(const Viterbi& job, int depth) {
  size_t low = 0;
  for (size_t high = job.pairs.size(); low < high;) {
    const size_t middle = (low + high) / 2;
    if (job.group.models[job.pairs[middle].model].word_depth > depth) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

template <int kDepth>
__global__ void __launch_bounds__(kFilterThreads) viterbi_kernel(const Viterbi job) {
  for (size_t index = pairs_deeper_than(job, kDepth) + grid_warp(); index < job.pairs.size(); index += grid_warps()) {
    Pair& pair = job.pairs[index];
    const Model& model = job.group.models[pair.model];
    if (model.word_depth != kDepth) break;
    if (!waits_for(pair, Step::viterbi)) continue;
    RegisterRow<kDepth> row(WordLanes::own(job.group.transition_words(model)));
    warp::filter_viterbi({}, job, pair, row);
  }
}

__global__ void deep_viterbi_kernel(const Viterbi job) {
  const WordLanes lanes;
  for (size_t index = grid_warp(); index < job.pairs.size(); index += grid_warps()) {
    Pair& pair = job.pairs[index];
    const Model& model = job.group.models[pair.model];
    if (model.word_depth <= kDeepestRegisterRow) break;
    if (!waits_for(pair, Step::viterbi)) continue;
    warp::MemoryRow row{lanes, WordLanes::own(job.group.transition_words(model)),
                        WordLanes::own(&job.scratch[grid_warp() * job.row_size()]), model.word_depth};
    warp::filter_viterbi(lanes, job, pair, row);
  }
}

template <int kDepth>
void launch_viterbi(Stream stream, const Viterbi& job) {
  const size_t blocks =
      std::min(divide_up<size_t>(job.pairs.size(), kFilterWarps), size_t{16} * stream.multiprocessors);
  if (kDepth <= job.deepest) launch_kernel(stream, {blocks, kFilterThreads}, viterbi_kernel<kDepth>, job);
  if constexpr (kDepth > 2) launch_viterbi<kDepth - 2>(stream, job);
}

/// A warp for each row of scratch.
Shape shape_of(const WordFilter& job) {
  const size_t warps = job.scratch.size() / job.row_size();
  return warps < kFilterWarps ? Shape{warps, kWarpSize} : Shape{warps / kFilterWarps, kFilterThreads};
}

}  // namespace

void run_gpu(Stream stream, const Ssv& job) {
  // Loading a strip costs as much as about a thousand residues.
  const size_t residues_per_block =
      std::clamp<size_t>(job.set.codes.size() * job.strip_count / (size_t{8} * stream.multiprocessors), 8192, 65536);
  const auto blocks_per_strip = static_cast<unsigned>(std::min(divide_up(job.set.codes.size(), residues_per_block),
                                                               divide_up<size_t>(job.set.targets.size(), kSsvWarps)));
  launch_kernel(stream, {size_t{blocks_per_strip} * job.strip_count, kSsvThreads, kStripWords * sizeof(uint32_t)},
                job.boundary.empty() ? ssv_kernel<false> : ssv_kernel<true>, job, blocks_per_strip);
}

void run_gpu(Stream stream, const Msv& job) { launch_kernel(stream, shape_of(job), msv_kernel, job); }

void run_gpu(Stream stream, const Viterbi& job) {
  if (job.deepest > kDeepestRegisterRow) launch_kernel(stream, shape_of(job), deep_viterbi_kernel, job);
  launch_viterbi<kDeepestRegisterRow>(stream, job);
}

void run_gpu(Stream stream, const FindPatterns& job) { for_each_item(stream, job); }
void run_gpu(Stream stream, const FillTables& job) { for_each_item(stream, job); }
void run_gpu(Stream stream, const Collect<SsvSurvivors>& job) { for_each_item(stream, job); }
void run_gpu(Stream stream, const BiasFilter& job) { for_each_item(stream, job); }
void run_gpu(Stream stream, const Collect<FilterSurvivors>& job) { for_each_item(stream, job); }

}  // namespace warpseq::hmm
