// From posterior probabilities to regions, and from an envelope's matrix to its domain. One thread takes each task.
#pragma once

#include "kernels/hmm/passes.hpp"

namespace warpseq::hmm {

/// A region or an envelope: residues `from` to `to` of a target, counted from 1.
struct Stretch {
  uint32_t origin = 0;  ///< of the task that found it
  int from = 0, to = 0;
  bool several_domains = false;
  float expected_domains = 0;  ///< of a region
};

/// A list that the items of a job add to, in any order.
struct StretchList {
  Span<Stretch> items;
  uint32_t* count = nullptr;

  WARPSEQ_INLINE void add(const Stretch& stretch) const { items[atomic_add(count, 1)] = stretch; }
};

/// Finds the regions of whole targets, at most one for every two residues, after `ForwardBackward`. It overwrites `b`
/// and `e` of the backward flanks with the expected numbers of domains that have begun and ended by each row.
struct FindRegions {
  static constexpr float kInside = 0.25F, kOutside = 0.10F, kSecondDomain = 0.20F;

  Round round;
  StretchList regions;
  Span<float> expected_domains;  ///< for each task

  [[nodiscard]] WARPSEQ_HD size_t size() const { return round.tasks.size(); }

  WARPSEQ_HD static bool holds_several(const Flanks* sums, int from, int to) {
    for (int split = from; split <= to; ++split) {
      if (sums[split].e - sums[from - 1].e >= kSecondDomain && sums[to].b - sums[split - 1].b >= kSecondDomain) {
        return true;
      }
    }
    return false;
  }

  WARPSEQ_HD void operator()(size_t item) const {
    const Task task = round.tasks[item];
    const Flanks* forward = &round.forward[task.first_row];
    Flanks* backward = &round.backward[task.first_row];
    const float loop = round.length_model(task, true).loop;
    Flanks forward_before = forward[0], backward_before = backward[0];
    float inverse = 1 / backward_before.n, begun = 0, ended = 0;
    backward[0].b = backward[0].e = 0;
    int from = 0;
    bool inside = false;
    for (int row = 1; row <= task.length; ++row) {
      const Flanks ahead = forward[row], behind = backward[row];
      const float now_begun = begun + forward_before.b * backward_before.b * forward_before.scale * inverse;
      inverse *= forward_before.scale / backward_before.scale;
      const float now_ended = ended + ahead.e * behind.e * ahead.scale * inverse;
      const float occupied =
          1 - ((forward_before.n * behind.n * loop * inverse + forward_before.j * behind.j * loop * inverse) +
               forward_before.c * behind.c * loop * inverse);
      backward[row].b = now_begun;
      backward[row].e = now_ended;
      if (!inside) {
        if (from == 0 || occupied - (now_begun - begun) < kOutside) from = row;
        inside = occupied >= kInside;
      } else if (occupied - (now_ended - ended) < kOutside) {
        regions.add({task.origin, from, row, holds_several(backward, from, row), now_begun - backward[from - 1].b});
        from = 0;
        inside = false;
      }
      begun = now_begun;
      ended = now_ended;
      forward_before = ahead;
      backward_before = behind;
    }
    expected_domains[item] = begun;
  }
};

/// A code's odds, given those of the residues: the plain mean over its members.
WARPSEQ_INLINE float composition_odds(const float* residue_odds, int code) {
  if (code < kResidues) return residue_odds[code];
  if (members(code) == 0) return 1;
  float sum = 0;
  for (uint32_t rest = members(code); rest != 0; rest &= rest - 1) sum += residue_odds[lowest_bit(rest)];
  return sum / static_cast<float>(count_ones(members(code)));
}

/// A column of an alignment: its `State`, and its posterior probability in tenths, rounded.
struct Column {
  uint8_t state : 2, tenths : 4;
};

WARPSEQ_INLINE Column make_column(int state, float chance) {
  const double rounded = chance + 0.05;
  return {static_cast<uint8_t>(state), static_cast<uint8_t>(rounded < 1 ? static_cast<int>(rounded * 10) : 10)};
}

/// Positions count from 1.
struct Alignment {
  bool valid = false;
  float score = 0;       ///< of the envelope, in nats
  float correction = 0;  ///< for its composition
  float accuracy = 0;
  int node_from = 0, node_to = 0, from = 0, to = 0;
  int column_count = 0;
};

/// Traces each envelope's alignment and sums its composition scores, after `DecodeEnvelopes`.
struct TraceEnvelopes {
  DecodeEnvelopes filled;
  Span<const uint8_t> sampled;  ///< by origin: whether an ensemble has already set the envelope's composition scores
  Span<float> bias_scores;
  Span<Alignment> alignments;
  Span<const uint64_t> first_columns;  ///< for each task, with room for its rows and nodes; or none
  Span<Column> columns;                ///< from last to first

