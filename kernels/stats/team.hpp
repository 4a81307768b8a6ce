// A team is the threads that work on one read: a single one, or on the GPU a warp where reads are long. All members run
// the same decisions on the same values, and split only the passes over the read. The leader alone writes.
#pragma once

#include <climits>

#include "kernels/stats/words.hpp"

namespace warpseq {

/// What a search returns when it finds nothing.
inline constexpr int kNowhere = INT_MAX;

struct Solo {
  WARPSEQ_INLINE static bool leads() { return true; }
  /// Orders the members' reads and writes of the text.
  WARPSEQ_INLINE static void wait() {}

  /// The sum of `part(from, to)` over pieces of the range, each starting a multiple of 8 after `begin`.
  template <class Part>
  WARPSEQ_INLINE static uint64_t sum(int begin, int end, Part part) {
    return part(begin, end);
  }
  /// The lowest result of `search(from, to)` over pieces of the range.
  template <class Search>
  WARPSEQ_INLINE static int first(int begin, int end, Search search) {
    return search(begin, end);
  }
  /// The union of the members' bits.
  WARPSEQ_INLINE static uint64_t unite(uint64_t bits) { return bits; }
};

/// Counts the bytes of a range that `flags(position)` marks in the word at that position.
template <class Team, class Flags>
WARPSEQ_INLINE int count_flagged(int begin, int end, Flags flags) {
  return static_cast<int>(Team::sum(begin, end, [=](int from, int to) -> uint64_t {
    return sum_words(from, to, [=](int at, uint64_t mask) { return count_ones(flags(at) & mask); });
  }));
}

template <class Team>
WARPSEQ_INLINE int64_t sum_qualities(const uint8_t* qualities, int begin, int end) {
  const uint64_t sum = Team::sum(begin, end, [=](int from, int to) {
    return sum_words(from, to,
                     [=](int at, uint64_t mask) -> uint64_t { return sum_bytes(load_word(qualities + at) & mask); });
  });
  return static_cast<int64_t>(sum) - int64_t{kPhredOffset} * (end - begin);
}

/// Adds to a job's counters: the worker's totals on the CPU, a block's 32-bit share of them on the GPU.
template <class Team, class Counter>
struct Tally {
  Counter* counters;

  WARPSEQ_INLINE void add(int counter, int amount = 1) const {
    if (Team::leads()) atomic_add(counters + counter, static_cast<Counter>(amount));
  }
};

}  // namespace warpseq
