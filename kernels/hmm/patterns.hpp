// PROSITE patterns. One thread takes a pattern through a target with the shift-and recurrence
//   state = (state << 1 | 1) & accepts[residue]
// over the pattern's opening of fixed length, and tries the whole pattern only where that matches. Bound by the load
// from `accepts` in each step.
#pragma once

#include "kernels/hmm/model.hpp"

namespace warpseq::hmm {

/// The most residues that a pattern's match may span.
inline constexpr int kLongestMatch = 1000;

/// From `least` to `most` residues of a set, which has a bit for each code.
struct PatternElement {
  uint32_t codes = 0;
  int least = 1, most = 1;
};

struct Pattern {
  uint32_t first_element = 0;
  int element_count = 0;
  bool at_start = false, at_end = false;
  bool may_end_early = false;  ///< the target's end can stand for the last element
  int opening_length = 0;      ///< at most 32
  uint32_t accepts[kCodes] = {};
};

/// Positions count from 1.
struct PatternMatch {
  uint32_t target = 0;
  int from = 0, to = 0;
  uint32_t pattern = 0;
};

/// Lists every pair of start and end that a pattern matches, in any order.
struct FindPatterns {
  Span<const Pattern> patterns;
  Span<const PatternElement> elements;
  Targets set;
  Span<PatternMatch> matches;
  uint64_t* count = nullptr;  ///< goes on counting when `matches` is full

  [[nodiscard]] WARPSEQ_HD size_t size() const { return patterns.size() * set.targets.size(); }

  WARPSEQ_HD void operator()(size_t item) const {
    const auto index = static_cast<uint32_t>(item % patterns.size()),
               target = static_cast<uint32_t>(item / patterns.size());
    const Pattern& pattern = patterns[index];
    const uint8_t* codes = set.codes_of(set.targets[target]);
    if (pattern.at_start) return match_at(index, target, 0);
    const int length = set.targets[target].length, opening = pattern.opening_length;
    const uint32_t complete = opening > 0 ? 1U << (opening - 1) : 0;
    uint32_t state = 0;
    for (int position = 0; position < length; ++position) {
      state = (state << 1 | 1) & pattern.accepts[codes[position]];
      if ((state & complete) == complete) match_at(index, target, opening > 0 ? position + 1 - opening : position);
    }
  }

  WARPSEQ_HD void match_at(uint32_t index, uint32_t target, int start) const {
    const Pattern& pattern = patterns[index];
    const uint8_t* codes = set.codes_of(set.targets[target]) + start;
    const int room = set.targets[target].length - start;
    // Which lengths, from `low` to `high`, the elements so far can take.
    bool reached[kLongestMatch + 1];
    reached[0] = true;
    int low = 0, high = 0;
    for (int place = 0; place < pattern.element_count && low <= high; ++place) {
      const PatternElement element = elements[pattern.first_element + place];
      const bool optional_at_end = pattern.may_end_early && place + 1 == pattern.element_count;
      for (int length = high + 1; length <= high + element.most; ++length) reached[length] = false;
      for (int before = high; before >= low; --before) {
        if (!reached[before]) continue;
        reached[before] = element.least == 0 || (optional_at_end && before == room);
        for (int run = 1; run <= element.most && before + run <= room; ++run) {
          if ((element.codes >> codes[before + run - 1] & 1) == 0) break;
          if (run >= element.least) reached[before + run] = true;
        }
      }
      for (high += element.most; high >= low && !reached[high];) --high;
      while (low <= high && !reached[low]) ++low;
    }
    for (int length = low > 0 ? low : 1; length <= high; ++length) {
      if (!reached[length] || (pattern.at_end && length != room)) continue;
      const uint64_t slot = atomic_add(count, 1);
      if (slot < matches.size()) matches[slot] = {target, start + 1, start + length, index};
    }
  }
};

void run_cpu(const FindPatterns& job);
void run_gpu(Stream stream, const FindPatterns& job);

}  // namespace warpseq::hmm
