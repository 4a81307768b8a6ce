// A warp takes a segment. Its first lane decodes a few dozen literals and matches into shared memory; then every lane
// traces output bytes back through those tokens, to a literal or to output that is already stored. So no lane waits for
// another's store, and all stores are coalesced.
#include "kernels/base/threads.cuh"
#include "kernels/inflate/decoder.hpp"

namespace warpseq::gzip {
namespace {

constexpr unsigned kWarpsPerBlock = 2;
constexpr uint32_t kTokens = 64;
constexpr uint32_t kPerLane = 7;
constexpr uint32_t kLiteralFlag = 1U << 31;

struct Tokens {
  uint32_t starts[kTokens];  ///< in the segment's output
  uint32_t values[kTokens];  ///< a distance, or a byte with `kLiteralFlag`
  int32_t origins[kPerLane * kWarpSize];
};

struct TokenSink {
  Tokens& tokens;
  uint32_t size = 0;
  uint32_t count = 0;

  [[nodiscard]] __device__ bool has_room() const { return count + Decoder::kBurst <= kTokens; }
  __device__ void literal(uint32_t byte) { match(1, byte | kLiteralFlag); }
  __device__ void match(uint32_t length, uint32_t value) {
    tokens.starts[count] = size;
    tokens.values[count++] = value;
    size += length;
  }
};

/// Where the symbol at `offset` comes from: an earlier offset, which is negative before the segment, or a literal.
__device__ int32_t origin_of(const Tokens& tokens, uint32_t offset) {
  uint32_t token = 0;
#pragma unroll
  for (uint32_t step = kTokens / 2; step > 0; step /= 2) token += tokens.starts[token + step] <= offset ? step : 0;
  const uint32_t value = tokens.values[token], start = tokens.starts[token];
  // A match that overlaps itself repeats its first `value` symbols. With at most 258 of them, floats divide exactly.
  const uint32_t into = offset - start;
  const auto repeats = static_cast<uint32_t>(__fdividef(static_cast<float>(into) + 0.5F, static_cast<float>(value)));
  return static_cast<int32_t>((value & kLiteralFlag) != 0 ? value : offset - (repeats + 1) * value);
}

/// Stores the output from `first` to `end`. Of bytes, only a damaged member reaches before its start; its CRC tells.
template <class Output>
__device__ void expand(Tokens& tokens, uint32_t first, uint32_t end, Output* output) {
  for (uint32_t stored = first; stored < end; stored += kPerLane * kWarpSize) {
    const auto place = [&](uint32_t round) { return round * kWarpSize + warp_lane(); };
    const auto unstored = static_cast<int32_t>(stored);
    int32_t origins[kPerLane];
#pragma unroll
    for (uint32_t round = 0; round < kPerLane; ++round) {
      const int32_t origin = origin_of(tokens, stored + place(round));
      origins[round] = stored + place(round) < end ? origin : static_cast<int32_t>(kLiteralFlag);
    }
#pragma unroll
    for (uint32_t round = 0; round < kPerLane; ++round) tokens.origins[place(round)] = origins[round];
    __syncwarp();
    for (bool tracing = true; tracing;) {
      tracing = false;
#pragma unroll
      for (int32_t& origin : origins) {
        if (origin >= unstored) origin = tokens.origins[origin - unstored];
        tracing = tracing || origin >= unstored;
      }
    }
#pragma unroll
    for (int32_t& origin : origins) {
      if (origin >= 0) origin = output[origin];
    }
    // What is left of a literal, and of a negative offset, in the low bits is the byte or the marker.
#pragma unroll
    for (uint32_t round = 0; round < kPerLane; ++round) {
      if (stored + place(round) < end) output[stored + place(round)] = static_cast<Output>(origins[round]);
    }
    __syncwarp();
  }
}

/// The whole warp calls it; the first lane's decoder has the outcome.
template <class Output>
__device__ void inflate_with_warp(Decoder& decoder, Output* output, uint32_t room) {
  __shared__ Tables block_tables[kWarpsPerBlock];
  __shared__ Tokens block_tokens[kWarpsPerBlock];
  Tokens& tokens = block_tokens[threadIdx.x / kWarpSize];
  TokenSink sink{tokens};
  uint32_t first = 0;
  for (bool more = true; more;) {
    for (uint32_t token = warp_lane(); token < kTokens; token += kWarpSize) tokens.starts[token] = ~0U;
    __syncwarp();
    sink.count = 0;
    if (warp_lane() == 0) more = decoder.run(block_tables[threadIdx.x / kWarpSize], sink);
    __syncwarp();
    more = __shfl_sync(kFullWarp, static_cast<int>(more), 0) != 0;
    const uint32_t end = __shfl_sync(kFullWarp, sink.size, 0);
    expand(tokens, first, end < room ? end : room, output);
    first = end;
  }
}

__global__ void inflate_segments(const __grid_constant__ InflateSegments job) {
  const auto index = static_cast<uint32_t>(grid_warp());
  if (index >= job.segments.size()) return;
  const Segment segment = job.segments[index];
  Decoder decoder(job.input, segment, &job, index);
  inflate_with_warp(decoder, job.output.data() + segment.output, segment.room);
  if (warp_lane() == 0) job.outcomes[index] = decoder.outcome();
}

__global__ void inflate_members(const InflateMembers job) {
  if (grid_warp() >= job.members.size()) return;
  const Segment member = job.members[grid_warp()];
  Decoder decoder(job.input, member, nullptr, 0);
  inflate_with_warp(decoder, job.output.data() + member.output, member.room);
  const Outcome outcome = decoder.outcome();
  const bool intact = outcome.between_members && outcome.end_bit == member.stop_bit && outcome.size == member.room;
  if (warp_lane() == 0 && !intact) *job.intact = 0;
}

/// A block takes a tile, and a thread 32 bits of it at a time.
__global__ void find_starts(const FindStarts job) {
  __shared__ uint32_t first;
  if (threadIdx.x == 0) first = kNoStart;
  __syncthreads();
  const uint32_t end = job.end_bit(blockIdx.x);
  const auto limit = static_cast<uint32_t>(8 * job.input.size());
  for (uint32_t round = 8 * blockIdx.x * job.tile_bytes; round < end; round += 32 * blockDim.x) {
    const uint32_t bit = round + 32 * threadIdx.x;
    const uint32_t start = bit < end ? first_start(job.input.data(), bit, limit) : kNoStart;
    if (start < end) atomicMin(&first, start);
    if (__syncthreads_or(static_cast<int>(start < end)) != 0) break;
  }
  if (threadIdx.x == 0) job.starts[blockIdx.x] = first;
}

constexpr unsigned kBlocksPerSegment = 8;

__global__ void resolve_segments(const ResolveSegments job) {
  const size_t index = blockIdx.x / kBlocksPerSegment;
  const Placed segment = job.segments[index];
  const uint32_t stride = kBlocksPerSegment * blockDim.x;
  for (uint32_t at = blockIdx.x % kBlocksPerSegment * blockDim.x + threadIdx.x; at < segment.size; at += stride) {
    const Symbol symbol = job.symbols[segment.symbols + at];
    job.text[segment.text + at] = symbol < kWindowBytes ? symbol : job.window_byte(index, symbol - kWindowBytes);
  }
}

}  // namespace

void run_gpu(Stream stream, const FindStarts& job) {
  launch_kernel(stream, {job.starts.size(), 256}, find_starts, job);
}

void run_gpu(Stream stream, const InflateSegments& job) {
  launch_kernel(stream, warp_for_each(job.segments.size(), kWarpsPerBlock), inflate_segments, job);
}

void run_gpu(Stream stream, const InflateMembers& job) {
  launch_kernel(stream, warp_for_each(job.members.size(), kWarpsPerBlock), inflate_members, job);
}

void run_gpu(Stream stream, const ResolveSegments& job) {
  launch_kernel(stream, {kBlocksPerSegment * job.segments.size(), 256}, resolve_segments, job);
}

void run_gpu(Stream stream, const CopyWindows& job) { for_each_item(stream, job, 512); }
void run_gpu(Stream stream, const ComposeWindows& job) { for_each_item(stream, job, 512); }

}  // namespace warpseq::gzip
