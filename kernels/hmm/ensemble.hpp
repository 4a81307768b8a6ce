// Splits a region that holds several domains: samples 200 traces through its Forward matrix, and clusters their
// segments into envelopes. The traces share one random stream, so a region is serial, and latency is the bound.
//
// A team takes each region: one CPU thread, or a warp. A trace mostly stays in its state, so each of a warp's threads
// makes the choice that would come as many steps on, with that step's random number, and the first to leave counts.
#pragma once

#include <algorithm>

#include "kernels/hmm/clusters.hpp"
#include "kernels/hmm/domains.hpp"
#include "kernels/hmm/random_stream.hpp"

namespace warpseq::hmm {

/// A region's own part of the job's scratch.
struct EnsembleRoom {
  uint64_t first_segment = 0, first_word = 0;
  int segment_capacity = 0;

  [[nodiscard]] WARPSEQ_HD size_t segment_count() const { return segment_capacity + segment_capacity / kLeastTraces; }
  [[nodiscard]] WARPSEQ_HD size_t word_count(int rows, int nodes) const {
    return size_t{2} + kTraces + segment_capacity + rows + nodes;
  }
};

/// Runs after `ForwardBackward` has kept the regions' matrices. Sets the regions' composition scores too.
struct SampleEnsembles {
  Round round;
  uint32_t seed = 0;
  Span<const EnsembleRoom> rooms;
  Span<Segment> segments;
  Span<int> words;
  Span<float> bias_scores;
  StretchList envelopes;
  uint32_t* overflowed = nullptr;  ///< set if a region had more segments than room
};

void run_cpu(const SampleEnsembles& job);
void run_gpu(Stream stream, const SampleEnsembles& job);

/// Sums of odds for each lane and residue, which a team shares.
using LaneSums = float[kQuad][kResidues];

template <class Team>
class Ensemble {
 public:
  WARPSEQ_HD Ensemble(const SampleEnsembles& job, size_t item, LaneSums& lane_sums)
      : job_(job),
        lane_sums_(lane_sums),
        task_(job.round.tasks[item]),
        matrix_(job.round.matrix_of_task(item)),
        lengths_(job.round.length_model(task_, true)),
        random_(job.seed) {
    const Model& model = job.round.group.models[task_.model];
    const EnsembleRoom& room = job.rooms[item];
    capacity_ = room.segment_capacity;
    transitions_ = job.round.group.transition_odds(model);
    node_odds_ = job.round.group.odds_by_node(model);
    flanks_ = &job.round.forward[task_.first_row];
    codes_ = job.round.codes_of(task_);
    scores_ = &job.bias_scores[task_.first_bias + task_.start];
    segments_ = &job.segments[room.first_segment];
    queue_ = &job.words[room.first_word];
    counts_ = queue_ + capacity_;
  }

  WARPSEQ_HD void run() {
    for (int trace = 0; trace < kTraces; ++trace) sample_trace(trace);
    for (int index = Team::rank(); index < task_.length; index += Team::kSize) {
      scores_[index] = static_cast<float>(natural_log(scores_[index] / kTraces));
    }
    if (segment_count_ > capacity_) {
      if (Team::leads()) *job_.overflowed = 1;
      return;
    }
    const Clusters<Team> clusters(Span<Segment>(segments_, segment_count_), queue_, counts_);
    clusters.find_envelopes(segments_ + capacity_, [&](const Segment& envelope) {
      job_.envelopes.add({task_.origin, task_.start + envelope.from, task_.start + envelope.to, true});
    });
  }

 private:
  /// A node (from 0) and its place in the stripes, kept together to spare a division at each step.
  struct Node {
    int index, slot, lane;
  };

  /// Steps in one state: how many, and what the last one chose.
  struct Run {
    int steps, choice;
  };

  [[nodiscard]] WARPSEQ_INLINE Node before(Node node, int steps = 1) const {
    node.index -= steps;
    for (node.slot -= steps; node.slot < 0; node.slot += matrix_.depth) --node.lane;
    return node;
  }
  [[nodiscard]] WARPSEQ_INLINE float transition(Node node, int which) const {
    return transitions_[transition_place(WARPSEQ_ON_GPU, matrix_.depth, node.slot, node.lane, which)];
  }
  /// A cell times a transition out of it.
  [[nodiscard]] WARPSEQ_INLINE float weight(const float* row, Node node, int state, int which) const {
    return node.index < 0 ? 0 : row[matrix_.offset(node.slot, state) + node.lane] * transition(node, which);
  }

