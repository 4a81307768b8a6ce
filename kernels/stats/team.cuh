// The GPU's loop over reads, with a thread or a warp for each.
#pragma once

#include "kernels/base/threads.cuh"
#include "kernels/stats/team.hpp"

namespace warpseq {

/// The longest read of a batch for which a thread each is quicker than a warp each.
inline constexpr uint32_t kMaxLengthForThreads = 2048;

struct WarpTeam {
  __device__ static bool leads() { return warp_lane() == 0; }
  __device__ static void wait() { __syncwarp(); }

  template <class Part>
  __device__ static uint64_t sum(int begin, int end, Part part) {
    const int piece = round_up(divide_up(std::max(end - begin, 0), 32), 8);
    const int from = begin + piece * static_cast<int>(warp_lane());
    return warp_sum<uint64_t>(from < end ? part(from, std::min(from + piece, end)) : 0);
  }

  template <class Search>
  __device__ static int first(int begin, int end, Search search) {
    // Pieces grow, so that a near find is quick and a far one repays each piece's start.
    for (int piece = 8; begin < end; begin += 32 * piece, piece = std::min(2 * piece, 1024)) {
      const int from = begin + piece * static_cast<int>(warp_lane());
      const int found = from < end ? search(from, std::min(from + piece, end)) : kNowhere;
      const unsigned finders = __ballot_sync(kFullWarp, found != kNowhere);
      if (finders != 0) return __shfl_sync(kFullWarp, found, lowest_bit(finders));
    }
    return kNowhere;
  }

  __device__ static uint64_t unite(uint64_t bits) {
    for (int distance = 16; distance > 0; distance /= 2) bits |= __shfl_xor_sync(kFullWarp, bits, distance);
    return bits;
  }
};

template <class Team, unsigned kMembers, class Job>
__global__ void for_each_read_kernel(const Job job) {
  __shared__ uint32_t counters[Job::kCounters];
  for (unsigned counter = threadIdx.x; counter < Job::kCounters; counter += blockDim.x) counters[counter] = 0;
  __syncthreads();
  const size_t read = grid_thread() / kMembers;
  if (read < job.size()) visit_read(job, read, Tally<Team, uint32_t>{counters});
  __syncthreads();
  for (unsigned counter = threadIdx.x; counter < Job::kCounters; counter += blockDim.x) {
    if (counters[counter] != 0) atomic_add(job.counters.data() + counter, counters[counter]);
  }
}

/// Calls `visit_read(job, read, tally)` for each of the job's reads, and adds the tallies to `job.counters`.
template <class Thread = Solo, class Warp = WarpTeam, class Job>
void for_each_read(Stream stream, const Job& job, uint32_t max_length) {
  constexpr unsigned kThreads = 128;
  if (max_length <= kMaxLengthForThreads) {
    launch_kernel(stream, {divide_up<size_t>(job.size(), kThreads), kThreads}, for_each_read_kernel<Thread, 1, Job>,
                  job);
  } else {
    launch_kernel(stream, {divide_up<size_t>(job.size(), kThreads / kWarpSize), kThreads},
                  for_each_read_kernel<Warp, kWarpSize, Job>, job);
  }
}

}  // namespace warpseq
