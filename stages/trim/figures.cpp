#include "stages/trim/figures.hpp"

#include <fmt/core.h>

#include <cmath>

namespace warpseq::trim {

std::vector<RuleCount> count_rules(const Plan& plan, const Figures& figures) {
  const Filters& filters = plan.rules.filters;
  std::vector<RuleCount> rules;
  const auto add = [&](bool applied, Fault fault, const char* key, std::string description) {
    if (applied)
      rules.push_back({key, std::move(description), figures.counters[Counters::kBreaking + int{fault}],
                       figures.failed(fault, fault)});
  };
  const bool low_is_strict = filters.failing_low_percent > 0 && filters.failing_low_percent <= filters.max_low_percent;
  add(low_is_strict || filters.max_low_percent < 100, kManyLowBases, "low_quality_bases",
      low_is_strict
          ? fmt::format("{:g}% or more of the bases under Q{}", filters.failing_low_percent, filters.low_quality)
          : fmt::format("Over {}% of the bases under Q{}", filters.max_low_percent, filters.low_quality));
  add(filters.min_mean_quality > 0, kLowMeanQuality, "mean_quality",
      fmt::format("Mean quality under Q{}", filters.min_mean_quality));
  add(filters.min_base_quality > 0, kVeryLowBase, "min_base_quality",
      fmt::format("A base under Q{}", filters.min_base_quality));
  add(filters.low_run.size > 0, kLowQualityRun, "low_quality_run",
      fmt::format("{} bases in a row under Q{}", filters.low_run.size, filters.low_run.quality));
  add(filters.max_expected_errors >= 0, kManyExpectedErrors, "expected_errors",
      fmt::format("Over {:g} expected errors",
                  std::ldexp(static_cast<double>(filters.max_expected_errors), -kErrorFractionBits)));
  add(filters.max_n != kUnlimited, kManyN, "n_bases", fmt::format("Over {} N", filters.max_n));
  add(filters.failing_n_percent > 0 || filters.max_n_fraction < 1, kHighNPercent, "n_percent",
      filters.max_n_fraction < 1 ? fmt::format("Over {:g}% N", 100 * filters.max_n_fraction)
                                 : fmt::format("{:g}% N or more", filters.failing_n_percent));
  add(filters.min_length > 0, kTooShort, "too_short", fmt::format("Shorter than {} bases", filters.min_length));
  add(filters.max_length != kUnlimited, kTooLong, "too_long", fmt::format("Longer than {} bases", filters.max_length));
  add(filters.min_complexity_percent >= 0, kLowComplexity, "low_complexity",
      fmt::format("Complexity under {}%", filters.min_complexity_percent));
  add(filters.drop_with_adapter, kHasAdapter, "with_adapter", "With an adapter");
  add(filters.drop_without_adapter, kLacksAdapter, "without_adapter", "Without an adapter");
  add(filters.max_dimer_length >= 0, kAdapterDimer, "adapter_dimer", "Adapter dimer");
  if (const uint64_t reads = figures.counters[Counters::kBarcodeFiltered]; !plan.unwanted_barcodes.empty()) {
    rules.push_back({"index", "Unwanted barcode", reads, reads});
  }
  if (const uint64_t reads = figures.counters[Counters::kDuplicates]; reads > 0)
    rules.push_back({"duplicate", "Duplicate", reads, reads});
  return rules;
}

std::vector<std::pair<AdapterSet::Label, uint64_t>> count_adapters(const Plan& plan, const Figures& figures, int mate) {
  std::vector<std::pair<AdapterSet::Label, uint64_t>> counts = {
      {{plan.library.kit, plan.library.sequences[mate]}, figures.counters[Counters::kOverlapCuts + mate]}};
  for (int index = plan.rules.mates[mate].first_adapter; index < plan.rules.mates[mate].adapter_end; ++index) {
    if (plan.adapters.adapters[index].unless_overlap) {
      counts[0].second += figures.adapter_counts[index];
    } else {
      counts.emplace_back(plan.adapters.labels[index], figures.adapter_counts[index]);
    }
  }
  std::erase_if(counts, [](const auto& entry) { return entry.second == 0; });
  std::ranges::stable_sort(counts, std::greater{}, [](const auto& entry) { return entry.second; });
  return counts;
}

}  // namespace warpseq::trim
