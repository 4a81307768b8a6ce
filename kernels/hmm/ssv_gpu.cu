// SSV's launch. A block holds one strip, and each of its warps takes one target at a time.
//
// Shared memory delivers only 64 gains a clock, so those of the commonest residues stay in registers. Bound by the
// loads of the other gains and by the issue of instructions, about equally.

#include <algorithm>

#include "kernels/lanes/hmm_warp.cuh"

#include "kernels/hmm/filters-inl.hpp"
#include "kernels/hmm/ssv_jumps.cuh"

namespace warpseq::hmm {
namespace {

using jumps::kHeld;
using warp::StripLanes;

/// Small blocks can share a multiprocessor with the stragglers of other streams.
constexpr int kParts = kStripDepth / 4, kWarps = kParts, kThreads = kWarps * kWarpSize;
/// The rows of one walk. The warp's last thread gives the step that ends it.
constexpr int kWindow = kWarpSize - 1;

/// The codes, with the residues that are commonest in proteins first.
__constant__ constexpr uint8_t kByFrequency[kCodes] = {9,  0,  5, 17, 3,  15, 7,  8,  14, 16, 2,  12, 11, 13, 4,
                                                       19, 10, 6, 1,  18, 20, 21, 22, 23, 24, 25, 26, 27, 28};

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
constexpr int kBlocksTogether = 4;
using jumps::Walker;
#else
/// Older cards have the shared memory for fewer, which leaves each more registers.
constexpr int kBlocksTogether = 2;

/// Takes the same steps, with branches in place of the jumps.
template <bool kChained>
class Walker {
 public:
  template <class Gains>
  __device__ __forceinline__ Walker(Gains gains, const uint4* others) : others_(others) {
    WARPSEQ_UNROLL
    for (int rank = 0; rank < kHeld; ++rank)
      held_[rank] = {{gains(rank, 0), gains(rank, 1), gains(rank, 2), gains(rank, 3)}};
  }

  __device__ __forceinline__ void start() { diagonals_.start({}); }
  __device__ __forceinline__ void walk(uint32_t steps, uint32_t boundaries, uint16_t* outgoing) {
    int row = 0;
    const auto advance = [&](const StripLanes::Gains& gains) {
      auto boundary = static_cast<uint16_t>(kChained ? __shfl_sync(kFullWarp, boundaries, row) : 0);
      diagonals_.advance<kChained>({}, gains, &boundary);
      if (kChained && warp_lane() == 0) outgoing[row] = boundary;
      ++row;
    };
    for (uint32_t step; (step = __shfl_sync(kFullWarp, steps, row)) != jumps::kEnd;) {
      const uint32_t kind = step & 0xff;
      static_assert(kHeld == 5);
      switch (kind < jumps::kLoads ? kind : kind - jumps::kLoads) {
        case 0:
          advance(held_[0]);
          break;
        case 1:
          advance(held_[1]);
          break;
        case 2:
          advance(held_[2]);
          break;
        case 3:
          advance(held_[3]);
          break;
        case 4:
          advance(held_[4]);
          break;
        default:
          break;
      }
      if (kind < jumps::kLoads) continue;
      const uint4* own = others_ + (step >> 8) * kParts * kWarpSize;
      advance({{own[0], own[kWarpSize], own[2 * kWarpSize], own[3 * kWarpSize]}});
    }
  }
  __device__ __forceinline__ uint32_t highest() { return diagonals_.highest({}); }

