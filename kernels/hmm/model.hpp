// What every kernel sees: a group of profiles ("models") with their tables, and a set of proteins ("targets").
//
// Tables are striped: with `depth` slots in each lane, node k (from 0) lies in lane k / depth at slot k % depth.
#pragma once

#include "kernels/base/stream.hpp"
#include "kernels/hmm/alphabet.hpp"
#include "kernels/hmm/arithmetic.hpp"

namespace warpseq::hmm {

/// The entry into a node's match state, then the transitions out of the node's match, insert and delete states.
enum Transition { kBM, kMM, kMI, kMD, kIM, kII, kDM, kDD, kTransitions };

/// In nats.
struct NodeScores {
  float match[kResidues];
  float transition[kTransitions];
};

// The MSV filter counts in thirds of a bit from a base of 190, the Viterbi filter in 500ths from 12,000.
inline constexpr auto kByteScale = static_cast<float>(3 / kLn2);
inline constexpr int kByteBase = 190;
inline constexpr int kByteExitCost = 3;
inline constexpr auto kWordScale = static_cast<float>(500 / kLn2);
inline constexpr int kWordBase = 12000;
inline constexpr int kWordExitCost = 500;
inline constexpr int kWordLowest = -32768;
inline constexpr int kWordHighest = 32767;

/// The slots in each lane of an SSV strip.
inline constexpr int kStripDepth = 16;
/// The lanes of the float passes. Their order of summation is part of HMMER's result.
inline constexpr int kQuad = 4;

/// Where a transition's odds lie in a model's table: a CPU reads it slot by slot, and a GPU many slots at once.
WARPSEQ_INLINE constexpr ptrdiff_t transition_place(bool on_gpu, int depth, ptrdiff_t slot, int lane, int which) {
  return (on_gpu ? which * depth + slot : slot * kTransitions + which) * kQuad + lane;
}

/// The lowest bit scores that pass each step.
struct Cutoffs {
  float msv = 0;
  float skip_viterbi = 0;  ///< an MSV score this high needs no Viterbi filter
  float viterbi = 0;
  float forward = 0;
};

struct Model {
  int length = 0;
  int quad_depth = 0;
  int msv_bias = 0;        ///< the best match score, in MSV units
  int msv_entry_cost = 0;  ///< of entering any node
  int ssv_floor = 0;       ///< a diagonal below this plus the target's `msv_move_cost` fails; negative if none need
  int delete_floor = 0;    ///< a delete state at most this far above B cannot better a fresh entry, in Viterbi units
  int lowest_entry = 0;    ///< of any node, in the same units
  Cutoffs cutoffs;
  float composition_odds[kCodes] = {};

  // Its place in the group.
  int word_depth = 0;
  uint32_t first_node = 0;        ///< in `Models::scores`
  uint32_t first_slot = 0;        ///< in the tables, which give it `padded_length` slots
  uint32_t first_strip_lane = 0;  ///< counted through all strips
};

/// How wide a back end's vectors are.
struct Widths {
  int strip_lanes = 0;
  int word_lanes = 0;
  int bundle_tasks = 0;
  bool on_gpu = false;
};

Widths cpu_widths();
inline constexpr Widths kGpuWidths{64, 64, 8, true};
/// A GPU keeps a filter's row in registers up to this depth, which is even beyond half of it.
inline constexpr int kDeepestRegisterRow = 16;

inline int word_depth(int length, const Widths& widths) {
  const int depth = divide_up(length, widths.word_lanes);
  return widths.on_gpu && depth > kDeepestRegisterRow / 2 && depth < kDeepestRegisterRow ? round_up(depth, 2) : depth;
}

/// The strip lanes that a model takes: two slots beyond its nodes, of -128 each, end even the best diagonal.
inline int strip_lanes_of(int length) { return divide_up(length + 2, kStripDepth); }

/// Where in the strips a node's gain for a code lies, if its model starts at `first_lane`.
WARPSEQ_INLINE size_t strip_place(int strip_lanes, size_t first_lane, int node, int code) {
  const size_t lane = first_lane + node / kStripDepth;
  return ((lane / strip_lanes * kCodes + code) * kStripDepth + node % kStripDepth) * strip_lanes + lane % strip_lanes;
}

/// Models in order of falling length, and their tables.
struct Models {
  Span<const Model> models;
  Span<const NodeScores> scores;
  Widths widths;
  Span<int8_t> strips;      ///< [strip][code][slot][lane]
  Span<int16_t> msv_gains;  ///< for each model [code][slot][lane]
  Span<int16_t> words;      ///< for each model [code][slot][lane], then [slot][transition][lane]
  Span<float> odds;         ///< the same in four lanes, but for `transition_place`
  Span<float> node_odds;    ///< for each model [node][residue]

  static constexpr size_t kRows = kCodes + int{kTransitions};

  [[nodiscard]] WARPSEQ_HD size_t strip_size() const { return size_t{kCodes} * kStripDepth * widths.strip_lanes; }
  [[nodiscard]] WARPSEQ_HD int padded_length(const Model& model) const { return model.word_depth * widths.word_lanes; }
  [[nodiscard]] WARPSEQ_HD int16_t* gains_of(const Model& model) const {
    return msv_gains.data() + size_t{model.first_slot} * kCodes;
  }
  [[nodiscard]] WARPSEQ_HD int16_t* match_words(const Model& model) const {
    return words.data() + model.first_slot * kRows;
  }
  [[nodiscard]] WARPSEQ_HD int16_t* transition_words(const Model& model) const {
    return match_words(model) + kCodes * padded_length(model);
  }
  [[nodiscard]] WARPSEQ_HD float* match_odds(const Model& model) const {
    return odds.data() + model.first_slot * kRows;
  }
  [[nodiscard]] WARPSEQ_HD float* transition_odds(const Model& model) const {
    return match_odds(model) + kCodes * kQuad * model.quad_depth;
  }
  [[nodiscard]] WARPSEQ_HD float* odds_by_node(const Model& model) const {
    return node_odds.data() + size_t{model.first_slot} * kResidues;
  }
};

/// A protein, and the scores that depend on its length alone.
struct Target {
  uint32_t offset = 0;  ///< of its codes, which are padded to a multiple of `kTargetAlignment`
  int length = 0;
  float null_score = 0;
  float null_stays = 0, null_leaves = 0;  ///< the same score in two terms, rounded as the bias filter wants them
  int16_t msv_move_cost = 0;
  int16_t viterbi_move = 0;
};

inline constexpr int kTargetAlignment = 4;

/// Proteins in order of falling length. None is empty.
struct Targets {
  Span<const Target> targets;
  Span<const uint8_t> codes;

  [[nodiscard]] WARPSEQ_HD const uint8_t* codes_of(const Target& target) const { return codes.data() + target.offset; }
};

/// A code's match score: for a set of residues, their mean weighted by the background.
WARPSEQ_INLINE float match_score(const NodeScores& node, int code) {
  if (code < kResidues) return node.match[code];
  if (members(code) == 0) return -kInfinity;
  float sum = 0, weight = 0;
  WARPSEQ_UNROLL
  for (int residue = 0; residue < kResidues; ++residue) {
    if ((members(code) >> residue & 1) == 0) continue;
    sum += node.match[residue] * background(residue);
    weight += background(residue);
  }
  return sum / weight;
}

WARPSEQ_INLINE int to_word(float score) { return to_units(score, kWordScale, kWordLowest, kWordHighest); }

}  // namespace warpseq::hmm