  template <int kCount>
  struct Weights {
    float of[kCount];
  };

  /// Takes a step, and up to `most` while they choose `same`. `weights_at(step)` has a step's choices, from step 0.
  template <class WeightsAt>
  WARPSEQ_INLINE Run follow(int same, int most, WeightsAt weights_at) {
    if constexpr (Team::kSize == 1) return {1, random_.choose(weights_at(0).of)};
    const int last_step = std::min(most, int{Team::kSize}) - 1;
    const auto weights = weights_at(std::min(Team::rank(), last_step));
    random_.leap(own_leap_);
    int choice = random_.choose_quickly(weights.of);
    const int last = Team::first(choice != same || Team::rank() == last_step);
    if (choice < 0 && Team::rank() == last) choice = random_.choose_again(weights.of);
    random_.state() = Team::from(random_.state(), last);
    return {last + 1, Team::from(choice, last)};
  }

  WARPSEQ_HD void sample_trace(int trace) {
    int row = task_.length, unscored = task_.length;
    for (bool in_c = true; row > 0; in_c = false) {
      for (Run run{}; row > 0 && run.choice == 0; row -= run.steps - run.choice) {
        run = follow(0, row, [&](int step) {
          const Flanks* here = &flanks_[row - step];
          return Weights<2>{
              {(in_c ? here[-1].c : here[-1].j) * lengths_.loop, here->e * lengths_.exit_to_c * here->scale}};
        });
      }
      Segment segment{0, 0, 0, 0, trace, -1};
      if (row == 0 || !sample_segment(row, segment)) break;
      if (Team::leads() && segment_count_ < capacity_) segments_[segment_count_] = segment;
      ++segment_count_;
      add_ones(segment.to, unscored);
      add_composition(segment);
      // HMMER counts a segment's first residue as outside it.
      unscored = segment.from;
      row = segment.from - 1;
      if (random_.choose({flanks_[row].n * lengths_.move, flanks_[row].j * lengths_.move}) == 0) break;
    }
    add_ones(0, unscored);
    Team::sync();
  }

  /// Picks the state that ends a segment at `row`, in HMMER's order of cells; or none, if all are 0.
  WARPSEQ_HD int sample_end(int row, Node& node) {
    const double point = random_.draw();
    const float share = 1 / flanks_[row].e;
    constexpr int kEnds = 2 * kQuad;
    const auto chance = [&, cells = matrix_.row(row)](int slot, int end) {
      return cells[matrix_.offset(slot, end < kQuad ? kMatch : kDelete) + end % kQuad] * share;
    };
    const auto ending = [&](int slot, int end) {
      node = {end % kQuad * matrix_.depth + slot, slot, end % kQuad};
      return end < kQuad ? kMatch : kDelete;
    };
    if constexpr (Team::kSize > 1) {
      // A team sums in another order, which can matter only next to a boundary.
      constexpr double kMargin = 1e-9;
      double sum = 0;
      for (int first = 0; first < matrix_.depth && share < kInfinity; first += Team::kSize) {
        double bounds[kEnds], own = 0;
        for (int end = 0; end < kEnds; ++end) {
          bounds[end] = own += first + Team::rank() < matrix_.depth ? chance(first + Team::rank(), end) : 0;
        }
        sum += Team::sum_through(own);
        int surely_past = 0, maybe_past = 0;
        for (const double bound : bounds) {
          surely_past += point - (sum - own) >= bound + kMargin ? 1 : 0;
          maybe_past += point - (sum - own) >= bound - kMargin ? 1 : 0;
        }
        sum = Team::from(sum, Team::kSize - 1);
        const int found = Team::first(surely_past < kEnds);
        if (found == Team::kSize) continue;
        if (Team::from(maybe_past - surely_past, found) != 0) break;
        return ending(first + found, Team::from(surely_past, found));
      }
    }
    double sum = 0;
    for (int lap = 0; lap < 2; ++lap) {
      for (int slot = 0; slot < matrix_.depth; ++slot) {
        int passed = 0;
        for (int end = 0; end < kEnds; ++end) passed += point < (sum += chance(slot, end)) ? 0 : 1;
        if (passed < kEnds) return ending(slot, passed);
      }
    }
    return kStates;
  }

