// Finds a run's adapters in a read by their sequences, and cuts them off.
#pragma once

#include "kernels/trim/align.hpp"

namespace warpseq::trim {

/// Between the adapter's bases from `begin` up to `end` and the read's, if the adapter starts at `start`.
WARPSEQ_INLINE int adapter_mismatches(const Adapter& adapter, const uint8_t* start, int begin, int end) {
  if (adapter.plain) return count_mismatches(start + begin, adapter.bases + begin, end - begin);
  int mismatches = 0;
  for (int at = begin; at < end; ++at) mismatches += !adapter.accepts(at, start[at]);
  return mismatches;
}

WARPSEQ_INLINE bool holds_seed(const Adapter& adapter, const uint8_t* start, int begin, int end) {
  int run = 0;
  for (int at = begin; at < end && run < adapter.seed_length; ++at) run = adapter.accepts(at, start[at]) ? run + 1 : 0;
  return run >= adapter.seed_length;
}

/// Whether the adapter starts at `start`, with one gap, in the `room` bases that are left of the read.
WARPSEQ_HD inline __attribute__((noinline)) bool matches_with_gap(const Adapter& adapter, const uint8_t* start,
                                                                  int room) {
  for (int shift = -adapter.max_indels; shift <= adapter.max_indels; ++shift) {
    // The adapter's bases before `split` lie on the first diagonal, and those from `split + deleted` on the second.
    const int deleted = std::max(0, -shift), end = std::min(adapter.length, room - shift);
    if (shift == 0 || end < 2 * kGapFlank + deleted) continue;
    int mismatches = adapter_mismatches(adapter, start, 0, kGapFlank) +
                     adapter_mismatches(adapter, start + shift, kGapFlank + deleted, end);
    for (int split = kGapFlank; split + deleted + kGapFlank <= end; ++split) {
      if (mismatches <= adapter.allowed(0, end) &&
          (holds_seed(adapter, start, 0, split) || holds_seed(adapter, start + shift, split + deleted, end))) {
        return true;
      }
      mismatches +=
          !adapter.accepts(split, start[split]) - !adapter.accepts(split + deleted, start[split + deleted + shift]);
    }
  }
  return false;
}

WARPSEQ_INLINE bool matches_at(const Adapter& adapter, const uint8_t* bases, int length, int start) {
  const int room = length - start, end = std::min(adapter.length, room);
  if (adapter_mismatches(adapter, bases + start, std::max(0, -start), end) <= adapter.allowed(0, end) &&
      (room <= adapter.length || holds_seed(adapter, bases + start, 0, end))) {
    return true;
  }
  return adapter.max_indels > 0 && matches_with_gap(adapter, bases + start, room);
}

/// Where the adapter first starts. With `inside` false, it is known to have no whole match.
template <class Team>
WARPSEQ_INLINE int find_leftmost(const Adapter& adapter, const uint8_t* bases, int length, bool inside) {
  const Probe probe = adapter.probe;
  const int starts = length - adapter.min_overlap + 1;
  for (int start = -adapter.max_missing; start < std::min(0, starts); ++start) {
    if (matches_at(adapter, bases, length, start)) return 0;
  }
  const int probed = std::max(0, std::min(starts, length - probe.length + 1));
  const int found = find_probe<Team>(bases, inside ? 0 : std::max(0, length - adapter.length + 1), probed, probe,
                                     [&](int start) { return matches_at(adapter, bases, length, start); });
  if (found != kNowhere) return found;
  for (int start = probed; start < starts; ++start) {
    const int room = length - start;
    if (probe.mismatches(bases + start, room) <= adapter.max_errors[room]) return start;
  }
  return kNowhere;
}

template <class Team>
WARPSEQ_HD __attribute__((noinline)) Match find_best(const Adapter& adapter, const uint8_t* bases, int length,
                                                     bool inside) {
  return Aligner(adapter, bases, length).template run<Team>(inside);
}

/// The run's adapters, and for one read, those that may match whole.
template <class Team>
class Matcher {
 public:
  WARPSEQ_INLINE Matcher(const Adapter* adapters, const MateRules& mate, uint64_t* counts)
      : adapters_(adapters), first_(mate.first_adapter), end_(mate.adapter_end), counts_(counts) {}

  /// Cuts the read, and returns whether it had an adapter.
  WARPSEQ_INLINE bool cut(Read& read, const SeedTable& table, int rounds, bool cut_by_overlap) {
    if (table.whole.k > 0) look_up_seeds(table, read);
    bool found = cut_leftmost(read, table, cut_by_overlap);
    for (int round = 0; round < rounds && cut_best(read); ++round) found = true;
    return found;
  }

 private:
  static constexpr int kShortRead = 16;

  [[nodiscard]] WARPSEQ_INLINE bool may_be_inside(int index) const {
    return !adapters_[index].seeded || (seeded_[index / 64] >> (index % 64) & 1);
  }

