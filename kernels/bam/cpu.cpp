#include "kernels/bam/jobs.hpp"

namespace warpseq::bam {

void run_cpu(const MeasureRecords& job) { for_each_item(job); }
void run_cpu(const WriteRecords& job) { for_each_item(job); }
void run_cpu(const AddTotals& job) { for_each_item(job); }
void run_cpu(const SignReads& job) { for_each_item(job); }
void run_cpu(const ChooseUnmapped& job) { for_each_item(job); }

}  // namespace warpseq::bam
