// The CPU's way to sweep one pair with all lanes, for pairs that are long or have no neighbours of their size.
#pragma once

#include "kernels/score/sweep.hpp"

namespace warpseq::score {

size_t stripes_scratch_bytes(const Sweep& job);
/// Fills `job.ends` for `job.tasks`, in 16 bits where the scores turn out to fit, whatever `job.wide` says.
void sweep_stripes(const Sweep& job);

}  // namespace warpseq::score
