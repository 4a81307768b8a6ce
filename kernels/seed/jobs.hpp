// The jobs that take a batch from letters to hits, in the order in which they run, and those that sort suffixes.
#pragma once

#include "kernels/base/stream.hpp"
#include "kernels/seed/hits.hpp"
#include "kernels/seed/suffix_sort.hpp"

namespace warpseq::seed {

void run_cpu(const MeasureReads& job);
void run_cpu(const PackReads& job);
void run_cpu(const FindSeeds& job);
void run_cpu(const ListHits& job);
void run_cpu(const LocateHits& job);
void run_cpu(const ListSuffixes& job);
void run_cpu(const MarkTies& job);
void run_cpu(const GatherTies& job);
void run_cpu(const MergeTies& job);

void run_gpu(Stream stream, const MeasureReads& job);
void run_gpu(Stream stream, const PackReads& job);
void run_gpu(Stream stream, const FindSeeds& job);
void run_gpu(Stream stream, const ListHits& job);
void run_gpu(Stream stream, const LocateHits& job);
void run_gpu(Stream stream, const ListSuffixes& job);
void run_gpu(Stream stream, const MarkTies& job);
void run_gpu(Stream stream, const GatherTies& job);
void run_gpu(Stream stream, const MergeTies& job);

}  // namespace warpseq::seed
