// The modules that have a row for each group of positions.
#include <fmt/core.h>

#include <cmath>

#include "stages/qc/groups.hpp"
#include "stages/qc/modules.hpp"

namespace warpseq::qc {
namespace {

using report::CycleTable;
using report::Plot;
using report::Series;

/// A column of a table whose rows are `groups`.
Series series_of(const Module& module, const std::vector<Group>& groups, size_t column) {
  Series series{module.columns[column], {}, {}};
  for (size_t row = 0; row < groups.size(); ++row) {
    series.x.push_back((groups[row].begin + 1 + groups[row].end) / 2.0);
    series.y.push_back(std::get<double>(module.rows[row][column]));
  }
  return series;
}

double sum_over(const CycleTable& cycles, const Group& group, int field) {
  uint64_t sum = 0;
  for (int bin = group.first_bin(); bin < group.bin_end(); ++bin) sum += cycles.at(bin, field);
  return static_cast<double>(sum);
}

/// The mean of `value(bin)` over the group's cycles that more than `reads` reads reach; not a number without any.
template <class Value>
double mean_over(const CycleTable& cycles, const Group& group, uint64_t reads, Value value) {
  double sum = 0, width = 0;
  for (int bin = group.first_bin(); bin < group.bin_end(); ++bin) {
    if (cycles.at(bin, stats::kBases) <= reads * group.width_of(bin)) continue;
    sum += value(bin) * group.width_of(bin);
    width += group.width_of(bin);
  }
  return sum / width;
}

/// Keeps the highest of some values, and where it was.
struct Worst {
  double value = 0;
  std::string place;

