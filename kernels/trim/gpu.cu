// The GPU's teams. A thread packs its bases into two bits each, so that one XOR and a bit count test a probe's start.
#include "kernels/stats/team.cuh"
#include "kernels/trim/decide.hpp"

namespace warpseq::trim {
namespace {

/// Letters other than the four bases share their codes, so the letters themselves have the last word.
__device__ __attribute__((noinline)) int scan_packed(const uint8_t* text, int from, int to, Probe probe) {
  const uint32_t wanted = pack_bases(probe.words[0]) | pack_bases(probe.words[1]) << 16;
  const auto compared = static_cast<uint32_t>(0x55555555ULL >> (32 - 2 * probe.length));
  uint64_t window = pack_bases(load_word(text + from)) | pack_bases(load_word(text + from + 8)) << 16;
  for (; from < to; from += 8, window >>= 16) {
    window |= uint64_t{pack_bases(load_word(text + from + 16))} << 32;
    unsigned candidates = 0;
#pragma unroll
    for (int step = 0; step < 8; ++step) {
      const uint32_t differences = static_cast<uint32_t>(window >> 2 * step) ^ wanted;
      if (__popc((differences | differences >> 1) & compared) <= probe.max_mismatches) candidates |= 1U << step;
    }
    for (; candidates != 0; candidates &= candidates - 1) {
      const int start = from + lowest_bit(candidates);
      if (start < to && probe.matches(text + start)) return start;
    }
  }
  return kNowhere;
}

template <class Members>
struct PackedTeam : Members {
  __device__ static int scan(const uint8_t* text, int from, int to, const Probe& probe) {
    return scan_packed(text, from, to, probe);
  }
  __device__ static Basics count_basics(const Read& read, int low_quality) {
    const auto is_unknown = [&](int at) { return bytes_equal_to(load_word(read.bases + at) | every_byte(0x20), 'n'); };
    return {count_qualities_under<Members>(read, low_quality),
            count_flagged<Members>(read.begin, read.end, is_unknown)};
  }
};

__global__ void shift_qualities(const ShiftQualities job) {
  if (grid_warp() < job.reads.size()) job.apply(grid_warp(), warp_lane(), kWarpSize);
}

}  // namespace

void run_gpu(Stream stream, const TrimReads& job) {
  for_each_read<PackedTeam<Solo>, PackedTeam<WarpTeam>>(stream, job, job.batch.max_length);
}

void run_gpu(Stream stream, const Fingerprint& job) { for_each_read(stream, job, job.batch.max_length); }

void run_gpu(Stream stream, const FindQualityRanges& job) { for_each_read(stream, job, job.max_length); }

void run_gpu(Stream stream, const LocateMerged& job) { for_each_item(stream, job); }

void run_gpu(Stream stream, const CountKmers& job) { for_each_read(stream, job, 0); }

void run_gpu(Stream stream, const ShiftQualities& job) {
  launch_kernel(stream, {divide_up<size_t>(job.reads.size(), 4), 4 * kWarpSize}, shift_qualities, job);
}

}  // namespace warpseq::trim
