#include "stages/qc/groups.hpp"

#include <fmt/core.h>

#include "kernels/stats/cycles.hpp"

namespace warpseq::qc {
namespace {

constexpr int kUngrouped = 9;

/// The least of 2, 5, 10, 20 and so on that gives under 75 groups.
int even_width(int length) {
  for (int unit = 1;; unit *= 10) {
    for (const int width : {2 * unit, 5 * unit, 10 * unit}) {
      if (kUngrouped + divide_up(length - kUngrouped, width) < 75) return width;
    }
  }
}

int growing_width(int position, int length) {
  struct Step {
    int position, longer_than, width;
  };
  for (const Step step : {Step{1000, 2000, 500}, {500, 1000, 100}, {100, 300, 50}, {50, 200, 10}}) {
    if (position >= step.position && length > step.longer_than) return step.width;
  }
  return 5;
}

}  // namespace

std::string range_label(int first, int last) {
  return first == last ? fmt::format("{}", first) : fmt::format("{}-{}", first, last);
}

std::string Group::label() const { return range_label(begin + 1, end); }
int Group::first_bin() const { return stats::bin_of_cycle(begin); }
int Group::bin_end() const { return stats::bin_of_cycle(end - 1) + 1; }
int Group::width_of(int bin) const {
  return std::min(end, stats::first_cycle_of_bin(bin + 1)) - stats::first_cycle_of_bin(bin);
}

std::vector<Group> make_groups(int length, const Options& options) {
  length = std::max(length, options.min_length);
  std::vector<Group> groups;
  for (int begin = 0; begin < length; begin = groups.back().end) {
    int end = begin + 1;
    if (begin >= kUngrouped && length > 75 && !options.no_groups) {
      const int width = options.exponential_groups ? growing_width(begin + 1, length) : even_width(length);
      end = begin == kUngrouped && width > 10 ? width - 1 : begin + width;
    }
    groups.push_back({begin, std::min(length, stats::first_cycle_of_bin(stats::bin_of_cycle(end - 1) + 1))});
  }
  return groups;
}

}  // namespace warpseq::qc