  void note(double candidate, std::string where) {
    if (candidate > value) value = candidate, place = std::move(where);
  }
};

}  // namespace

Module base_quality(const Sample& sample) {
  constexpr uint64_t kReadsForPercentiles = 100;
  const CycleTable& cycles = sample.counts.cycles;
  const int shift = sample.summary.quality_shift;
  const std::vector<Group> groups = make_groups(sample.summary.max_length, sample.options);
  Module module{"Per base sequence quality", "Q20 is one error in 100 bases, and Q30 one in 1,000."};
  module.columns = {"Base", "Mean", "Median", "Lower Quartile", "Upper Quartile", "10th Percentile", "90th Percentile"};
  for (const Group& group : groups) {
    const double mean = mean_over(cycles, group, 0, [&](int bin) {
      const uint64_t bases = cycles.at(bin, stats::kBases);
      return report::share(cycles.at(bin, stats::kQualitySum) - shift * bases, bases);
    });
    Row& row = module.rows.emplace_back(Row{group.label(), std::isnan(mean) ? 0 : mean});
    for (const int percentile : {50, 25, 75, 10, 90}) {
      row.emplace_back(mean_over(cycles, group, kReadsForPercentiles, [&](int bin) {
        const uint64_t* counts = &sample.counts.quality_counts[static_cast<size_t>(bin) * stats::kQualityLevels];
        int quality = shift;
        for (uint64_t seen = counts[quality]; seen < cycles.at(bin, stats::kBases) * percentile / 100;)
          seen += counts[++quality];
        return static_cast<double>(quality - shift);
      }));
    }
    const double median = std::get<double>(row[2]), quartile = std::get<double>(row[3]);
    const report::Grade grade = std::max(grade_below(median, sample.limit("quality_base_median")),
                                         grade_below(quartile, sample.limit("quality_base_lower")));
    if (grade <= module.grade) continue;
    module.grade = grade;
    module.finding = fmt::format(
        "Quality is low at position {}: the median is Q{:.0f}, and a quarter of the bases are at Q{:.0f} or under. "
        "Trimming poor ends helps.",
        group.label(), median, quartile);
  }
  const auto band = [&](const char* name, size_t bottom, size_t top) {
    const Series series = series_of(module, groups, bottom);
    return Series{name, series.x, series.y, Series::Look::band, series_of(module, groups, top).y};
  };
  module.picture = Plot{"",
                        report::cycle_axis(cycles),
                        {"Quality"},
                        {band("Middle 80%", 5, 6), band("Middle half", 3, 4), series_of(module, groups, 2),
                         series_of(module, groups, 1)}};
  return module;
}

Module tile_quality(const Sample& sample) {
  const auto& tiles = sample.counts.tiles;
  size_t length = 0;
  for (const auto& [tile, cycles] : tiles) length = std::max(length, cycles.size());
  const std::vector<Group> groups = make_groups(static_cast<int>(length), sample.options);
  report::Heatmap map{
      "",
      {"Position in read"},
      {"Tile"},
      {},
      sample.limit("tile").fail,
      fmt::format("Darkest is {:g} or more quality points under the mean of all tiles.", sample.limit("tile").fail)};
  std::vector<double> averages(groups.size());
  for (const auto& [tile, cycles] : tiles) {
    map.y.names.push_back(std::to_string(tile));
    std::vector<double>& means = map.rows.emplace_back();
    for (const Group& group : groups) {
      const int end = std::min(group.end, static_cast<int>(cycles.size()));
      double sum = 0;
      for (int cycle = group.begin; cycle < end; ++cycle) {
        sum += report::share(cycles[cycle][1] - sample.summary.quality_shift * cycles[cycle][0], cycles[cycle][0]);
      }
      averages[means.size()] += sum /= std::max(end - group.begin, 1);
      means.push_back(sum);
    }
  }
  Module module{"Per tile sequence quality", "Dark patches are parts of the flow cell that read worse than the rest."};
  module.columns = {"Tile", "Base", "Mean"};
  for (const Group& group : groups) map.x.names.push_back(group.label());
  Worst worst;
  for (size_t tile = 0; tile < map.rows.size(); ++tile) {
    for (size_t group = 0; group < groups.size(); ++group) {
      const double deviation = map.rows[tile][group] - averages[group] / static_cast<double>(tiles.size());
      module.rows.push_back({map.y.names[tile], map.x.names[group], deviation});
      worst.note(std::abs(deviation), map.y.names[tile]);
      map.rows[tile][group] = -deviation;
    }
  }
  module.grade = grade_above(worst.value, sample.limit("tile"));
  module.finding = fmt::format(
      "Tile {} differs from the others by {:.1f} quality points, which points to a bubble or dirt on the flow cell.",
      worst.place, worst.value);
  module.picture = map;
  return module;
}

Module base_content(const Sample& sample) {
  const CycleTable& cycles = sample.counts.cycles;
  const std::vector<Group> groups = make_groups(sample.summary.max_length, sample.options);
  Module module{"Per base sequence content", "In a random library, A runs level with T, and C with G."};
  module.columns = {"Base", "G", "A", "T", "C"};
  Worst worst;
  for (const Group& group : groups) {
    const auto count = [&](char base) { return sum_over(cycles, group, CycleTable::count_of(base)); };
    const double total = count('G') + count('A') + count('T') + count('C');
    const double g = count('G') / total * 100, a = count('A') / total * 100, t = count('T') / total * 100,
                 c = count('C') / total * 100;
    module.rows.push_back({group.label(), g, a, t, c});
    worst.note(std::max(std::abs(g - c), std::abs(a - t)), group.label());
  }
  module.grade = grade_above(worst.value, sample.limit("sequence"));
  module.finding = fmt::format(
      "The bases are out of balance by {:.0f} points at position {}. At the start that is usual for RNA, "
      "tagmented and amplicon libraries; at the end it points to adapters.",
      worst.value, worst.place);
  module.picture = Plot{"",
                        report::cycle_axis(cycles),
                        {"% of bases"},
                        {series_of(module, groups, 2), series_of(module, groups, 3), series_of(module, groups, 4),
                         series_of(module, groups, 1)}};
  return module;
}

Module n_content(const Sample& sample) {
  const CycleTable& cycles = sample.counts.cycles;
  const std::vector<Group> groups = make_groups(sample.summary.max_length, sample.options);
  Module module{"Per base N content", "Bases that the instrument could not call."};
  module.columns = {"Base", "N-Count"};
  Worst worst;
  for (const Group& group : groups) {
    const double percent =
        100 * (sum_over(cycles, group, stats::kUnknownBases) / sum_over(cycles, group, stats::kBases));
    module.rows.push_back({group.label(), percent});
    worst.note(percent, group.label());
  }
  module.grade = grade_above(worst.value, sample.limit("n_content"));
  module.finding =
      fmt::format("{:.0f}% of the bases at position {} are N, so that cycle failed.", worst.value, worst.place);
  module.picture = Plot{"",
                        report::cycle_axis(cycles),
                        {"% of bases", 0, std::max(5.0, std::ceil(worst.value))},
                        {series_of(module, groups, 1)}};
  return module;
}

Module adapter_content(const Sample& sample) {
  const Counts& counts = sample.counts;
  const std::vector<NamedSequence>& adapters = sample.settings.adapters;
  const int longest = std::ranges::max(sample.settings.motifs->lengths);
  Module module{"Adapter Content", "The reads that have run into an adapter by each position."};
  if (longest > sample.summary.max_length) {
    module.grade = report::Grade::warn;
    module.finding = "The reads are too short to look for adapters.";
    return module;
  }
  const std::vector<Group> groups = make_groups(sample.summary.max_length - longest + 1, sample.options);
  module.columns = {"Position"};
  for (const Group& group : groups) module.rows.push_back({group.label()});
  Plot plot{"", report::cycle_axis(counts.cycles), {"% of reads"}, {}};
  Worst worst;
  double highest = 0;
  for (size_t adapter = 0; adapter < adapters.size(); ++adapter) {
    module.columns.push_back(adapters[adapter].name);
    int64_t earlier = 0;
    for (size_t row = 0; row < groups.size(); ++row) {
      const Group& group = groups[row];
      int64_t covered = 0;
      for (int bin = group.first_bin(); bin < group.bin_end(); ++bin) {
        covered += earlier * group.width_of(bin);
        if (bin >= counts.cycles.bins()) continue;
        const auto starts = static_cast<int64_t>(counts.motif_starts[bin * adapters.size() + adapter]);
        const int beyond = std::max(0, stats::first_cycle_of_bin(bin + 1) - group.end);
        covered += static_cast<int64_t>(counts.motif_covers[bin * adapters.size() + adapter]) - starts * beyond;
        earlier += starts;
      }
      const double percent = 100 * report::share(covered, counts.reads) / (group.end - group.begin);
      module.rows[row].emplace_back(percent);
      if (adapter < sample.settings.judged_adapters) worst.note(percent, adapters[adapter].name);
      highest = std::max(highest, percent);
    }
    if (adapter == 0 || 1000 * static_cast<uint64_t>(earlier) >= counts.reads)
      plot.series.push_back(series_of(module, groups, adapter + 1));
  }
  module.columns.resize(sample.settings.judged_adapters + 1);
  for (Row& row : module.rows) row.resize(module.columns.size());
  module.grade = grade_above(worst.value, sample.limit("adapter"));
  module.finding = fmt::format("{:.0f}% of the reads hold the {}. Trim them before use.", worst.value, worst.place);
  plot.y.highest = 5 * std::max(1.0, std::ceil(highest / 5));
  if (plot.series.size() == 1) plot.title = plot.series[0].name;
  module.picture = plot;
  return module;
}

}  // namespace warpseq::qc
