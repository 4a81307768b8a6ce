// The jobs that take a batch from placements to records and totals, and those that sort records.
#pragma once

#include "kernels/bam/records.hpp"
#include "kernels/bam/sorting.hpp"
#include "kernels/bam/summaries.hpp"
#include "kernels/base/stream.hpp"

namespace warpseq::bam {

void run_cpu(const MeasureRecords& job);
void run_cpu(const WriteRecords& job);
void run_cpu(const AddTotals& job);
void run_cpu(const SignReads& job);
void run_cpu(const ChooseUnmapped& job);
void run_cpu(const ListRecords& job);
void run_cpu(const MoveBytes& job);
void run_cpu(const FinishRecords& job);

void run_gpu(Stream stream, const MeasureRecords& job);
void run_gpu(Stream stream, const WriteRecords& job);
void run_gpu(Stream stream, const AddTotals& job);
void run_gpu(Stream stream, const SignReads& job);
void run_gpu(Stream stream, const ChooseUnmapped& job);
void run_gpu(Stream stream, const ListRecords& job);
void run_gpu(Stream stream, const MoveBytes& job);
void run_gpu(Stream stream, const FinishRecords& job);

}  // namespace warpseq::bam
