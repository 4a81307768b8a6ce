// What qc measures of each read as a whole: mean quality, GC, the first place of each adapter, a key for counting
// duplicates, and the flow cell's tile. A team makes a few passes over its read, a word at a time; bound by arithmetic.
#pragma once

#include "kernels/stats/cycles.hpp"
#include "kernels/stats/team.hpp"

namespace warpseq::stats {

/// GC is counted over a length rounded down to hundreds, or past 1,000 to thousands, as FastQC does.
WARPSEQ_INLINE constexpr int gc_length(int length) {
  return length > 1000 ? length / 1000 * 1000 : length > 100 ? length / 100 * 100 : length;
}

/// Where the counts by GC start for a `gc_length` under 1,000.
WARPSEQ_INLINE constexpr int gc_row(int length) {
  const int hundreds = length / 100;
  return length <= 100 ? length * (length + 1) / 2 : 5050 + 50 * hundreds * (hundreds - 1) + hundreds - 1;
}

/// Sequences to find exactly. A read's word at every `stride`-th place is looked up among the sequences' own words.
struct Motifs {
  static constexpr int kMax = 64, kMaxLength = 64, kTableBits = 14;

  int count = 0;
  int word_length = 8;
  int stride = 1;
  int lengths[kMax] = {};
  uint8_t bases[kMax + 1][kMaxLength] = {};
  uint8_t known[1 << kTableBits] = {};

  WARPSEQ_INLINE static unsigned slot(uint64_t word, uint64_t mask) {
    return static_cast<unsigned>((word & mask) * 0x9e3779b97f4a7c15ULL >> (64 - kTableBits));
  }
};

/// A read of `kExactCycles` or more, which is too rare and too varied for the tables.
struct LongRead {
  int length, gc, mean_quality;
};

inline constexpr uint64_t kFilteredKey = 0;
inline constexpr int kNoTile = -1;

struct SurveyReads {
  enum Counter { kFiltered, kByMeanQuality, kCounters = kByMeanQuality + kQualityLevels };

  Reads reads;
  uint32_t max_length = 0;
  bool skip_filtered = false;  ///< leave out the reads that Casava flagged
  int key_length = 50;         ///< of reads longer than `whole_key_length`
  int whole_key_length = 75;
  const Motifs* motifs = nullptr;

  Span<uint64_t> counters;
  Span<uint64_t> gc_counts;     ///< [gc_row(length) + GC bases]
  Span<uint64_t> motif_starts;  ///< [bin][motif]: the reads that first hold the motif there
  Span<uint64_t> motif_covers;  ///< [bin][motif]: the sum of those reads' cycles from there to the bin's end
  Span<uint64_t> keys;          ///< for each read
  Span<uint8_t> key_bases;      ///< [read][whole_key_length], ended by 0 if shorter; may be empty
  Span<LongRead> long_reads;    ///< for each read, if there is a long one; length 0 for the others
  Span<Stretch> stretches;      ///< for each read, with `skip_filtered`

