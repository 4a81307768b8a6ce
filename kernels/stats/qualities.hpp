#pragma once

#include "kernels/stats/cycles.hpp"

namespace warpseq::stats {

/// The CPU's share of `CountCycles` that fills `quality_counts` for the first `kExactCycles`.
void count_exact_qualities(const CountCycles& job);

}  // namespace warpseq::stats
