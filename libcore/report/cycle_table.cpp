#include "libcore/report/cycle_table.hpp"

namespace warpseq::report {

CycleTable::CycleTable(std::vector<uint64_t> fields) : fields_(std::move(fields)) {
  size_t used = bins();
  while (used > 0 && at(static_cast<int>(used) - 1, stats::kBases) == 0) --used;
  fields_.resize(used * stats::kCycleFields);
}

uint64_t CycleTable::total(int field) const {
  uint64_t sum = 0;
  for (int bin = 0; bin < bins(); ++bin) sum += at(bin, field);
  return sum;
}

std::vector<double> CycleTable::curve(int numerator, int denominator, double scale) const {
  std::vector<double> values(bins());
  for (int bin = 0; bin < bins(); ++bin) values[bin] = scale * share(at(bin, numerator), at(bin, denominator));
  return values;
}

std::vector<double> CycleTable::positions() const {
  std::vector<double> values(bins());
  for (int bin = 0; bin < bins(); ++bin) values[bin] = stats::first_cycle_of_bin(bin) + 1;
  return values;
}

CycleTable CycleTable::without(const CycleTable& part) const {
  std::vector<uint64_t> rest = fields_;
  for (size_t index = 0; index < part.fields_.size(); ++index) rest[index] -= part.fields_[index];
  return CycleTable(std::move(rest));
}

}  // namespace warpseq::report
