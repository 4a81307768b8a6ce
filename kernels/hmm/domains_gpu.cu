// The launches of domain definition. A block is one warp, because tasks differ in length.

#include "kernels/hmm/ensemble.hpp"
#include "kernels/lanes/hmm_warp.cuh"

namespace warpseq::hmm {
namespace {

/// As `Alone` describes it.
struct WarpTeam {
  static constexpr int kSize = kWarpSize;

  static __device__ int rank() { return static_cast<int>(threadIdx.x); }
  static __device__ bool leads() { return threadIdx.x == 0; }
  static __device__ void sync() { __syncwarp(); }
  static __device__ int first(bool yes) { return lowest_bit(__ballot_sync(kFullWarp, yes) | uint64_t{1} << kSize); }
  template <class T>
  static __device__ T from(T value, int rank) {
    return __shfl_sync(kFullWarp, value, rank);
  }
  static __device__ unsigned votes(bool yes) { return __ballot_sync(kFullWarp, yes); }
  /// An atomic does not wait for the old value.
  static __device__ void add(float& sum, float value) { atomicAdd(&sum, value); }
  static __device__ int sum(int value) { return warp_sum(value); }
  static __device__ double sum_through(double value) { return warp_inclusive_sum(value); }
  static __device__ int highest(int value) { return warp::warp_highest(value); }
};

__global__ void __launch_bounds__(kWarpSize) ensemble_kernel(const __grid_constant__ SampleEnsembles job) {
  __shared__ LaneSums sums;
  Ensemble<WarpTeam>(job, blockIdx.x, sums).run();
}

}  // namespace

void run_gpu(Stream stream, const SampleEnsembles& job) {
  launch_kernel(stream, {job.round.tasks.size(), kWarpSize}, ensemble_kernel, job);
}
void run_gpu(Stream stream, const FindRegions& job) { for_each_item(stream, job, kWarpSize); }
void run_gpu(Stream stream, const TraceEnvelopes& job) { for_each_item(stream, job, kWarpSize); }
void run_gpu(Stream stream, const SumBias& job) { for_each_item(stream, job, kWarpSize); }

}  // namespace warpseq::hmm
