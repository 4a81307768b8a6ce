#include "stages/qc/modules.hpp"

#include <fmt/core.h>

#include "stages/qc/groups.hpp"
#include "stages/qc/reports.hpp"

namespace warpseq::qc {
namespace {

/// As FastQC words it: cut to one decimal.
std::string total_bases(uint64_t bases) {
  uint64_t unit = 1;
  const char* name = "bp";
  for (const char* larger : {"kbp", "Mbp", "Gbp"}) {
    if (bases >= 1000 * unit) unit *= 1000, name = larger;
  }
  const uint64_t tenths = 10 * bases / unit;
  return tenths % 10 == 0 ? fmt::format("{} {}", tenths / 10, name)
                          : fmt::format("{}.{} {}", tenths / 10, tenths % 10, name);
}

uint64_t called_bases(const report::CycleTable& cycles) {
  return cycles.total_gc() + cycles.total(report::CycleTable::count_of('A')) +
         cycles.total(report::CycleTable::count_of('T'));
}

Module basic_statistics(const Sample& sample) {
  const Summary& summary = sample.summary;
  const report::CycleTable& cycles = sample.counts.cycles;
  return {.name = "Basic Statistics",
          .explanation = "",
          .columns = {"Measure", "Value"},
          .rows = {{"Filename", summary.file_name},
                   {"File type", "Conventional base calls"},
                   {"Encoding", summary.encoding},
                   {"Total Sequences", summary.reads},
                   {"Total Bases", total_bases(summary.bases)},
                   {"Sequences flagged as poor quality", sample.counts.filtered},
                   {"Sequence length", range_label(summary.min_length, summary.max_length)},
                   {"%GC", 100 * cycles.total_gc() / std::max<uint64_t>(called_bases(cycles), 1)}}};
}

}  // namespace

Summary summarise(const std::string& file_name, const Counts& counts) {
  Summary summary{as_utf8(file_name), counts.has_qualities ? "Sanger / Illumina 1.9" : "No qualities"};
  summary.reads = counts.reads;
  summary.bases = counts.cycles.total(stats::kBases);
  if (summary.bases == 0) return summary;
  summary.min_length = counts.by_length.begin()->first;
  summary.max_length = counts.max_length();
  summary.gc = report::share(counts.cycles.total_gc(), called_bases(counts.cycles));
  uint64_t longer = 0;
  for (auto entry = counts.by_length.rbegin(); 2 * longer < summary.bases; ++entry) {
    summary.n50 = entry->first;
    longer += entry->first * entry->second;
  }
  if (!counts.has_qualities) return summary;

  std::map<int, uint64_t> by_quality;
  for (size_t index = 0; index < counts.quality_counts.size(); ++index) {
    if (counts.quality_counts[index] > 0)
      by_quality[static_cast<int>(index % stats::kQualityLevels)] += counts.quality_counts[index];
  }
  const int lowest = by_quality.begin()->first;
  if (report::is_phred64(lowest, by_quality.rbegin()->first, summary.max_length)) {
    summary.quality_shift = '@' - kPhredOffset;
    summary.encoding = lowest == summary.quality_shift + 1 ? "Illumina 1.3" : "Illumina 1.5";
  }
  for (const auto& [quality, bases] : by_quality) {
    if (quality - summary.quality_shift >= 20) summary.q20_bases += bases;
    if (quality - summary.quality_shift >= 30) summary.q30_bases += bases;
  }
  summary.mean_quality = report::share(counts.cycles.total(stats::kQualitySum), summary.bases) - summary.quality_shift;
  return summary;
}

std::vector<Module> run_modules(const Sample& sample) {
  struct Entry {
    std::string_view key;
    Module (*make)(const Sample&);
    bool applies = true;
  };
  // Even groups would hide the first kilobases of long reads, so those are plotted in groups that widen.
  Options widening;
  widening.exponential_groups = true;
  const bool qualities = sample.counts.has_qualities;
  std::vector<Module> modules = {basic_statistics(sample)};
  for (const Entry& entry : {Entry{"quality_base", base_quality, qualities},
                             {"tile", tile_quality, qualities && !sample.counts.tiles.empty()},
                             {"quality_sequence", read_quality, qualities},
                             {"sequence", base_content},
                             {"gc_sequence", gc_content},
                             {"n_content", n_content},
                             {"sequence_length", length_distribution},
                             {"duplication", duplication_levels},
                             {"overrepresented", overrepresented_sequences},
                             {"adapter", adapter_content},
                             {"kmer", kmer_content}}) {
    if (!entry.applies || sample.summary.bases == 0 || sample.limit(entry.key).ignored) continue;
    modules.push_back(entry.make(sample));
    // Which k-mers stand out depends on the groups, so their plot must keep those of the table.
    if (sample.summary.has_long_reads() && entry.key != "kmer")
      modules.back().picture = entry.make({widening, sample.settings, sample.counts, sample.summary}).picture;
  }
  return modules;
}

}  // namespace warpseq::qc
