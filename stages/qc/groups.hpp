// FastQC's groups of positions, which are the rows of its tables.
#pragma once

#include <string>
#include <vector>

#include "warpseq/qc.hpp"

namespace warpseq::qc {

/// Whole bins of cycles, but for the last group, which ends with the longest read.
struct Group {
  int begin, end;  ///< cycles, from 0

  [[nodiscard]] std::string label() const;
  [[nodiscard]] int first_bin() const;
  [[nodiscard]] int bin_end() const;
  /// The cycles of one of its bins that lie within it.
  [[nodiscard]] int width_of(int bin) const;
};

std::vector<Group> make_groups(int length, const Options& options);

/// "3", or "10-14".
std::string range_label(int first, int last);

}  // namespace warpseq::qc
