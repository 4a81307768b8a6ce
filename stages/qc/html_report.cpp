#include <fmt/core.h>

#include <cmath>

#include "libcore/cli/fail.hpp"
#include "stages/qc/reports.hpp"

namespace warpseq::qc {
namespace {

using report::Grade;
using report::Page;
using report::percent;
using report::share;

void add_verdict(Page& page, const Sample& sample, const Modules& modules) {
  if (sample.summary.bases == 0) return page.verdict(Grade::warn, "The file holds no bases.", {});
  std::vector<std::string> findings;
  Grade worst = Grade::pass;
  for (const Grade grade : {Grade::fail, Grade::warn}) {
    for (const Module& module : modules) {
      if (module.grade != grade) continue;
      findings.push_back(module.finding);
      worst = std::max(worst, grade);
    }
  }
  const size_t checks = modules.size() - 1, flagged = findings.size();
  if (flagged > 0 && sample.summary.has_long_reads())
    findings.emplace_back("These limits were made for short reads; sound long reads often break them.");
  page.verdict(worst,
               flagged == 0
                   ? fmt::format("The reads look good: all {} checks pass.", checks)
                   : fmt::format("{} of {} checks {} a look.", flagged, checks, flagged == 1 ? "needs" : "need"),
               findings);
}

void add_figures(Page& page, const Sample& sample) {
  const Summary& summary = sample.summary;
  std::vector<std::pair<std::string, std::string>> figures = {
      {"Reads", with_commas(summary.reads)},
      {"Bases", report::base_count(summary.bases)},
      {"Length", (summary.min_length < summary.max_length ? with_commas(summary.min_length) + " to " : "") +
                     with_commas(summary.max_length)}};
  if (sample.summary.has_long_reads()) figures.emplace_back("N50", with_commas(summary.n50));
  figures.emplace_back("GC", percent(summary.gc));
  if (sample.counts.has_qualities) {
    figures.emplace_back("Q20 or more", percent(share(summary.q20_bases, summary.bases)));
    figures.emplace_back("Q30 or more", percent(share(summary.q30_bases, summary.bases)));
    figures.emplace_back("Encoding", summary.quality_shift > 0 ? "Phred+64" : "Phred+33");
  }
  page.figures(figures);
}

report::Heatmap length_against_quality(const Counts& counts) {
  const auto& cells = counts.long_by_length_and_quality;
  const int first_class = cells.begin()->first.first, last_class = cells.rbegin()->first.first;
  report::Heatmap map{"", {"Length"}, {"Mean quality"}, {}, 0, "Darker is more reads."};
  for (int length = first_class; length <= last_class; ++length) {
    map.x.names.push_back(
        report::base_count(static_cast<uint64_t>(std::pow(10, (length + 0.5) / kLengthClassesPerDecade))));
  }
  for (const auto& [cell, reads] : cells) {
    while (static_cast<int>(map.rows.size()) <= cell.second) {
      map.y.names.push_back(std::to_string(map.rows.size()));
      map.rows.emplace_back(map.x.names.size());
    }
    map.darkest =
        std::max(map.darkest, map.rows[cell.second][cell.first - first_class] = std::sqrt(static_cast<double>(reads)));
  }
  return map;
}

void add_sequence_table(Page& page, const Module& module) {
  constexpr size_t kMaxRows = 25;
  std::vector<Page::Row> rows;
  for (const Row& row : module.rows) {
    // In a small file even a single read is over the limit.
    if (rows.size() == kMaxRows || std::get<uint64_t>(row[1]) == 1) break;
    rows.push_back({std::get<std::string>(row[0]), with_commas(std::get<uint64_t>(row[1])),
                    fmt::format("{:.2f}%", std::get<double>(row[2])), std::get<std::string>(row[3])});
  }
  const std::string more = fmt::format(" The data files list all {}.", module.rows.size());
  page.section(module.name, module.explanation + (rows.size() < module.rows.size() ? more : ""), module.grade);
  if (!rows.empty()) page.table(module.columns, rows);
}

}  // namespace

std::string html_report(const Sample& sample, const Modules& modules, const std::string& device) {
  Page page(sample.summary.file_name, "Quality report");
  add_verdict(page, sample, modules);
  add_figures(page, sample);
  if (sample.summary.has_long_reads() && sample.counts.has_qualities) {
    page.section("Length against quality", "Reads of a kilobase or more.", {}, true);
    page.add(length_against_quality(sample.counts));
  }
  for (const Module& module : modules) {
    if (std::holds_alternative<std::monostate>(module.picture)) continue;
    page.section(module.name, module.explanation, module.grade, true);
    if (const auto* plot = std::get_if<report::Plot>(&module.picture)) page.add(*plot);
    if (const auto* map = std::get_if<report::Heatmap>(&module.picture)) page.add(*map);
  }
  // The first module is the figures at the top.
  for (const Module& module : Span<const Module>(modules).subspan(1)) {
    if (std::holds_alternative<std::monostate>(module.picture)) add_sequence_table(page, module);
  }
  return page.finish(sample.options.runtime.command_line, device);
}

}  // namespace warpseq::qc