  [[nodiscard]] WARPSEQ_HD size_t size() const { return reads.size(); }
};

WARPSEQ_INLINE bool is_flagged_as_filtered(Span<const uint8_t> header) {
  for (size_t at = 0; at + 3 <= header.size(); ++at) {
    if (header[at] == ':' && header[at + 1] == 'Y' && header[at + 2] == ':') return true;
  }
  return false;
}

/// Counts the motifs that stand at `start` and are not yet `found`. `mask` covers a word of the motifs.
template <class Team>
WARPSEQ_INLINE void count_motifs_at(const SurveyReads& job, const Motifs& motifs, const uint8_t* bases, int length,
                                    int start, uint64_t mask, uint64_t& found) {
  const uint64_t head = load_word(bases + start) & mask;
  for (int motif = 0; motif < motifs.count; ++motif) {
    if ((found >> motif & 1) || head != (load_word(motifs.bases[motif]) & mask) ||
        start + motifs.lengths[motif] > length ||
        count_mismatches(bases + start, motifs.bases[motif], motifs.lengths[motif]) != 0) {
      continue;
    }
    found |= uint64_t{1} << motif;
    if (!Team::leads()) continue;
    const int bin = bin_of_cycle(start);
    atomic_add(&job.motif_starts[bin * motifs.count + motif], 1);
    atomic_add(&job.motif_covers[bin * motifs.count + motif], first_cycle_of_bin(bin + 1) - start);
  }
}

template <class Team>
WARPSEQ_INLINE void count_motifs(const SurveyReads& job, const uint8_t* bases, int length) {
  const Motifs& motifs = *job.motifs;
  const uint64_t mask = first_bytes(motifs.word_length);
  const int stride = motifs.stride,
            words = length < motifs.word_length ? 0 : (length - motifs.word_length) / stride + 1;
  const auto next_known = [&](int from, int to) {
    for (; from < to; ++from) {
      if (motifs.known[Motifs::slot(load_word(bases + ptrdiff_t{from} * stride), mask)]) return from;
    }
    return kNowhere;
  };
  uint64_t found = 0;
  for (int word = Team::first(0, words, next_known); word != kNowhere;
       word = Team::first(word + 1, words, next_known)) {
    for (int start = std::max((word - 1) * stride + 1, 0); start <= word * stride; ++start) {
      count_motifs_at<Team>(job, motifs, bases, length, start, mask, found);
    }
  }
}

/// What the passes over one read found.
struct ReadSums {
  bool filtered = false;
  int length = 0;  ///< 0 if it is filtered
  int gc = 0;
  int64_t qualities = 0;
};

WARPSEQ_INLINE ReadSums start_sums(const SurveyReads& job, size_t read) {
  const bool filtered = job.skip_filtered && is_flagged_as_filtered(job.reads.header(read));
  return {filtered, filtered ? 0 : static_cast<int>(job.reads.records[read].length)};
}

template <class Team, class Counter>
WARPSEQ_INLINE void record_read(const SurveyReads& job, size_t read, const ReadSums& sums, Tally<Team, Counter> tally) {
  const uint8_t* bases = job.reads.bases(read).data();
  const auto [filtered, length, gc, quality_sum] = sums;
  const int mean_quality = length == 0 ? 0 : static_cast<int>(quality_sum / length);
  if (filtered) tally.add(SurveyReads::kFiltered);
  if (length > 0) tally.add(SurveyReads::kByMeanQuality + mean_quality);
  if (!Team::leads()) return;

  const bool is_long = length >= kExactCycles;
  if (length > 0 && !is_long) atomic_add(&job.gc_counts[gc_row(gc_length(length)) + gc], 1);
  if (!job.long_reads.empty()) job.long_reads[read] = {is_long ? length : 0, gc, mean_quality};
  if (job.skip_filtered) job.stretches[read] = {0, length};
  const int key_length = length > job.whole_key_length ? job.key_length : length;
  job.keys[read] = filtered ? kFilteredKey : hash_terms(bases, 0, key_length, 1) | 1;
  if (job.key_bases.empty()) return;
  uint8_t* copy = &job.key_bases[read * job.whole_key_length];
  std::memcpy(copy, bases, key_length);
  if (key_length < job.whole_key_length) copy[key_length] = 0;
}

template <class Team, class Counter>
WARPSEQ_INLINE void visit_read(const SurveyReads& job, size_t read, Tally<Team, Counter> tally) {
  const uint8_t* bases = job.reads.bases(read).data();
  ReadSums sums = start_sums(job, read);
  sums.gc = count_flagged<Team>(0, gc_length(sums.length), [=](int at) {
    return bytes_equal_to(load_word(bases + at) | every_byte('C' ^ 'G'), 'G');
  });
  sums.qualities = sum_qualities<Team>(job.reads.qualities(read).data(), 0, sums.length);
  count_motifs<Team>(job, bases, sums.length);
  record_read(job, read, sums, tally);
}

/// Every `step`-th read of a file, within one batch.
struct ReadSample {
  Reads reads;
  size_t step, first;

