// A deflate encoder for FASTQ and BAM that writes BGZF blocks. It is correct for any bytes.
//
//   bytes -> tokens (format.hpp, parse.hpp) -> Huffman codes (huffman.hpp) -> bits -> blocks (bgzf.hpp)
//
// The output is a function of the bytes, the level and the back end.
#pragma once

#include "kernels/base/stream.hpp"
#include "kernels/deflate/bgzf.hpp"

namespace warpseq::deflate {

inline constexpr int kBestLevel = 4;

/// Compresses `bytes` to whole blocks of `kBlockBytes` each, without an end-of-file block.
struct Compress {
  Span<const uint8_t> bytes;
  int level = kBestLevel;  ///< from 1, the fastest
  bool is_fastq = false;   ///< a hint: a wrong one costs size or time, never correctness
  Span<std::byte> scratch;
  Span<uint8_t> output;  ///< of `output_bytes`
  uint64_t* output_size = nullptr;
};

/// Room for the largest output, and for one block that is coded at 15 bits a byte before it is stored instead.
constexpr size_t output_bytes(size_t input_bytes) {
  return input_bytes + divide_up<size_t>(input_bytes, kBlockBytes) * kStoredOverhead + 3 * size_t{kBlockBytes};
}

size_t cpu_scratch_bytes();
size_t gpu_scratch_bytes(Stream stream, size_t input_bytes);

inline size_t scratch_bytes(Stream stream, size_t input_bytes) {
  if constexpr (kHasGpuBackEnd) {
    if (stream.on_gpu()) return gpu_scratch_bytes(stream, input_bytes);
  }
  return cpu_scratch_bytes();
}

void run_cpu(const Compress& job);
void run_gpu(Stream stream, const Compress& job);

}  // namespace warpseq::deflate
