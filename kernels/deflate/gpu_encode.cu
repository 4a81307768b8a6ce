// From tokens to packed BGZF blocks.
//
// plan_kernel counts a block's symbols, makes its codes, and finds the bit at which each segment starts. Bound by the
// latency of the one thread that makes a code, which all blocks of a slice sit out together.
// place_kernel sums the blocks' sizes, so that write_kernel, which joins the bits in shared memory, a warp to a
// segment, can put each block straight into its place.

#include "kernels/deflate/gpu.cuh"

namespace warpseq::deflate {
namespace {

constexpr unsigned kPlanThreads = 256;
constexpr unsigned kWriteThreads = 512;

/// A block's segments. A run of them under one code is a deflate block.
struct Segments {
  const Segment* items;
  uint32_t count;

  __device__ Segments(const BlockState& state, uint32_t block_size)
      : items(state.segments), count(divide_up(block_size, kSegmentBytes)) {}

  __device__ bool opens(uint32_t index) const {
    return index == 0 || items[index - 1].is_bases != items[index].is_bases;
  }
  __device__ bool closes(uint32_t index) const { return index + 1 == count || opens(index + 1); }
  __device__ bool is_in_last_run(uint32_t index) const {
    while (!closes(index)) ++index;
    return index + 1 == count;
  }
};

/// Calls `visit` with each token of a segment. The whole warp calls it.
template <class Visit>
__device__ void for_each_token(BlockState& state, uint32_t segment, Visit visit) {
  const uint4* eights = reinterpret_cast<const uint4*>(state.tokens(segment));
  const uint32_t count = state.token_counts[segment];
  for (uint32_t first = 8 * warp_lane(); first < count; first += 8 * kWarpSize) {
    const uint4 eight = eights[first / 8];
    const uint32_t pairs[4] = {eight.x, eight.y, eight.z, eight.w};
#pragma unroll
    for (uint32_t index = 0; index < 8; ++index) {
      if (first + index < count) visit(pairs[index / 2] >> (16 * (index % 2)) & 0xffff);
    }
  }
}

struct CodeWork {
  uint32_t counts[kSymbols];
  uint32_t keys[kSymbols];
  uint32_t scratch[kSymbols];
  uint32_t used[2];  ///< symbols of each alphabet
  Code code;
};

/// Sorts the keys of the symbols that occur: each finds its rank by itself.
__device__ void sort_symbols(CodeWork& work) {
  for (uint32_t symbol = threadIdx.x; symbol < kSymbols; symbol += kPlanThreads) {
    if (work.counts[symbol] == 0) continue;
    const bool is_distance = symbol >= kFirstDistanceSymbol;
    const uint32_t first = alphabet(is_distance).first;
    work.scratch[first + atomicAdd(&work.used[is_distance], 1U)] = sort_key(work.counts[symbol], symbol - first);
  }
  __syncthreads();
  for (uint32_t item = threadIdx.x; item < kSymbols; item += kPlanThreads) {
    const bool is_distance = item >= kFirstDistanceSymbol;
    const uint32_t first = alphabet(is_distance).first;
    const uint32_t end = first + work.used[is_distance];
    if (item >= end) continue;
    uint32_t rank = 0;
    for (uint32_t other = first; other < end; ++other) rank += work.scratch[other] < work.scratch[item];
    work.keys[first + rank] = work.scratch[item];
  }
}

__global__ void __launch_bounds__(kPlanThreads) plan_kernel(const Slice slice) {
  __shared__ CodeWork works[2];
  __shared__ uint32_t segment_bits[kMaxSegments];
  BlockState& state = slice.blocks[blockIdx.x];
  const uint32_t size = block_input(slice.bytes, blockIdx.x).size();
  const Segments segments(state, size);
  const unsigned warp = threadIdx.x / kWarpSize;
  constexpr unsigned kWarps = kPlanThreads / kWarpSize;

  for (uint32_t word = threadIdx.x; word < sizeof(works) / 4; word += kPlanThreads) {
    reinterpret_cast<uint32_t*>(works)[word] = 0;
  }
  __syncthreads();
  for (uint32_t index = warp; index < segments.count; index += kWarps) {
    uint32_t* counts = works[segments.items[index].is_bases].counts;
    for_each_token(state, index, [&](uint32_t token) { atomicAdd(&counts[spell(token).symbol], 1U); });
    if (warp_lane() == 0 && segments.closes(index)) atomicAdd(&counts[kEndOfBlock], 1U);
  }
  __syncthreads();
  for (CodeWork& work : works) sort_symbols(work);
  __syncthreads();

  CodeWork& own = works[warp % 2];
  const bool leads = warp_lane() == 0 && own.counts[kEndOfBlock] != 0;
  if (leads && warp < 4) {
    const Alphabet symbols = alphabet(warp >= 2);
    make_codewords(own.keys + symbols.first, own.used[warp / 2], symbols.max_bits, own.scratch + symbols.first,
                   {own.code.words + symbols.first, symbols.size});
  }
  __syncthreads();
  if (leads && warp < 2) make_header(own.code, own.scratch);
  for (uint32_t index = warp - 2; warp >= 2 && index < segments.count; index += kWarps - 2) {
    const Code& code = works[segments.items[index].is_bases].code;
    uint32_t bits = 0;
    for_each_token(state, index, [&](uint32_t token) { bits += code.encode(token).count; });
    bits = warp_sum(bits);
    if (warp_lane() == 0) segment_bits[index] = bits + (segments.closes(index) ? code.end_of_block().count : 0);
  }
  __syncthreads();

  for (uint32_t word = threadIdx.x; word < sizeof(Code) / 4; word += kPlanThreads) {
    for (int kind = 0; kind < 2; ++kind) {
      reinterpret_cast<uint32_t*>(&state.codes[kind])[word] = reinterpret_cast<uint32_t*>(&works[kind].code)[word];
    }
  }
  if (warp != 0) return;
  uint32_t total = 0;
  for (uint32_t index = warp_lane(); index < kMaxSegments; index += kWarpSize) {
    uint32_t bits = 0;
    if (index < segments.count) {
      bits = segment_bits[index] + (segments.opens(index) ? works[segments.items[index].is_bases].code.header_bits : 0);
    }
    const uint32_t end = total + warp_inclusive_sum(bits);
    state.first_bits[index] = end - bits;
    total = __shfl_sync(kFullWarp, end, kWarpSize - 1);
  }
  if (warp_lane() == 0) {
    const bool is_stored = is_better_stored(divide_up(total, 8), size);
    state.is_stored = is_stored;
    state.payload_bytes = is_stored ? kStoredHeaderBytes + size : divide_up(total, 8);
  }
}

__global__ void __launch_bounds__(kPlanThreads) place_kernel(const Slice slice, uint64_t* output_size) {
  __shared__ uint32_t warp_totals[kPlanThreads / kWarpSize];
  uint64_t total = *output_size;
  for (uint32_t first = 0; first < slice.blocks.size(); first += kPlanThreads) {
    const uint32_t block = first + threadIdx.x;
    const uint32_t bytes = block < slice.blocks.size() ? slice.blocks[block].payload_bytes + kFrameBytes : 0;
    const uint32_t end_in_warp = warp_inclusive_sum(bytes);
    if (warp_lane() == kWarpSize - 1) warp_totals[threadIdx.x / kWarpSize] = end_in_warp;
    __syncthreads();
    for (unsigned warp = 0; warp < kPlanThreads / kWarpSize; ++warp) {
      if (warp == threadIdx.x / kWarpSize && bytes != 0) slice.blocks[block].offset = total + end_in_warp - bytes;
      total += warp_totals[warp];
    }
    __syncthreads();
  }
  if (threadIdx.x == 0) *output_size = total;
}

/// Appends to a stream of zeroed words. All lanes of a warp put bits at once, in the order of the lanes.
struct WarpBitWriter {
  uint32_t* words;
  uint32_t bit;

