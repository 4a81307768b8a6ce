// The queries lie end to end on two tracks, one for each half of a register, and the tracks are cut into strips of a
// warp's width: a thread has a tile of 32 columns. A block keeps one strip's scores against every letter in shared
// memory, and each of its warps draws a run of targets through the strip, end to end, with every thread a word of four
// rows behind its neighbour. A strip's last column goes through memory to the next strip.
//
// Two cells take 3.5 operations on the integer pipe and 2 on the float pipes. Bound by the integer pipe, which waits
// for operands from the register file. So the usual gap costs have kernels of their own, which hold them as immediates.

#include <algorithm>

#include "kernels/base/threads.cuh"
#include "kernels/lanes/score_halves.cuh"
#include "kernels/score/scan.hpp"

namespace warpseq::score {
namespace {

#include "kernels/align/affine.inl"
#include "kernels/score/scan_tile.inl"

using Lanes = lanes::ScoreHalves;
using Vector = Lanes::Vector;
using Recurrence = AffineRecurrence<Lanes>;
static_assert(Lanes::kCeiling == scan_ceiling(true));

constexpr unsigned kThreads = 384, kWarps = kThreads / kWarpSize;
constexpr int kWideTile = 32, kNarrowTile = 16;
constexpr unsigned kStripSlots = 2 * kWarpSize;
/// A run fills and drains for a warp's width of words, and the longest keeps its block for a tenth of a second.
constexpr size_t kFewestRunWords = 128, kMostRunWords = 2048;

/// H and F at the end of a tile, for a word of rows.
struct alignas(16) Edge {
  Vector h[kScanWord], f[kScanWord];
};

size_t profile_bytes(const Scheme& scheme, int columns) {
  return sizeof(Vector) * kWarpSize * columns * (scheme.letters + 1);
}

int tile_columns(Stream stream, const Scheme& scheme) {
  return profile_bytes(scheme, kWideTile) <= stream.max_shared_bytes ? kWideTile : kNarrowTile;
}

/// How many targets start before this word.
__device__ size_t targets_before(const Scan& job, size_t word) {
  size_t low = 0;
  for (size_t high = job.targets.size(); low < high;) {
    const size_t middle = (low + high) / 2;
    if ((job.targets[middle].start - job.targets[0].start) / kScanWord < word) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

/// The first word from this one on that starts a target, or else the end.
__device__ uint32_t next_start(const Scan& job, size_t word) {
  const size_t target = targets_before(job, word);
  return target < job.targets.size() ? (job.targets[target].start - job.targets[0].start) / kScanWord
                                     : static_cast<uint32_t>(job.target_words);
}

/// [code][part of four columns][thread], so that a warp's loads never conflict, whatever its threads' codes.
template <int kColumns>
__device__ void make_profile(const Scan& job, const ScanSlot* slots, Vector* profile) {
  for (unsigned place = threadIdx.x; place < kColumns * kWarpSize; place += kThreads) {
    const auto gains_of = [&](const ScanSlot& slot) {
      if (slot.query == ScanSlot::kNoQuery) return job.scheme.matrix + kPadding;
      const Entry& query = job.queries[slot.query];
      const int column = slot.first_column + static_cast<int>(place / (4 * kWarpSize) * 4 + place % 4);
      return job.scheme.matrix + (column < query.length ? job.query_codes[query.start + column] : kPadding);
    };
    const ScanSlot* const own = slots + place / 4 % kWarpSize * 2;
    const int8_t *const low = gains_of(own[0]), *const high = gains_of(own[1]);
    for (int code = 0; code < job.scheme.letters; ++code) {
      profile[code * kColumns * kWarpSize + place] = Lanes::pair(low[code * kCodes], high[code * kCodes]);
    }
    profile[job.scheme.letters * kColumns * kWarpSize + place] = Lanes::kNever;
  }
}

/// For the target that ends before this word.
__device__ void record(const Scan& job, const ScanSlot* own, uint32_t word, Vector best) {
  const size_t target = targets_before(job, word) - 1;
  if (own[0].query != ScanSlot::kNoQuery) atomicMax(&job.score(own[0].query, target), best & 0xffff);
  if (own[1].query != ScanSlot::kNoQuery) atomicMax(&job.score(own[1].query, target), best >> 16);
}

/// The same value, which the compiler must now keep in a register and cannot work out again in each step.
__device__ uint32_t kept(uint32_t value) { return __shfl_sync(kFullWarp, value, static_cast<int>(warp_lane())); }

/// One warp's run of `count` words from `first`, against the strip that starts at `first_slot`.
template <int kColumns>
__device__ void scan_run(const Scan& job, const Recurrence& recurrence, size_t first_slot, uint32_t first,
                         uint32_t count) {
  const unsigned lane = warp_lane();
  const ScanSlot* const own = &job.slots[first_slot + 2 * lane];
  const auto goes_on = [&](int half) { return lane > 0 && own[half].first_column > 0 ? 0xffffU << 16 * half : 0; };
  const auto below_floor = [&](int half) {
    return own[half].query == ScanSlot::kNoQuery ? 0x7fff : job.queries[own[half].query].floor - 1;
  };
  const Vector passing = goes_on(0) | goes_on(1), unwanted = Lanes::pair(below_floor(0), below_floor(1));
  const uint32_t words_to_load = kept(lane == 0 && first_slot > 0 ? count : 0);
  const uint32_t words_to_store =
      kept(lane == kWarpSize - 1 && first_slot + kStripSlots < job.slots.size() ? count : 0);
  const uint32_t own_place = kept(lane);
  const auto* const words = reinterpret_cast<const uint32_t*>(job.target_codes + job.targets[0].start - 1) + first;
  Edge* const edges = reinterpret_cast<Edge*>(job.scratch.data()) + first;

  // Both are read a step early. Outside the run a thread sees the code between targets.
  const auto word_at = [&](uint32_t word) {
    return word < count ? __ldg(words + word) : job.scheme.letters * 0x01010101U;
  };
  ScanTile<Lanes, kColumns> tile(recurrence);
  uint32_t word = -lane, next_codes = word_at(word);
  Edge edge{}, entering = words_to_load > 0 ? edges[0] : Edge{};
  Vector best = 0;
  for (uint32_t steps = count + kWarpSize; steps > 0; --steps, ++word) {
    const uint32_t codes = next_codes;
    if (static_cast<int>(codes & 0xff) == job.scheme.letters) {
      if (Lanes::max3(best, unwanted, 0) != unwanted && word <= count) record(job, own, first + word, best);
      best = 0;
      // The row before a target clears H.
      WARPSEQ_UNROLL
      for (Vector& e : tile.e) e = 0;
    }
    WARPSEQ_UNROLL
    for (int row = 0; row < kScanWord; ++row) {
      edge.h[row] = (__shfl_up_sync(kFullWarp, edge.h[row], 1) & passing) | entering.h[row];
      edge.f[row] = (__shfl_up_sync(kFullWarp, edge.f[row], 1) & passing) | entering.f[row];
    }
    next_codes = word_at(word + 1);
    if (word + 1 < words_to_load) entering = edges[word + 1];
    WARPSEQ_UNROLL
    for (int row = 0; row < kScanWord; ++row) {
      // A dot product picks the code, scales it and adds, off the integer pipe.
      const uint32_t scale = kColumns / 4 * kWarpSize << row % 2 * 16;
      const uint4* const gains =
          dynamic_shared<uint4>() + (row < 2 ? __dp2a_lo(scale, codes, own_place) : __dp2a_hi(scale, codes, own_place));
      const auto gain_at = [&](int j) {
        const uint4 part = gains[j / 4 * kWarpSize];
        return j % 4 == 0 ? part.x : j % 4 == 1 ? part.y : j % 4 == 2 ? part.z : part.w;
      };
      tile.advance(gain_at, edge.h[row], edge.f[row], best);
      edge.h[row] = tile.h[kColumns - 1];
    }
    if (word < words_to_store) edges[word] = edge;
  }
}

/// A warp has the targets that start within its `run_words`. Gap costs of 0 and 0 stand for the job's.
template <int kColumns, int kOpen = 0, int kExtend = 0>
__global__ void __launch_bounds__(kThreads, 1) scan_kernel(const __grid_constant__ Scan job, size_t run_words) {
  const GapCost gap = kOpen > 0 ? GapCost{kOpen, kExtend} : job.scheme.gap;
  const Recurrence recurrence(gap, gap, Lanes::kFloor);
  const uint32_t first = next_start(job, grid_warp() * run_words);
  const uint32_t count = next_start(job, (grid_warp() + 1) * run_words) - first;
  for (size_t slot = 0; slot < job.slots.size(); slot += kStripSlots) {
    __syncthreads();
    make_profile<kColumns>(job, &job.slots[slot], dynamic_shared<Vector>());
    __syncthreads();
    if (count > 0) scan_run<kColumns>(job, recurrence, slot, first, count);
  }
}

using Kernel = void (*)(Scan, size_t);

template <int kExtend, int... kOpens>
void prefer_fixed_costs(GapCost gap, Kernel& kernel) {
  ((kernel = gap.open == kOpens && gap.extend == kExtend ? scan_kernel<kWideTile, kOpens, kExtend> : kernel), ...);
}

Kernel kernel_for(GapCost gap, int columns) {
  if (columns == kNarrowTile) return scan_kernel<kNarrowTile>;
  Kernel kernel = scan_kernel<kWideTile>;
  // The defaults of the named matrices.
  prefer_fixed_costs<1, 9, 10, 11>(gap, kernel);
  prefer_fixed_costs<2, 13, 14, 15>(gap, kernel);
  return kernel;
}

}  // namespace

std::vector<ScanSlot> plan_slots(Stream stream, const Scheme& scheme, Span<const Entry> queries) {
  const int columns = tile_columns(stream, scheme);
  std::vector<ScanSlot> slots;  // [strip][thread][track]
  size_t ends[2] = {};
  for (uint32_t query = 0; query < queries.size(); ++query) {
    const int track = ends[1] < ends[0] ? 1 : 0;
    size_t& end = ends[track];
    // A strip's first thread takes whatever the strip before has left, so no query may start there.
    if (end > 0 && end % kWarpSize == 0) ++end;
    for (int column = 0; column < queries[query].length; column += columns, ++end) {
      slots.resize(std::max(slots.size(), round_up(2 * end + 1, kStripSlots)));
      slots[2 * end + track] = {query, column};
    }
  }
  return slots;
}

size_t gpu_scratch_bytes(Stream /*stream*/, const Scan& job) {
  return job.slots.size() > kStripSlots ? job.target_words * sizeof(Edge) : 0;
}

void run_gpu(Stream stream, const Scan& job) {
  const int columns = tile_columns(stream, job.scheme);
  const size_t run_words = std::clamp(divide_up(job.target_words, size_t{2} * kWarps * stream.multiprocessors),
                                      kFewestRunWords, kMostRunWords);
  launch_kernel(stream, {divide_up(job.target_words, run_words * kWarps), kThreads, profile_bytes(job.scheme, columns)},
                kernel_for(job.scheme.gap, columns), job, run_words);
}

void run_gpu(Stream stream, const FindCandidates& job) { for_each_item(stream, job); }

}  // namespace warpseq::score
