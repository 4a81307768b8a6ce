// Finds a run's adapters in a read by their sequences, and cuts them off.
#pragma once

#include "kernels/trim/seeds.hpp"

namespace warpseq::trim {

template <class Team>
WARPSEQ_HD __attribute__((noinline)) Match find_best(const Adapter& adapter, const uint8_t* bases, int length) {
  return Aligner(adapter, bases, length).template run<Team>();
}

/// The best match of an adapter whose matches all have under `k` bases, and so no errors.
WARPSEQ_INLINE Match find_short(const Adapter& adapter, const uint8_t* bases, int length, int k) {
  const Freedom freedom = adapter.freedom;
  const auto same = [](const uint8_t* own, const uint8_t* read, int count) {
    // Case does not matter.
    return ((load_word(own) ^ load_word(read)) & every_byte(31) & first_bytes(count)) == 0;
  };
  for (int count = std::min(k - 1, length); count >= adapter.min_overlap; --count) {
    if (freedom.adapter_before && freedom.read_after && same(adapter.bases + adapter.length - count, bases, count))
      return {0, count, count, 0};
    if (freedom.adapter_after && freedom.read_before && same(adapter.bases, bases + length - count, count))
      return {length - count, length, count, 0};
  }
  return {};
}

/// Cuts one mate's adapters.
template <class Team>
class Matcher {
 public:
  WARPSEQ_INLINE Matcher(const Adapter* adapters, const MateRules& mate, const SeedTable& table, uint64_t* counts)
      : adapters_(adapters),
        first_(mate.first_adapter),
        end_(mate.adapter_end),
        k_(table.k),
        counts_(counts),
        candidates_(adapters, mate, table) {}

  /// Cuts the read, and returns whether it had an adapter.
  WARPSEQ_INLINE bool cut(Read& read, int rounds, bool cut_by_overlap) {
    candidates_.find(read);
    bool found = cut_leftmost(read, cut_by_overlap);
    for (int round = 0; round < rounds; ++round) {
      if (found) candidates_.find(read);
      if (!cut_best(read)) break;
      found = true;
    }
    return found;
  }

 private:
  WARPSEQ_INLINE bool count(int index) const {
    if (index >= 0 && Team::leads()) atomic_add(counts_ + index, 1);
    return index >= 0;
  }

  WARPSEQ_INLINE bool cut_leftmost(Read& read, bool cut_by_overlap) const {
    int first_start = kNowhere, winner = -1;
    for (int index = candidates_.next(first_); index < end_; index = candidates_.next(index + 1)) {
      const Adapter& adapter = adapters_[index];
      if (adapter.choice != Adapter::Choice::leftmost || (adapter.unless_overlap && cut_by_overlap)) continue;
      const int start = find_leftmost<Team>(adapter, read.bases + read.begin, read.size());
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
    const uint8_t* bases = read.bases + read.begin;
    const Match match = candidates_.may_match_long(index) ? find_best<Team>(adapter, bases, read.size())
                                                          : find_short(adapter, bases, read.size(), k_);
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
    for (int index = candidates_.next(first_); index < end_;
         index = candidates_.next(index + 1 + adapters_[index].linked)) {
      if (index > first_ && adapters_[index - 1].linked) --index;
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
  int first_, end_, k_;
  uint64_t* counts_;
  Candidates<Team> candidates_;
};

}  // namespace warpseq::trim
