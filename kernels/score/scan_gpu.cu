// A register's two halves hold two queries of like length. A block keeps the scores of up to 256 of their positions
// against every letter in shared memory, and each team of eight threads runs one target past them: a thread has a tile
// of up to 32 columns, and is a row behind its neighbour. A team's loads of scores are 128 contiguous bytes, so they
// never conflict. Bound by the integer pipe with gaps (4.5 operations for two cells), and else by shared memory.
//
// Sums wrap only long after a score has passed `kSaturated`, and the best score never falls.

#include <algorithm>
#include <numeric>

#include "kernels/base/threads.cuh"
#include "kernels/lanes/score_pairs.cuh"
#include "kernels/score/scan.hpp"

namespace warpseq::score {
namespace {

#include "kernels/align/affine.inl"
#include "kernels/score/scan_tile.inl"

using Lanes = lanes::RaisedScorePairs;
using Vector = Lanes::Vector;
static_assert(Lanes::kFloor > kLargestScanGap);

constexpr int kThreads = 256, kBlocksPerMultiprocessor = 2;
constexpr int kTeamSize = 8, kTeams = kThreads / kTeamSize, kTeamsPerWarp = kWarpSize / kTeamSize;
constexpr int kWidestTile = 32;
/// The targets of one item of work. Few pass the filter, so more are needed to keep all teams busy.
constexpr int kRun = kTeams, kFilteredRun = 2048;
constexpr size_t kMostScratchBytes = size_t{256} << 20;

struct Shared {
  uint4 profile[kCodes][kWidestTile / 4][kTeamSize];
  uint16_t chosen[kFilteredRun];
  int chosen_count;
};

/// One team's target against the block's two queries.
template <bool kGapped>
struct TeamScan {
  const Scan& job;
  Shared& shared;
  Entry queries[2], target;
  uint2* boundary;  ///< H and F after the last tile; a warp's teams interleave their rows
  int rows;         ///< of the warp's longest target
  Vector best = Lanes::splat(Lanes::kFloor);

  static __device__ int rank() { return static_cast<int>(threadIdx.x) % kTeamSize; }

  __device__ void make_profile(int first_column, int columns) const {
    const int word = static_cast<int>(threadIdx.x);
    if (word >= columns * kTeamSize) return;
    const int column = first_column + word / 4 % kTeamSize * columns + word / (4 * kTeamSize) * 4 + word % 4;
    const auto gains_of = [&](const Entry& query) {
      return job.scheme.matrix + (column < query.length ? job.query_codes[query.start + column] : kPadding);
    };
    const int8_t* const gains[2] = {gains_of(queries[0]), gains_of(queries[1])};
    for (int code = 0; code < kCodes; ++code) {
      reinterpret_cast<Vector*>(shared.profile[code])[word] =
          Lanes::gather([&](int lane) { return int{__ldg(gains[lane] + code * kCodes)}; });
    }
  }

  template <int kColumns>
  __device__ void sweep(int first_column) {
    __syncthreads();
    make_profile(first_column, kColumns);
    __syncthreads();
    if (rows == 0) return;
    ScanTile<Lanes, kGapped, kColumns> tile(job.scheme.gap);
    const Vector floor = tile.recurrence.floor;
    const bool leads = rank() == 0;
    const unsigned rows_to_load = leads && first_column > 0 ? rows : 0;
    const unsigned rows_to_store =
        rank() == kTeamSize - 1 && first_column + kTeamSize * kColumns < queries[0].length ? rows : 0;
    const uint8_t* const codes = job.target_codes + target.start;
    // Both are read a step early. Before its first row a thread sees padding, which leaves its tile at the floor.
    const auto code_at = [&](unsigned row) -> unsigned {
      return row < static_cast<unsigned>(target.length) ? __ldg(codes + row) : kPadding;
    };
    const auto boundary_at = [&](unsigned row) {
      return row < rows_to_load ? boundary[row * kTeamsPerWarp] : make_uint2(floor, floor);
    };
    unsigned row = -rank(), code = code_at(row);
    uint2 entering = boundary_at(row);
    Vector f = floor;
    for (int step = 0; step < rows + kTeamSize - 1; step += 2) {
      WARPSEQ_SCORE_UNROLL
      for (int twice = 0; twice < 2; ++twice, ++row) {
        Vector left = __shfl_up_sync(kFullWarp, tile.h[kColumns - 1], 1);
        if constexpr (kGapped) f = __shfl_up_sync(kFullWarp, f, 1);
        if (leads) {
          left = entering.x;
          f = entering.y;
        }
        uint4 gains[kColumns / 4];
        WARPSEQ_SCORE_UNROLL
        for (int part = 0; part < kColumns / 4; ++part) gains[part] = shared.profile[code][part][rank()];
        code = code_at(row + 1);
        entering = boundary_at(row + 1);
        const auto gain_at = [&](int j) {
          const uint4& part = gains[j / 4];
          return j % 4 == 0 ? part.x : j % 4 == 1 ? part.y : j % 4 == 2 ? part.z : part.w;
        };
        tile.advance(gain_at, left, f, best);
        if (row < rows_to_store) boundary[row * kTeamsPerWarp] = make_uint2(tile.h[kColumns - 1], f);
      }
    }
  }

