#include "kernels/base/threads.cuh"
#include "kernels/stats/cycles.hpp"

namespace warpseq::stats {
namespace {

constexpr unsigned kThreads = 256;
constexpr unsigned kReadsPerBlock = 1024;

/// A block counts 32 neighbouring cycles of `kReadsPerBlock` reads. A lane's counters all lie in its own bank.
__global__ void count_exact_cycles(const CountCycles job, unsigned columns) {
  constexpr unsigned kRows = kCycleFields + kQualityLevels;
  __shared__ uint32_t sums[kRows][kWarpSize];
  __shared__ CycleRow rows[kThreads];
  const unsigned lane = warp_lane(), warp = threadIdx.x / kWarpSize;
  const int cycle = static_cast<int>(blockIdx.x % columns * kWarpSize + lane);
  const bool by_quality = !job.quality_counts.empty();
  const unsigned used_rows = by_quality ? kRows : unsigned{kCycleFields};
  for (unsigned row = warp; row < used_rows; row += kThreads / kWarpSize) sums[row][lane] = 0;
  __syncthreads();

  uint32_t fields[kCycleFields] = {};
  const size_t first = size_t{blockIdx.x / columns} * kReadsPerBlock;
  for (size_t read = first + threadIdx.x; read < first + kReadsPerBlock; read += kThreads) {
    CycleRow own = read < job.reads.size() ? job.row(read) : CycleRow{};
    if (own.end > kExactCycles) own.end = kExactCycles;
    rows[threadIdx.x] = own;
    __syncwarp();
    if (__any_sync(kFullWarp, own.begin < own.end)) {
#pragma unroll 4
      for (unsigned other = 0; other < kWarpSize; ++other) {
        const CycleRow row = rows[warp * kWarpSize + other];
        if (cycle < row.begin || cycle >= row.end) continue;
        const unsigned quality = row.qualities[cycle] - kPhredOffset;
        count_base(fields, row.bases[cycle], quality);
        if (by_quality) atomic_add(&sums[kCycleFields + quality][lane], 1);
      }
    }
    __syncwarp();
  }
  for (int field = 0; field < kCycleFields; ++field) atomic_add(&sums[field][lane], fields[field]);
  __syncthreads();

  for (unsigned row = warp; row < used_rows; row += kThreads / kWarpSize) {
    if (sums[row][lane] == 0) continue;
    atomic_add(row < kCycleFields ? &job.fields[cycle * kCycleFields + row]
                                  : &job.quality_counts[cycle * kQualityLevels + row - kCycleFields],
               sums[row][lane]);
  }
}

/// A block for each read, and a thread for each of its wide bins.
__global__ void count_wide_bins(const CountCycles job) {
  const CycleRow row = job.row(blockIdx.x);
  for (int bin = kExactCycles + static_cast<int>(threadIdx.x); first_cycle_of_bin(bin) < row.end; bin += kThreads) {
    const int end = std::min(row.end, first_cycle_of_bin(bin + 1));
    uint32_t fields[kCycleFields] = {};
    for (int cycle = std::max(row.begin, first_cycle_of_bin(bin)); cycle < end; ++cycle) {
      const unsigned quality = row.qualities[cycle] - kPhredOffset;
      count_base(fields, row.bases[cycle], quality);
      if (!job.quality_counts.empty()) job.count_late_quality(cycle, bin, quality);
    }
    for (int field = 0; field < kCycleFields; ++field) {
      if (fields[field] != 0) atomic_add(&job.fields[bin * kCycleFields + field], fields[field]);
    }
  }
}

}  // namespace

void run_gpu(Stream stream, const CountCycles& job) {
  const unsigned columns = divide_up(std::min<unsigned>(job.max_length, kExactCycles), kWarpSize);
  launch_kernel(stream, {divide_up<size_t>(job.reads.size(), kReadsPerBlock) * columns, kThreads}, count_exact_cycles,
                job, columns);
  if (job.max_length > kExactCycles) launch_kernel(stream, {job.reads.size(), kThreads}, count_wide_bins, job);
}

}  // namespace warpseq::stats
