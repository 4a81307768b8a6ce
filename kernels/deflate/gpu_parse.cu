// From bytes to tokens. A GPU can afford to search every kind of input, so it needs no survey.
//
// candidates_kernel gives each position the last earlier one with the same hash, for short and for long keys. Its table
// is in shared memory, and the warps take turns at it, 32 positions at a time. Bound by the latency of those turns.
//
// parse_kernel holds the block in shared memory. Four lanes parse each segment: each weighs the candidates and the run
// at one of the next four positions, and all take the best `Step`. Bound by instructions.

#include "kernels/deflate/gpu.cuh"

namespace warpseq::deflate {
namespace {

constexpr unsigned kThreads = 256;
constexpr unsigned kWarps = kThreads / kWarpSize;

/// Text at any alignment, read as whole words.
class Words {
 public:
  __device__ explicit Words(const uint8_t* text)
      : offset_(reinterpret_cast<uintptr_t>(text) % 4), words_(reinterpret_cast<const uint32_t*>(text - offset_)) {}
  __device__ explicit Words(const uint32_t* words) : offset_(0), words_(words) {}

  /// Reads up to four bytes beyond those that it returns.
  template <int kCount>
  __device__ void load(uint32_t position, uint32_t (&result)[kCount]) const {
    position += offset_;
    const uint32_t* word = words_ + position / 4;
    uint32_t low = word[0];
#pragma unroll
    for (int index = 0; index < kCount; ++index) {
      const uint32_t high = word[index + 1];
      result[index] = __funnelshift_r(low, high, 8 * position);
      low = high;
    }
  }