 private:
  StripLanes::Gains held_[kHeld];
  const uint4* others_;
  warp::Diagonals diagonals_;
};
#endif

/// The step that would start at this thread's row. `rank` is that row's residue's, or `kCodes` after the last row.
__device__ uint32_t plan_step(int rank) {
  const int next = __shfl_down_sync(kFullWarp, rank, 1);
  const uint32_t place = (rank < kHeld ? next : rank) - kHeld;
  return min(rank, kHeld) + (place < kCodes - kHeld ? jumps::kLoads + (place << 8) : 0);
}

/// The strip's blocks take the targets in turn, so their loads are even.
template <bool kChained>
__global__ void __launch_bounds__(kThreads, kBlocksTogether) ssv_kernel(const Ssv job, unsigned blocks_per_strip) {
  const size_t strip = job.first_strip + blockIdx.x / blocks_per_strip;
  const int lane = static_cast<int>(warp_lane()), warp = __shfl_sync(kFullWarp, threadIdx.x / kWarpSize, 0);
  const auto* bytes = reinterpret_cast<const uint16_t*>(&job.group.strips[strip * job.group.strip_size()]) + lane;
  const auto gains = [&](int rank, int part) {
    const auto slot = [&](int index) {
      const uint16_t two = __ldg(bytes + (kByFrequency[rank] * kStripDepth + 4 * part + index) * kWarpSize);
      return StripLanes::encode(static_cast<int8_t>(two)) | StripLanes::encode(static_cast<int8_t>(two >> 8)) << 16;
    };
    return uint4{slot(0), slot(1), slot(2), slot(3)};
  };
  // [rank][part][thread]
  uint4* others = dynamic_shared<uint4>() + lane;
  WARPSEQ_HMM_UNROLL_BY(4)
  for (int rank = kHeld; rank < kCodes; ++rank)
    others[((rank - kHeld) * kParts + warp) * kWarpSize] = gains(rank, warp);
  Walker<kChained> walker(gains, others);
  __shared__ uint8_t rank_of[kCodes];
  __shared__ uint64_t owners[2 * kWarpSize];
  if (threadIdx.x < kCodes) rank_of[kByFrequency[lane]] = static_cast<uint8_t>(lane);
  if (threadIdx.x < 2 * kWarpSize)
    owners[threadIdx.x] = same_bits<uint64_t>(job.lanes[2 * strip * kWarpSize + threadIdx.x]);
  __syncthreads();

  // Targets and codes are fetched a walk ahead.
  const uint32_t stride = blocks_per_strip * kWarps, last_target = static_cast<uint32_t>(job.set.targets.size()) - 1;
  const auto code_at = [&](uint32_t first) {
    return __ldg(&job.set.codes[min(first + lane, static_cast<uint32_t>(job.set.codes.size()) - 1)]);
  };
  uint32_t index = blockIdx.x % blocks_per_strip * kWarps + warp;
  uint32_t code = code_at(job.set.targets[min(index, last_target)].offset);
  for (; index <= last_target; index += stride) {
    const Target& target = job.set.targets[index];
    const uint32_t next_target = job.set.targets[min(index + stride, last_target)].offset;
    walker.start();
    for (uint32_t first = target.offset, end = first + target.length; first < end; first += kWindow) {
      const bool inside = lane < kWindow && first + lane < end;
      const uint32_t steps = plan_step(inside ? rank_of[code] : kCodes);
      code = code_at(first + kWindow < end ? first + kWindow : next_target);
      walker.walk(steps, kChained && inside ? job.boundary[first + lane] : 0,
                  kChained ? &job.boundary[first] : nullptr);
    }
    const uint32_t best = walker.highest();
    WARPSEQ_UNROLL
    for (int half = 0; half < 2; ++half) {
      const auto owner = same_bits<StripLane>(owners[2 * lane + half]);
      const int score = StripLanes::decode(best >> 16 * half);
      if (score >= owner.floor + target.msv_move_cost) job.record(owner.model, index, score);
    }
  }
}

}  // namespace

void run_gpu(Stream stream, const Ssv& job) {
  // Loading a strip costs as much as a few hundred residues.
  const size_t residues_per_block =
      std::clamp<size_t>(job.set.codes.size() * job.strip_count / (size_t{16} * stream.multiprocessors), 4096, 32768);
  const auto blocks_per_strip = static_cast<unsigned>(
      std::min(divide_up(job.set.codes.size(), residues_per_block), divide_up<size_t>(job.set.targets.size(), kWarps)));
  launch_kernel(stream,
                {size_t{blocks_per_strip} * job.strip_count, kThreads, size_t{kCodes - kHeld} * jumps::kRowBytes, true},
                job.boundary.empty() ? ssv_kernel<false> : ssv_kernel<true>, job, blocks_per_strip);
}

}  // namespace warpseq::hmm