  [[nodiscard]] WARPSEQ_HD size_t size() const { return alignments.size(); }

  WARPSEQ_HD void operator()(size_t item) const {
    const Round& round = filled.round;
    const Task task = round.tasks[item];
    const Decoded& decoded = filled.decoded[item];
    Alignment alignment{decoded.valid && decoded.last_row > 0, round.scores[item], 0, decoded.accuracy};
    if (alignment.valid) {
      float* scores = &bias_scores[task.first_bias + task.start];
      if (sampled[task.origin] == 0) {
        float by_code[kCodes];
        for (int code = 0; code < kCodes; ++code) {
          by_code[code] = static_cast<float>(natural_log(composition_odds(decoded.odds, code)));
        }
        const uint8_t* codes = round.codes_of(task);
        for (int index = 0; index < task.length; ++index) scores[index] = by_code[codes[index]];
      }
      for (int index = 0; index < task.length; ++index) alignment.correction += scores[index];
      trace(item, alignment);
    }
    alignments[item] = alignment;
  }

  WARPSEQ_HD void trace(size_t item, Alignment& alignment) const {
    const Task task = filled.round.tasks[item];
    const Matrix matrix = filled.round.matrix_of_task(item);
    const auto cell = [&](int row, int node, int state) {
      return matrix.row(row)[matrix.offset(node % matrix.depth, state) + node / matrix.depth];
    };
    const auto ways = [&](int row, int node) { return static_cast<int>(cell(row, node, kDelete)); };
    int row = filled.decoded[item].last_row, node = filled.decoded[item].last_node;
    alignment.valid = node < filled.round.group.models[task.model].length;
    alignment.to = task.start + row;
    alignment.node_to = node + 1;
    for (int state = kMatch; alignment.valid && state != kFromBegin && row > 0 && node >= 0;) {
      if (!columns.empty()) {
        columns[first_columns[item] + alignment.column_count] = make_column(
            state, state == kDelete ? 0 : cell(row, node, state) * filled.posteriors[task.first_row + row].factor);
      }
      ++alignment.column_count;
      if (state == kMatch) {
        alignment.from = task.start + row;
        alignment.node_from = node + 1;
        state = node == 0 ? kFromBegin : ways(row, node - WARPSEQ_ON_GPU) % kInsertExtends;
        --row, --node;
      } else if (state == kInsert) {
        state = (ways(row--, node) & kInsertExtends) != 0 ? kInsert : kMatch;
      } else if (--node >= 0) {
        state = (ways(row + 1, node) & kDeleteAboveExtends) != 0 ? kDelete : kMatch;
      }
    }
  }
};

/// Sums each target's composition scores.
struct SumBias {
  Span<const uint64_t> starts;  ///< one more than there are targets
  Span<const float> bias_scores;
  Span<float> sums;

  [[nodiscard]] WARPSEQ_HD size_t size() const { return sums.size(); }

  WARPSEQ_HD void operator()(size_t item) const {
    KahanSum total;
    for (uint64_t index = starts[item]; index < starts[item + 1]; ++index) total.add(bias_scores[index]);
    sums[item] = total.sum;
  }
};

void run_cpu(const FindRegions& job);
void run_gpu(Stream stream, const FindRegions& job);
void run_cpu(const TraceEnvelopes& job);
void run_gpu(Stream stream, const TraceEnvelopes& job);
void run_cpu(const SumBias& job);
void run_gpu(Stream stream, const SumBias& job);

}  // namespace warpseq::hmm
