// Thread indices, warp-wide sums and the loop over independent items.
#pragma once

#include <kernels/base/launch.cuh>

namespace warpseq {

__device__ inline size_t grid_thread() { return size_t{blockIdx.x} * blockDim.x + threadIdx.x; }
__device__ inline size_t grid_warp() { return grid_thread() / kWarpSize; }
__device__ inline unsigned warp_lane() { return threadIdx.x % kWarpSize; }

inline Shape warp_for_each(size_t count, unsigned warps_per_block) {
  return {divide_up<size_t>(count, warps_per_block), warps_per_block * kWarpSize};
}

/// The sum over this lane and those below it. The whole warp calls it.
template <class T>
__device__ T warp_inclusive_sum(T value) {
  for (unsigned distance = 1; distance < kWarpSize; distance *= 2) {
    const T below = __shfl_up_sync(kFullWarp, value, distance);
    if (warp_lane() >= distance) value += below;
  }
  return value;
}

/// The sum over all lanes, in every lane. The whole warp calls it.
template <class T>
__device__ T warp_sum(T value) {
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2) value += __shfl_xor_sync(kFullWarp, value, distance);
  return value;
}

template <class Job>
__global__ void for_each_kernel(const Job job) {
  if (grid_thread() < job.size()) job(grid_thread());
}

/// The GPU's loop for a job that has `size()` independent items and an `operator()(size_t)`: a thread for each.
template <class Job>
void for_each_item(Stream stream, const Job& job, unsigned threads = 128) {
  launch_kernel(stream, {divide_up<size_t>(job.size(), threads), threads}, for_each_kernel<Job>, job);
}

}  // namespace warpseq
