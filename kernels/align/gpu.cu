#include "kernels/align/jobs.hpp"
#include "kernels/base/threads.cuh"
#include "kernels/lanes/score_pairs.cuh"

namespace warpseq::align {
namespace {

#include "kernels/align/affine.inl"
#include "kernels/align/extension_kernel.inl"

constexpr unsigned kThreads = 64;

/// The threads' scratch rows are interleaved, so a warp's accesses coalesce.
__global__ void __launch_bounds__(kThreads) extend_kernel(const __grid_constant__ ExtendWithGaps job) {
  extend_groups<lanes::ScorePairs>(job, grid_thread(), size_t{gridDim.x} * kThreads);
}

}  // namespace

#define WARPSEQ_DEFINE(Job) \
  void run_gpu(Stream stream, const Job& job) { for_each_item(stream, job, kThreads); }
WARPSEQ_ALIGN_ITEM_JOBS(WARPSEQ_DEFINE)
WARPSEQ_DEFINE(ScanWindows)

void run_gpu(Stream stream, const ExtendWithGaps& job) {
  const size_t bytes_per_thread = sizeof(lanes::ScorePairs::Vector) * ExtendWithGaps::kScratchPerRow * job.max_rows;
  launch_kernel(stream, {job.scratch.size() / bytes_per_thread / kThreads, kThreads}, extend_kernel, job);
}

}  // namespace warpseq::align
