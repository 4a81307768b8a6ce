// Clusters the segments of a region's sampled traces by single linkage, and makes each large cluster an envelope.
#pragma once

#include <algorithm>

#include "kernels/hmm/team.hpp"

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

template <class Team>
class Clusters {
 public:
  /// `queue` has room for each segment, and `counts` for each row, node and trace.
  WARPSEQ_HD Clusters(Span<Segment> segments, int* queue, int* counts)
      : segments_(segments.data()), segment_count_(static_cast<int>(segments.size())), queue_(queue), counts_(counts) {}

  /// The team's leader calls `found` for each envelope. `consensus` has room for a segment in `kLeastTraces`.
  template <class Found>
  WARPSEQ_HD void find_envelopes(Segment* consensus, Found found) const {
    int count = 0;
    for (int first = next_unclustered(0); first < segment_count_; first = next_unclustered(first + 1)) {
      grow_cluster(first);
      add_consensus(first, consensus, count);
    }
    if (Team::leads()) list_undominated(consensus, count, found);
  }

 private:
  WARPSEQ_INLINE static bool mostly(int overlap, int span, int other_span) {
    // Spans have at most 20 bits, so this is what dividing floats and comparing with 0.8 gives.
    return 5 * overlap >= 4 * (std::min(span, other_span) + 1);
  }
  WARPSEQ_INLINE static bool overlap_in_target(const Segment& a, const Segment& b) {
    return mostly(std::min(a.to, b.to) - std::max(a.from, b.from) + 1, a.to - a.from, b.to - b.from);
  }
  WARPSEQ_INLINE static bool linked(const Segment& a, const Segment& b) {
    const auto near = [](int diagonal, int other) { return diagonal - other <= 4 && other - diagonal <= 4; };
    // HMMER's overlap in the model is one node short.
    return (near(a.from - a.node_from, b.from - b.node_from) || near(a.to - a.node_to, b.to - b.node_to)) &&
           overlap_in_target(a, b) &&
           mostly(std::min(a.node_to, b.node_to) - std::max(a.node_from, b.node_from), a.node_to - a.node_from,
                  b.node_to - b.node_from);
  }

  /// The first segment from `index` on that is in no cluster yet, or the count.
  [[nodiscard]] WARPSEQ_HD int next_unclustered(int index) const {
    for (;; index += Team::kSize) {
      const int own = index + Team::rank(), found = Team::first(own >= segment_count_ || segments_[own].cluster < 0);
      if (found < Team::kSize) return index + found;
    }
  }

  /// Marks every segment that a chain of links joins to segment `first`. Each thread takes a member from the queue, and
  /// together they try the free segments that overlap any of those.
  WARPSEQ_HD void grow_cluster(int first) const {
    Team::sync();
    if (Team::leads()) segments_[first].cluster = queue_[0] = first;
    for (int next = 0, end = 1; next < end;) {
      Team::sync();
      const Segment member = segments_[queue_[std::min(next + Team::rank(), end - 1)]];
      const int from = -Team::highest(-member.from), to = Team::highest(member.to);
      next = std::min(next + Team::kSize, end);
      Team::sync();
      for (int block = first + 1; block < segment_count_; block += Team::kSize) {
        const int index = block + Team::rank();
        const Segment own = index < segment_count_ ? segments_[index] : member;
        for (unsigned rest = Team::votes(own.cluster < 0 && own.from <= to && own.to >= from); rest != 0;
             rest &= rest - 1) {
          const int rank = Team::kSize > 1 ? lowest_bit(rest) : 0;
          const Segment other{Team::from(own.from, rank), Team::from(own.to, rank), Team::from(own.node_from, rank),
                              Team::from(own.node_to, rank)};
          if (Team::votes(linked(member, other)) == 0) continue;
          if (Team::rank() == rank) segments_[index].cluster = first;
          const bool same = other.from == member.from && other.to == member.to && other.node_from == member.node_from &&
                            other.node_to == member.node_to;
          if (Team::votes(same) != 0) continue;
          if (Team::leads()) queue_[end] = block + rank;
          ++end;
        }
      }
    }
    Team::sync();
  }

  template <class Visit>
  WARPSEQ_INLINE void for_each_member(int cluster, Visit visit) const {
    for (int index = cluster + Team::rank(); index < segment_count_; index += Team::kSize) {
      if (segments_[index].cluster == cluster) visit(segments_[index]);
    }
  }

  /// Sets `counts_`, from `low` to `high`, to how many of a cluster's segments have each value of `field`.
  WARPSEQ_HD void count_values(int cluster, int Segment::* field, int low, int high) const {
    Team::sync();
    for (int value = low + Team::rank(); value <= high; value += Team::kSize) counts_[value] = 0;
    Team::sync();
    for_each_member(cluster, [&](const Segment& member) { atomic_add(&counts_[member.*field], 1); });
    Team::sync();
  }

  /// The outermost value of an end point that at least `least` of a cluster's segments share, or else the commonest.
  WARPSEQ_HD int end_point(int cluster, int Segment::* field, int least, bool highest) const {
    int low = segments_[cluster].*field, high = low;
    for_each_member(cluster, [&](const Segment& member) {
      low = std::min(low, member.*field);
      high = std::max(high, member.*field);
    });
    low = -Team::highest(-low);
    high = Team::highest(high);
    count_values(cluster, field, low, high);
    int commonest = low;
    for (int step = 0; step <= high - low; ++step) {
      const int value = highest ? high - step : low + step;
      if (counts_[value] >= least) return value;
      if (counts_[low + step] > counts_[commonest]) commonest = low + step;
    }
    return commonest;
  }

  /// The leader keeps `list` in order of start.
  WARPSEQ_HD void add_consensus(int cluster, Segment* list, int& count) const {
    int members = 0, traces = 0;
    for_each_member(cluster, [&](const Segment&) { ++members; });
    if (Team::sum(members) < kLeastTraces) return;
    count_values(cluster, &Segment::trace, 0, kTraces - 1);
    for (int trace = Team::rank(); trace < kTraces; trace += Team::kSize) traces += counts_[trace] > 0 ? 1 : 0;
    traces = Team::sum(traces);
    if (traces < kLeastTraces) return;
    const int least = divide_up(traces, 50);
    const Segment consensus{end_point(cluster, &Segment::from, least, false),
                            end_point(cluster, &Segment::to, least, true),
                            end_point(cluster, &Segment::node_from, least, false),
                            end_point(cluster, &Segment::node_to, least, true),
                            traces,
                            0};
    if (!Team::leads() || consensus.from > consensus.to || consensus.node_from > consensus.node_to) return;
    int place = count++;
    for (; place > 0 && list[place - 1].from > consensus.from; --place) list[place] = list[place - 1];
    list[place] = consensus;
  }

  template <class Found>
  WARPSEQ_HD static void list_undominated(Segment* list, int count, Found found) {
    for (int first = 0; first < count; ++first) {
      for (int second = first + 1; second < count; ++second) {
        if (!overlap_in_target(list[first], list[second])) continue;
        list[list[first].trace > list[second].trace ? second : first].cluster = 1;
      }
      if (list[first].cluster == 0) found(list[first]);
    }
  }

  Segment* segments_;
  int segment_count_;
  int *queue_, *counts_;
};

}  // namespace warpseq::hmm