  ReadSample(const ReadBatch& batch, size_t every)
      : reads(batch.mates[0]), step(every), first(every - 1 - batch.first_index % every) {}

  [[nodiscard]] WARPSEQ_HD size_t size() const { return (reads.size() + step - 1 - first) / step; }
  [[nodiscard]] WARPSEQ_HD size_t read(size_t item) const { return first + item * step; }
};

/// Lists the k-mer at each of the sampled reads' first `width` places, by `base_code`.
struct ListKmers {
  static constexpr int kUncalled = -1, kPastEnd = -2;

  ReadSample sample;
  Span<const Stretch> stretches;  ///< for each read, or none
  int k = 0;
  size_t width = 0;
  Span<int> kmers;  ///< [item][place]

  [[nodiscard]] WARPSEQ_HD size_t size() const { return kmers.size(); }
  WARPSEQ_HD void operator()(size_t index) const {
    const size_t read = sample.read(index / width), place = index % width;
    const Span<const uint8_t> bases = sample.reads.bases(read);
    int kmer =
        place + k <= (stretches.empty() ? bases.size() : static_cast<size_t>(stretches[read].end)) ? 0 : kPastEnd;
    for (size_t at = place; at < place + k && kmer >= 0; ++at) {
      kmer = is_called(bases[at]) ? kmer << 2 | static_cast<int>(base_code(bases[at])) : kUncalled;
    }
    kmers[index] = kmer;
  }
};

/// The tile is the fifth of seven or more fields between colons, or the third of five or six.
struct FindTiles {
  ReadSample sample;
  Span<int> tiles;

  [[nodiscard]] WARPSEQ_HD size_t size() const { return sample.size(); }
  WARPSEQ_HD void operator()(size_t item) const {
    int field = 0, third = 0, fifth = 0;
    const auto extend = [](int number, uint8_t digit) {
      return number == kNoTile || number > 99'999'999 || digit < '0' || digit > '9' ? kNoTile
                                                                                    : number * 10 + digit - '0';
    };
    for (const uint8_t letter : sample.reads.header(sample.read(item))) {
      if (letter == ':') {
        if (++field == 6) break;
      } else if (field == 2) {
        third = extend(third, letter);
      } else if (field == 4) {
        fifth = extend(fifth, letter);
      }
    }
    tiles[item] = field == 6 ? fifth : field >= 4 ? third : kNoTile;
  }
};

struct SumTiles {
  /// A counter holds the number of bases above this many bits of their qualities' sum.
  static constexpr int kCountShift = 36;

  ReadSample sample;
  Span<const Stretch> stretches;  ///< for each read, or none
  Span<const int> rows;           ///< for each item of the sample
  int width = 0;
  Span<uint64_t> sums;  ///< [row][cycle]

  /// The qualities that one item adds.
  [[nodiscard]] WARPSEQ_INLINE Span<const uint8_t> qualities(size_t item) const {
    const size_t read = sample.read(item);
    const Span<const uint8_t> all = sample.reads.qualities(read);
    return all.first(std::min(width, stretches.empty() ? static_cast<int>(all.size()) : stretches[read].end));
  }
  [[nodiscard]] WARPSEQ_INLINE uint64_t* row(size_t item) const {
    return &sums[static_cast<size_t>(rows[item]) * width];
  }
  WARPSEQ_INLINE static uint64_t term(uint8_t quality) { return (uint64_t{1} << kCountShift) + quality - kPhredOffset; }
};

void run_cpu(const SurveyReads& job);
void run_gpu(Stream stream, const SurveyReads& job);
void run_cpu(const ListKmers& job);
void run_gpu(Stream stream, const ListKmers& job);
void run_cpu(const FindTiles& job);
void run_gpu(Stream stream, const FindTiles& job);
void run_cpu(const SumTiles& job);
void run_gpu(Stream stream, const SumTiles& job);

}  // namespace warpseq::stats
