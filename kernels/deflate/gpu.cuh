// The GPU's kernels work on a slice of the batch at a time, with one thread block for each BGZF block.
#pragma once

#include "kernels/base/threads.cuh"
#include "kernels/crc/crc.hpp"
#include "kernels/deflate/huffman.hpp"
#include "kernels/deflate/parse.hpp"

namespace warpseq::deflate {

/// What the kernels hand on to each other for one block.
struct alignas(128) BlockState {
  /// For each position, how far back the candidate lies, or 0. The parser writes each segment's tokens
  /// over the candidates, from the segment's beginning.
  uint16_t candidates[kBlockBytes];
  uint32_t base_cells[kMaxSegments];
  Segment segments[kMaxSegments];
  uint32_t token_counts[kMaxSegments];
  uint32_t first_bits[kMaxSegments];  ///< where each segment starts in the deflate stream
  Code codes[2];                      ///< by `is_bases`
  uint32_t payload_bytes;
  bool is_stored;
  uint64_t offset;  ///< in the output

  __device__ Token* tokens(uint32_t segment) { return candidates + segments[segment].begin; }
};

struct Slice {
  Span<const uint8_t> bytes;
  Span<BlockState> blocks;
  Span<crc::Range> ranges;  ///< of the blocks
  Span<uint32_t> crcs;
};

/// Makes the segments, tokens and ranges.
void parse_slice(Stream stream, const Slice& slice, int level, bool is_fastq);
/// Appends the blocks to the `*output_size` bytes at `output`, and updates that size.
void encode_slice(Stream stream, const Slice& slice, uint8_t* output, uint64_t* output_size);

}  // namespace warpseq::deflate
