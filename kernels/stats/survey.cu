#include "kernels/stats/survey.hpp"
#include "kernels/stats/team.cuh"

namespace warpseq::stats {
namespace {

__global__ void sum_tiles(const SumTiles job) {
  if (grid_warp() < job.sample.size()) job.add(grid_warp(), static_cast<int>(warp_lane()), kWarpSize);
}

}  // namespace

void run_gpu(Stream stream, const SurveyReads& job) { for_each_read(stream, job, job.max_length); }

void run_gpu(Stream stream, const ListKmers& job) { for_each_item(stream, job); }

void run_gpu(Stream stream, const FindTiles& job) { for_each_item(stream, job); }

void run_gpu(Stream stream, const SumTiles& job) {
  launch_kernel(stream, {divide_up<size_t>(job.sample.size(), 4), 4 * kWarpSize}, sum_tiles, job);
}

}  // namespace warpseq::stats
