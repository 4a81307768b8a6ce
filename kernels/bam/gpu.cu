#include "kernels/bam/jobs.hpp"
#include "kernels/base/threads.cuh"

namespace warpseq::bam {

void run_gpu(Stream stream, const MeasureRecords& job) { for_each_item(stream, job); }
void run_gpu(Stream stream, const WriteRecords& job) { for_each_item(stream, job); }
void run_gpu(Stream stream, const AddTotals& job) { for_each_item(stream, job); }
void run_gpu(Stream stream, const SignReads& job) { for_each_item(stream, job); }
void run_gpu(Stream stream, const ChooseUnmapped& job) { for_each_item(stream, job); }

}  // namespace warpseq::bam
