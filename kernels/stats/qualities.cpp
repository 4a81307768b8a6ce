// Binned instruments use a handful of qualities. The four commonest are counted in byte lanes, a vector of cycles and
// up to 255 reads at a time, and only the rest one by one.
#include "kernels/stats/qualities.hpp"

#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/stats/qualities.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace warpseq::stats::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr size_t kLevels = 4, kGroup = 255;
using Levels = std::array<uint8_t, kLevels>;

HWY_INLINE uint64_t& count_of(const CountCycles& job, ptrdiff_t cycle, uint8_t letter) {
  return job.quality_counts[cycle * kQualityLevels + letter - kPhredOffset];
}

/// False if they cover too little of the first few reads to be worth it.
bool find_commonest(Span<const CycleRow> rows, Levels& levels) {
  std::array<int, kQualityLevels> seen{};
  int all = 0, covered = 0;
  for (const CycleRow& row : rows.first(std::min<size_t>(rows.size(), 4))) {
    for (int cycle = row.begin; cycle < row.end; ++cycle, ++all) ++seen[row.qualities[cycle] - kPhredOffset];
  }
  for (uint8_t& level : levels) {
    const auto best = std::ranges::max_element(seen);
    level = static_cast<uint8_t>(best - seen.begin() + kPhredOffset);
    covered += *best;
    *best = -1;
  }
  return 10 * covered >= 9 * all;
}

void count_column(const CountCycles& job, Span<const CycleRow> rows, const Levels& levels, int column) {
  const hn::CappedTag<uint8_t, 64> bytes;
  const int lanes = static_cast<int>(Lanes(bytes));
  decltype(hn::Zero(bytes)) counts[kLevels];
  for (auto& count : counts) count = hn::Zero(bytes);
  for (const CycleRow& row : rows) {
    if (row.end <= column) continue;
    auto left = hn::AndNot(hn::FirstN(bytes, std::clamp(row.begin - column, 0, lanes)),
                           hn::FirstN(bytes, std::min(row.end - column, lanes)));
    const auto letters = hn::IfThenElseZero(left, hn::LoadU(bytes, row.qualities + column));
    for (size_t level = 0; level < kLevels; ++level) {
      const auto found = hn::Eq(letters, hn::Set(bytes, levels[level]));
      counts[level] = hn::Sub(counts[level], hn::VecFromMask(bytes, found));
      left = hn::AndNot(found, left);
    }
    uint64_t rest = 0;
    hn::StoreMaskBits(bytes, left, reinterpret_cast<uint8_t*>(&rest));
    for (; rest != 0; rest &= rest - 1) {
      const int cycle = column + lowest_bit(rest);
      ++count_of(job, cycle, row.qualities[cycle]);
    }
  }
  for (size_t level = 0; level < kLevels; ++level) {
    uint8_t stored[64];
    hn::StoreU(counts[level], bytes, stored);
    for (int lane = 0; lane < lanes; ++lane) {
      if (stored[lane] != 0) count_of(job, column + lane, levels[level]) += stored[lane];
    }
  }
}

void count_qualities(const CountCycles& shared_job) {
  const CountCycles job = shared_job;  // A copy cannot alias the counts.
  const int lanes = static_cast<int>(Lanes(hn::CappedTag<uint8_t, 64>()));
  std::array<CycleRow, kGroup> group;
  for (size_t first = 0; first < job.reads.size(); first += kGroup) {
    const Span<CycleRow> rows(group.data(), std::min(kGroup, job.reads.size() - first));
    int end = 0;
    for (size_t index = 0; index < rows.size(); ++index) {
      rows[index] = job.row(first + index);
      rows[index].end = std::min(rows[index].end, kExactCycles);
      end = std::max(end, rows[index].end);
    }
    if (Levels levels{}; find_commonest(rows, levels)) {
      for (int column = 0; column < end; column += lanes) count_column(job, rows, levels, column);
      continue;
    }
    for (const CycleRow row : rows) {
#pragma GCC unroll 8
      for (ptrdiff_t cycle = row.begin; cycle < row.end; ++cycle) ++count_of(job, cycle, row.qualities[cycle]);
    }
  }
}

}  // namespace warpseq::stats::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpseq::stats {

HWY_EXPORT(count_qualities);

void count_exact_qualities(const CountCycles& job) { HWY_DYNAMIC_DISPATCH(count_qualities)(job); }

}  // namespace warpseq::stats
#endif
