// The modules that count whole reads.
#include <fmt/core.h>

#include <cmath>
#include <numbers>
#include <numeric>

#include "stages/qc/groups.hpp"
#include "stages/qc/modules.hpp"

namespace warpseq::qc {
namespace {

using report::Grade;
using report::Plot;
using report::Series;

/// Reads by percentage of GC. A read adds to each percentage that it may stand for, shared with the other counts of
/// its length that also may.
std::vector<double> gc_distribution(const Counts& counts) {
  std::vector<double> reads(101);
  for (const auto& [span, count] : counts.by_gc) {
    for (int percent = span.lowest; percent <= span.highest; ++percent) {
      const int64_t length = span.length;
      int claims = 0;
      for (int64_t gc = std::max<int64_t>((percent - 1) * length / 100 - 1, 0);
           gc <= std::min((percent + 1) * length / 100 + 1, length); ++gc) {
        const GcSpan other(span.length, static_cast<int>(gc));
        claims += other.lowest <= percent && percent <= other.highest;
      }
      reads[percent] += static_cast<double>(count) / claims;
    }
  }
  return reads;
}

/// The middle of the peak's top tenth, unless that touches an end of the scale.
double centre_of_peak(const std::vector<double>& reads) {
  const auto peak = static_cast<int>(std::ranges::max_element(reads) - reads.begin());
  const double floor = reads[peak] - reads[peak] / 10;
  int low = peak, high = peak;
  while (low >= 0 && reads[low] > floor) --low;
  while (high <= 100 && reads[high] > floor) ++high;
  return low < 0 || high > 100 ? peak : (low + high) / 2.0;
}

/// The width of FastQC's classes of length: 1, 2, 5, 10 and so on, for at most 50 of them.
int length_class_width(int spread) {
  for (int unit = 1;; unit *= 10) {
    for (const int width : {unit, 2 * unit, 5 * unit}) {
      if (spread / width <= 50) return width;
    }
  }
}

/// How many sequences with this many copies the file holds, given that `seen` of them were among its first reads.
double sequences_in_file(uint64_t copies, uint64_t seen, uint64_t first_reads, uint64_t reads) {
  const auto found = static_cast<double>(seen);
  if (reads - seen < first_reads) return found;
  // The chance that no copy is among the first reads; it is the same with the roles of the two numbers exchanged.
  const double negligible = 1 - found / (found + 0.01);
  const auto [draws, marked] = std::minmax(copies, first_reads);
  double missed = 1;
  for (uint64_t draw = 0; draw < draws; ++draw) {
    missed *= 1 - report::share(marked, reads - draw);
    if (missed < negligible) return found;
  }
  return found / (1 - missed);
}

}  // namespace

Module read_quality(const Sample& sample) {
  const std::vector<uint64_t>& reads = sample.counts.by_mean_quality;
  const int shift = sample.summary.quality_shift;
  int lowest = 0, highest = stats::kQualityLevels - 1;
  while (reads[lowest] == 0) ++lowest;
  while (reads[highest] == 0) --highest;
  Module module{"Per sequence quality scores", "Reads by their mean quality."};
  module.columns = {"Quality", "Count"};
  Series bars{"", {}, {}, Series::Look::bars};
  for (int quality = lowest; quality <= highest; ++quality) {
    bars.x.push_back(quality - shift);
    bars.y.push_back(static_cast<double>(reads[quality]));
    module.rows.push_back({static_cast<uint64_t>(quality - shift), bars.y.back()});
  }
  const auto commonest = static_cast<double>(std::ranges::max_element(reads) - reads.begin() - shift);
  const Limit& limit = sample.limit("quality_sequence");
  module.grade = commonest <= limit.fail ? Grade::fail : commonest <= limit.warn ? Grade::warn : Grade::pass;
  module.finding = fmt::format(
      "The commonest mean quality of a read is Q{}, which is low for short reads and usual for nanopore.", commonest);
  module.picture = Plot{"", {"Mean quality", 0}, {"Reads"}, {bars}};
  return module;
}

Module gc_content(const Sample& sample) {
  Series found{"Reads", {}, gc_distribution(sample.counts)}, normal{"One genome would give", {}, {}};
  const double total = std::accumulate(found.y.begin(), found.y.end(), 0.0), centre = centre_of_peak(found.y);
  double variance = 0, deviation = 0;
  for (int percent = 0; percent <= 100; ++percent)
    variance += (percent - centre) * (percent - centre) * found.y[percent];
  variance /= total - 1;
  Module module{"Per sequence GC content", "Reads by their share of G and C."};
  module.columns = {"GC Content", "Count"};
  for (int percent = 0; percent <= 100; ++percent) {
    found.x.push_back(percent);
    normal.y.push_back(total * std::exp(-(percent - centre) * (percent - centre) / (2 * variance)) /
                       std::sqrt(2 * std::numbers::pi * variance));
    deviation += 100 * std::abs(normal.y.back() - found.y[percent]) / total;
    module.rows.push_back({static_cast<uint64_t>(percent), found.y[percent]});
  }
  normal.x = found.x;
  module.grade = grade_above(deviation, sample.limit("gc_sequence"));
  module.finding =
      "GC content is not that of one evenly read genome. That is usual for metagenomes, amplicons and RNA, and else "
      "points to contamination.";
  Plot plot{"", {"% GC"}, {"Reads"}, {found, normal}};
  if (sample.summary.has_long_reads()) {
    // The model weighs a read the less the longer it is, which says nothing to a reader.
    plot.series = {{"", found.x, std::vector<double>(found.x.size()), Series::Look::bars}};
    for (const auto& [span, count] : sample.counts.by_gc)
      plot.series[0].y[(span.lowest + span.highest) / 2] += static_cast<double>(count);
  }
  module.picture = plot;
  return module;
}

Module length_distribution(const Sample& sample) {
  const std::map<int, uint64_t>& by_length = sample.counts.by_length;
  const int lowest = std::max(sample.summary.min_length - 1, 0), highest = sample.summary.max_length + 1;
  const int width = sample.options.no_groups && highest <= 100'000 ? 1 : length_class_width(highest - lowest);
  Module module{"Sequence Length Distribution", "Reads by their length."};
  module.columns = {"Length", "Count"};
  Series bars{"", {}, {}, Series::Look::bars};
  for (int first = lowest / width * width; first <= highest; first += width) {
    const int last = std::min(first + width - 1, highest);
    double reads = 0;
    for (auto entry = by_length.lower_bound(first); entry != by_length.upper_bound(last); ++entry)
      reads += static_cast<double>(entry->second);
    bars.x.push_back(first + (width - 1) / 2.0);
    bars.y.push_back(reads);
    if (reads == 0 && (first <= lowest || last == highest)) continue;
    module.rows.push_back({width == 1 ? fmt::format("{}", first) : fmt::format("{}-{}", first, last), reads});
  }
  const Limit& limit = sample.limit("sequence_length");
  if (limit.warn != 0 && by_length.size() > 1) module.grade = Grade::warn;
  if (limit.fail != 0 && by_length.contains(0)) module.grade = Grade::fail;
  module.finding = module.grade == Grade::fail ? "Some reads have no bases."
                                               : "The reads differ in length, as trimmed reads and long reads do.";
  module.picture = Plot{"", {"Length"}, {"Reads"}, {bars}};
  return module;
}

Module duplication_levels(const Sample& sample) {
  static constexpr std::pair<uint64_t, const char*> kLevels[] = {
      {1, "1"}, {2, "2"},    {3, "3"},    {4, "4"},      {5, "5"},      {6, "6"},      {7, "7"},      {8, "8"},
      {9, "9"}, {10, ">10"}, {51, ">50"}, {101, ">100"}, {501, ">500"}, {1001, ">1k"}, {5001, ">5k"}, {10001, ">10k+"}};
  const SequenceCounts& sequences = *sample.counts.sequences;
  std::map<uint64_t, uint64_t> by_copies;
  for (size_t index = 0; index < sequences.size(); ++index) ++by_copies[sequences.count(index)];
  double distinct[std::size(kLevels)] = {}, reads[std::size(kLevels)] = {}, all_distinct = 0, all_reads = 0;
  size_t level = 0;
  for (const auto& [copies, seen] : by_copies) {
    while (level + 1 < std::size(kLevels) && copies >= kLevels[level + 1].first) ++level;
    const double count = sequences_in_file(copies, seen, sequences.reads_until_full(), sample.counts.reads);
    distinct[level] += count;
    all_distinct += count;
    reads[level] += count * static_cast<double>(copies);
    all_reads += count * static_cast<double>(copies);
  }
  const double remaining = all_distinct / all_reads * 100;
  Module module{"Sequence Duplication Levels",
                fmt::format("{:.1f}% of the reads would remain without their copies.", remaining)};
  module.figures = {{"Total Deduplicated Percentage", remaining}};
  module.columns = {"Duplication Level", "Percentage of deduplicated", "Percentage of total"};
  Plot plot{
      "", {"Copies of a sequence, up to the next mark"}, {"% of reads", 0, 100}, {{"", {}, {}, Series::Look::bars}}};
  for (level = 0; level < std::size(kLevels); ++level) {
    module.rows.push_back(
        {kLevels[level].second, distinct[level] / all_distinct * 100, reads[level] / all_reads * 100});
    plot.x.names.emplace_back(kLevels[level].second);
    std::erase_if(plot.x.names.back(), [](char letter) { return letter == '>' || letter == '+'; });
    plot.series[0].x.push_back(static_cast<double>(level));
    plot.series[0].y.push_back(reads[level] / all_reads * 100);
  }
  module.grade = grade_below(remaining, sample.limit("duplication"));
  module.finding = fmt::format(
      "{:.0f}% of the reads are copies of another. That is usual for RNA, amplicons and deep coverage, "
      "and else a sign of too much PCR.",
      100 - remaining);
  module.picture = plot;
  return module;
}

Module overrepresented_sequences(const Sample& sample) {
  const SequenceCounts& sequences = *sample.counts.sequences;
  const Limit& limit = sample.limit("overrepresented");
  const auto percent_of = [&](size_t index) {
    return report::share(sequences.count(index), sample.counts.reads) * 100;
  };
  std::vector<size_t> common;
  for (size_t index = 0; index < sequences.size(); ++index) {
    if (percent_of(index) > limit.warn) common.push_back(index);
  }
  std::ranges::stable_sort(common, std::greater{}, percent_of);
  Module module{"Overrepresented sequences",
                fmt::format("{} more than {:g}% of the reads.",
                            common.empty() ? "No sequence makes up" : "Sequences that make up", limit.warn)};
  if (common.empty()) return module;
  module.columns = {"Sequence", "Count", "Percentage", "Possible Source"};
  for (const size_t index : common) {
    const std::string bases = sequences.sequence(index);
    module.rows.push_back(
        {bases, sequences.count(index), percent_of(index), possible_source(bases, sample.settings.contaminants)});
  }
  module.grade = grade_above(percent_of(common[0]), limit);
  const std::string& source = std::get<std::string>(module.rows[0][3]);
  module.finding = fmt::format("One sequence makes up {:.2f}% of the reads{}.", percent_of(common[0]),
                               source == "No Hit" ? "" : ", and matches " + source);
  return module;
}

}  // namespace warpseq::qc
