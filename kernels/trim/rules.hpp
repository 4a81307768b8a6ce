// What a run does to each read, as plain data for either back end.
#pragma once

#include "kernels/format/cut.hpp"
#include "kernels/stats/cycles.hpp"
#include "kernels/trim/probe.hpp"

namespace warpseq::trim {

inline constexpr int kUnlimited = INT_MAX;

struct Window {
  int size = 0;  ///< 0 for no such cut
  int quality = 0;
};

struct MateRules {
  int umi_bases = 0;  ///< with those skipped after it
  int front = 0, tail = 0;
  int front_cutoff = 0, tail_cutoff = 0;  ///< of BWA's quality trimming
  int max_length = kUnlimited;
  int first_adapter = 0, adapter_end = 0;  ///< its part of the run's adapters
};

/// fastp's test for an overlap: over `min_length` bases, with few mismatches in the first 50.
struct OverlapRule {
  int min_length = 30;
  int max_mismatches = 5;
  int max_mismatch_percent = 20;
};

/// The first bases of a library kit's two adapters.
struct Kit {
  Probe heads[2];
};

struct FragmentRules {
  static constexpr int kMaxKits = 8;

  bool cut = false;
  /// Also cut short or damaged overlaps, where an adapter follows them.
  bool adapter_suffices = true;
  /// Cut a clean overlap that is no repeat, whatever follows it.
  bool overlap_suffices = true;
  int kit_count = 0;
  Kit kits[kMaxKits];  ///< the sample's own first
};

/// A read's faults. A pair is counted under the highest of them, as in fastp, whose order this is.
enum Fault {
  kManyN,
  kHighNPercent,
  kTooShort,
  kTooLong,
  kManyLowBases,
  kLowMeanQuality,
  kVeryLowBase,
  kLowQualityRun,
  kManyExpectedErrors,
  kLowComplexity,
  kHasAdapter,
  kLacksAdapter,
  kAdapterDimer,
  kFaults
};

inline constexpr int kErrorFractionBits = 36;

struct Filters {
  int low_quality = 15;
  int max_low_percent = 100;       ///< more fails
  double failing_low_percent = 0;  ///< as much fails; 0 for no such rule
  int min_mean_quality = 0;
  int min_base_quality = 0;
  Window low_run;
  int max_n = kUnlimited;
  double failing_n_percent = 0;
  double max_n_fraction = 1;
  int min_length = 0, max_length = kUnlimited;
  int max_dimer_length = -1;
  int min_complexity_percent = -1;
  int64_t max_expected_errors = -1;  ///< in units of 2^-kErrorFractionBits, as is the table
  int64_t error_of_quality[stats::kQualityLevels] = {};
  bool drop_with_adapter = false, drop_without_adapter = false;
};

/// Which mates' faults fail a pair.
enum class PairFilter : uint8_t { any, both, first };

/// The output for each kind of read.
struct Routes {
  uint8_t passed[2] = {format::kNoOutput, format::kNoOutput};
  uint8_t unpaired[2] = {format::kNoOutput, format::kNoOutput};
  uint8_t failed = format::kNoOutput;
  uint8_t merged = format::kNoOutput;
};

struct Barcode {
  static constexpr int kMaxLength = 62;

  uint8_t mate = 0, length = 0;
  uint8_t bases[kMaxLength] = {};
};

struct Rules {
  MateRules mates[2];
  Window cut_front, cut_tail, cut_right;
  int dark_cycle_cutoff = 0;
  int poly_g = 0, poly_x = 0;  ///< the shortest tails to cut; 0 for none
  bool poly_a = false, trim_n = false;
  OverlapRule overlap;
  FragmentRules fragment;
  int adapter_rounds = 1;
  bool correct = false, merge = false, merge_includes_unmerged = false;
  int barcode_mismatches = 0;
  Filters filters;
  PairFilter pair_filter = PairFilter::any;
  Routes routes;
};

/// The counters of a run; all count reads unless they say otherwise.
struct Counters {
  static constexpr int kMaxInsertSize = 512;

  enum Index {
    kPassed,
    kFailed,                        ///< by the fault that failed the read or its pair
    kBreaking = kFailed + kFaults,  ///< by each of the read's own faults
    kBarcodeFiltered = kBreaking + kFaults,
    kDuplicates,
    kAdapterReads,
    kAdapterBases,
    kOverlapCuts,  ///< for each mate
    kPolyGReads = kOverlapCuts + 2,
    kPolyGBases,
    kPolyXReads,  ///< by base code
    kPolyXBases = kPolyXReads + 4,
    kCorrectedReads = kPolyXBases + 4,
    kCorrectedBases,
    kMergedPairs,
    kKept,                     ///< for each mate
    kInsertSizes = kKept + 2,  ///< pairs; the last is for unknown sizes
    kCount = kInsertSizes + kMaxInsertSize + 1
  };
};

/// A read and the part of it that is still kept.
struct Read {
  uint8_t* bases = nullptr;
  uint8_t* qualities = nullptr;
  int length = 0;
  int begin = 0, end = 0;

  [[nodiscard]] WARPSEQ_INLINE int size() const { return end - begin; }
  [[nodiscard]] WARPSEQ_INLINE int quality(int at) const { return qualities[at] - kPhredOffset; }
  WARPSEQ_INLINE void cut_at(int position) { end = std::max(begin, std::min(end, position)); }
};

}  // namespace warpseq::trim