  /// Walks from E at `row` back to B, and leaves in `counts_` how many residues each node emitted.
  WARPSEQ_HD bool sample_segment(int row, Segment& segment) {
    Node node{};
    int state = sample_end(row, node), inserted = 0;
    while (state != kStates && row > 0 && node.index >= 0) {
      if (state == kInsert) {
        const Run run = follow(kInsert, row, [&](int step) {
          const float* above = matrix_.row(row - step - 1);
          return Weights<2>{{weight(above, node, kMatch, kMI), weight(above, node, kInsert, kII)}};
        });
        row -= run.steps;
        inserted += run.steps;
        state = run.choice;
      } else if (state == kMatch) {
        const Run run = follow(1 + kMatch, std::min(row, node.index + 1), [&](int step) {
          const Node here = before(node, step), left = before(here);
          const float* above = matrix_.row(row - step - 1);
          return Weights<4>{{flanks_[row - step - 1].b * transition(here, kBM), weight(above, left, kMatch, kMM),
                             weight(above, left, kInsert, kIM), weight(above, left, kDelete, kDM)}};
        });
        if (Team::rank() < run.steps) counts_[node.index - Team::rank()] = 1 + (Team::leads() ? inserted : 0);
        inserted = 0;
        if (segment.to == 0) segment.to = row, segment.node_to = node.index;
        row -= run.steps;
        node = before(node, run.steps);
        segment.from = row + 1;
        segment.node_from = node.index + 1;
        state = run.choice == 0 ? kStates : run.choice - 1;
      } else {
        const Run run = follow(1, node.index + 1, [&](int step) {
          const Node left = before(node, step + 1);
          const float* here = matrix_.row(row);
          return Weights<2>{{weight(here, left, kMatch, kMD), weight(here, left, kDelete, kDD)}};
        });
        if (Team::rank() < run.steps) counts_[node.index - Team::rank()] = 0;
        node = before(node, run.steps);
        state = run.choice * kDelete;
      }
    }
    Team::sync();
    return segment.to > 0;
  }

  WARPSEQ_INLINE void add_ones(int begin, int end) const {
    for (int index = begin + Team::rank(); index < end; index += Team::kSize) Team::add(scores_[index], 1);
  }

  /// Adds to the segment's residues their odds under the match states that it used.
  WARPSEQ_HD void add_composition(const Segment& segment) const {
    constexpr int kEach = Team::kSize == 1 ? kResidues : 4;
    struct alignas(16) Some {
      float of[kEach];
    };
    const float share = 1 / static_cast<float>(segment.to - segment.from + 1);
    for (int item = Team::rank(); item < kQuad * kResidues / kEach; item += Team::kSize) {
      const int lane = item % kQuad, first_residue = item / kQuad * kEach;
      const int end = std::min(segment.node_to + 1, (lane + 1) * matrix_.depth);
      Some sums{};
      for (int node = std::max(segment.node_from, lane * matrix_.depth); node < end; ++node) {
        const float usage = static_cast<float>(counts_[node]) * share;
        const Some odds = *reinterpret_cast<const Some*>(node_odds_ + node * kResidues + first_residue);
        for (int each = 0; each < kEach; ++each) sums.of[each] += usage * odds.of[each];
      }
      for (int each = 0; each < kEach; ++each) lane_sums_[lane][first_residue + each] = sums.of[each];
    }
    Team::sync();
    LaneSums& sums = lane_sums_;
    for (int residue = Team::rank(); residue < kResidues; residue += Team::kSize) {
      sums[0][residue] = (sums[0][residue] + sums[1][residue]) + (sums[2][residue] + sums[3][residue]);
    }
    Team::sync();
    for (int index = segment.from + Team::rank(); index < segment.to; index += Team::kSize) {
      Team::add(scores_[index], composition_odds(sums[0], codes_[index]));
    }
    Team::sync();
  }

  const SampleEnsembles& job_;
  LaneSums& lane_sums_;
  Task task_;
  Matrix matrix_;
  LengthModel lengths_;
  RandomStream random_;
  RandomStream::Leap own_leap_{Team::rank()};
  int capacity_ = 0, segment_count_ = 0;
  const float *transitions_ = nullptr, *node_odds_ = nullptr;
  const Flanks* flanks_ = nullptr;
  const uint8_t* codes_ = nullptr;
  float* scores_ = nullptr;
  Segment* segments_ = nullptr;
  int *queue_ = nullptr, *counts_ = nullptr;
};

}  // namespace warpseq::hmm
