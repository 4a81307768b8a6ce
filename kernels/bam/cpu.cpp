#include "kernels/bam/jobs.hpp"

namespace warpseq::bam {

void run_cpu(const MeasureRecords& job) { for_each_item(job); }
void run_cpu(const WriteRecords& job) { for_each_item(job); }
void run_cpu(const AddTotals& job) { for_each_item(job); }
void run_cpu(const SignReads& job) { for_each_item(job); }
void run_cpu(const ChooseUnmapped& job) { for_each_item(job); }
void run_cpu(const ListRecords& job) { for_each_item(job); }
void run_cpu(const FinishRecords& job) { for_each_item(job); }

void run_cpu(const MoveBytes& job) {
  constexpr size_t kAhead = 8, kUsualLines = 7, kLineBytes = 64;
  for (size_t index = 0; index < job.moves.size(); ++index) {
    const uint8_t* const coming = job.moves[std::min(index + kAhead, job.moves.size() - 1)].from;
    for (size_t line = 0; line < kUsualLines; ++line) __builtin_prefetch(coming + line * kLineBytes);
    std::memcpy(job.moves[index].to, job.moves[index].from, job.moves[index].bytes);
  }
}

}  // namespace warpseq::bam
