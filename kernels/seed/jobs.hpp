// The jobs that take a batch from letters to hits, in the order in which they run.
#pragma once

#include "kernels/base/stream.hpp"
#include "kernels/seed/hits.hpp"

namespace warpseq::seed {

void run_cpu(const MeasureReads& job);
void run_cpu(const PackReads& job);
void run_cpu(const FindSeeds& job);
void run_cpu(const ListHits& job);
void run_cpu(const LocateHits& job);

void run_gpu(Stream stream, const MeasureReads& job);
void run_gpu(Stream stream, const PackReads& job);
void run_gpu(Stream stream, const FindSeeds& job);
void run_gpu(Stream stream, const ListHits& job);
void run_gpu(Stream stream, const LocateHits& job);

}  // namespace warpseq::seed
