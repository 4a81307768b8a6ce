// From the logarithms in a profile's file to its scores, on the host.
#pragma once

#include <cmath>

#include "kernels/hmm/model.hpp"

namespace warpseq::hmm {

/// HMMER takes each logarithm x through a single-precision probability, p = expf(x), to a score ln(p / background).
/// That rounding is part of its results. Transitions have a background of 1.
inline float score_of(float chance, double background) { return static_cast<float>(std::log(chance / background)); }

/// Replaces all logarithms in `nodes` by their scores, and puts the probabilities into `chances`.
void take_log_odds(Span<NodeScores> nodes, Span<NodeScores> chances);

}  // namespace warpseq::hmm
