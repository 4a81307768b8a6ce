#include "kernels/bam/jobs.hpp"
#include "kernels/base/threads.cuh"

namespace warpseq::bam {
namespace {

/// An item is a lane of a move's warp.
struct MoveByWarps : MoveBytes {
  [[nodiscard]] WARPSEQ_HD size_t size() const { return moves.size() * kWarpSize; }

  __device__ void operator()(size_t item) const {
    constexpr uint32_t kAtOnce = 4;
    const Move move = moves[item / kWarpSize];
    for (uint32_t first = item % kWarpSize; first < move.bytes; first += kAtOnce * kWarpSize) {
      uint8_t bytes[kAtOnce];
      for (uint32_t part = 0; part < kAtOnce; ++part)
        bytes[part] = move.from[std::min(first + part * kWarpSize, move.bytes - 1)];
      for (uint32_t part = 0; part < kAtOnce; ++part) {
        if (first + part * kWarpSize < move.bytes) move.to[first + part * kWarpSize] = bytes[part];
      }
    }
  }
};

}  // namespace

void run_gpu(Stream stream, const MeasureRecords& job) { for_each_item(stream, job); }
void run_gpu(Stream stream, const WriteRecords& job) { for_each_item(stream, job); }
void run_gpu(Stream stream, const AddTotals& job) { for_each_item(stream, job); }
void run_gpu(Stream stream, const SignReads& job) { for_each_item(stream, job); }
void run_gpu(Stream stream, const ChooseUnmapped& job) { for_each_item(stream, job); }
void run_gpu(Stream stream, const ListRecords& job) { for_each_item(stream, job); }
void run_gpu(Stream stream, const MoveBytes& job) { for_each_item(stream, MoveByWarps{job}, 256); }
void run_gpu(Stream stream, const FinishRecords& job) { for_each_item(stream, job); }

}  // namespace warpseq::bam
