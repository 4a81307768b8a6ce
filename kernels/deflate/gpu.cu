#include <algorithm>

#include "kernels/deflate/deflate.hpp"
#include "kernels/deflate/gpu.cuh"

namespace warpseq::deflate {
namespace {

/// Bounds the scratch, which is twice a slice, yet gives every multiprocessor two rounds of the three blocks that
/// it can hold.
size_t slice_blocks(Stream stream, size_t input_bytes) {
  return std::min<size_t>(divide_up<size_t>(input_bytes, kBlockBytes), 6 * static_cast<size_t>(stream.multiprocessors));
}

}  // namespace

size_t gpu_scratch_bytes(Stream stream, size_t input_bytes) {
  return slice_blocks(stream, input_bytes) * (sizeof(BlockState) + sizeof(crc::Range) + sizeof(uint32_t));
}

void run_gpu(Stream stream, const Compress& job) {
  const size_t most_blocks = slice_blocks(stream, job.bytes.size());
  auto* blocks = reinterpret_cast<BlockState*>(job.scratch.data());
  auto* ranges = reinterpret_cast<crc::Range*>(blocks + most_blocks);
  auto* crcs = reinterpret_cast<uint32_t*>(ranges + most_blocks);

  stream.check(cudaMemsetAsync(job.output_size, 0, sizeof(*job.output_size), stream.cuda));
  for (Span<const uint8_t> rest = job.bytes; !rest.empty();) {
    const Span<const uint8_t> bytes = rest.first(std::min(rest.size(), most_blocks * kBlockBytes));
    const size_t count = divide_up<size_t>(bytes.size(), kBlockBytes);
    const Slice slice = {bytes, {blocks, count}, {ranges, count}, {crcs, count}};
    parse_slice(stream, slice, job.level, job.is_fastq);
    crc::run_gpu(stream, {bytes, slice.ranges, slice.crcs});
    encode_slice(stream, slice, job.output.data(), job.output_size);
    rest = rest.subspan(bytes.size());
  }
}

}  // namespace warpseq::deflate
