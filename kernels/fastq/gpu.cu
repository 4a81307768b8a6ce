// A warp takes a tile of text, 16 bytes a lane at a time, or a record, a base a lane at a time. Long reads get several.
#include "kernels/base/threads.cuh"
#include "kernels/fastq/logic.hpp"

namespace warpseq::fastq {
namespace {

constexpr unsigned kWarps = 4, kThreads = kWarps * kWarpSize;
constexpr size_t kLaneBytes = sizeof(uint4);

/// A bit for each line feed in the 16 bytes at `start`, up to the text's end.
__device__ uint32_t line_feeds(Span<const uint8_t> text, size_t start) {
  if (start >= text.size()) return 0;
  const auto in_word = [](uint32_t word) { return (__vcmpeq4(word, 0x0a0a0a0aU) & 0x08040201U) * 0x01010101U >> 24; };
  const uint4 words = *reinterpret_cast<const uint4*>(text.data() + start);
  const uint32_t found = in_word(words.x) | in_word(words.y) << 4 | in_word(words.z) << 8 | in_word(words.w) << 12;
  return text.size() - start >= kLaneBytes ? found : found & ((1U << (text.size() - start)) - 1);
}

__global__ void count_lines(const CountLines job) {
  const size_t tile = grid_warp();
  if (tile >= job.counts.size()) return;
  uint32_t count = 0;
  for (size_t offset = warp_lane() * kLaneBytes; offset < kTileBytes; offset += kWarpSize * kLaneBytes) {
    count += __popc(line_feeds(job.text, tile * kTileBytes + offset));
  }
  count = warp_sum(count);
  if (warp_lane() == 0) job.counts[tile] = count;
}

__global__ void find_lines(const FindLines job) {
  const size_t tile = grid_warp();
  if (tile >= job.lines_before.size()) return;
  uint32_t before = job.lines_before[tile];
  for (size_t offset = warp_lane() * kLaneBytes; offset < kTileBytes; offset += kWarpSize * kLaneBytes) {
    const size_t start = tile * kTileBytes + offset;
    uint32_t feeds = line_feeds(job.text, start);
    const uint32_t through_mine = warp_inclusive_sum<uint32_t>(__popc(feeds));
    for (uint32_t line = before + through_mine - __popc(feeds); feeds != 0; feeds &= feeds - 1) {
      job.line_ends[line++] = static_cast<uint32_t>(start + lowest_bit(feeds) + 1);
    }
    before += __shfl_sync(kFullWarp, through_mine, kWarpSize - 1);
  }
}

__global__ void locate_records(const ParseRecords job) {
  if (grid_thread() < job.records.size()) job.locate(grid_thread());
}

__global__ void check_letters(const ParseRecords job, uint32_t warps_per_record) {
  const size_t record = grid_warp() / warps_per_record;
  if (record >= job.records.size()) return;
  const ReadRecord read = job.slot(record);
  const uint32_t stride = warps_per_record * kWarpSize;
  const uint32_t first = grid_thread() % stride;
  for (uint32_t at = first; at < read.header_length; at += stride) job.check_header_byte(record, read, at);
  for (uint32_t cycle = first; cycle < read.length; cycle += stride) job.check_cycle(record, read, cycle);
}

}  // namespace

void run_gpu(Stream stream, const CountLines& job) {
  launch_kernel(stream, warp_for_each(job.counts.size(), kWarps), count_lines, job);
}

void run_gpu(Stream stream, const FindLines& job) {
  launch_kernel(stream, warp_for_each(job.lines_before.size(), kWarps), find_lines, job);
}

void run_gpu(Stream stream, const ParseRecords& job) {
  launch_kernel(stream, {divide_up<size_t>(job.records.size(), kThreads), kThreads}, locate_records, job);
  const auto warps_per_record = static_cast<uint32_t>(1 + job.text.size() / (1 + job.records.size()) / kTileBytes);
  launch_kernel(stream, warp_for_each(job.records.size() * warps_per_record, kWarps), check_letters, job,
                warps_per_record);
}

void run_gpu(Stream stream, const CheckLayout& job) { for_each_item(stream, job); }
void run_gpu(Stream stream, const ShiftLines& job) { for_each_item(stream, job); }
void run_gpu(Stream stream, const CheckMates& job) { for_each_item(stream, job); }

}  // namespace warpseq::fastq
