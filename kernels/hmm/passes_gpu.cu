// The launches of the float passes and of domain definition. A block is one warp, because tasks differ in length.

#include "kernels/hmm/ensemble.hpp"
#include "kernels/lanes/hmm_warp.cuh"

#include "kernels/hmm/passes-inl.hpp"

#include "kernels/hmm/accuracy-inl.hpp"

namespace warpseq::hmm {
namespace {

/// Shared memory lets few of these blocks run together, so each may take all the registers that it can use.
template <class Job>
__global__ void __launch_bounds__(kWarpSize, 1) bundle_kernel(const __grid_constant__ Job job) {
  const Bundle bundle = job.round.bundles[blockIdx.x];
  const unsigned threads = kQuad * bundle.task_count;
  if (threadIdx.x >= threads) return;
  const int depth = job.round.matrix_of(bundle).depth;
  float* rows = tasks_in_shared(depth) > 0 ? dynamic_shared<float>() : &job.round.spill[bundle.first_spill];
  warp::run_bundle(job, bundle, {rows + threadIdx.x * lane_row_size(depth), kFullWarp >> (kWarpSize - threads)});
}

template <class Job>
void launch_bundles(Stream stream, const Job& job) {
  launch_kernel(stream, {job.round.bundles.size(), kWarpSize, kSharedRowSize * sizeof(float)}, bundle_kernel<Job>, job);
}

struct WarpTeam {
  static constexpr int kSize = kWarpSize;

  static __device__ int rank() { return static_cast<int>(threadIdx.x); }
  static __device__ void sync() { __syncwarp(); }
};

__global__ void __launch_bounds__(kWarpSize) ensemble_kernel(const __grid_constant__ SampleEnsembles job) {
  Ensemble<WarpTeam>(job, blockIdx.x).run();
}

}  // namespace

void run_gpu(Stream stream, const ForwardBackward& job) { launch_bundles(stream, job); }
void run_gpu(Stream stream, const DecodeEnvelopes& job) { launch_bundles(stream, job); }
void run_gpu(Stream stream, const SampleEnsembles& job) {
  launch_kernel(stream, {job.round.tasks.size(), kWarpSize}, ensemble_kernel, job);
}
void run_gpu(Stream stream, const FindRegions& job) { for_each_item(stream, job, kWarpSize); }
void run_gpu(Stream stream, const TraceEnvelopes& job) { for_each_item(stream, job, kWarpSize); }
void run_gpu(Stream stream, const SumBias& job) { for_each_item(stream, job, kWarpSize); }

}  // namespace warpseq::hmm
