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

/// The qualities at one cycle, or at the cycles of one bin together.
struct Qualities {
  std::array<uint64_t, stats::kQualityLevels> counts{};
  uint64_t bases = 0, sum = 0;

  template <class Count>
  explicit Qualities(const Count* row) {
    for (int quality = 0; quality < stats::kQualityLevels; ++quality) {
      counts[quality] = row[quality];
      bases += counts[quality];
      sum += quality * counts[quality];
    }
  }

  [[nodiscard]] int percentile(int percent, int shift) const {
    int quality = shift;
    for (uint64_t seen = counts[quality]; seen < bases * percent / 100;) seen += counts[++quality];
    return quality - shift;
  }
};

constexpr int kPercentiles[] = {50, 25, 75, 10, 90};

/// The means, over a group's cycles, of each cycle's mean quality and percentiles.
class GroupQualities {
 public:
  GroupQualities(const Sample& sample, const Group& group)
      : counts_(sample.counts), shift_(sample.summary.quality_shift) {
    const Group reached{group.begin, std::min(group.end, sample.summary.max_length)};
    for (int bin = group.first_bin(); bin < std::min(group.bin_end(), counts_.cycles.bins()); ++bin)
      add_bin(bin, reached.width_of(bin));
  }

  [[nodiscard]] double mean() const { return mean_cycles_ == 0 ? 0 : means_ / mean_cycles_; }
  /// Not a number if too few reads reach the group.
  [[nodiscard]] double percentile(size_t index) const { return percentiles_[index] / percentile_cycles_; }

 private:
  void add_bin(int bin, int width) {
    const int begin = stats::first_cycle_of_bin(bin);
    if (begin >= stats::kExactCycles && begin < stats::kCountedCycles) {
      for (int cycle = begin; cycle < begin + width; ++cycle) {
        const Qualities own(&counts_.late_counts[static_cast<size_t>(cycle) * stats::kQualityLevels]);
        add_mean(own.sum, own.bases, 1);
        add_percentiles(own, 1);
      }
      return;
    }
    const Qualities pooled(&counts_.quality_counts[static_cast<size_t>(bin) * stats::kQualityLevels]);
    add_percentiles(pooled, width);
    if (begin < stats::kExactCycles || begin >= stats::kSummedCycles) return add_mean(pooled.sum, pooled.bases, width);
    auto longer = counts_.by_length.upper_bound(begin);
    uint64_t reads = 0;
    for (auto entry = longer; entry != counts_.by_length.end(); ++entry) reads += entry->second;
    for (int cycle = begin; cycle < begin + width; ++cycle) {
      if (longer->first == cycle) reads -= longer++->second;
      add_mean(counts_.late_sums[cycle], reads, 1);
    }
  }

  void add_mean(uint64_t sum, uint64_t bases, int width) {
    means_ += report::share(sum - shift_ * bases, bases) * width;
    mean_cycles_ += width;
  }

  void add_percentiles(const Qualities& qualities, int width) {
    constexpr uint64_t kReadsForPercentiles = 100;
    if (qualities.bases <= kReadsForPercentiles * width) return;
    for (size_t index = 0; index < percentiles_.size(); ++index)
      percentiles_[index] += qualities.percentile(kPercentiles[index], shift_) * width;
    percentile_cycles_ += width;
  }

  const Counts& counts_;
  int shift_;
  double means_ = 0, mean_cycles_ = 0, percentile_cycles_ = 0;
  std::array<double, std::size(kPercentiles)> percentiles_{};
};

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
  const CycleTable& cycles = sample.counts.cycles;
  const std::vector<Group> groups = make_groups(sample.summary.max_length, sample.options);
  Module module{"Per base sequence quality", "Q20 is one error in 100 bases, and Q30 one in 1,000."};
  module.columns = {"Base", "Mean", "Median", "Lower Quartile", "Upper Quartile", "10th Percentile", "90th Percentile"};
  for (const Group& group : groups) {
    const GroupQualities qualities(sample, group);
    Row& row = module.rows.emplace_back(Row{group.label(), qualities.mean()});
    for (size_t index = 0; index < std::size(kPercentiles); ++index) row.emplace_back(qualities.percentile(index));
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