  WARPSEQ_INLINE void look_up_seeds(const SeedTable& table, const Read& read) {
    for (int word = first_ / 64; word * 64 < end_; ++word) seeded_[word] = 0;
    look_up(table.whole, read, read.begin, read.end);
    // A read that lacks an adapter's start and ends before its end may hold no seed at all.
    for (int word = first_ / 64; table.edge.k > 0 && read.size() < kShortRead && word * 64 < end_; ++word)
      seeded_[word] = ~uint64_t{0};
    if (table.edge.k > 0) {
      const int front_end = std::min(read.end, read.begin + table.edge_reach);
      look_up(table.edge, read, read.begin, front_end);
      look_up(table.edge, read, std::max(std::max(read.begin, front_end - table.edge.k), read.end - table.edge_reach),
              read.end);
    }
    for (int word = first_ / 64; word * 64 < end_; ++word) seeded_[word] = Team::unite(seeded_[word]);
  }

  WARPSEQ_INLINE void look_up(const SeedIndex index, const Read read, int begin, int end) {
    Team::sum(begin, end - index.k + 1, [&](int from, int to) {
      const unsigned mask = (1U << 2 * index.k) - 1;
      unsigned kmer = 0;
      for (int at = from; at < from + index.k - 1; ++at) kmer = kmer << 2 | base_code(read.bases[at]);
      for (; from < to; ++from) {
        kmer = (kmer << 2 | base_code(read.bases[from + index.k - 1])) & mask;
        for (uint32_t seed = index.starts[kmer]; seed < index.starts[kmer + 1]; ++seed) {
          note_seed(index.seeds[seed].adapter, read, from - index.seeds[seed].offset);
        }
      }
      return uint64_t{0};
    });
  }

  /// A match on one diagonal is checked at once.
  WARPSEQ_INLINE void note_seed(int index, const Read& read, int start) {
    if (index < first_ || index >= end_) return;
    const Adapter& adapter = adapters_[index];
    if (adapter.choice == Adapter::Choice::leftmost) {
      const int room = read.end - start;
      if (start < read.begin - adapter.max_missing || room < adapter.min_overlap) return;
      const int probed = std::min(room, adapter.probe.length);
      if (start >= read.begin && adapter.probe.mismatches(read.bases + start, probed) > adapter.probe.max_mismatches)
        return;
      if (!matches_at(adapter, read.bases + read.begin, read.size(), start - read.begin)) return;
    }
    seeded_[index / 64] |= uint64_t{1} << (index % 64);
  }

  /// The next adapter from `index` on that may match.
  [[nodiscard]] WARPSEQ_INLINE int next_adapter(const SeedTable& table, int index) const {
    for (; table.edge.k > 0 && index < end_; index = index / 64 * 64 + 64) {
      const uint64_t later = (seeded_[index / 64] | table.without_edge_seeds[index / 64]) >> (index % 64);
      if (later != 0) return index + lowest_bit(later);
    }
    return index;
  }

  WARPSEQ_INLINE bool count(int index) const {
    if (index >= 0 && Team::leads()) atomic_add(counts_ + index, 1);
    return index >= 0;
  }

  WARPSEQ_INLINE bool cut_leftmost(Read& read, const SeedTable& table, bool cut_by_overlap) const {
    int first_start = kNowhere, winner = -1;
    for (int index = next_adapter(table, first_); index < end_; index = next_adapter(table, index + 1)) {
      const Adapter& adapter = adapters_[index];
      if (adapter.choice != Adapter::Choice::leftmost || (adapter.unless_overlap && cut_by_overlap)) continue;
      const int start = find_leftmost<Team>(adapter, read.bases + read.begin, read.size(), may_be_inside(index));
      if (start >= first_start) continue;
      first_start = start;
      winner = index;
    }
    if (winner >= 0) read.end = read.begin + first_start;
    return count(winner);
  }

  /// Cuts one adapter off `read`, and adds its match to `sum`.
  WARPSEQ_INLINE bool cut_one(int index, Read& read, Match& sum) const {
    const Adapter& adapter = adapters_[index];
    const Match match = find_best<Team>(adapter, read.bases + read.begin, read.size(), may_be_inside(index));
    if (!match.found()) return false;
    if (adapter.side == Side::front || (adapter.side == Side::anywhere && match.begin == 0)) {
      read.begin += match.end;
    } else {
      read.end = read.begin + match.begin;
    }
    sum = {0, 0, sum.score + match.score, sum.errors + match.errors};
    return true;
  }

  WARPSEQ_INLINE bool cut_best(Read& read) const {
    Read best_rest = read;
    Match best;
    int winner = -1;
    for (int index = first_; index < end_; index += adapters_[index].linked ? 2 : 1) {
      if (adapters_[index].choice != Adapter::Choice::best) continue;
      Read rest = read;
      Match match;
      bool complete = true;
      for (int part = index; complete && part <= index + adapters_[index].linked; ++part) {
        complete = cut_one(part, rest, match) || !adapters_[part].required;
      }
      if (!complete || !match.found()) continue;
      if (best.found() && (match.score < best.score || (match.score == best.score && match.errors >= best.errors)))
        continue;
      best = match;
      best_rest = rest;
      winner = index;
    }
    read = best_rest;
    return count(winner);
  }

  const Adapter* adapters_;
  int first_, end_;
  uint64_t* counts_;
  uint64_t seeded_[SeedTable::kMaxAdapters / 64];
};

}  // namespace warpseq::trim
