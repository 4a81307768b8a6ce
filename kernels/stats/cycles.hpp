// Bases and qualities by cycle: counts[bin(cycle)] += the base and its quality, over stretches of reads.
//
// The first 999 cycles have a bin each, and are counted column by column: a lane owns a cycle and keeps its sums in
// registers while reads pass. Each later decade has 900 bins, whose borders are round numbers and so also those of
// FastQC's groups. Bound by loads: two bytes for each base.
#pragma once

#include "kernels/base/stream.hpp"
#include "kernels/fastq/reads.hpp"
#include "kernels/stats/words.hpp"

namespace warpseq::stats {

inline constexpr int kExactCycles = 999;
inline constexpr int kBinsPerDecade = 900;
inline constexpr int kQualityLevels = 94;
/// FastQC takes the mean and the percentiles of each cycle before it averages a group. So cycles in wide bins keep
/// their own counts of qualities up to the first of these borders of bins, and their own sums up to the second.
inline constexpr int kCountedCycles = 99'999, kSummedCycles = 999'999;

/// Cycles and bins count from 0.
WARPSEQ_INLINE constexpr int bin_of_cycle(int cycle) {
  int position = cycle + 1, decades = 0;
  for (; position > kExactCycles; position /= 10) ++decades;
  return decades * kBinsPerDecade + position - 1;
}

WARPSEQ_INLINE constexpr int first_cycle_of_bin(int bin) {
  int width = 1;
  for (; bin >= kExactCycles; bin -= kBinsPerDecade) width *= 10;
  return (bin + 1) * width - 1;
}

WARPSEQ_INLINE constexpr int bins_for_length(uint32_t length) {
  return length == 0 ? 0 : bin_of_cycle(static_cast<int>(length) - 1) + 1;
}

/// The counters of one bin. Those of single bases are in the order of `base_code`.
enum CycleField {
  kBases,
  kBasesOfCode,
  kQualitySum = kBasesOfCode + 4,
  kQualitySumOfCode,
  kUnknownBases = kQualitySumOfCode + 4,
  kQ20Bases,
  kQ30Bases,
  kCycleFields
};

template <class Counter>
WARPSEQ_INLINE void count_base(Counter (&fields)[kCycleFields], uint8_t letter, unsigned quality) {
  const uint8_t base = upper_case(letter);
  const uint8_t bases[] = {'A', 'C', 'T', 'G'};
  fields[kBases] += 1;
  fields[kQualitySum] += quality;
  for (int code = 0; code < 4; ++code) {
    fields[kBasesOfCode + code] += base == bases[code];
    fields[kQualitySumOfCode + code] += base == bases[code] ? quality : 0;
  }
  fields[kUnknownBases] += base == 'N';
  fields[kQ20Bases] += quality >= 20;
  fields[kQ30Bases] += quality >= 30;
}

/// Positions in a read, from `begin` up to `end`.
struct Stretch {
  int begin = 0;
  int end = 0;
};

/// A stretch whose pointers stand at cycle 0.
struct CycleRow {
  const uint8_t* bases;
  const uint8_t* qualities;
  int begin, end;
};

struct CountCycles {
  Reads reads;
  Span<const Stretch> stretches;  ///< one for each read; none for whole reads
  bool renumber = false;          ///< a stretch starts at cycle 0, rather than at its place in the read
  uint32_t max_length = 0;
  Span<uint64_t> fields;            ///< [bin][CycleField], added to
  Span<uint64_t> quality_counts;    ///< [bin][quality], added to; may be empty. Leaves out the cycles of `late_counts`
  Span<uint32_t> late_counts = {};  ///< with it: [cycle][quality], from `kExactCycles` up to `kCountedCycles`
  Span<uint64_t> late_sums = {};    ///< with it: [cycle] for qualities, from there up to `kSummedCycles`

  /// Counts a quality in a wide bin.
  WARPSEQ_INLINE void count_late_quality(int cycle, int bin, unsigned quality) const {
    if (cycle < kCountedCycles) {
      atomic_add(&late_counts[cycle * kQualityLevels + quality], 1);
      return;
    }
    atomic_add(&quality_counts[bin * kQualityLevels + quality], 1);
    if (cycle < kSummedCycles) atomic_add(&late_sums[cycle], quality);
  }

  [[nodiscard]] WARPSEQ_INLINE CycleRow row(size_t read) const {
    const ReadRecord& record = reads.records[read];
    const Stretch stretch = stretches.empty() ? Stretch{0, static_cast<int>(record.length)} : stretches[read];
    const int shift = renumber ? stretch.begin : 0;
    const uint8_t* text = reads.text.data() + shift;
    return {text + record.bases, text + record.qualities, stretch.begin - shift, stretch.end - shift};
  }
};

void run_cpu(const CountCycles& job);
void run_gpu(Stream stream, const CountCycles& job);

}  // namespace warpseq::stats
