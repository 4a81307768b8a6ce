// The CPU's way to sweep one pair with all lanes, for pairs that are long or have no neighbours of their size.
#pragma once

#include <algorithm>
#include <cmath>

#include "kernels/score/sweep.hpp"

namespace warpseq::score {

/// Of one lane in a strip. The rows of H and E then stay in the first cache.
inline constexpr int kLongestRun = 96;

/// A wider strip spreads a row's fixed cost further, but has more cells outside the band.
inline int longest_run(int band) { return std::clamp(static_cast<int>(1.5 * std::sqrt(band)), 4, kLongestRun); }

size_t stripes_scratch_bytes(const Sweep& job);
/// Fills `job.ends` for `job.tasks`, in 16 bits where the scores turn out to fit, whatever `job.wide` says.
void sweep_stripes(const Sweep& job);

}  // namespace warpseq::score
