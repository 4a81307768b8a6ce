// The search that overlaps and adapters start from: the first place where up to 16 bases match with few mismatches.
//
// A back end's team adds it to those of kernels/stats/team.hpp, as
//   static int scan(const uint8_t* text, int from, int to, const Probe& probe);
// and both find exactly the places that `Probe::matches`.
#pragma once

#include "kernels/stats/team.hpp"

namespace warpseq::trim {

struct Probe {
  static constexpr int kMaxLength = 16;

  uint64_t words[2] = {};
  int length = 0;
  int max_mismatches = 0;

  [[nodiscard]] WARPSEQ_INLINE uint8_t base(int at) const {
    return static_cast<uint8_t>((at < 8 ? words[0] : words[1]) >> (at % 8 * 8));
  }
  /// Among the first `count` bases.
  [[nodiscard]] WARPSEQ_INLINE int mismatches(const uint8_t* text, int count) const {
    const uint64_t low = count > 0 ? nonzero_bytes(load_word(text) ^ words[0]) & first_bytes(count) : 0;
    const uint64_t high = count > 8 ? nonzero_bytes(load_word(text + 8) ^ words[1]) & first_bytes(count - 8) : 0;
    return count_ones(low | high >> 1);
  }
  [[nodiscard]] WARPSEQ_INLINE bool matches(const uint8_t* text) const {
    return mismatches(text, length) <= max_mismatches;
  }
};

WARPSEQ_INLINE Probe forward_probe(const uint8_t* begin, int length, int max_mismatches) {
  return {{load_word(begin), load_word(begin + 8)}, length, max_mismatches};
}

/// The reverse complement of the `length` bases before `end`.
WARPSEQ_INLINE Probe reverse_probe(const uint8_t* end, int length, int max_mismatches) {
  return {{reverse_complement(load_word(end - 8)), reverse_complement(load_word(end - 16))}, length, max_mismatches};
}

/// The first start from `from` up to `to` at which the probe matches and `accept(start)` agrees.
template <class Team, class Accept>
WARPSEQ_INLINE int find_probe(const uint8_t* text, int from, int to, const Probe& probe, Accept accept) {
  return Team::first(from, to, [&](int start, int end) {
    for (; start < end; ++start) {
      start = Team::scan(text, start, end, probe);
      if (start == kNowhere || accept(start)) return start;
    }
    return kNowhere;
  });
}

template <class Team>
WARPSEQ_INLINE int find_probe(const uint8_t* text, int from, int to, const Probe& probe) {
  return find_probe<Team>(text, from, to, probe, [](int) { return true; });
}

}  // namespace warpseq::trim
