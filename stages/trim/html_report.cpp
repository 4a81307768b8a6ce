#include <fmt/format.h>

#include "libcore/cli/fail.hpp"
#include "libcore/report/page.hpp"
#include "stages/trim/figures.hpp"

namespace warpseq::trim {
namespace {

using report::Grade;
using report::Page;
using report::percent;
using report::Plot;
using report::share;

void add_verdict(Page& page, const Plan& plan, const Figures& figures) {
  const uint64_t reads = figures.before.reads();
  if (reads == 0) return page.verdict(Grade::warn, "The input holds no reads.", {});
  const auto of_reads = [&](uint64_t count) { return percent(share(count, reads)); };
  const double passed = share(figures.passed(), reads);
  std::vector<std::string> findings;
  const std::vector<RuleCount> rules = count_rules(plan, figures);
  if (const auto worst = std::ranges::max_element(rules, {}, &RuleCount::dropped);
      worst != rules.end() && worst->dropped > 0) {
    findings.push_back(fmt::format("The commonest reason to drop a read, at {}: {:c}{}.", of_reads(worst->dropped),
                                   std::tolower(worst->description[0]), worst->description.substr(1)));
  }
  if (const uint64_t cut = figures.counters[Counters::kAdapterReads]; cut > 0) {
    findings.push_back(fmt::format("{} were found in {} of the reads.",
                                   plan.library.kit.empty() ? "Adapters" : plan.library.kit + " adapters",
                                   of_reads(cut)));
  } else {
    findings.emplace_back(plan.cuts_adapters ? "No adapters were found."
                                             : "No adapter was given or detected, so none was cut.");
  }
  if (const uint64_t cut = figures.counters[Counters::kPolyGReads]; cut > 0) {
    findings.push_back(fmt::format(
        "Poly-G tails, which two-colour instruments read where there is no signal, were cut from {}.", of_reads(cut)));
  }
  if (plan.rules.merge)
    findings.push_back(
        fmt::format("{} of the pairs were merged.", of_reads(2 * figures.counters[Counters::kMergedPairs])));
  if (figures.duplication > 0.2) {
    findings.push_back(fmt::format(
        "{} of the reads are exact copies. That is usual for amplicons and RNA, and else a sign of too much PCR.",
        percent(*figures.duplication)));
  }
  const Grade grade = passed >= 0.8 ? Grade::pass : passed >= 0.5 ? Grade::warn : Grade::fail;
  const char* const opening[] = {
      "The reads are ready to use: ", "Many reads were dropped: ", "Most reads were dropped: only "};
  page.verdict(grade, fmt::format("{}{} passed.", opening[static_cast<int>(grade)], percent(passed)), findings);
}

void add_tables(Page& page, const Plan& plan, const Figures& figures) {
  const auto compare = [&](const char* name, auto value) {
    return Page::Row{name, value(figures.before), value(figures.after)};
  };
  page.section(
      "Before and after",
      plan.rules.merge ? "After merging, the figures are those of the merged output." : "All reads of the sample.", {},
      true);
  page.table({"", "Before", "After"},
             {compare("Reads", [](const SampleFigures& sample) { return with_commas(sample.reads()); }),
              compare("Bases", [](const SampleFigures& sample) { return report::base_count(sample.bases()); }),
              compare("Mean length",
                      [](const SampleFigures& sample) {
                        return fmt::format("{:.1f}", share(sample.bases(), sample.reads()));
                      }),
              compare("Bases of Q20 or more",
                      [](const SampleFigures& sample) { return percent(sample.share_of(stats::kQ20Bases)); }),
              compare("Bases of Q30 or more",
                      [](const SampleFigures& sample) { return percent(sample.share_of(stats::kQ30Bases)); }),
              compare("GC", [](const SampleFigures& sample) { return percent(sample.gc()); })});

  std::vector<Page::Row> rows;
  for (const RuleCount& rule : count_rules(plan, figures)) {
    rows.push_back({rule.description, with_commas(rule.breaking), with_commas(rule.dropped),
                    percent(share(rule.dropped, figures.before.reads()))});
  }
  page.section("Filters", "A read may break several rules. It is dropped under one, with its mate.", {}, true);
  page.table({"Rule", "Broken by", "Dropped", "Share"}, rows);
}

void add_sequences(Page& page, const Plan& plan, const Figures& figures) {
  constexpr size_t kMaxRows = 20;
  std::vector<Page::Row> adapters, starts;
  for (int mate = 0; mate < figures.mate_count; ++mate) {
    const ReadFigures& reads = figures.before.mates[mate];
    for (const auto& [label, count] : count_adapters(plan, figures, mate)) {
      if (adapters.size() == kMaxRows * (mate + 1)) break;
      adapters.push_back({label.sequence.empty() ? "Whatever followed the mates' overlap" : label.sequence, label.name,
                          fmt::to_string(mate + 1), with_commas(count), percent(share(count, reads.reads))});
    }
    for (const auto& [sequence, count] : reads.common_starts) {
      if (starts.size() < kMaxRows * (mate + 1))
        starts.push_back({sequence, fmt::to_string(mate + 1), with_commas(count)});
    }
  }
  if (!adapters.empty()) {
    page.section("Adapters",
                 fmt::format("{} of adapter in all.", report::base_count(figures.counters[Counters::kAdapterBases])));
    page.table({"Sequence", "Name", "Mate", "Reads", "Share"}, adapters);
  }
  if (!starts.empty()) {
    page.section("Overrepresented sequences", "The commonest starts in a sample of the first reads, before trimming.");
    page.table({"Sequence", "Mate", "Reads in the sample"}, starts);
  }
}

/// Adds a plot of the reads before and one of those after, with the same axes.
template <class Make>
void add_side_by_side(Page& page, const Figures& figures, int mate, Make make) {
  Plot plots[] = {make("Before", figures.before.mates[mate].cycles), make("After", figures.after.mates[mate].cycles)};
  double highest = 0;
  for (const Plot& plot : plots) {
    for (const report::Series& series : plot.series) {
      for (const double value : series.y) highest = std::max(highest, value);
    }
  }
  const double length = std::max(*plots[0].x.highest, *plots[1].x.highest);
  for (Plot& plot : plots) {
    plot.x.highest = length;
    plot.y.highest = 10 * std::floor(highest / 10 + 1);
    if (!plot.series[0].x.empty()) page.add(plot);
  }
}

Plot quality_plot(std::string title, const report::CycleTable& cycles) {
  return {std::move(title),
          report::cycle_axis(cycles),
          {"Mean quality"},
          {{"", cycles.positions(), cycles.curve(stats::kQualitySum, stats::kBases)}}};
}

Plot length_plot(const Figures& figures) {
  Plot plot{"Reads that reach each position",
            report::cycle_axis(figures.before.mates[0].cycles),
            {"% of the input's reads", 0, 100},
            {}};
  plot.x.highest.reset();
  for (const auto& [name, sample] : {std::pair{"Before", &figures.before}, {"After", &figures.after}}) {
    const auto& [first, second] = sample->mates;
    report::Series series{name, (first.cycles.bins() >= second.cycles.bins() ? first : second).cycles.positions(), {}};
    for (int bin = 0; bin < static_cast<int>(series.x.size()); ++bin) {
      const uint64_t width = stats::first_cycle_of_bin(bin + 1) - stats::first_cycle_of_bin(bin);
      series.y.push_back(100 * share(first.cycles.at(bin, stats::kBases) + second.cycles.at(bin, stats::kBases),
                                     width * figures.before.reads()));
    }
    plot.series.push_back(series);
  }
  return plot;
}

Plot insert_size_plot(const Figures& figures) {
  const uint64_t unknown = figures.counters[Counters::kInsertSizes + Counters::kMaxInsertSize];
  report::Series sizes{"", {}, {}, report::Series::Look::bars};
  const int longest = figures.before.mates[0].cycles.bins() + figures.before.mates[1].cycles.bins();
  for (int size = 0; size < std::min(longest, int{Counters::kMaxInsertSize}); ++size) {
    sizes.x.push_back(size);
    sizes.y.push_back(static_cast<double>(figures.insert_sizes()[size]));
  }
  return {fmt::format("Insert sizes ({} of the pairs show no overlap)",
                      percent(share(unknown, figures.before.mates[0].reads))),
          {"Insert size", 0},
          {"Pairs"},
          {sizes}};
}

}  // namespace

std::string html_report(const Options& options, const Plan& plan, const Figures& figures) {
  std::vector<std::string> inputs = options.mates[0].inputs;
  inputs.insert(inputs.end(), options.mates[1].inputs.begin(), options.mates[1].inputs.end());
  Page page(options.report.title, inputs.empty() ? "standard input" : fmt::to_string(fmt::join(inputs, ", ")));
  add_verdict(page, plan, figures);
  std::vector<std::pair<std::string, std::string>> headline = {
      {"Reads in", with_commas(figures.before.reads())},
      {"Reads passed", with_commas(figures.passed())},
      {"Bases kept", percent(share(figures.after.bases(), figures.before.bases()))},
      {"Q30 after", percent(figures.after.share_of(stats::kQ30Bases))}};
  if (figures.duplication) headline.emplace_back("Duplicates", percent(*figures.duplication));
  // Where many inserts are too long for the mates to overlap, the peak is only where that limit lies.
  if (figures.insert_size_peak() > 0 &&
      8 * figures.counters[Counters::kInsertSizes + Counters::kMaxInsertSize] < figures.before.reads())
    headline.emplace_back("Commonest insert", fmt::to_string(figures.insert_size_peak()));
  page.figures(headline);
  add_tables(page, plan, figures);
  if (figures.before.bases() > 0) {
    page.section("Lengths", "Trimming shortens the reads whose insert ends before they do.");
    page.add(length_plot(figures));
    if (figures.mate_count == 2) page.add(insert_size_plot(figures));
    for (int mate = 0; mate < figures.mate_count; ++mate) {
      const std::string of_mate = figures.mate_count == 2 ? fmt::format(" of read {}", mate + 1) : "";
      page.section("Quality" + of_mate, "Q20 is one error in 100 bases, and Q30 one in 1,000.");
      add_side_by_side(page, figures, mate, quality_plot);
      page.section("Bases" + of_mate, "Lines that part towards the end are a sign of adapters or poly-G.");
      add_side_by_side(page, figures, mate, report::base_content_plot);
    }
  }
  add_sequences(page, plan, figures);
  return page.finish(options.runtime.command_line, figures.device == "gpu" ? "GPU" : "CPU");
}

}  // namespace warpseq::trim
