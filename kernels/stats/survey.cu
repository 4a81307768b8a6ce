#include <utility>

#include "kernels/stats/survey.hpp"
#include "kernels/stats/team.cuh"

namespace warpseq::stats {
namespace {

constexpr size_t kItemsPerThread = 32;
constexpr unsigned kThreads = 128;

/// A thread takes one cycle of neighbouring reads. They mostly share a tile, and so one atomic addition.
__global__ void sum_tiles(const SumTiles job) {
  const size_t cycle = grid_thread() % job.width, first = grid_thread() / job.width * kItemsPerThread;
  const size_t end = std::min(first + kItemsPerThread, job.sample.size());
  uint64_t sum = 0;
  for (size_t item = first; item < end; ++item) {
    if (const Span<const uint8_t> qualities = job.qualities(item); cycle < qualities.size())
      sum += SumTiles::term(qualities[cycle]);
    if (item + 1 == end || job.rows[item + 1] != job.rows[item])
      atomic_add(job.row(item) + cycle, std::exchange(sum, 0));
  }
}

}  // namespace

void run_gpu(Stream stream, const SurveyReads& job) { for_each_read(stream, job, job.max_length); }

void run_gpu(Stream stream, const ListKmers& job) { for_each_item(stream, job); }

void run_gpu(Stream stream, const FindTiles& job) { for_each_item(stream, job); }

void run_gpu(Stream stream, const SumTiles& job) {
  const size_t threads = divide_up(job.sample.size(), kItemsPerThread) * job.width;
  launch_kernel(stream, {divide_up<size_t>(threads, kThreads), kThreads}, sum_tiles, job);
}

}  // namespace warpseq::stats
