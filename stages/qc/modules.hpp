// FastQC's modules: from a sample's counts to tables, grades and plots.
#pragma once

#include <variant>

#include "libcore/report/page.hpp"
#include "stages/qc/measure.hpp"

namespace warpseq::qc {

using Cell = std::variant<std::string, uint64_t, double>;
using Row = std::vector<Cell>;

struct Module {
  std::string name;
  std::string explanation;  ///< what it shows
  report::Grade grade = report::Grade::pass;
  std::string finding = {};  ///< what a warning or failure means here
  std::vector<std::pair<std::string, double>> figures = {};
  std::vector<std::string> columns = {};
  std::vector<Row> rows = {};
  std::variant<std::monostate, report::Plot, report::Heatmap> picture = {};
};

struct Summary {
  std::string file_name, encoding;
  int quality_shift = 0;  ///< to take from a quality that was read as Phred+33
  uint64_t reads = 0, bases = 0, q20_bases = 0, q30_bases = 0;
  int min_length = 0, max_length = 0, n50 = 0;
  double gc = 0, mean_quality = 0;

  [[nodiscard]] bool has_long_reads() const { return n50 >= stats::kExactCycles; }
};

/// What each module works from.
struct Sample {
  const Options& options;
  const Settings& settings;
  const Counts& counts;
  Summary summary;

  [[nodiscard]] const Limit& limit(std::string_view key) const { return settings.limits.find(key)->second; }
};

Summary summarise(const std::string& file_name, const Counts& counts);

/// The modules that apply to the sample and are not ignored, in FastQC's order.
std::vector<Module> run_modules(const Sample& sample);

inline report::Grade grade_above(double value, const Limit& limit) {
  return value > limit.fail ? report::Grade::fail : value > limit.warn ? report::Grade::warn : report::Grade::pass;
}
inline report::Grade grade_below(double value, const Limit& limit) {
  return grade_above(-value, {-limit.warn, -limit.fail});
}

// By position; in position_modules.cpp.
Module base_quality(const Sample& sample);
Module tile_quality(const Sample& sample);
Module base_content(const Sample& sample);
Module n_content(const Sample& sample);
Module adapter_content(const Sample& sample);

Module kmer_content(const Sample& sample);  // in kmer_module.cpp

// By read; in read_modules.cpp.
Module read_quality(const Sample& sample);
Module gc_content(const Sample& sample);
Module length_distribution(const Sample& sample);
Module duplication_levels(const Sample& sample);
Module overrepresented_sequences(const Sample& sample);

}  // namespace warpseq::qc
