// From a profile's probabilities to the scores and cutoffs of a local, multihit search.

#include "stages/hmmscan/profile.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/hmm/log_odds.hpp"

namespace warpseq::hmmscan {
namespace {

using namespace hmm;

double gumbel_pvalue(float bits, Distribution gumbel) {
  const double tail = std::exp(-double{gumbel.slope} * (double{bits} - gumbel.location));
  return tail < 5e-9 ? tail : 1 - std::exp(-tail);
}

/// The lowest float whose P-value is at most `limit`. With it the kernels need no exponential.
template <class Pvalue>
float lowest_passing(double limit, Pvalue pvalue) {
  const auto by_rank = [](int64_t rank) {
    return std::copysign(same_bits<float>(static_cast<uint32_t>(std::abs(rank))), static_cast<float>(rank));
  };
  int64_t high = same_bits<int32_t>(kInfinity), low = -high;
  while (low < high) {
    const int64_t middle = low + (high - low) / 2;
    if (pvalue(by_rank(middle)) > limit) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return by_rank(low);
}

/// A local alignment enters a node in proportion to how often the model's paths match there.
void set_entries(Span<NodeScores> nodes, Span<const NodeScores> chances, float first_match) {
  float occupancy = first_match, total = 0;
  for (size_t node = 0; node < nodes.size(); ++node) {
    const float* out = chances[node].transition;
    nodes[node].transition[kBM] = occupancy;
    total += occupancy * static_cast<float>(nodes.size() - node);
    occupancy = static_cast<float>(occupancy * (out[kMM] + out[kMI]) + (1.0 - occupancy) * out[kDM]);
  }
  for (NodeScores& node : nodes) {
    node.transition[kBM] = total > 0 ? score_of(std::max(node.transition[kBM] / total, 0.0F), 1) : -kInfinity;
  }
}

/// By how much a diagonal must exceed the cost of a move to pass the MSV filter, or to need its full recurrence.
int ssv_floor(const Model& model) {
  // What the move's cost and the null model add up to, whatever the length, less room for their rounding.
  const double length_terms = -kByteScale * (1 + std::log(3.0)) - 1.2;
  const double passing = 3 * double{model.cutoffs.msv} + 3 * kByteScale + length_terms;
  const double floor = model.msv_entry_cost + kByteExitCost + std::min(std::ceil(passing), 1.0);
  return floor > 0 ? static_cast<int>(floor) : -1;
}

}  // namespace

void configure(Profile& profile, Span<const NodeScores> chances, float first_match,
               const std::array<float, kResidues>& composition, const Options& options) {
  std::ranges::fill(profile.nodes.back().transition, -kInfinity);
  set_entries(profile.nodes, chances, first_match);
  Model& model = profile.model;
  model.length = static_cast<int>(profile.nodes.size());
  model.quad_depth = std::max(2, divide_up(model.length, kQuad));

  std::array<float, kResidues> best_matches{};
  model.delete_floor = kWordHighest;
  for (int node = 0; node < model.length; ++node) {
    const NodeScores scores = profile.nodes[node];
    for (int code = 0; code < kResidues; ++code) {
      best_matches[code] = scores.match[code] > best_matches[code] ? scores.match[code] : best_matches[code];
    }
    model.lowest_entry = std::min(model.lowest_entry, to_word(profile.nodes[node].transition[kBM]));
    if (node == 0) continue;
    model.delete_floor = std::min(model.delete_floor, to_word(profile.nodes[node].transition[kBM]) -
                                                          to_word(profile.nodes[node - 1].transition[kDM]));
  }
  const auto length = static_cast<float>(model.length);
  model.msv_bias = to_units(std::ranges::max(best_matches), kByteScale, 0, 255);
  model.msv_entry_cost = -to_units(std::log(2 / (length * (length + 1))), kByteScale, -255, 0);

  for (int code = 0; code < kCodes; ++code) {
    float in_model = 0, at_large = 0;
    for (uint32_t rest = members(code); rest != 0; rest &= rest - 1) {
      in_model += composition[lowest_bit(rest)];
      at_large += background(lowest_bit(rest));
    }
    model.composition_odds[code] = at_large > 0 ? in_model / at_large : 1;
  }

  const auto msv = [&](float bits) { return gumbel_pvalue(bits, profile.msv); };
  model.cutoffs = {
      lowest_passing(options.msv_pvalue, msv), lowest_passing(options.viterbi_pvalue, msv),
      lowest_passing(options.viterbi_pvalue, [&](float bits) { return gumbel_pvalue(bits, profile.viterbi); }),
      lowest_passing(options.forward_pvalue, [&](float bits) { return std::exp(profile.log_pvalue(bits)); })};
  model.ssv_floor = ssv_floor(model);
}

}  // namespace warpseq::hmmscan
