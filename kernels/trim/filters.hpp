// The faults for which a read is dropped.
#pragma once

#include "kernels/trim/rules.hpp"

namespace warpseq::trim {

/// What every run counts of each read. A back end's team adds a quick way to get it, as
///   static Basics count_basics(const Read& read, int low_quality);
struct Basics {
  int low_bases = 0, unknown_bases = 0;
};

template <class Team>
WARPSEQ_INLINE int count_qualities_under(const Read& read, int quality) {
  return count_flagged<Team>(read.begin, read.end, [&](int at) {
    return bytes_under(load_word(read.qualities + at), quality + kPhredOffset);
  });
}

template <class Team>
WARPSEQ_INLINE bool has_low_run(const Read& read, Window run) {
  return Team::first(read.begin, read.end - run.size + 1, [&](int from, int to) {
           // A run that starts here holds its last base, so a good base there rules out all starts up to it.
           while (from < to) {
             int at = from + run.size - 1;
             while (at >= from && read.quality(at) < run.quality) --at;
             if (at < from) return from;
             from = at + 1;
           }
           return kNowhere;
         }) != kNowhere;
}

/// The sums that the filters judge. Those of a merged read come from its two parts.
struct Measures {
  int length = 0;
  Basics basics;
  int very_low_bases = 0, base_changes = 0;
  bool low_run = false;
  int64_t quality_sum = 0, expected_errors = 0;

  template <class Team>
  WARPSEQ_INLINE void add(const Filters& filters, const Read& read) {
    length += read.size();
    const Basics more = Team::count_basics(read, filters.low_quality);
    basics = {basics.low_bases + more.low_bases, basics.unknown_bases + more.unknown_bases};
    if (filters.min_mean_quality > 0) quality_sum += sum_qualities<Team>(read.qualities, read.begin, read.end);
    if (filters.min_base_quality > 0) very_low_bases += count_qualities_under<Team>(read, filters.min_base_quality);
    const bool too_few_for_run =
        filters.low_run.quality <= filters.low_quality && more.low_bases < filters.low_run.size;
    if (filters.low_run.size > 0 && !too_few_for_run) low_run |= has_low_run<Team>(read, filters.low_run);
    if (filters.min_complexity_percent >= 0) {
      base_changes += count_flagged<Team>(read.begin, read.end - 1, [&](int at) {
        return nonzero_bytes(load_word(read.bases + at) ^ load_word(read.bases + at + 1));
      });
    }
    if (filters.max_expected_errors >= 0) {
      expected_errors += static_cast<int64_t>(Team::sum(read.begin, read.end, [&](int from, int to) {
        uint64_t sum = 0;
        for (; from < to; ++from) sum += filters.error_of_quality[read.quality(from)];
        return sum;
      }));
    }
  }
};

/// A bit for each `Fault`.
using Faults = unsigned;

WARPSEQ_INLINE Faults find_faults(const Filters& filters, const Measures& read, bool had_adapter) {
  const int64_t length = read.length, low = read.basics.low_bases, unknown = read.basics.unknown_bases;
  const auto reaches = [&](int64_t count, double percent) {
    return percent > 0 && count > 0 && static_cast<double>(100 * count) >= percent * static_cast<double>(length);
  };
  Faults faults = 0;
  const auto note = [&](Fault fault, bool present) { faults |= static_cast<Faults>(present) << fault; };
  note(kTooShort, length < filters.min_length);
  note(kTooLong, length > filters.max_length);
  note(kHasAdapter, filters.drop_with_adapter && had_adapter);
  note(kLacksAdapter, filters.drop_without_adapter && !had_adapter);
  note(kAdapterDimer, had_adapter && length <= filters.max_dimer_length);
  if (length == 0) return faults;
  note(kManyN, unknown > filters.max_n);
  note(kHighNPercent,
       reaches(unknown, filters.failing_n_percent) ||
           (unknown > 0 && static_cast<double>(unknown) / static_cast<double>(length) > filters.max_n_fraction));
  note(kManyLowBases, 100 * low > filters.max_low_percent * length || reaches(low, filters.failing_low_percent));
  note(kLowMeanQuality, read.quality_sum < filters.min_mean_quality * length);
  note(kVeryLowBase, read.very_low_bases > 0);
  note(kLowQualityRun, read.low_run);
  note(kManyExpectedErrors, filters.max_expected_errors >= 0 && read.expected_errors > filters.max_expected_errors);
  note(kLowComplexity,
       filters.min_complexity_percent >= 0 &&
           (length == 1 || int64_t{100} * read.base_changes < filters.min_complexity_percent * (length - 1)));
  return faults;
}

inline constexpr Faults kQualityFaults = (1U << kLowComplexity) - (1U << kManyLowBases);

/// The fault that a read is blamed for, or -1: being a dimer comes first and quality next, as in fastp.
WARPSEQ_INLINE int main_fault(Faults faults) {
  if (faults >> kAdapterDimer & 1) return kAdapterDimer;
  return faults == 0 ? -1 : lowest_bit((faults & kQualityFaults) != 0 ? faults & kQualityFaults : faults);
}

WARPSEQ_INLINE format::Note note_for(int fault) {
  using format::Note;
  return fault < 0                 ? Note::mate_failed
         : fault < kTooShort       ? Note::too_many_n
         : fault == kTooShort      ? Note::too_short
         : fault == kTooLong       ? Note::too_long
         : fault < kLowComplexity  ? Note::low_quality
         : fault == kLowComplexity ? Note::low_complexity
                                   : Note::adapter;
}

}  // namespace warpseq::trim
