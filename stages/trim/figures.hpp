// What a run counted, and the reports that show it.
#pragma once

#include <optional>

#include "libcore/report/cycle_table.hpp"
#include "stages/trim/plan.hpp"

namespace warpseq::trim {

/// One mate's reads, before or after.
struct ReadFigures {
  uint64_t reads = 0;
  report::CycleTable cycles;
  std::vector<uint64_t> kmers;
  CountedSequences common_starts;

  [[nodiscard]] uint64_t bases() const { return cycles.total(stats::kBases); }
};

/// Both mates' reads, before or after.
struct SampleFigures {
  ReadFigures mates[2];

  [[nodiscard]] uint64_t reads() const { return mates[0].reads + mates[1].reads; }
  [[nodiscard]] uint64_t total(int field) const { return mates[0].cycles.total(field) + mates[1].cycles.total(field); }
  [[nodiscard]] uint64_t bases() const { return total(stats::kBases); }
  [[nodiscard]] double share_of(int field) const { return report::share(total(field), bases()); }
  [[nodiscard]] double gc() const {
    return report::share(mates[0].cycles.total_gc() + mates[1].cycles.total_gc(), bases());
  }
};

struct Figures {
  int mate_count = 1;
  SampleFigures before, after;  ///< when merging, `after` has the merged output as its first mate
  std::vector<uint64_t> counters, adapter_counts;
  std::optional<double> duplication;
  std::string device;

  /// The reads that passed the filters and were no duplicates.
  [[nodiscard]] uint64_t passed() const { return counters[Counters::kPassed] - counters[Counters::kDuplicates]; }
  [[nodiscard]] uint64_t failed(Fault first, Fault last) const {
    uint64_t sum = 0;
    for (int fault = first; fault <= last; ++fault) sum += counters[Counters::kFailed + fault];
    return sum;
  }
  [[nodiscard]] Span<const uint64_t> insert_sizes() const {
    return Span<const uint64_t>(counters).subspan(Counters::kInsertSizes, Counters::kMaxInsertSize);
  }
  [[nodiscard]] int64_t insert_size_peak() const {
    return std::ranges::max_element(insert_sizes()) - insert_sizes().begin();
  }
};

/// A filter that a run applied.
struct RuleCount {
  std::string key, description;
  uint64_t breaking;  ///< reads that break it, whatever else they break
  uint64_t dropped;   ///< reads that were dropped under it, with their mates
};

std::vector<RuleCount> count_rules(const Plan& plan, const Figures& figures);
/// The adapters that were cut from one mate, with their reads. Cuts by overlap count for the library's adapter.
std::vector<std::pair<AdapterSet::Label, uint64_t>> count_adapters(const Plan& plan, const Figures& figures, int mate);
std::string json_report(const Options& options, const Plan& plan, const Figures& figures);
std::string html_report(const Options& options, const Plan& plan, const Figures& figures);

}  // namespace warpseq::trim
