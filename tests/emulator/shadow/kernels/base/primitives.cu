// Stands in for kernels/base/primitives.cu: the CPU's scans and sorts, queued on the stream in place of CUB's.
#include <cuda_runtime_api.h>

#include "kernels/base/primitives.hpp"
#include "tests/emulator/memory.hpp"
#include "tests/emulator/streams.hpp"

namespace warpseq {
namespace {

constexpr size_t kScratchBytes = 1024;

template <class Job, class... Spans>
void queue_on_cpu(Stream stream, const Job& job, Spans... spans) {
  if (!(... && (spans.empty() || emulator::space_of(spans.data(), spans.size_bytes())))) {
    emulator::fail("a scan or sort was given a span that is not within device memory");
  }
  if (job.scratch.size() < kScratchBytes) stream.check(cudaErrorInvalidValue);
  emulator::queue(stream.cuda, [job] {
    run_cpu(job);
    emulator::fill_with_garbage(job.scratch);
  });
}

}  // namespace

template <class T>
void run_gpu(Stream stream, const ExclusiveSum<T>& job) {
  queue_on_cpu(stream, job, job.values);
}

template <class Key>
void run_gpu(Stream stream, const SortByKey<Key>& job) {
  queue_on_cpu(stream, job, job.keys, job.values, job.spare_keys, job.spare_values);
}

template <class T>
size_t gpu_scratch_bytes(const ExclusiveSum<T>&) {
  return kScratchBytes;
}

template <class Key>
size_t gpu_scratch_bytes(const SortByKey<Key>&) {
  return kScratchBytes;
}

#define WARPSEQ_INSTANTIATE(Job)             \
  template void run_gpu(Stream, const Job&); \
  template size_t gpu_scratch_bytes(const Job&)

WARPSEQ_INSTANTIATE(ExclusiveSum<uint32_t>);
WARPSEQ_INSTANTIATE(ExclusiveSum<uint64_t>);
WARPSEQ_INSTANTIATE(SortByKey<uint32_t>);
WARPSEQ_INSTANTIATE(SortByKey<uint64_t>);

}  // namespace warpseq
