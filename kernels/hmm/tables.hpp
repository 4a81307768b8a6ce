// The jobs that turn the models' scores into tables. With few proteins they are most of a search, so only SSV's strips
// are filled for every model.
#pragma once

#include <algorithm>

#include "kernels/hmm/filters.hpp"

namespace warpseq::hmm {

/// A node's scores, in an array that a CPU's vectors take whole.
struct NodeRow {
  static constexpr int kFirstTransition = 32, kCount = kFirstTransition + kTransitions;

  float scores[kCount];

  /// A node beyond the model's length is padding.
  WARPSEQ_INLINE NodeRow(const Models& group, const Model& model, int node) {
    for (float& score : scores) score = -kInfinity;
    if (node >= model.length) return;
    const NodeScores& given = group.scores[model.first_node + node];
    WARPSEQ_UNROLL
    for (int code = 0; code < kCodes; ++code) scores[code] = match_score(given, code);
    for (int which = 0; which < kTransitions; ++which) scores[kFirstTransition + which] = given.transition[which];
  }

  WARPSEQ_INLINE void to_gains(int lowest, int (&gains)[kFirstTransition]) const {
    for (int code = 0; code < kFirstTransition; ++code) gains[code] = to_units(scores[code], kByteScale, lowest, 127);
  }
};

template <int kCount, class To, class From>
WARPSEQ_INLINE void spread(To* to, ptrdiff_t stride, const From* from) {
  WARPSEQ_UNROLL
  for (int index = 0; index < kCount; ++index) to[index * stride] = static_cast<To>(from[index]);
}

/// `Models::strips`, which must already hold -128 throughout.
struct FillStrips {
  Models group;

  [[nodiscard]] static WARPSEQ_HD int count_nodes(size_t /*index*/, const Model& model) { return model.length; }

  WARPSEQ_INLINE void fill(const Model& model, int node) const {
    int gains[NodeRow::kFirstTransition];
    NodeRow(group, model, node).to_gains(std::max(model.msv_bias - 255, -128), gains);
    const int lanes = group.widths.strip_lanes;
    spread<kCodes>(&group.strips[strip_place(lanes, model.first_strip_lane, node, 0)], ptrdiff_t{kStripDepth} * lanes,
                   gains);
  }
};

/// All other tables, of the models that have a pair.
struct FillTables {
  Models group;
  Span<const Pair> pairs;  ///< in order of model

  [[nodiscard]] WARPSEQ_HD int count_nodes(size_t index, const Model& model) const {
    const size_t first = partition_index(pairs.size(), [&](uint32_t pair) { return pairs[pair].model < index; });
    return first < pairs.size() && pairs[first].model == index ? group.padded_length(model) : 0;
  }

  WARPSEQ_INLINE void fill(const Model& model, int node) const {
    constexpr int kFirstTransition = NodeRow::kFirstTransition;
    const NodeRow row(group, model, node);
    int gains[kFirstTransition], words[NodeRow::kCount];
    float odds[NodeRow::kCount];
    row.to_gains(model.msv_bias - 255, gains);
    for (int place = 0; place < NodeRow::kCount; ++place) {
      words[place] = to_word(row.scores[place]);
      odds[place] = odds_of(row.scores[place]);
    }
    words[kFirstTransition + kII] = std::min(words[kFirstTransition + kII], -1);

    const ptrdiff_t lanes = group.widths.word_lanes, slot = node % model.word_depth, lane = node / model.word_depth;
    spread<kCodes>(group.gains_of(model) + slot * lanes + lane, group.padded_length(model), gains);
    spread<kCodes>(group.match_words(model) + slot * lanes + lane, group.padded_length(model), words);
    spread<kTransitions>(group.transition_words(model) + slot * kTransitions * lanes + lane, lanes,
                         words + kFirstTransition);

    spread<kResidues>(group.odds_by_node(model) + ptrdiff_t{node} * kResidues, 1, odds);
    const int depth = model.quad_depth, quad_slot = node % depth, quad_lane = node / depth;
    if (quad_lane >= kQuad) return;
    spread<kCodes>(group.match_odds(model) + ptrdiff_t{quad_slot} * kQuad + quad_lane, ptrdiff_t{depth} * kQuad, odds);
    spread<kTransitions>(
        group.transition_odds(model) + transition_place(WARPSEQ_ON_GPU, depth, quad_slot, quad_lane, 0),
        transition_place(WARPSEQ_ON_GPU, depth, 0, 0, 1), odds + kFirstTransition);
  }
};

/// Every `step`th node of a model, from `first` on.
template <class Job>
WARPSEQ_INLINE void fill_model(const Job& job, size_t index, int first, int step) {
  const Model& model = job.group.models[index];
  for (int node = first, count = job.count_nodes(index, model); node < count; node += step) job.fill(model, node);
}

void run_cpu(const FillStrips& job);
void run_gpu(Stream stream, const FillStrips& job);
void run_cpu(const FillTables& job);
void run_gpu(Stream stream, const FillTables& job);

}  // namespace warpseq::hmm
