#include "kernels/align/jobs.hpp"

namespace warpseq::align {

#define WARPSEQ_DEFINE(Job) \
  void run_cpu(const Job& job) { for_each_item(Job(job)); }
WARPSEQ_ALIGN_ITEM_JOBS(WARPSEQ_DEFINE)

size_t ExtendWithGaps::scratch_bytes(Stream stream, size_t most_bytes) const {
  const size_t bytes_per_lane = sizeof(int16_t) * kScratchPerRow * max_rows;
  if (!stream.on_gpu()) return bytes_per_lane * kWidestCpuVector;
  constexpr size_t kLanesPerBlock = 128, kLanesPerMultiprocessor = 1024;
  const size_t lanes =
      std::min({extensions.size(), stream.multiprocessors * kLanesPerMultiprocessor, most_bytes / bytes_per_lane + 1});
  return bytes_per_lane * round_up(lanes, kLanesPerBlock);
}

}  // namespace warpseq::align
