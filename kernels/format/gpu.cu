#include "kernels/base/threads.cuh"
#include "kernels/format/fastq.hpp"

namespace warpseq::format {
namespace {

/// `kLanes` threads write one record, a byte each in turn.
template <unsigned kLanes>
struct SharedBytes {
  template <class Make>
  __device__ static void generate(uint8_t* text, uint32_t offset, uint32_t count, Make make) {
    for (uint32_t at = threadIdx.x % kLanes; at < count; at += kLanes) text[offset + at] = make(at);
  }

  /// Several loads are in flight before the first store.
  __device__ static void copy(uint8_t* text, uint32_t offset, Text from) {
    constexpr uint32_t kDepth = 5;
    const auto count = static_cast<uint32_t>(from.size());
    for (uint32_t at = threadIdx.x % kLanes; at < count; at += kDepth * kLanes) {
      uint8_t bytes[kDepth];
      for (uint32_t step = 0; step < kDepth; ++step) {
        bytes[step] = at + step * kLanes < count ? from[at + step * kLanes] : 0;
      }
      for (uint32_t step = 0; step < kDepth; ++step) {
        if (at + step * kLanes < count) text[offset + at + step * kLanes] = bytes[step];
      }
    }
  }
};

constexpr unsigned kThreads = 256;
constexpr unsigned kLanesPerRecord = 16;

__global__ void write_fastq(const WriteFastq job) {
  const size_t read = grid_thread() / kLanesPerRecord;
  if (read < job.count) job.write<SharedBytes<kLanesPerRecord>>(read);
}

/// For long reads: a block for each.
__global__ void write_long_fastq(const WriteFastq job) { job.write<SharedBytes<kThreads>>(blockIdx.x); }

}  // namespace

void run_gpu(Stream stream, const MeasureFastq& job) { for_each_item(stream, job); }

void run_gpu(Stream stream, const WriteFastq& job) {
  if (job.text.size() > job.count * 4096) return launch_kernel(stream, {job.count, kThreads}, write_long_fastq, job);
  launch_kernel(stream, {divide_up<size_t>(job.count, kThreads / kLanesPerRecord), kThreads}, write_fastq, job);
}

}  // namespace warpseq::format
