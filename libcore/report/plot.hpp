// Plots as SVG, to be set into a `Page`, whose style sheet they use.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace warpseq::report {

/// Text made safe for HTML and SVG, in elements and attributes alike.
std::string escape(std::string_view text);

struct Axis {
  std::string label;
  std::optional<double> lowest = {}, highest = {};  ///< without them, it fits the data
  bool logarithmic = false;
  std::vector<std::string> names = {};  ///< of the values 0, 1, 2..., in place of numbers
};

struct Series {
  enum class Look { line, bars, band };

  std::string name;
  std::vector<double> x, y;
  Look look = Look::line;
  std::vector<double> top = {};  ///< of a band, whose bottom is `y`
};

/// Lines differ in both colour and dashes. Values that are not numbers are left out.
struct Plot {
  std::string title;
  Axis x, y;
  std::vector<Series> series;
};

/// Darker for higher values.
struct Heatmap {
  std::string title;
  Axis x, y;                              ///< with `names` for the columns and rows
  std::vector<std::vector<double>> rows;  ///< from the bottom up
  double darkest = 1;
  std::string scale_label;
};

std::string draw(const Plot& plot);
std::string draw(const Heatmap& map);

}  // namespace warpseq::report
