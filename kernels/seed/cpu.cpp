#include <array>

#include "kernels/seed/jobs.hpp"

namespace warpseq::seed {
namespace {

/// Steps many tasks in turn, so that the memory that each has asked for arrives while the others work.
template <class Job>
void interleave_tasks(const Job job) {
  std::array<typename Job::Task, 24> tasks{};
  size_t started = 0, active = 0;
  while (active < tasks.size() && started < job.size()) tasks[active++].start(job, started++);
  while (active > 0) {
    for (size_t turn = 0; turn < active; ++turn) {
      if (tasks[turn].step(job)) continue;
      if (started < job.size()) {
        tasks[turn].start(job, started++);
      } else {
        tasks[turn] = tasks[--active];
      }
    }
  }
}

}  // namespace

void run_cpu(const MeasureReads& job) { for_each_item(job); }
void run_cpu(const PackReads& job) { for_each_item(job); }
void run_cpu(const FindSeeds& job) { interleave_tasks(job); }
void run_cpu(const ListHits& job) { for_each_item(job); }
void run_cpu(const LocateHits& job) { interleave_tasks(job); }
void run_cpu(const ListSuffixes& job) { for_each_item(job); }
void run_cpu(const MarkTies& job) { for_each_item(job); }
void run_cpu(const GatherTies& job) { for_each_item(job); }
void run_cpu(const MergeTies& job) { for_each_item(job); }

}  // namespace warpseq::seed
