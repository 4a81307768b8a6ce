// An adapter's first match along one diagonal, or along two with a gap between them.
#pragma once

#include "kernels/trim/adapter.hpp"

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

/// Where the adapter first starts.
template <class Team>
WARPSEQ_INLINE int find_leftmost(const Adapter& adapter, const uint8_t* bases, int length) {
  const Probe probe = adapter.probe;
  const int starts = length - adapter.min_overlap + 1;
  for (int start = -adapter.max_missing; start < std::min(0, starts); ++start) {
    if (matches_at(adapter, bases, length, start)) return 0;
  }
  const int probed = std::max(0, std::min(starts, length - probe.length + 1));
  const int found =
      find_probe<Team>(bases, 0, probed, probe, [&](int start) { return matches_at(adapter, bases, length, start); });
  if (found != kNowhere) return found;
  for (int start = probed; start < starts; ++start) {
    const int room = length - start;
    if (probe.mismatches(bases + start, room) <= adapter.max_errors[room]) return start;
  }
  return kNowhere;
}

}  // namespace warpseq::trim
