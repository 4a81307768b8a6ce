#include "kernels/base/threads.cuh"
#include "kernels/seed/jobs.hpp"

namespace warpseq::seed {
namespace {

/// A thread for each task.
template <class Job>
struct WholeTasks : Job {
  __device__ void operator()(size_t item) const {
    typename Job::Task task{};
    task.start(*this, item);
    while (task.step(*this)) {
    }
  }
};

}  // namespace

void run_gpu(Stream stream, const MeasureReads& job) { for_each_item(stream, job); }
void run_gpu(Stream stream, const PackReads& job) { for_each_item(stream, job); }
void run_gpu(Stream stream, const FindSeeds& job) { for_each_item(stream, WholeTasks<FindSeeds>{job}, 64); }
void run_gpu(Stream stream, const ListHits& job) { for_each_item(stream, job); }
void run_gpu(Stream stream, const LocateHits& job) { for_each_item(stream, WholeTasks<LocateHits>{job}); }
void run_gpu(Stream stream, const ListSuffixes& job) { for_each_item(stream, job); }
void run_gpu(Stream stream, const MarkTies& job) { for_each_item(stream, job); }
void run_gpu(Stream stream, const GatherTies& job) { for_each_item(stream, job); }
void run_gpu(Stream stream, const MergeTies& job) { for_each_item(stream, job); }

}  // namespace warpseq::seed