  /// The whole block calls it. Returns the two scores.
  __device__ Vector run() {
    for (int distance = kTeamSize; distance < int{kWarpSize}; distance *= 2) {
      rows = max(rows, __shfl_xor_sync(kFullWarp, rows, distance));
    }
    for (int column = 0; column < queries[0].length; column += kTeamSize * kWidestTile) {
      const int columns = divide_up(queries[0].length - column, kTeamSize);
      if (columns <= 8) {
        sweep<8>(column);
      } else if (columns <= 16) {
        sweep<16>(column);
      } else if (columns <= 24) {
        sweep<24>(column);
      } else {
        sweep<kWidestTile>(column);
      }
    }
    for (int distance = 1; distance < kTeamSize; distance *= 2) {
      best = Lanes::max(best, __shfl_xor_sync(kFullWarp, best, distance));
    }
    return best;
  }
};

WARPSEQ_HD size_t run_length(const Scan& job) { return job.kind == ScanKind::gapped_if_passed ? kFilteredRun : kRun; }
WARPSEQ_HD size_t query_pairs(const Scan& job) { return divide_up(job.queries.size(), 2); }
WARPSEQ_HD size_t item_count(const Scan& job) {
  return query_pairs(job) * divide_up(job.targets.size(), run_length(job));
}
size_t block_bytes(const Scan& job) { return sizeof(uint2) * kTeams * std::max(job.longest_target, 1); }

__device__ bool is_wanted(const Scan& job, size_t query, size_t target) {
  return query < job.queries.size() && (job.kind != ScanKind::gapped_if_passed ||
                                        job.queries[query].passes(job.targets[target], job.score(query, target)));
}

/// Lists the run's targets that either query wants, nearly in order, and clears the scores of the others.
__device__ void choose_targets(const Scan& job, size_t query, size_t first_target, Shared& shared) {
  __syncthreads();
  if (threadIdx.x == 0) shared.chosen_count = 0;
  const size_t count = std::min(run_length(job), job.targets.size() - first_target);
  for (size_t first = 0; first < count; first += kThreads) {
    __syncthreads();
    const size_t place = first + threadIdx.x, target = first_target + place;
    if (place >= count) continue;
    if (is_wanted(job, query, target) || is_wanted(job, query + 1, target)) {
      shared.chosen[atomicAdd(&shared.chosen_count, 1)] = static_cast<uint16_t>(place);
    } else {
      job.score(query, target) = 0;
      if (query + 1 < job.queries.size()) job.score(query + 1, target) = 0;
    }
  }
  __syncthreads();
}

/// Blocks take the items in turn, the longest targets first.
template <bool kGapped>
__global__ void __launch_bounds__(kThreads, kBlocksPerMultiprocessor) scan_kernel(const __grid_constant__ Scan job) {
  Shared& shared = *dynamic_shared<Shared>();
  const int team = static_cast<int>(threadIdx.x) / kTeamSize, rank = TeamScan<kGapped>::rank();
  uint2* const boundary = reinterpret_cast<uint2*>(job.scratch.data()) +
                          grid_warp() * kTeamsPerWarp * job.longest_target + team % kTeamsPerWarp;
  for (size_t item = blockIdx.x; item < item_count(job); item += gridDim.x) {
    const size_t query = item % query_pairs(job) * 2, first_target = item / query_pairs(job) * run_length(job);
    choose_targets(job, query, first_target, shared);
    const Entry second = query + 1 < job.queries.size() ? job.queries[query + 1] : Entry{};
    for (int first = 0; first < shared.chosen_count; first += kTeams) {
      const bool busy = first + team < shared.chosen_count;
      const size_t target = busy ? first_target + shared.chosen[first + team] : 0;
      const Entry entry = busy ? job.targets[target] : Entry{};
      const Vector best =
          TeamScan<kGapped>{job, shared, {job.queries[query], second}, entry, boundary, entry.length}.run();
      if (busy && rank < 2 && query + rank < job.queries.size()) {
        const int score = min(static_cast<int>(best >> 16 * rank & 0xffff) - Lanes::kFloor, kSaturated);
        job.score(query + rank, target) = is_wanted(job, query + rank, target) ? score : 0;
      }
    }
  }
}

}  // namespace

size_t gpu_scratch_bytes(Stream stream, const Scan& job) {
  const size_t resident = size_t{kBlocksPerMultiprocessor} * stream.multiprocessors;
  size_t blocks = std::min({item_count(job), resident, kMostScratchBytes / block_bytes(job)});
  // Otherwise a block would meet only some of the queries, and one would get all the long ones.
  while (blocks < item_count(job) && std::gcd(blocks, query_pairs(job)) > 1) --blocks;
  return blocks * block_bytes(job);
}

void run_gpu(Stream stream, const Scan& job) {
  launch_kernel(stream, {job.scratch.size() / block_bytes(job), kThreads, sizeof(Shared)},
                job.kind == ScanKind::ungapped ? scan_kernel<false> : scan_kernel<true>, job);
}

void run_gpu(Stream stream, const FindCandidates& job) { for_each_item(stream, job); }

}  // namespace warpseq::score
