#pragma once

#include <string>
#include <vector>

#include "kernels/stats/cycles.hpp"

namespace warpseq::report {

/// The sums of `stats::CountCycles` over a run.
class CycleTable {
 public:
  CycleTable() = default;
  /// Drops the empty bins at the end.
  explicit CycleTable(std::vector<uint64_t> fields);

  [[nodiscard]] int bins() const { return static_cast<int>(fields_.size() / stats::kCycleFields); }
  /// 0 beyond the last bin.
  [[nodiscard]] uint64_t at(int bin, int field) const {
    return bin < bins() ? fields_[static_cast<size_t>(bin) * stats::kCycleFields + field] : 0;
  }
  [[nodiscard]] uint64_t total(int field) const;
  [[nodiscard]] uint64_t total_gc() const { return total(count_of('G')) + total(count_of('C')); }
  /// For each bin, `scale` times one field over another; 0 where that is 0.
  [[nodiscard]] std::vector<double> curve(int numerator, int denominator, double scale = 1) const;
  /// Each bin's first cycle, from 1.
  [[nodiscard]] std::vector<double> positions() const;
  /// The counts of these reads without `part` of their bases.
  [[nodiscard]] CycleTable without(const CycleTable& part) const;

  /// The fields of A, C, G, T or N.
  static int count_of(char base) { return base == 'N' ? stats::kUnknownBases : stats::kBasesOfCode + code(base); }
  static int quality_of(char base) { return stats::kQualitySumOfCode + code(base); }

 private:
  static int code(char base) { return static_cast<int>(base_code(base)); }

  std::vector<uint64_t> fields_;
};

/// 0 for a share of nothing.
inline double share(uint64_t part, uint64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

/// Whether qualities, read as Phred+33, are really Phred+64. AVITI's reach Q55 and HiFi's Q93, so only short reads with
/// nothing under '@' and something past Q60 are.
inline bool is_phred64(int lowest, int highest, uint32_t max_length) {
  return lowest >= '@' - kPhredOffset && highest > 60 && max_length <= 1000;
}

}  // namespace warpseq::report
