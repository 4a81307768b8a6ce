// K-mers that are far commoner at one place in the reads than along the rest.
#include <fmt/core.h>

#include <cmath>
#include <numeric>

#include "stages/qc/groups.hpp"
#include "stages/qc/modules.hpp"

namespace warpseq::qc {
namespace {

struct UnevenKmer {
  report::Series enrichment;  ///< for each group, named after the k-mer
  uint64_t count = 0;
  double p_value = 1;
  size_t peak = 0;

  [[nodiscard]] double highest() const { return enrichment.y[peak]; }
};

/// The chance of more than `hits`, which is above the mean, in `trials`.
double binomial_tail(double hits, double trials, double chance) {
  double count = hits + 1, sum = 0;
  if (count > trials) return 0;
  double term = std::exp(std::lgamma(trials + 1) - std::lgamma(count + 1) - std::lgamma(trials - count + 1) +
                         count * std::log(chance) + (trials - count) * std::log1p(-chance));
  for (; term > sum * 1e-12; ++count) {
    sum += term;
    term *= (trials - count) / (count + 1) * chance / (1 - chance);
  }
  return sum;
}

}  // namespace

Module kmer_content(const Sample& sample) {
  constexpr size_t kListed = 20, kPlotted = 6;
  constexpr double kMinEnrichment = 5, kMaxPValue = 0.01;
  const std::vector<std::vector<uint32_t>>& places = sample.counts.kmers;
  const int k = sample.counts.kmer_length;
  const size_t kmers = size_t{1} << 2 * k;
  const std::vector<Group> groups = make_groups(static_cast<int>(places.size()), sample.options);
  std::vector<std::vector<uint64_t>> hits(groups.size(), std::vector<uint64_t>(kmers));
  std::vector<double> totals;
  for (size_t group = 0; group < groups.size(); ++group) {
    for (size_t place = groups[group].begin; place < std::min<size_t>(groups[group].end, places.size()); ++place) {
      std::ranges::transform(hits[group], places[place], hits[group].begin(), std::plus{});
    }
    totals.push_back(std::accumulate(hits[group].begin(), hits[group].end(), 0.0));
  }
  const double total = std::accumulate(totals.begin(), totals.end(), 0.0);

  std::vector<UnevenKmer> uneven;
  for (size_t code = 0; code < kmers; ++code) {
    UnevenKmer kmer;
    for (const std::vector<uint64_t>& group : hits) kmer.count += group[code];
    const double chance = static_cast<double>(kmer.count) / total;
    for (size_t group = 0; group < groups.size() && kmer.count > 0; ++group) {
      const auto found = static_cast<double>(hits[group][code]);
      kmer.enrichment.x.push_back((groups[group].begin + 1 + groups[group].end) / 2.0);
      kmer.enrichment.y.push_back(found == 0 ? 0 : found / (chance * totals[group]));
      if (kmer.enrichment.y.back() > kmer.highest()) kmer.peak = group;
      if (kmer.enrichment.y.back() <= kMinEnrichment) continue;
      kmer.p_value = std::min(kmer.p_value, binomial_tail(found, totals[group], chance) * static_cast<double>(kmers));
    }
    if (kmer.p_value >= kMaxPValue) continue;
    for (int shift = 2 * k - 2; shift >= 0; shift -= 2) kmer.enrichment.name += kCodedBases[code >> shift & 3];
    uneven.push_back(std::move(kmer));
  }
  std::ranges::stable_sort(uneven, std::greater{}, &UnevenKmer::highest);

  Module module{"Kmer Content", "Short sequences that gather at one place in the reads."};
  if (uneven.empty()) return module;
  module.columns = {"Sequence", "Count", "PValue", "Obs/Exp Max", "Max Obs/Exp Position"};
  report::Plot plot{"", {"Position in read"}, {"Found over expected"}, {}};
  for (const UnevenKmer& kmer : Span<const UnevenKmer>(uneven).first(std::min(uneven.size(), kListed))) {
    // FastQC gives five times the count in its sample.
    module.rows.push_back(
        {kmer.enrichment.name, 5 * kmer.count, kmer.p_value, kmer.highest(), groups[kmer.peak].label()});
    if (plot.series.size() < kPlotted) plot.series.push_back(kmer.enrichment);
  }
  module.grade = grade_above(-std::log10(uneven[0].p_value), sample.limit("kmer"));
  module.finding = fmt::format("{} is {:.0f} times as common at position {} as along the reads.",
                               uneven[0].enrichment.name, uneven[0].highest(), groups[uneven[0].peak].label());
  module.picture = plot;
  return module;
}

}  // namespace warpseq::qc