 private:
  uint32_t offset_;
  const uint32_t* words_;
};

constexpr int kHashBits = 14;
constexpr uint32_t kSlots = 1 << kHashBits;
constexpr uint32_t kWaves = 16;  ///< in one turn
constexpr uint32_t kLongKey = 8;

__global__ void __launch_bounds__(kThreads) candidates_kernel(const Slice slice, uint32_t tables, uint32_t short_key) {
  uint32_t* last_position = dynamic_shared<uint32_t>();
  for (uint32_t slot = threadIdx.x; slot < kSlots / 4; slot += kThreads) dynamic_shared<uint4>()[slot] = {0, 0, 0, 0};
  __syncthreads();

  const uint32_t table = blockIdx.x % tables;
  const Span<const uint8_t> block = block_input(slice.bytes, blockIdx.x / tables);
  const uint32_t size = block.size();
  const Words text(block.data());
  const uint32_t key_tail = ~0U >> (8 * (table == 0 ? kLongKey - short_key : 0));
  uint16_t* candidates = slice.blocks[blockIdx.x / tables].candidates[table];
  const unsigned warp = threadIdx.x / kWarpSize;

  for (uint32_t round = 0; round < size; round += kThreads * kWaves) {
    const uint32_t first = round + warp * kWarpSize * kWaves + warp_lane();
    uint32_t slots[kWaves];
#pragma unroll
    for (uint32_t wave = 0; wave < kWaves; ++wave) {
      // What lies past the end must not sway the result, so the last positions share the last whole key.
      uint32_t key[2] = {0, 0};
      if (size >= kLongKey) text.load(min(first + wave * kWarpSize, size - kLongKey), key);
      slots[wave] = (key[0] * 0x9e3779b1U + (key[1] & key_tail) * 0x85ebca6bU) >> (32 - kHashBits);
    }
    // In a run all lanes have one slot, and their atomics would queue; the last lane's is enough.
    uint32_t inserts = 0;
#pragma unroll
    for (uint32_t wave = 0; wave < kWaves; ++wave) {
      const bool is_last = __shfl_down_sync(kFullWarp, slots[wave], 1) != slots[wave] || warp_lane() == kWarpSize - 1;
      inserts |= uint32_t{is_last} << wave;
    }

    uint32_t found[kWaves] = {};
    for (unsigned turn = 0; turn < kWarps; ++turn) {
      if (turn == warp) {
#pragma unroll
        for (uint32_t wave = 0; wave < kWaves; ++wave) {
          found[wave] = last_position[slots[wave]];
          __syncwarp();
          if (inserts >> wave & 1) atomicMax(&last_position[slots[wave]], first + wave * kWarpSize);
          __syncwarp();
        }
      }
      __syncthreads();
    }
#pragma unroll
    for (uint32_t wave = 0; wave < kWaves; ++wave) {
      const uint32_t position = first + wave * kWarpSize;
      const uint32_t distance = position - found[wave];
      if (position < size) candidates[position] = distance <= kMaxDistance ? distance : 0;
    }
  }
}

constexpr uint32_t kLookahead = kThreads / kMaxSegments;
constexpr uint32_t kCompared = 16;  ///< bytes at a time
/// The block and a margin of bases, in the 64 KiB that every GPU has.
constexpr uint32_t kTextBytes = kMaxSegments * kSegmentBytes;

__device__ uint32_t common_length(const Words& text, const uint32_t (&wanted)[kCompared / 4], uint32_t source) {
  uint32_t found[kCompared / 4];
  text.load(source, found);
  uint32_t length = kCompared;
  uint32_t unequal = 1;
#pragma unroll
  for (int index = kCompared / 4 - 1; index >= 0; --index) {
    if (wanted[index] == found[index]) continue;
    length = 4 * index;
    unequal = wanted[index] ^ found[index];
  }
  return length + (__ffs(static_cast<int>(unequal)) - 1) / 8;
}

__device__ uint32_t common_length(const Words& text, uint32_t position, uint32_t distance) {
  uint32_t wanted[kCompared / 4];
  text.load(position, wanted);
  return common_length(text, wanted, position - distance);
}

__device__ bool is_base_cell(const uint32_t* words) {
  for (uint32_t index = 0; index < kCellBytes / 4; ++index) {
    const uint32_t places = words[index] & 0x07070707;
    const uint32_t selector = __byte_perm(places | places >> 4, 0, 0x4420);
    if (__byte_perm(kBaseLetters & ~0U, kBaseLetters >> 32, selector) != words[index]) return false;
  }
  return true;
}

__device__ void load_block(Span<const uint8_t> block, uint32_t* shared_words) {
  const Words text(block.data());
  const uint32_t whole_words = block.size() / 4;
#pragma unroll 16
  for (uint32_t index = threadIdx.x; index < whole_words; index += kThreads) {
    uint32_t word[1];
    text.load(4 * index, word);
    shared_words[index] = word[0];
  }
  for (uint32_t at = 4 * whole_words + threadIdx.x; at < kTextBytes; at += kThreads) {
    reinterpret_cast<uint8_t*>(shared_words)[at] = at < block.size() ? block[at] : 'A';
  }
}

/// The best step that starts with `literals` literals and a match at `position`, of at most `room` bytes.
template <uint32_t kTables>
__device__ Step weigh_matches(const Words& text, const BlockState& state, uint32_t position, uint32_t literals,
                              uint32_t room, uint32_t shortest) {
  uint32_t distances[kTables + 1];
#pragma unroll
  for (uint32_t table = 0; table < kTables; ++table) distances[table] = state.candidates[table][position];
  distances[kTables] = position > 0 ? 1 : 0;
  uint32_t wanted[kCompared / 4];
  text.load(position, wanted);

  Step best = {0};
#pragma unroll
  for (const uint32_t distance : distances) {
    uint32_t length = common_length(text, wanted, position - distance);
    if (distance == 0) length = 0;
    if (length == kCompared) length += common_length(text, position + kCompared, distance);
    best.keep_better(Step::with_match(literals, min(length, room), max(distance, 1U), shortest));
  }
  return best;
}

template <uint32_t kTables>
__global__ void __launch_bounds__(kThreads) parse_kernel(const Slice slice) {
  static_assert(kLookahead == 4 && Step::kMeasured == 2 * kCompared);
  uint32_t* shared_words = dynamic_shared<uint32_t>();
  const Span<const uint8_t> block = block_input(slice.bytes, blockIdx.x);
  const uint32_t size = block.size();
  BlockState& state = slice.blocks[blockIdx.x];
  if (threadIdx.x == 0) slice.ranges[blockIdx.x] = {blockIdx.x * kBlockBytes, size};
  load_block(block, shared_words);
  __syncthreads();
  for (uint32_t cell = threadIdx.x; cell < kTextBytes / kCellBytes; cell += kThreads) {
    const uint32_t cells = __ballot_sync(kFullWarp, is_base_cell(shared_words + cell * (kCellBytes / 4)));
    if (warp_lane() == 0) state.base_cells[cell / kWarpSize] = cells;
  }
  __syncthreads();

  const Words text(shared_words);
  const uint32_t index = threadIdx.x / kLookahead;
  const uint32_t member = threadIdx.x % kLookahead;
  const Segment segment = find_segment(state.base_cells, index, size);
  const uint32_t shortest = shortest_match(segment.is_bases);
  Token* tokens = state.candidates[0] + segment.begin;
  uint32_t token_count = 0;

  for (uint32_t at = segment.begin; __any_sync(kFullWarp, at < segment.end);) {
    const uint32_t left = segment.end - at;
    Step step = Step::only_literals(min(left, kLookahead));
    if (member < left)
      step.keep_better(weigh_matches<kTables>(text, state, at + member, member, left - member, shortest));
    for (int other = 1; other < 4; other *= 2) step.keep_better({__shfl_xor_sync(kFullWarp, step.key, other)});

    const uint32_t literals = step.literals();
    const uint32_t most = min(left - literals, kMaxLength);
    uint32_t length = step.length();
    for (bool growing = length == Step::kMeasured; __any_sync(kFullWarp, growing);) {
      uint32_t gain = 0;
      if (growing) {
        const uint32_t common = common_length(text, at + literals + length + member * kCompared, step.distance());
        gain = common < kCompared ? member * kCompared + common : kLookahead * kCompared;
      }
      for (int other = 1; other < 4; other *= 2) gain = min(gain, __shfl_xor_sync(kFullWarp, gain, other));
      length = min(length + gain, most);
      growing = gain == kLookahead * kCompared && length < most;
    }

    const uint32_t count = literals + (length != 0 ? 2 : 0);
    const uint8_t literal = reinterpret_cast<const uint8_t*>(shared_words)[at + member];
    const Token distance = distance_token(step.distance());
    if (member < count) {
      tokens[token_count + member] = member < literals ? literal : member == literals ? length_token(length) : distance;
    }
    if (member + kLookahead < count) tokens[token_count + kLookahead] = distance;
    token_count += count;
    at += literals + length;
  }
  if (member == 0) {
    state.segments[index] = segment;
    state.token_counts[index] = token_count;
  }
}

}  // namespace

void parse_slice(Stream stream, const Slice& slice, int level) {
  const uint32_t tables = level > 2 ? 2 : 1;
  const size_t blocks = slice.blocks.size();
  launch_kernel(stream, {blocks * tables, kThreads, kSlots * sizeof(uint32_t)}, candidates_kernel, slice, tables,
                tables == 1 ? 6U : 5U);
  launch_kernel(stream, {blocks, kThreads, kTextBytes}, tables == 1 ? parse_kernel<1> : parse_kernel<2>, slice);
}

}  // namespace warpseq::deflate
