// From bytes to tokens. A GPU can afford to search every kind of input, so it needs no survey.
//
// candidates_kernel gives each position the last earlier one that starts with the same long key, or else the same short
// one. Its hash table is in shared memory, and the warps take turns at it, 32 positions at a time. Bound by those
// turns.
//
// parse_kernel holds the block in shared memory. Four lanes parse each segment: each measures the candidate or the run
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
    const uint32_t* word = words_ + (position + offset_) / 4;
    uint32_t low = word[0];
#pragma unroll
    for (int index = 0; index < kCount; ++index) {
      const uint32_t high = word[index + 1];
      result[index] = __funnelshift_r(low, high, 8 * (position + offset_));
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
constexpr uint32_t kRoundBytes = kThreads * kWaves;
constexpr uint32_t kLongestKey = 12;

/// Looks up and enters the positions of one round. A table entry is a position above 16 further bits of its hash, so
/// that the latest is the greatest. The first pass writes all candidates, and the second only those that it finds.
template <bool kIsFirstPass, bool kNearEnd>
__device__ void search_round(Span<const uint8_t> block, uint32_t round, uint32_t key_bytes, uint32_t* table,
                             uint16_t* candidates) {
  // The shuffle tells the compiler that a warp's lanes agree, which spares it from rejoining them at each wave.
  const unsigned warp = __shfl_sync(kFullWarp, threadIdx.x / kWarpSize, 0);
  const uint32_t first = round + warp * kWarpSize * kWaves + warp_lane();
  // Shifting a factor up drops a word's last bytes from the product.
  const uint32_t second_factor = 0x85ebca6bU << (8 * (8 - min(key_bytes, 8U)));
  const uint32_t third_factor = key_bytes == kLongestKey ? 0xc2b2ae35U : 0;
  const Words text(block.data() + first);
  candidates += first;
  const auto is_inside = [&](uint32_t wave, uint32_t bytes) {
    return !kNearEnd || first + wave * kWarpSize + bytes <= block.size();
  };

  uint32_t slots[kWaves];
  uint32_t entries[kWaves];
#pragma unroll
  for (uint32_t wave = 0; wave < kWaves; ++wave) {
    uint32_t key[kIsFirstPass ? 2 : 3] = {};
    if (is_inside(wave, sizeof(key))) text.load(wave * kWarpSize, key);
    uint32_t hash = key[0] * 0x9e3779b1U + key[1] * second_factor;
    if constexpr (!kIsFirstPass) hash += key[2] * third_factor;
    slots[wave] = hash >> (32 - kHashBits);
    entries[wave] = (first + wave * kWarpSize) << 16 | (hash >> 2 & 0xffff);
  }
  // In a run all lanes have one slot, and their atomics would queue. All but the first use a few slots as a sink.
  uint32_t targets[kWaves];
#pragma unroll
  for (uint32_t wave = 0; wave < kWaves; ++wave) {
    const bool repeats = __shfl_up_sync(kFullWarp, slots[wave], 1) == slots[wave] && warp_lane() != 0;
    targets[wave] = repeats ? warp_lane() : slots[wave];
  }

  uint32_t found[kWaves] = {};
#pragma unroll 1
  for (unsigned turn = 0; turn < kWarps; ++turn) {
    if (turn == warp) {
#pragma unroll
      for (uint32_t wave = 0; wave < kWaves; ++wave) {
        found[wave] = table[slots[wave]];
        __syncwarp();
        atomicMax(&table[targets[wave]], entries[wave]);
        __syncwarp();
      }
    }
    __syncthreads();
  }

#pragma unroll
  for (uint32_t wave = 0; wave < kWaves; ++wave) {
    // With equal hashes the difference is the distance, shifted; any other is too large once it is rotated.
    const uint32_t difference = entries[wave] - found[wave];
    const uint32_t distance = __funnelshift_r(difference, difference, 16);
    const bool is_match = distance <= kMaxDistance;
    if ((kIsFirstPass || is_match) && is_inside(wave, 1)) candidates[wave * kWarpSize] = is_match ? distance : 0;
  }
}

template <bool kIsFirstPass>
__device__ void search_block(Span<const uint8_t> block, uint32_t key_bytes, uint16_t* candidates) {
  for (uint32_t slot = threadIdx.x; slot < kSlots / 4; slot += kThreads) dynamic_shared<uint4>()[slot] = {0, 0, 0, 0};
  __syncthreads();
  uint32_t* table = dynamic_shared<uint32_t>();
  uint32_t round = 0;
  for (; round + kRoundBytes + kLongestKey <= block.size(); round += kRoundBytes) {
    search_round<kIsFirstPass, false>(block, round, key_bytes, table, candidates);
  }
  for (; round < block.size(); round += kRoundBytes) {
    search_round<kIsFirstPass, true>(block, round, key_bytes, table, candidates);
  }
}

/// The bytes of each pass's key: 5 to 8 in the first, and 8, 12 or none in the second.
struct Keys {
  uint32_t first;
  uint32_t second;
};

__global__ void __launch_bounds__(kThreads, 3) candidates_kernel(const Slice slice, Keys keys) {
  const Span<const uint8_t> block = block_input(slice.bytes, blockIdx.x);
  uint16_t* candidates = slice.blocks[blockIdx.x].candidates;
  search_block<true>(block, keys.first, candidates);
  if (keys.second != 0) search_block<false>(block, keys.second, candidates);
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
  return length + (__ffs(static_cast<int>(unequal)) - 1U) / 8;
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

/// The step of `literals` literals and then a match at `position`, of at most `room` bytes.
__device__ Step weigh_match(const uint32_t* shared_words, uint32_t position, uint32_t distance, uint32_t literals,
                            uint32_t room, uint32_t shortest) {
  const Words text(shared_words);
  uint32_t wanted[kCompared / 4];
  text.load(position, wanted);
  // A run is cheap to code, so one of 8 bytes beats the candidate, and one of 4 beats having none.
  const uint32_t run = reinterpret_cast<const uint8_t*>(shared_words)[max(position, 1U) - 1] * 0x01010101U;
  if (position > 0 && wanted[0] == run && (wanted[1] == run || distance == 0)) distance = 1;
  if (distance == 0) return {0};

  uint32_t length = common_length(text, wanted, position - distance);
  if (length == kCompared) length += common_length(text, position + kCompared, distance);
  return Step::with_match(literals, min(length, room), distance, shortest);
}

/// Asks for memory that will soon be read.
__device__ void prefetch([[maybe_unused]] const void* address) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L1 [%0];" : : "l"(__cvta_generic_to_global(address)));
#endif
}

__global__ void __launch_bounds__(kThreads, 3) parse_kernel(const Slice slice) {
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
  Token* tokens = state.candidates + segment.begin;
  uint32_t token_count = 0;

  for (uint32_t at = segment.begin; __any_sync(kFullWarp, at < segment.end);) {
    const uint32_t left = segment.end - at;
    Step step = Step::only_literals(min(left, kLookahead));
    if (member < left) {
      const uint16_t* candidate = state.candidates + at + member;
      step.keep_better(weigh_match(shared_words, at + member, *candidate, member, left - member, shortest));
      prefetch(candidate + 32 + 16 * member);
    }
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

void parse_slice(Stream stream, const Slice& slice, int level, bool is_fastq) {
  // Sorted BAM holds overlapping reads, which longer keys tell from the many records that start alike.
  const Keys keys = level <= 2 ? Keys{6, 0} : Keys{5, is_fastq ? 8 : kLongestKey};
  const size_t blocks = slice.blocks.size();
  launch_kernel(stream, {blocks, kThreads, kSlots * sizeof(uint32_t)}, candidates_kernel, slice, keys);
  launch_kernel(stream, {blocks, kThreads, kTextBytes}, parse_kernel, slice);
}

}  // namespace warpseq::deflate
