// The jobs and decisions that take all pairs of model and target down to the few that deserve a Forward pass.
#pragma once

#include "kernels/hmm/model.hpp"

namespace warpseq::hmm {

/// The model that a strip's lane belongs to.
struct StripLane {
  static constexpr int kUnused = 1000;  ///< a floor that nothing reaches

  uint32_t model = 0;
  int floor = kUnused;
};

/// Finds each pair's best ungapped diagonal, for the models in some strips.
struct Ssv {
  Models group;
  Targets set;
  Span<const StripLane> lanes;  ///< of all strips
  int first_strip = 0, strip_count = 0;
  /// For one strip of a model that spans several: a value for each code of `set`, which is 0 before the model's first
  /// strip and carries the diagonals on to the next.
  Span<uint16_t> boundary;
  Span<uint32_t> diagonals;  ///< [model][target], zeroed; stays 0 below the model's floor

  WARPSEQ_INLINE void record(uint32_t model, size_t target, int score) const {
    atomic_max(&diagonals[model * set.targets.size() + target], score);
  }
};

/// The step that a pair is waiting for.
enum class Step : uint32_t { dropped, msv, bias, viterbi, forward };

struct Pair {
  uint32_t model = 0, target = 0;
  Step step = Step::dropped;
  float score = 0;  ///< MSV's, in nats
  float null = 0;   ///< the bias filter's null model
};

/// Whether SSV's bytes have the range to stand in for MSV.
WARPSEQ_INLINE bool ssv_applies(const Model& model, const Target& target) {
  return target.msv_move_cost + model.msv_entry_cost + kByteExitCost + model.msv_bias < 127;
}

/// The MSV score of a pair whose best cell is `best`.
WARPSEQ_INLINE float msv_score(const Model& model, const Target& target, int best) {
  if (best + model.msv_bias >= 255) return kInfinity;
  const int loop = best > kByteExitCost ? best - kByteExitCost : 0;
  return static_cast<float>(loop - target.msv_move_cost - kByteBase) / kByteScale - 3;
}

/// The pairs that SSV did not rule out.
struct SsvSurvivors {
  Span<const Model> models;
  Span<const Target> targets;
  Span<const uint32_t> diagonals;

  [[nodiscard]] WARPSEQ_HD size_t size() const { return diagonals.size(); }

  [[nodiscard]] WARPSEQ_HD Pair at(uint32_t index) const {
    const auto count = static_cast<uint32_t>(targets.size());
    Pair pair{index / count, index % count, Step::msv};
    const Model& model = models[pair.model];
    const Target& target = targets[pair.target];
    if (model.ssv_floor < 0 || !ssv_applies(model, target)) return pair;
    const auto diagonal = static_cast<int>(diagonals[index]);
    if (diagonal == 0) return {};
    const int start = kByteBase - target.msv_move_cost - model.msv_entry_cost;
    const bool saturated = diagonal >= 127 - model.msv_bias;
    if (saturated && start < 128) return pair;
    pair.score = saturated ? kInfinity : msv_score(model, target, start + diagonal);
    // A second segment can help only once the first has paid for the way back to B.
    if (pair.score == kInfinity || start + diagonal - kByteExitCost <= kByteBase) pair.step = Step::bias;
    return pair;
  }
};

/// The pairs that passed the Viterbi filter.
struct FilterSurvivors {
  Span<const Pair> pairs;

  [[nodiscard]] WARPSEQ_HD size_t size() const { return pairs.size(); }
  [[nodiscard]] WARPSEQ_HD Pair at(uint32_t index) const { return pairs[index]; }
};

/// Lists a source's pairs that were not dropped, in order. It runs twice: without `kept` it counts each tile's pairs
/// into `starts`, and once those are summed it fills `kept`.
template <class Source>
struct Collect {
  static constexpr uint32_t kTile = 32;

  Source source;
  Span<uint32_t> starts;
  Span<Pair> kept;

  [[nodiscard]] WARPSEQ_HD size_t size() const { return divide_up<size_t>(source.size(), kTile); }

  WARPSEQ_HD void operator()(size_t tile) const {
    if (!kept.empty() && starts[tile] == starts[tile + 1]) return;
    uint32_t count = 0;
    for (auto index = static_cast<uint32_t>(tile * kTile); index < (tile + 1) * kTile && index < source.size();
         ++index) {
      const Pair pair = source.at(index);
      if (pair.step == Step::dropped) continue;
      if (!kept.empty()) kept[starts[tile] + count] = pair;
      ++count;
    }
    if (kept.empty()) starts[tile] = count;
  }
};

/// What the striped integer filters work on.
struct WordFilter {
  Models group;
  Targets set;
  Span<Pair> pairs;       ///< in order of model
  int deepest = 0;        ///< the greatest `word_depth`
  Span<int16_t> scratch;  ///< for one row or more of `row_size()`; a GPU runs a warp on each
  Span<uint32_t> taken;   ///< `kQueues` zeros, with which a GPU's warps share out the pairs

