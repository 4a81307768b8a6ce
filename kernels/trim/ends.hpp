// Cuts at a read's ends by position, quality and runs of one base. Each gives fastp's or cutadapt's result.
#pragma once

#include "kernels/trim/rules.hpp"

namespace warpseq::trim {

/// The first of `count` windows whose mean quality reaches the window's, or with `good` false, does not. Window i
/// starts `i * step` from `qualities`, and runs in the direction of `step`.
template <class Team>
WARPSEQ_INLINE int find_window(const uint8_t* qualities, int step, int count, Window window, bool good) {
  const int needed = (window.quality + kPhredOffset) * window.size;
  return Team::first(0, count, [=](int from, int to) {
    int sum = 0;
    for (int at = from; at < from + window.size - 1; ++at) sum += qualities[ptrdiff_t{at} * step];
    for (; from < to; ++from) {
      sum += qualities[ptrdiff_t{from + window.size - 1} * step];
      if ((sum >= needed) == good) return from;
      sum -= qualities[ptrdiff_t{from} * step];
    }
    return kNowhere;
  });
}

/// The fixed and sliding-window cuts; false if they leave nothing. As in fastp, a read's last window is not examined,
/// and a cut that moves an end also takes all but the last base of the first good window.
template <class Team>
WARPSEQ_INLINE bool cut_ends(const Rules& rules, const MateRules& mate, Read& read) {
  if (read.size() - mate.front < mate.tail) return false;
  int begin = read.begin + mate.front, end = read.end - mate.tail;
  const Window front = rules.cut_front, right = rules.cut_right, tail = rules.cut_tail;
  if (front.size > 0) {
    const int windows = end - begin - front.size;
    if (windows <= 0) return false;
    begin += std::min(windows, find_window<Team>(read.qualities + begin, 1, windows, front, true));
    if (begin > read.begin) begin += front.size - 1;
    while (begin < read.end && read.bases[begin] == 'N') ++begin;
  }
  if (right.size > 0) {
    const int windows = end - begin - right.size;
    if (windows <= 0) return false;
    const int poor = find_window<Team>(read.qualities + begin, 1, windows, right, false);
    if (poor != kNowhere) {
      for (end = begin + poor; end < read.end - 1 && read.quality(end) >= right.quality;) ++end;
    }
  } else if (tail.size > 0) {
    const int windows = end - begin - tail.size;
    if (windows <= 0) return false;
    end -= std::min(windows, find_window<Team>(read.qualities + end - 1, -1, windows, tail, true));
    if (end < read.end) end -= tail.size - 1;
    while (end > begin && read.bases[end - 1] == 'N') --end;
  }
  if (front.size + right.size + tail.size > 0 && (end <= begin || begin >= read.end - 1)) return false;
  read.begin = begin;
  read.end = end;
  return true;
}

/// BWA's rule: how many bases to cut so that the sum of `shortfall(i)` over them is highest. It stops where that sum
/// turns negative.
template <class Shortfall>
WARPSEQ_INLINE int poor_stretch(int size, Shortfall shortfall) {
  int64_t sum = 0, best = 0;
  int length = 0;
  for (int at = 0; at < size && sum >= 0; ++at) {
    sum += shortfall(at);
    if (sum > best) {
      best = sum;
      length = at + 1;
    }
  }
  return length;
}

WARPSEQ_INLINE void cut_by_quality_sums(const Rules& rules, const MateRules& mate, Read& read) {
  if (rules.dark_cycle_cutoff > 0) {
    read.end -= poor_stretch(read.size(), [&](int back) {
      const int at = read.end - 1 - back;
      return read.bases[at] == 'G' ? 1 : rules.dark_cycle_cutoff - read.quality(at);
    });
  }
  if (mate.front_cutoff + mate.tail_cutoff == 0) return;
  const int front =
      poor_stretch(read.size(), [&](int at) { return mate.front_cutoff - read.quality(read.begin + at); });
  const int tail =
      poor_stretch(read.size(), [&](int at) { return mate.tail_cutoff - read.quality(read.end - 1 - at); });
  read.begin += front;
  read.cut_at(read.end - tail);
}

inline constexpr int kTailBasesPerMismatch = 8, kMaxTailMismatches = 5;

/// Where a tail of at least `min_length` G starts; the read's end without one.
WARPSEQ_INLINE int poly_g_start(const Read& read, int min_length) {
  if (read.size() < min_length) return read.end;
  // Most reads show in their last eight bases that they have too many others.
  const int others = count_ones(nonzero_bytes(load_word(read.bases + read.end - 8) ^ every_byte('G')));
  if (min_length >= 8 && others > min_length / kTailBasesPerMismatch) return read.end;
  int start = read.end - 1, mismatches = 0, seen = 1;
  for (; seen <= read.size(); ++seen) {
    if (read.bases[read.end - seen] == 'G') {
      start = read.end - seen;
    } else {
      ++mismatches;
    }
    if (mismatches > kMaxTailMismatches || (seen >= min_length && mismatches > seen / kTailBasesPerMismatch)) break;
  }
  return seen > min_length ? start : read.end;
}

/// Cuts a tail of any one base, in which N counts as that base. Returns its code, or -1 without one.
WARPSEQ_INLINE int cut_poly_x(Read& read, int min_length) {
  int counts[4] = {}, seen = 1;
  const auto most = [&] { return std::max(std::max(counts[0], counts[1]), std::max(counts[2], counts[3])); };
  for (; seen <= read.size(); ++seen) {
    const uint8_t base = read.bases[read.end - seen];
    counts[0] += base == 'A' || base == 'N';
    counts[1] += base == 'T' || base == 'N';
    counts[2] += base == 'C' || base == 'N';
    counts[3] += base == 'G' || base == 'N';
    const int allowed = std::min(int{kMaxTailMismatches}, seen / kTailBasesPerMismatch);
    if (seen - most() > allowed && (seen > kTailBasesPerMismatch || seen >= min_length - 1)) break;
  }
  if (seen < min_length) return -1;
  const uint8_t base = counts[0] == most() ? 'A' : counts[1] == most() ? 'T' : counts[2] == most() ? 'C' : 'G';
  int start = read.end - std::min(seen, read.size());
  while (start < read.end && read.bases[start] != base) ++start;
  read.end = start;
  return static_cast<int>(base_code(base));
}

/// Cuts a poly-A tail, or from a second mate a poly-T head: the best-scoring one of three or more bases, at 1 a match
/// and -2 a mismatch, with at most a fifth mismatches.
WARPSEQ_INLINE void cut_poly_a(Read& read, bool second_mate) {
  int mismatches = 0, best_score = 0, length = 0;
  for (int seen = 1; seen <= read.size() && 5 * mismatches <= read.size(); ++seen) {
    mismatches += second_mate ? read.bases[read.begin + seen - 1] != 'T' : read.bases[read.end - seen] != 'A';
    if (seen - 3 * mismatches > best_score && 5 * mismatches <= seen) {
      best_score = seen - 3 * mismatches;
      length = seen;
    }
  }
  if (length < 3) return;
  if (second_mate) {
    read.begin += length;
  } else {
    read.end -= length;
  }
}

WARPSEQ_INLINE void cut_flanking_n(Read& read) {
  while (read.size() > 0 && read.bases[read.begin] == 'N') ++read.begin;
  while (read.size() > 0 && read.bases[read.end - 1] == 'N') --read.end;
}

}  // namespace warpseq::trim
