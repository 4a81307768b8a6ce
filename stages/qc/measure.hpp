// One pass over the reads of some samples.
#pragma once

#include <array>
#include <map>
#include <span>

#include "libcore/report/cycle_table.hpp"
#include "libcore/runtime/runtime.hpp"
#include "stages/qc/sequence_counts.hpp"
#include "stages/qc/settings.hpp"
#include "stages/qc/sources.hpp"

namespace warpseq::qc {

/// The percentages of GC that `gc` bases of `length` may stand for, as FastQC's model has it.
struct GcSpan {
  int length, lowest, highest;

  GcSpan(int gc_length, int gc);
  auto operator<=>(const GcSpan&) const = default;
};

/// Integers only, so that they do not depend on how the work was divided. Qualities are read as Phred+33.
struct Counts {
  uint64_t reads = 0, filtered = 0;
  bool has_qualities = true;
  report::CycleTable cycles;
  std::vector<uint64_t> quality_counts;  ///< [bin][quality]
  std::vector<uint32_t> late_counts;     ///< see `stats::CountCycles`
  std::vector<uint64_t> late_sums;
  std::vector<uint64_t> by_mean_quality;
  std::map<int, uint64_t> by_length;
  std::map<GcSpan, uint64_t> by_gc;
  std::map<std::pair<int, int>, uint64_t> long_by_length_and_quality;  ///< by `length_class` and mean quality
  std::vector<uint64_t> motif_starts, motif_covers;                    ///< see `stats::SurveyReads`
  /// For each tile and cycle, the sampled bases and the sum of their qualities; empty if the names give no tiles.
  std::map<int, std::vector<std::array<uint64_t, 2>>> tiles;
  std::unique_ptr<SequenceCounts> sequences;
  int kmer_length = 0;
  std::vector<std::vector<uint32_t>> kmers;  ///< [place][k-mer], in the sampled reads

  [[nodiscard]] int max_length() const { return by_length.empty() ? 0 : by_length.rbegin()->first; }
};

/// Long reads are classed by the logarithm of their length.
inline constexpr int kLengthClassesPerDecade = 10;

/// Reads the samples side by side. `show_progress` gets each batch's reads, and the share of all that is done or, if
/// there is a pipe, a negative number.
std::vector<Counts> measure(Runtime& runtime, std::span<const Source> sources, const Options& options,
                            const Settings& settings, const std::function<void(size_t, double)>& show_progress);

}  // namespace warpseq::qc
