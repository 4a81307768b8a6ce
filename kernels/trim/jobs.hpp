// The jobs of a trimming run. Trimming changes offsets, not text; only correction and `ShiftQualities` write to it.
#pragma once

#include "kernels/trim/adapter.hpp"

namespace warpseq::trim {

/// Decides each read's cut and output; see decide.hpp.
struct TrimReads {
  static constexpr unsigned kCounters = Counters::kCount;

  ReadBatch batch;
  const Rules* rules = nullptr;
  Span<const Adapter> adapters;
  SeedTable seed_table;
  Span<const Barcode> unwanted_barcodes;
  Span<const uint8_t> duplicates;  ///< for each read or pair, whether to drop it; may be empty

  Span<uint64_t> counters;
  Span<uint64_t> adapter_counts;
  Span<format::Cut> cuts[2];
  Span<stats::Stretch> kept[2];  ///< what counts as "after filtering"
  Span<stats::Stretch> lost[2];  ///< the rest, if all that is kept starts at a read's first base
  Span<format::Cut> overlaps;    ///< of first mates: the part that the second repeats exactly; may be empty

  [[nodiscard]] WARPSEQ_HD size_t size() const { return batch.size(); }
};

/// A hash of the bases of each read or pair, in one or two words.
struct Fingerprint {
  static constexpr unsigned kCounters = 1;

  ReadBatch batch;
  int words = 1;
  Span<uint64_t> hashes;
  Span<uint64_t> counters;  ///< none

  [[nodiscard]] WARPSEQ_HD size_t size() const { return batch.size(); }
};

template <class Team, class Counter>
WARPSEQ_INLINE void visit_read(const Fingerprint& job, size_t read, Tally<Team, Counter>) {
  for (int word = 0; word < job.words; ++word) {
    uint64_t hash = 0;
    for (int mate = 0; mate < job.batch.mate_count; ++mate) {
      const Span<const uint8_t> bases = job.batch.mates[mate].bases(read);
      const uint64_t seed = static_cast<uint64_t>(1 + 2 * word + mate) << 32;
      hash += Team::sum(0, static_cast<int>(bases.size()),
                        [&](int from, int to) { return hash_terms(bases.data(), from, to, seed); });
    }
    if (Team::leads()) job.hashes[read * job.words + word] = hash;
  }
}

/// Adds `shift` to every quality letter, and keeps the result printable.
struct ShiftQualities {
  Reads reads;
  int shift = 0;

  WARPSEQ_INLINE void apply(size_t read, unsigned first, unsigned step) const {
    const Span<uint8_t> qualities = reads.qualities(read);
    for (size_t at = first; at < qualities.size(); at += step) {
      qualities[at] = static_cast<uint8_t>(std::min(std::max(qualities[at] + shift, int{'!'}), int{'~'}));
    }
  }
};

/// Counts the reads by their lowest quality, and after that by their highest.
struct FindQualityRanges {
  static constexpr unsigned kCounters = 2 * stats::kQualityLevels;

  Reads reads;
  uint32_t max_length = 0;
  Span<uint64_t> counters;

  [[nodiscard]] WARPSEQ_HD size_t size() const { return reads.size(); }
};

template <class Team, class Counter>
WARPSEQ_INLINE void visit_read(const FindQualityRanges& job, size_t read, Tally<Team, Counter> tally) {
  const Span<const uint8_t> qualities = job.reads.qualities(read);
  // Each member of a team counts its piece as a read, which leaves the extremes the same.
  Team::sum(0, static_cast<int>(qualities.size()), [&](int from, int to) {
    if (from == to) return uint64_t{0};
    uint8_t lowest = '~', highest = '!';
    for (; from < to; ++from) {
      lowest = std::min(lowest, qualities[from]);
      highest = std::max(highest, qualities[from]);
    }
    atomic_add(tally.counters + lowest - kPhredOffset, Counter{1});
    atomic_add(tally.counters + stats::kQualityLevels + highest - kPhredOffset, Counter{1});
    return uint64_t{0};
  });
}

/// Finds one mate's reads again in the FASTQ text that their cuts gave.
struct LocateMerged {
  Span<const format::Cut> cuts, second_cuts;
  Span<const uint32_t> offsets;
  Span<ReadRecord> records;

  [[nodiscard]] WARPSEQ_HD size_t size() const { return records.size(); }
  WARPSEQ_HD void operator()(size_t read) const {
    const format::Cut cut = cuts[read], rest = cut.merged ? second_cuts[read] : format::Cut{};
    const auto length = static_cast<uint32_t>(cut.end - cut.begin + rest.end - rest.begin);
    const uint32_t qualities = offsets[read + 1] - 1 - length;
    records[read] =
        offsets[read] == offsets[read + 1] ? ReadRecord{} : ReadRecord{0, 0, qualities - 3 - length, qualities, length};
  }
};

/// Counts the 5-mers in stretches of the first `count` reads.
struct CountKmers {
  static constexpr int kLength = 5;
  static constexpr unsigned kCounters = 1U << 2 * kLength;

  Reads reads;
  Span<const stats::Stretch> stretches;  ///< none for whole reads
  size_t count = 0;
  Span<uint64_t> counters;

  [[nodiscard]] WARPSEQ_HD size_t size() const { return count; }
};

template <class Team, class Counter>
WARPSEQ_INLINE void visit_read(const CountKmers& job, size_t read, Tally<Team, Counter> tally) {
  const Span<const uint8_t> bases = job.reads.bases(read);
  const stats::Stretch stretch =
      job.stretches.empty() ? stats::Stretch{0, static_cast<int>(bases.size())} : job.stretches[read];
  unsigned kmer = 0;
  for (int at = stretch.begin, run = 0; at < std::min(stretch.end, int{stats::kExactCycles}); ++at) {
    kmer = (kmer << 2 | base_code(bases[at])) % CountKmers::kCounters;
    run = is_called(bases[at]) ? run + 1 : 0;
    if (run >= CountKmers::kLength) tally.add(static_cast<int>(kmer));
  }
}

void run_cpu(const TrimReads& job);
void run_gpu(Stream stream, const TrimReads& job);
void run_cpu(const Fingerprint& job);
void run_gpu(Stream stream, const Fingerprint& job);
void run_cpu(const ShiftQualities& job);
void run_gpu(Stream stream, const ShiftQualities& job);
void run_cpu(const FindQualityRanges& job);
void run_gpu(Stream stream, const FindQualityRanges& job);
void run_cpu(const LocateMerged& job);
void run_gpu(Stream stream, const LocateMerged& job);
void run_cpu(const CountKmers& job);
void run_gpu(Stream stream, const CountKmers& job);

/// For the host: the fragment length of two whole reads by their overlap alone, or -1.
int overlap_fragment(Span<uint8_t> first, Span<uint8_t> second);

}  // namespace warpseq::trim