  __device__ void put(uint64_t value, uint32_t count) {
    const uint32_t end = bit + warp_inclusive_sum(count);
    const uint32_t shift = (end - count) % 32;
    uint32_t* word = words + (end - count) / 32;
    const uint64_t low = value << shift;
    if (count > 0) atomicOr(word, static_cast<uint32_t>(low));
    if (shift + count > 32) atomicOr(word + 1, static_cast<uint32_t>(low >> 32));
    if (shift + count > 64) atomicOr(word + 2, static_cast<uint32_t>(value >> (64 - shift)));
    bit = __shfl_sync(kFullWarp, end, kWarpSize - 1);
  }
};

__device__ void write_segment(BlockState& state, Segments segments, uint32_t index, WarpBitWriter writer) {
  const Code& code = state.codes[segments.items[index].is_bases];
  if (segments.opens(index)) {
    const bool is_last = segments.is_in_last_run(index);
    const uint32_t pieces = divide_up(code.header_bits, 32);
    for (uint32_t piece = warp_lane(); piece < round_up(pieces, kWarpSize); piece += kWarpSize) {
      const Bits bits = piece < pieces ? code.header_piece(piece, is_last) : Bits{};
      writer.put(bits.value, bits.count);
    }
  }
  const uint32_t* pairs = reinterpret_cast<const uint32_t*>(state.tokens(index));
  const uint32_t count = state.token_counts[index];
  const auto load_pair = [&](uint32_t first) { return first < count ? pairs[first / 2] : 0; };
  uint32_t next_pair = load_pair(2 * warp_lane());
  for (uint32_t first = 2 * warp_lane(); first < round_up(count, 2 * kWarpSize); first += 2 * kWarpSize) {
    const uint32_t pair = next_pair;
    next_pair = load_pair(first + 2 * kWarpSize);
    const Bits low = first < count ? code.encode(pair & 0xffff) : Bits{};
    const Bits high = first + 1 < count ? code.encode(pair >> 16) : Bits{};
    writer.put(low.value | uint64_t{high.value} << low.count, low.count + high.count);
  }
  if (segments.closes(index)) {
    const Bits bits = warp_lane() == 0 ? code.end_of_block() : Bits{};
    writer.put(bits.value, bits.count);
  }
}

/// A block stands as far from a 16-byte boundary in shared memory as in the output.
constexpr uint32_t kStagingBytes = round_up(15 + kBlockBytes + kStoredOverhead, 16);

__global__ void __launch_bounds__(kWriteThreads) write_kernel(const Slice slice, uint8_t* output) {
  BlockState& state = slice.blocks[blockIdx.x];
  const Span<const uint8_t> block = block_input(slice.bytes, blockIdx.x);
  const uint32_t begin = reinterpret_cast<uintptr_t>(output + state.offset) % 16;
  const uint32_t end = begin + state.payload_bytes + kFrameBytes;
  uint8_t* aligned_output = output + state.offset - begin;
  uint8_t* staging = dynamic_shared<uint8_t>();
  uint4* vectors = dynamic_shared<uint4>();
  for (uint32_t vector = threadIdx.x; 16 * vector < end; vector += kWriteThreads) vectors[vector] = {0, 0, 0, 0};
  __syncthreads();

  const uint32_t payload = begin + kHeaderBytes;
  if (state.is_stored) {
    if (threadIdx.x == 0) write_stored_header(staging + payload, block.size());
    for (uint32_t at = threadIdx.x; at < block.size(); at += kWriteThreads) {
      staging[payload + kStoredHeaderBytes + at] = block[at];
    }
  } else {
    const Segments segments(state, block.size());
    for (uint32_t index = threadIdx.x / kWarpSize; index < segments.count; index += kWriteThreads / kWarpSize) {
      write_segment(state, segments, index, {dynamic_shared<uint32_t>(), 8 * payload + state.first_bits[index]});
    }
  }
  __syncthreads();
  if (threadIdx.x == 0) write_frame(staging + begin, state.payload_bytes, slice.crcs[blockIdx.x], block.size());
  __syncthreads();

  for (uint32_t first = 16 * threadIdx.x; first < end; first += 16 * kWriteThreads) {
    if (first >= begin && first + 16 <= end) {
      *reinterpret_cast<uint4*>(aligned_output + first) = vectors[first / 16];
    } else {
      for (uint32_t at = max(first, begin); at < min(first + 16, end); ++at) aligned_output[at] = staging[at];
    }
  }
}

}  // namespace

void encode_slice(Stream stream, const Slice& slice, uint8_t* output, uint64_t* output_size) {
  launch_kernel(stream, {slice.blocks.size(), kPlanThreads}, plan_kernel, slice);
  launch_kernel(stream, {1, kPlanThreads}, place_kernel, slice, output_size);
  launch_kernel(stream, {slice.blocks.size(), kWriteThreads, kStagingBytes}, write_kernel, slice, output);
}

}  // namespace warpseq::deflate
