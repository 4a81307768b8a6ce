// The figures in fastp's form, which MultiQC reads, with ours added under keys of their own.
#include <fmt/format.h>

#include "kernels/trim/jobs.hpp"
#include "libcore/report/json.hpp"
#include "stages/trim/figures.hpp"

namespace warpseq::trim {
namespace {

using report::CycleTable;
using report::Json;
using report::rounded;

constexpr std::string_view kFastpBases = "ATCG";

Json summary(const SampleFigures& sample, int mate_count) {
  Json json;
  json["total_reads"] = sample.reads();
  json["total_bases"] = sample.bases();
  json["q20_bases"] = sample.total(stats::kQ20Bases);
  json["q30_bases"] = sample.total(stats::kQ30Bases);
  json["q20_rate"] = rounded(sample.share_of(stats::kQ20Bases));
  json["q30_rate"] = rounded(sample.share_of(stats::kQ30Bases));
  for (int mate = 0; mate < mate_count; ++mate) {
    json[fmt::format("read{}_mean_length", mate + 1)] =
        sample.mates[mate].bases() / std::max<uint64_t>(sample.mates[mate].reads, 1);
  }
  json["gc_content"] = rounded(sample.gc());
  return json;
}

Json filtering_result(const Plan& plan, const Figures& figures) {
  const Filters& filters = plan.rules.filters;
  Json json;
  json["passed_filter_reads"] = figures.counters[Counters::kPassed];
  if (plan.rules.correct) {
    json["corrected_reads"] = figures.counters[Counters::kCorrectedReads];
    json["corrected_bases"] = figures.counters[Counters::kCorrectedBases];
  }
  json["low_quality_reads"] = figures.failed(kManyLowBases, kManyExpectedErrors);
  json["too_many_N_reads"] = figures.failed(kManyN, kHighNPercent);
  if (filters.min_complexity_percent >= 0)
    json["low_complexity_reads"] = figures.failed(kLowComplexity, kLowComplexity);
  if (filters.max_dimer_length >= 0) json["adapter_dimer_reads"] = figures.failed(kAdapterDimer, kAdapterDimer);
  json["too_short_reads"] = figures.failed(kTooShort, kTooShort);
  json["too_long_reads"] = figures.failed(kTooLong, kTooLong);
  return json;
}

Json adapter_cutting(const Plan& plan, const Figures& figures) {
  Json json;
  json["adapter_trimmed_reads"] = figures.counters[Counters::kAdapterReads];
  json["adapter_trimmed_bases"] = figures.counters[Counters::kAdapterBases];
  for (int mate = 0; mate < figures.mate_count; ++mate) {
    const std::string& sequence = plan.library.sequences[mate];
    json[fmt::format("read{}_adapter_sequence", mate + 1)] = sequence.empty() ? "unspecified" : sequence;
  }
  for (int mate = 0; mate < figures.mate_count; ++mate) {
    Json& counts = json[fmt::format("read{}_adapter_counts", mate + 1)] = Json::object();
    for (const auto& [label, reads] : count_adapters(plan, figures, mate)) {
      const std::string key = label.sequence.empty() ? "others" : label.sequence;
      counts[key] = counts.value(key, uint64_t{0}) + reads;
    }
  }
  return json;
}

Json poly_x_trimming(const Figures& figures) {
  Json json;
  for (const auto& [what, first] : {std::pair{"reads", Counters::kPolyXReads}, {"bases", Counters::kPolyXBases}}) {
    const std::string key = fmt::format("polyx_trimmed_{}", what);
    const uint64_t* counts = &figures.counters[first];
    json["total_" + key] = counts[0] + counts[1] + counts[2] + counts[3];
    for (const char base : kFastpBases) json[key][std::string{base}] = counts[base_code(base)];
  }
  return json;
}

Json kmer_counts(const std::vector<uint64_t>& counts) {
  Json::object_t json;
  for (unsigned index = 0; index < CountKmers::kCounters; ++index) {
    std::string kmer;
    unsigned code = 0;
    for (int shift = 2 * CountKmers::kLength - 2; shift >= 0; shift -= 2) {
      kmer += kFastpBases[index >> shift & 3];
      code = code << 2 | base_code(kmer.back());
    }
    json.emplace_back(kmer, counts[code]);
  }
  return json;
}

Json read_figures(const ReadFigures& reads) {
  const CycleTable& cycles = reads.cycles;
  Json json;
  json["total_reads"] = reads.reads;
  json["total_bases"] = reads.bases();
  json["q20_bases"] = cycles.total(stats::kQ20Bases);
  json["q30_bases"] = cycles.total(stats::kQ30Bases);
  json["total_cycles"] = stats::first_cycle_of_bin(cycles.bins());
  if (cycles.bins() > stats::kExactCycles) json["curve_positions"] = cycles.positions();
  const std::vector<double> mean = cycles.curve(stats::kQualitySum, stats::kBases);
  for (const char base : kFastpBases) {
    std::vector<double> curve = cycles.curve(CycleTable::quality_of(base), CycleTable::count_of(base));
    for (int bin = 0; bin < cycles.bins(); ++bin) {
      if (cycles.at(bin, CycleTable::count_of(base)) == 0) curve[bin] = mean[bin];
    }
    json["quality_curves"][std::string{base}] = rounded(curve);
  }
  json["quality_curves"]["mean"] = rounded(mean);
  std::vector<double> gc(cycles.bins());
  for (const char base : std::string_view("ATCGN")) {
    const std::vector<double> curve = cycles.curve(CycleTable::count_of(base), stats::kBases);
    for (size_t bin = 0; bin < gc.size() && (base == 'C' || base == 'G'); ++bin) gc[bin] += curve[bin];
    json["content_curves"][std::string{base}] = rounded(curve);
  }
  json["content_curves"]["GC"] = rounded(gc);
  json["kmer_count"] = kmer_counts(reads.kmers);
  Json& common = json["overrepresented_sequences"] = Json::object();
  for (const auto& [sequence, count] : reads.common_starts) common[sequence] = count;
  return json;
}

}  // namespace

std::string json_report(const Options& options, const Plan& plan, const Figures& figures) {
  const bool paired = figures.mate_count == 2;
  const int mates_after = plan.rules.merge ? 1 : figures.mate_count;
  const auto cycles = [&](int mate) { return stats::first_cycle_of_bin(figures.before.mates[mate].cycles.bins()); };
  Json json;
  json["summary"]["warpseq_version"] = version();
  json["summary"]["sequencing"] = paired ? fmt::format("paired end ({} cycles + {} cycles)", cycles(0), cycles(1))
                                         : fmt::format("single end ({} cycles)", cycles(0));
  json["summary"]["before_filtering"] = summary(figures.before, figures.mate_count);
  json["summary"]["after_filtering"] = summary(figures.after, mates_after);
  json["filtering_result"] = filtering_result(plan, figures);
  json["filters"] = Json::object();
  for (const RuleCount& rule : count_rules(plan, figures)) {
    Json& entry = json["filters"][rule.key];
    entry["rule"] = rule.description;
    entry["breaking_reads"] = rule.breaking;
    entry["dropped_reads"] = rule.dropped;
  }
  if (figures.duplication) json["duplication"]["rate"] = rounded(*figures.duplication);
  if (paired) {
    json["insert_size"]["peak"] = figures.insert_size_peak();
    json["insert_size"]["unknown"] = figures.counters[Counters::kInsertSizes + Counters::kMaxInsertSize];
    json["insert_size"]["histogram"] =
        std::vector<uint64_t>(figures.insert_sizes().begin(), figures.insert_sizes().end());
  }
  if (plan.cuts_adapters) json["adapter_cutting"] = adapter_cutting(plan, figures);
  if (plan.rules.poly_g > 0) {
    json["polyg_trimming"]["trimmed_reads"] = figures.counters[Counters::kPolyGReads];
    json["polyg_trimming"]["trimmed_bases"] = figures.counters[Counters::kPolyGBases];
  }
  if (plan.rules.poly_x > 0) json["polyx_trimming"] = poly_x_trimming(figures);
  for (int mate = 0; mate < figures.mate_count; ++mate) {
    json[fmt::format("read{}_before_filtering", mate + 1)] = read_figures(figures.before.mates[mate]);
  }
  for (int mate = 0; mate < mates_after; ++mate) {
    const std::string key = plan.rules.merge ? "merged_and_filtered" : fmt::format("read{}_after_filtering", mate + 1);
    json[key] = read_figures(figures.after.mates[mate]);
  }
  json["device"] = figures.device;
  json["command"] = options.runtime.command_line;
  return report::to_text(json);
}

}  // namespace warpseq::trim
