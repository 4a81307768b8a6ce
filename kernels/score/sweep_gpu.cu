#include "kernels/base/threads.cuh"
#include "kernels/lanes/scalar_lane.hpp"
#include "kernels/lanes/score_pairs.cuh"
#include "kernels/score/paths.hpp"
#include "kernels/score/sweep.hpp"

namespace warpseq::score {
namespace {

// The shared kernel is only ever called on the device here, and so may use the device's lanes.
#pragma push_macro("WARPSEQ_INLINE")
#undef WARPSEQ_INLINE
#define WARPSEQ_INLINE __device__ inline __attribute__((always_inline))
#include "kernels/align/affine.inl"
#include "kernels/score/sweep_kernel.inl"
#pragma pop_macro("WARPSEQ_INLINE")

constexpr unsigned kThreads = 128;
constexpr size_t kMostScratchBytes = size_t{96} << 20;
constexpr size_t kRowBytes = sizeof(SweepRow<lanes::ScorePairs>);

/// Neighbouring threads of a warp. All teams of a warp take the same number of steps.
struct WarpTeam {
  /// Eight threads then hold a read of 150 bases.
  static constexpr int kSmallest = 8, kColumns = Sweep::kTeamColumns / kSmallest;
  static constexpr bool kLoadsAhead = true;

  int threads;

  [[nodiscard]] __device__ int rank() const { return static_cast<int>(threadIdx.x) & (threads - 1); }
  [[nodiscard]] __device__ int size() const { return threads; }
  static __device__ int longest(int length) {
    for (int distance = 1; distance < int{kWarpSize}; distance *= 2) length = max(length, exchange(length, distance));
    return length;
  }
  static __device__ void synchronize() { __syncwarp(); }
  template <class Vector>
  static __device__ Vector from_before(Vector value) {
    return __shfl_up_sync(kFullWarp, value, 1);
  }
  template <class Vector>
  static __device__ Vector exchange(Vector value, int distance) {
    return __shfl_xor_sync(kFullWarp, value, distance);
  }
};

constexpr size_t kMatrixBytes = size_t{kCodes} * kCodes * kWarpSize;

/// Gives each bank of shared memory a copy of the matrix, so that a warp's loads never conflict.
__device__ void spread_matrix(const Scheme& scheme) {
  for (unsigned word = threadIdx.x; word < kMatrixBytes / 4; word += kThreads) {
    dynamic_shared<uint32_t>()[word] = reinterpret_cast<const uint32_t*>(scheme.matrix)[word / kWarpSize];
  }
  __syncthreads();
}

/// A row's code, times `kRowScale`, and a column's add up to a place in the thread's copy of the matrix.
template <class Lanes, int kColumns>
struct MatrixScores {
  using Vector = typename Lanes::Vector;

  static constexpr uint32_t kRowScale = 128;

  uint32_t column[kColumns][Lanes::kCount];

  static __device__ int row_code(int code) { return code * static_cast<int>(kCodes * kWarpSize / kRowScale); }

  template <class Codes>
  __device__ MatrixScores(const Scheme& /*scheme*/, Codes code_at) {
    WARPSEQ_UNROLL
    for (int j = 0; j < kColumns; ++j) {
      for (int lane = 0; lane < Lanes::kCount; ++lane) {
        const unsigned code = code_at(lane, j);
        column[j][lane] = (code / 4 * kWarpSize + warp_lane()) * 4 + code % 4;
      }
    }
  }

  __device__ void look_up(uint32_t code, Vector (&scores)[kColumns]) const {
    // A dot product picks the lane, scales it and adds, off the integer pipe.
    WARPSEQ_UNROLL
    for (int j = 0; j < kColumns; ++j)
      scores[j] = Lanes::gather([&](int lane) {
        return int{dynamic_shared<int8_t>()[__dp4a(code, kRowScale << 16 * lane, column[j][lane])]};
      });
  }
};

template <class Lanes, template <class, int> class Scores, bool kLocal>
__global__ void __launch_bounds__(kThreads) sweep_kernel(const __grid_constant__ Sweep job, int team_size) {
  if (job.scheme.match == 0) spread_matrix(job.scheme);
  const size_t team = grid_thread() / team_size, teams = size_t{gridDim.x} * kThreads / team_size;
  auto* const boundary = reinterpret_cast<SweepRow<Lanes>*>(job.scratch.data()) + team * job.most_rows;
  for (size_t first = 0; first < job.tasks.size(); first += teams * Lanes::kCount) {
    using Group = SweepGroup<Lanes, WarpTeam, Scores<Lanes, WarpTeam::kColumns>, kLocal>;
    Group(job, {team_size}, first + team * Lanes::kCount, boundary).run();
  }
}

template <class Lanes>
auto kernel_for(const Sweep& job) {
  const bool local = job.end == Bound::anywhere;
  if (job.scheme.match == 0) {
    return local ? sweep_kernel<Lanes, MatrixScores, true> : sweep_kernel<Lanes, MatrixScores, false>;
  }
  return local ? sweep_kernel<Lanes, BaseScores, true> : sweep_kernel<Lanes, BaseScores, false>;
}

int team_size(const Sweep& job) {
  return job.most_columns > Sweep::kLongSide || job.most_rows > 8 * Sweep::kLongSide ? int{kWarpSize}
                                                                                     : WarpTeam::kSmallest;
}
size_t block_bytes(const Sweep& job) { return kThreads / team_size(job) * kRowBytes * job.most_rows; }

}  // namespace

size_t gpu_scratch_bytes(Stream stream, const Sweep& job) {
  const size_t needed = divide_up<size_t>(job.tasks.size(), kThreads / team_size(job) * (job.wide ? 1 : 2));
  const size_t blocks = std::min({needed, size_t{8} * stream.multiprocessors, kMostScratchBytes / block_bytes(job)});
  return blocks * block_bytes(job);
}

void run_gpu(Stream stream, const Sweep& job) {
  const auto kernel = job.wide ? kernel_for<lanes::ScalarLane>(job) : kernel_for<lanes::ScorePairs>(job);
  launch_kernel(stream, {job.scratch.size() / block_bytes(job), kThreads, job.scheme.match == 0 ? kMatrixBytes : 0},
                kernel, job, team_size(job));
}

void run_gpu(Stream stream, const TracePaths& job) { for_each_item(stream, job, 64); }

}  // namespace warpseq::score
