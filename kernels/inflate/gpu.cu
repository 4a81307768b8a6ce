// A warp takes a segment. Its first lane decodes a few dozen literals and matches into shared memory; then every lane
// traces output bytes back through those tokens, to a literal or to output that is already stored. So no lane waits for
// another's store, and all stores are coalesced.
#include "kernels/base/threads.cuh"
#include "kernels/inflate/decoder.hpp"

namespace warpseq::gzip {
namespace {

constexpr unsigned kWarpsPerBlock = 2;
constexpr uint32_t kTokens = 64;
constexpr uint32_t kLiteralFlag = 1U << 31;

struct Tokens {
  uint32_t starts[kTokens];  ///< in the segment's output
  uint32_t values[kTokens];  ///< a distance, or a byte with `kLiteralFlag`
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

/// Where an output symbol comes from: a literal, or an offset, which is negative before the segment.
struct Origin {
  int32_t value;
  bool is_literal;
};

/// Follows matches back from `offset` until it meets a literal or passes `stored`.
__device__ Origin trace(const Tokens& tokens, uint32_t offset, uint32_t stored) {
  while (true) {
    uint32_t token = 0;
    for (uint32_t step = kTokens / 2; step > 0; step /= 2) token += tokens.starts[token + step] <= offset ? step : 0;
    const uint32_t value = tokens.values[token], start = tokens.starts[token];
    if ((value & kLiteralFlag) != 0) return {static_cast<int32_t>(value & 0xff), true};
    uint32_t into = offset - start;
    if (into >= value) into = value == 1 ? 0 : into % value;
    const auto source = static_cast<int32_t>(start + into - value);
    if (source < static_cast<int32_t>(stored)) return {source, false};
    offset = source;
  }
}

/// Stores the output from `first` to `end`. Of bytes, only a damaged member reaches before its start; its CRC tells.
template <class Output>
__device__ void expand(const Tokens& tokens, uint32_t first, uint32_t end, Output* output) {
  constexpr uint32_t kPerLane = 4;
  for (uint32_t stored = first; stored < end; stored += kPerLane * kWarpSize) {
    const auto offset = [&](uint32_t round) { return stored + round * kWarpSize + warp_lane(); };
    Origin origins[kPerLane];
#pragma unroll
    for (uint32_t round = 0; round < kPerLane; ++round) {
      origins[round] = offset(round) < end ? trace(tokens, offset(round), stored) : Origin{0, true};
    }
#pragma unroll
    for (Origin& origin : origins) {
      if (!origin.is_literal && origin.value >= 0) origin.value = output[origin.value];
    }
#pragma unroll
    for (uint32_t round = 0; round < kPerLane; ++round) {
      if (offset(round) < end) output[offset(round)] = static_cast<Output>(origins[round].value);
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

Shape warp_for_each(size_t count) { return {divide_up<size_t>(count, kWarpsPerBlock), kWarpsPerBlock * kWarpSize}; }

}  // namespace

void run_gpu(Stream stream, const FindStarts& job) { launch_kernel(stream, {job.starts.size(), 256}, find_starts, job); }

void run_gpu(Stream stream, const InflateSegments& job) {
  launch_kernel(stream, warp_for_each(job.segments.size()), inflate_segments, job);
}

void run_gpu(Stream stream, const InflateMembers& job) {
  launch_kernel(stream, warp_for_each(job.members.size()), inflate_members, job);
}

void run_gpu(Stream stream, const ResolveSegments& job) {
  launch_kernel(stream, {kBlocksPerSegment * job.segments.size(), 256}, resolve_segments, job);
}

void run_gpu(Stream stream, const CopyWindows& job) { for_each_item(stream, job, 512); }
void run_gpu(Stream stream, const ComposeWindows& job) { for_each_item(stream, job, 512); }

}  // namespace warpseq::gzip
