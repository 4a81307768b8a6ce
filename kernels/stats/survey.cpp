#include "kernels/stats/survey.hpp"

namespace warpseq::stats {

void run_cpu(const SurveyReads& job) {
  for (size_t read = 0; read < job.size(); ++read) visit_read(job, read, Tally<Solo, uint64_t>{job.counters.data()});
}

void run_cpu(const ListKmers& job) { for_each_item(job); }

void run_cpu(const FindTiles& job) { for_each_item(job); }

void run_cpu(const SumTiles& job) {
  for (size_t item = 0; item < job.sample.size(); ++item) job.add(item, 0, 1);
}

}  // namespace warpseq::stats
