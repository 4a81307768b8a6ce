// A report as one HTML page that needs no script and no network. Every text that it is given stays text.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "libcore/report/cycle_table.hpp"
#include "libcore/report/plot.hpp"

namespace warpseq::report {

enum class Grade { pass, warn, fail };

class Page {
 public:
  using Row = std::vector<std::string>;

  Page(std::string_view title, std::string_view subtitle);

  /// The verdict: a headline, and the findings behind it.
  void verdict(Grade grade, std::string_view headline, const std::vector<std::string>& findings);
  /// Large figures, each with its label.
  void figures(const std::vector<std::pair<std::string, std::string>>& values);
  /// Starts a section. Two in a row that are `narrow` stand side by side, as do the plots of a wide one.
  void section(std::string_view title, std::string_view explanation, std::optional<Grade> grade = {},
               bool narrow = false);
  void add(const Plot& plot) { html_ += draw(plot); }
  void add(const Heatmap& map) { html_ += draw(map); }
  void table(const Row& heads, const std::vector<Row>& rows);
  std::string finish(std::string_view command_line, std::string_view device);

 private:
  std::string html_;
  bool in_section_ = false;
};

/// 0.123 as "12.3%", with more digits where it would else look like none or all.
std::string percent(double fraction);
/// 1234567 as "1.23 Mb".
std::string base_count(uint64_t bases);
/// The axis of a table's cycles, logarithmic for long reads.
Axis cycle_axis(const CycleTable& table);
/// The share of each base at each cycle.
Plot base_content_plot(std::string title, const CycleTable& table);

}  // namespace warpseq::report
