// Splits a region that holds several domains: samples 200 traces through its Forward matrix, and clusters their
// segments into envelopes. The traces share one random stream, so a region is serial, and latency is the bound.
//
// A team takes each region: one CPU thread, or a warp whose threads all walk the trace and share out the rest.
#pragma once

#include "kernels/hmm/domains.hpp"

namespace warpseq::hmm {

inline constexpr int kTraces = 200;
/// A cluster must appear in this many traces.
inline constexpr int kLeastTraces = 50;

/// One domain of one trace, between its first and last match states; or a cluster's consensus.
struct Segment {
  int from, to, node_from, node_to;
  int trace;    ///< for a consensus, how many traces it appears in
  int cluster;  ///< the index of its cluster's first segment; for a consensus, whether it is dominated
};

/// A region's own part of the job's scratch.
struct EnsembleRoom {
  uint64_t first_segment = 0, first_word = 0;
  int segment_capacity = 0;

  [[nodiscard]] WARPSEQ_HD size_t segment_count() const { return segment_capacity + segment_capacity / kLeastTraces; }
  [[nodiscard]] WARPSEQ_HD size_t word_count(int rows, int nodes) const {
    return size_t{2} + kResidues + segment_capacity + rows + nodes;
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

/// HMMER's linear congruential generator, seeded through Jenkins' 96-bit mix.
class RandomStream {
 public:
  WARPSEQ_HD explicit RandomStream(uint32_t seed) {
    uint32_t a = seed, b = 87654321, c = 12345678;
    constexpr int kShifts[3][3] = {{13, 8, 13}, {12, 16, 5}, {3, 10, 15}};
    for (const auto& shift : kShifts) {
      a = (a - b - c) ^ (c >> shift[0]);
      b = (b - c - a) ^ (a << shift[1]);
      c = (c - a - b) ^ (b >> shift[2]);
    }
    state_ = c != 0 ? c : 42;
  }

  WARPSEQ_INLINE double draw() { return step() * 0x1p-32; }

  /// Picks an index in proportion to its weight.
  template <int kCount>
  WARPSEQ_INLINE int choose(const float (&weights)[kCount]) {
    // Rounding can matter only when the draw is next to a boundary, so that case alone takes HMMER's long way.
    float bounds[kCount], total = 0;
    for (int index = 0; index < kCount; ++index) bounds[index] = total += weights[index];
    const float point = static_cast<float>(step()) * 0x1p-32F * total, margin = total * 0x1p-19F;
    int surely_past = 0, maybe_past = 0;
    for (int index = 0; index < kCount - 1; ++index) {
      surely_past += point > bounds[index] + margin ? 1 : 0;
      maybe_past += point >= bounds[index] - margin ? 1 : 0;
    }
    if (surely_past == maybe_past && total > 0x1p-90F) return surely_past;

    KahanSum sum;
    for (const float weight : weights) sum.add(weight);
    double exact_bounds[kCount], exact_total = 0;
    for (int index = 0; index < kCount; ++index) {
      exact_bounds[index] = exact_total += sum.sum != 0 ? weights[index] / sum.sum : 1.0F / kCount;
    }
    int past = 0;
    for (int index = 0; index < kCount - 1; ++index)
      past += state_ * 0x1p-32 < exact_bounds[index] / exact_total ? 0 : 1;
    return past;
  }

 private:
  WARPSEQ_INLINE uint32_t step() { return state_ = 69069 * state_ + 1; }

  uint32_t state_;
};

/// `Team` has a constant `kSize`, a `rank()` below it, and `sync()`.
template <class Team>
class Ensemble {
 public:
  WARPSEQ_HD Ensemble(const SampleEnsembles& job, size_t item)
      : job_(job),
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
    queue_end_ = &job.words[room.first_word];
    residue_odds_ = reinterpret_cast<float*>(queue_end_ + 1);
    queue_ = queue_end_ + 1 + kResidues;
    counts_ = queue_ + capacity_;
  }

  WARPSEQ_HD void run() {
    for (int trace = 0; trace < kTraces; ++trace) sample_trace(trace);
    for (int index = Team::rank(); index < task_.length; index += Team::kSize) {
      scores_[index] = static_cast<float>(natural_log(scores_[index] / kTraces));
    }
    if (segment_count_ > capacity_) {
      if (leads()) *job_.overflowed = 1;
      return;
    }
    Segment* consensus = segments_ + capacity_;
    int clusters = 0;
    for (int first = 0; first < segment_count_; ++first) {
      if (segments_[first].cluster >= 0) continue;
      grow_cluster(first);
      if (leads()) add_consensus(first, consensus, clusters);
    }
    if (leads()) list_undominated(consensus, clusters);
  }

 private:
  /// A node (from 0) and its place in the stripes, kept together to spare a division at each step.
  struct Node {
    int index, slot, lane;
  };

  WARPSEQ_INLINE static bool leads() { return Team::rank() == 0; }
  WARPSEQ_INLINE static int lower(int a, int b) { return a < b ? a : b; }
  WARPSEQ_INLINE static int higher(int a, int b) { return a > b ? a : b; }

  [[nodiscard]] WARPSEQ_INLINE Node before(Node node) const {
    if (node.slot > 0) return {node.index - 1, node.slot - 1, node.lane};
    return {node.index - 1, matrix_.depth - 1, node.lane - 1};
  }
  [[nodiscard]] WARPSEQ_INLINE float transition(Node node, int which) const {
    return transitions_[transition_place(WARPSEQ_ON_GPU, node.slot, node.lane, which)];
  }
  /// A cell times a transition out of it.
  [[nodiscard]] WARPSEQ_INLINE float weight(const float* row, Node node, int state, int which) const {
    return node.index < 0 ? 0 : row[matrix_.offset(node.slot, state) + node.lane] * transition(node, which);
  }

  WARPSEQ_HD void sample_trace(int trace) {
    int row = task_.length, unscored = task_.length;
    for (bool in_c = true; row > 0; in_c = false) {
      for (; row > 0; --row) {
        const float stays = (in_c ? flanks_[row - 1].c : flanks_[row - 1].j) * lengths_.loop;
        if (random_.choose({stays, flanks_[row].e * lengths_.exit_to_c * flanks_[row].scale}) == 1) break;
      }
      Segment segment{0, 0, 0, 0, trace, -1};
      if (row == 0 || !sample_segment(row, segment)) break;
      if (leads() && segment_count_ < capacity_) segments_[segment_count_] = segment;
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
    const float* cells = matrix_.row(row);
    double sum = 0;
    for (int lap = 0; lap < 2; ++lap) {
      for (int slot = 0; slot < matrix_.depth; ++slot) {
        int passed = 0;
        for (int place = 0; place < 2 * kQuad; ++place) {
          sum += cells[matrix_.offset(slot, place < kQuad ? kMatch : kDelete) + place % kQuad] * share;
          passed += point < sum ? 0 : 1;
        }
        if (passed == 2 * kQuad) continue;
        node = {passed % kQuad * matrix_.depth + slot, slot, passed % kQuad};
        return passed < kQuad ? kMatch : kDelete;
      }
    }
    return kStates;
  }

  /// Walks from E at `row` back to B, and leaves in `counts_` how many residues each node emitted.
  WARPSEQ_HD bool sample_segment(int row, Segment& segment) {
    Node node{};
    int state = sample_end(row, node), emitted = 0;
    while (state != kStates && row > 0 && node.index >= 0) {
      if (state == kInsert) {
        const float* above = matrix_.row(--row);
        ++emitted;
        state = random_.choose({weight(above, node, kMatch, kMI), weight(above, node, kInsert, kII)});
        continue;
      }
      const Node left = before(node);
      if (leads()) counts_[node.index] = state == kMatch ? emitted + 1 : 0;
      emitted = 0;
      if (state == kMatch) {
        segment.from = row;
        segment.node_from = node.index;
        if (segment.to == 0) segment.to = row, segment.node_to = node.index;
        const float* above = matrix_.row(--row);
        const int choice = random_.choose({flanks_[row].b * transition(node, kBM), weight(above, left, kMatch, kMM),
                                           weight(above, left, kInsert, kIM), weight(above, left, kDelete, kDM)});
        state = choice == 0 ? kStates : choice - 1;
      } else {
        const float* here = matrix_.row(row);
        state = random_.choose({weight(here, left, kMatch, kMD), weight(here, left, kDelete, kDD)}) * kDelete;
      }
      node = left;
    }
    Team::sync();
    return segment.to > 0;
  }

  WARPSEQ_INLINE void add_ones(int begin, int end) const {
    for (int index = begin + Team::rank(); index < end; index += Team::kSize) scores_[index] += 1;
  }

  /// Adds to the segment's residues their odds under the match states that it used.
  WARPSEQ_HD void add_composition(const Segment& segment) const {
    constexpr int kEach = divide_up(kResidues, Team::kSize);
    const int first_residue = lower(Team::rank() * kEach, kResidues - kEach);
    const float share = 1 / static_cast<float>(segment.to - segment.from + 1);
    float sums[kQuad][kEach] = {};
    for (int lane = 0; lane < kQuad; ++lane) {
      const int end = lower(segment.node_to + 1, (lane + 1) * matrix_.depth);
      for (int node = higher(segment.node_from, lane * matrix_.depth); node < end; ++node) {
        const float usage = static_cast<float>(counts_[node]) * share;
        const float* odds = node_odds_ + node * kResidues + first_residue;
        for (int each = 0; each < kEach; ++each) sums[lane][each] += usage * odds[each];
      }
    }
    for (int each = 0; each < kEach && Team::rank() * kEach < kResidues; ++each) {
      residue_odds_[first_residue + each] = (sums[0][each] + sums[1][each]) + (sums[2][each] + sums[3][each]);
    }
    Team::sync();
    for (int index = segment.from + Team::rank(); index < segment.to; index += Team::kSize) {
      scores_[index] += composition_odds(residue_odds_, codes_[index]);
    }
    Team::sync();
  }

  WARPSEQ_INLINE static bool mostly(int overlap, int span, int other_span) {
    return static_cast<float>(overlap) / static_cast<float>(lower(span, other_span) + 1) >= 0.8F;
  }
  WARPSEQ_INLINE static bool overlap_in_target(const Segment& a, const Segment& b) {
    return mostly(lower(a.to, b.to) - higher(a.from, b.from) + 1, a.to - a.from, b.to - b.from);
  }
  WARPSEQ_INLINE static bool linked(const Segment& a, const Segment& b) {
    const auto near = [](int diagonal, int other) { return diagonal - other <= 4 && other - diagonal <= 4; };
    // HMMER's overlap in the model is one node short.
    return (near(a.from - a.node_from, b.from - b.node_from) || near(a.to - a.node_to, b.to - b.node_to)) &&
           overlap_in_target(a, b) &&
           mostly(lower(a.node_to, b.node_to) - higher(a.node_from, b.node_from), a.node_to - a.node_from,
                  b.node_to - b.node_from);
  }

  /// Marks every segment that a chain of links joins to segment `first`.
  WARPSEQ_HD void grow_cluster(int first) const {
    Team::sync();
    if (leads()) {
      segments_[first].cluster = queue_[0] = first;
      *queue_end_ = 1;
    }
    Team::sync();
    for (int next = 0, end = 1; next < end; ++next) {
      const Segment member = segments_[queue_[next]];
      for (int index = first + 1 + Team::rank(); index < segment_count_; index += Team::kSize) {
        Segment& other = segments_[index];
        if (other.cluster >= 0 || !linked(member, other)) continue;
        other.cluster = first;
        const bool same = other.from == member.from && other.to == member.to && other.node_from == member.node_from &&
                          other.node_to == member.node_to;
        if (!same) queue_[atomic_add(queue_end_, 1)] = index;
      }
      Team::sync();
      end = *queue_end_;
      Team::sync();
    }
  }

  /// The outermost value of an end point that at least `least` of a cluster's segments share, or else the commonest.
  WARPSEQ_HD int end_point(int cluster, int Segment::* field, int least, bool highest) const {
    int low = segments_[cluster].*field, high = low;
    for (int index = cluster; index < segment_count_; ++index) {
      if (segments_[index].cluster != cluster) continue;
      low = lower(low, segments_[index].*field);
      high = higher(high, segments_[index].*field);
    }
    for (int value = low; value <= high; ++value) counts_[value] = 0;
    for (int index = cluster; index < segment_count_; ++index) {
      if (segments_[index].cluster == cluster) ++counts_[segments_[index].*field];
    }
    int commonest = low;
    for (int step = 0; step <= high - low; ++step) {
      const int value = highest ? high - step : low + step;
      if (counts_[value] >= least) return value;
      if (counts_[low + step] > counts_[commonest]) commonest = low + step;
    }
    return commonest;
  }

  /// Keeps `list` in order of start.
  WARPSEQ_HD void add_consensus(int cluster, Segment* list, int& count) const {
    int traces = 0;
    for (int index = cluster, last = -1; index < segment_count_; ++index) {
      if (segments_[index].cluster != cluster || segments_[index].trace == last) continue;
      last = segments_[index].trace;
      ++traces;
    }
    if (traces < kLeastTraces) return;
    const int least = divide_up(traces, 50);
    const Segment consensus{end_point(cluster, &Segment::from, least, false),
                            end_point(cluster, &Segment::to, least, true),
                            end_point(cluster, &Segment::node_from, least, false),
                            end_point(cluster, &Segment::node_to, least, true),
                            traces,
                            0};
    if (consensus.from > consensus.to || consensus.node_from > consensus.node_to) return;
    int place = count++;
    for (; place > 0 && list[place - 1].from > consensus.from; --place) list[place] = list[place - 1];
    list[place] = consensus;
  }

  WARPSEQ_HD void list_undominated(Segment* list, int count) const {
    for (int first = 0; first < count; ++first) {
      for (int second = first + 1; second < count; ++second) {
        if (!overlap_in_target(list[first], list[second])) continue;
        list[list[first].trace > list[second].trace ? second : first].cluster = 1;
      }
      if (list[first].cluster == 0) {
        job_.envelopes.add({task_.origin, task_.start + list[first].from, task_.start + list[first].to, true});
      }
    }
  }

  const SampleEnsembles& job_;
  Task task_;
  Matrix matrix_;
  LengthModel lengths_;
  RandomStream random_;
  int capacity_ = 0, segment_count_ = 0;
  const float *transitions_ = nullptr, *node_odds_ = nullptr;
  const Flanks* flanks_ = nullptr;
  const uint8_t* codes_ = nullptr;
  float *scores_ = nullptr, *residue_odds_ = nullptr;
  Segment* segments_ = nullptr;
  int *queue_end_ = nullptr, *queue_ = nullptr, *counts_ = nullptr;
};

}  // namespace warpseq::hmm