  static constexpr size_t kQueues = 5;

  [[nodiscard]] WARPSEQ_HD size_t row_size() const { return size_t{2} * deepest * group.widths.word_lanes; }
};

/// Scores the pairs that wait for MSV.
struct Msv : WordFilter {};
/// Passes or drops the pairs that wait for Viterbi.
struct Viterbi : WordFilter {};

WARPSEQ_INLINE Step step_after_viterbi(const Model& model, const Target& target, const Pair& pair, int best) {
  float score = static_cast<float>(best - kWordExitCost + target.viterbi_move - kWordBase) / kWordScale - 3;
  if (best >= kWordHighest) score = kInfinity;
  if (best - kWordExitCost <= kWordLowest) score = -kInfinity;
  return bits_over(score, pair.null) < model.cutoffs.viterbi ? Step::dropped : Step::forward;
}

/// The target's score under a null model that switches between the background and the model's own composition.
WARPSEQ_INLINE float biased_null_score(const Model& model, const Target& target, const uint8_t* codes) {
  const auto length = static_cast<float>(target.length);
  const float plain_stays = length / (length + 1), plain_leaves = 1 - plain_stays;
  const float run = static_cast<float>(model.length) / 8;
  const float biased_stays = run / (run + 1), biased_leaves = 1 / (run + 1);
  float next_plain = 0.999F, next_biased = 0.001F, plain = 0, biased = 0, total = 0;
  for (int position = 0; position < target.length; ++position) {
    biased = next_biased * model.composition_odds[codes[position]];
    const float larger = next_plain > biased ? next_plain : biased;
    plain = next_plain / larger;
    biased /= larger;
    total += static_cast<float>(natural_log(larger));
    next_plain = plain * plain_stays + biased * biased_leaves;
    next_biased = plain * plain_leaves + biased * biased_stays;
  }
  total += static_cast<float>(natural_log(plain + biased));
  return (total + target.null_stays) + target.null_leaves;
}

/// How many of a query's pairs passed each step.
struct Passed {
  uint32_t msv = 0, bias = 0, viterbi = 0, forward = 0;

  void operator+=(const Passed& more) {
    *this = {msv + more.msv, bias + more.bias, viterbi + more.viterbi, forward + more.forward};
  }
};

/// Holds each pair's MSV score against both null models.
struct BiasFilter {
  Span<const Model> models;
  Targets set;
  Span<Pair> pairs;
  bool use_bias = true;
  bool count_by_target = false;
  Span<Passed> passed;  ///< for each model or target

  [[nodiscard]] WARPSEQ_HD size_t size() const { return pairs.size(); }

  WARPSEQ_HD void operator()(size_t item) const {
    Pair& pair = pairs[item];
    const Model& model = models[pair.model];
    const Target& target = set.targets[pair.target];
    Passed& counts = passed[count_by_target ? pair.target : pair.model];
    pair.step = Step::dropped;
    if (bits_over(pair.score, target.null_score) < model.cutoffs.msv) return;
    atomic_add(&counts.msv, 1);
    pair.null = use_bias ? biased_null_score(model, target, set.codes_of(target)) : target.null_score;
    const float bits = bits_over(pair.score, pair.null);
    if (bits < model.cutoffs.msv) return;
    atomic_add(&counts.bias, 1);
    pair.step = bits < model.cutoffs.skip_viterbi ? Step::viterbi : Step::forward;
  }
};

void run_cpu(const Ssv& job);
void run_gpu(Stream stream, const Ssv& job);
void run_cpu(const Collect<SsvSurvivors>& job);
void run_gpu(Stream stream, const Collect<SsvSurvivors>& job);
void run_cpu(const Msv& job);
void run_gpu(Stream stream, const Msv& job);
void run_cpu(const BiasFilter& job);
void run_gpu(Stream stream, const BiasFilter& job);
void run_cpu(const Viterbi& job);
void run_gpu(Stream stream, const Viterbi& job);
void run_cpu(const Collect<FilterSurvivors>& job);
void run_gpu(Stream stream, const Collect<FilterSurvivors>& job);

}  // namespace warpseq::hmm
