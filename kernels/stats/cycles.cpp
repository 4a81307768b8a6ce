// Sixteen reads are summed in 16-bit lanes that hold a count above a sum of qualities, up to 704 in 16-bit planes of
// one field each, and the rest in the job's totals.
#include "kernels/stats/cycles.hpp"

#include <vector>

#include "kernels/stats/qualities.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/stats/cycles.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace warpseq::stats::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr int kGroup = 16;
constexpr int kCountShift = 11;
constexpr int kGroupsPerFlush = 65535 / (kGroup * (kQualityLevels - 1));
constexpr int kPlaneWidth = 1024 + 32;  // planes 2 KiB apart would share their cache sets
using Planes = uint16_t[kCycleFields][kPlaneWidth];
using Tag = hn::CappedTag<int16_t, 32>;
using Vector = hn::Vec<Tag>;

/// The sums of up to `kGroup` vectors of bases.
struct LaneSums {
  Vector all, a, c, t, g, flags;

  HWY_INLINE void add(const uint8_t* letters, const uint8_t* marks, const hn::Mask<Tag>* inside) {
    const Tag tag;
    const hn::Rebind<uint8_t, Tag> bytes;
    Vector base = hn::And(hn::PromoteTo(tag, hn::LoadU(bytes, letters)), hn::Set(tag, 0xdf));
    Vector term = hn::Add(hn::PromoteTo(tag, hn::LoadU(bytes, marks)), hn::Set(tag, (1 << kCountShift) - kPhredOffset));
    if (inside != nullptr) {
      base = hn::IfThenElseZero(*inside, base);
      term = hn::IfThenElseZero(*inside, term);
    }
    all = hn::Add(all, term);
    a = hn::Add(a, hn::IfThenElseZero(hn::Eq(base, hn::Set(tag, 'A')), term));
    c = hn::Add(c, hn::IfThenElseZero(hn::Eq(base, hn::Set(tag, 'C')), term));
    t = hn::Add(t, hn::IfThenElseZero(hn::Eq(base, hn::Set(tag, 'T')), term));
    g = hn::Add(g, hn::IfThenElseZero(hn::Eq(base, hn::Set(tag, 'G')), term));
    const Vector unknown = hn::IfThenElseZero(hn::Eq(base, hn::Set(tag, 'N')), hn::Set(tag, 1));
    const Vector q20 = hn::IfThenElseZero(hn::Gt(term, hn::Set(tag, (1 << kCountShift) + 19)), hn::Set(tag, 1 << 5));
    const Vector q30 = hn::IfThenElseZero(hn::Gt(term, hn::Set(tag, (1 << kCountShift) + 29)), hn::Set(tag, 1 << 10));
    flags = hn::Add(flags, hn::Or(unknown, hn::Or(q20, q30)));
  }

  template <int kShift, int kBits>
  static HWY_INLINE void unpack(Vector packed, uint16_t* plane) {
    const hn::RebindToUnsigned<Tag> tag;
    const auto part = hn::And(hn::ShiftRight<kShift>(hn::BitCast(tag, packed)), hn::Set(tag, (1 << kBits) - 1));
    hn::Store(hn::Add(hn::Load(tag, plane), part), tag, plane);
  }

  static HWY_INLINE void unpack(Vector packed, Planes& planes, int slot, int column) {
    unpack<kCountShift, 5>(packed, planes[kBases + slot] + column);
    unpack<0, kCountShift>(packed, planes[kQualitySum + slot] + column);
  }

  HWY_INLINE void add_to(Planes& planes, int column) const {
    unpack(all, planes, 0, column);
    unpack(a, planes, 1, column);
    unpack(c, planes, 2, column);
    unpack(t, planes, 3, column);
    unpack(g, planes, 4, column);
    unpack<0, 5>(flags, planes[kUnknownBases] + column);
    unpack<5, 5>(flags, planes[kQ20Bases] + column);
    unpack<10, 5>(flags, planes[kQ30Bases] + column);
  }
};

HWY_INLINE LaneSums no_sums() {
  const Vector zero = hn::Zero(Tag());
  return {zero, zero, zero, zero, zero, zero};
}

void add_group(const CycleRow* rows, int count, int begin, int end, Planes& planes) {
  const Tag tag;
  const int lanes = static_cast<int>(hn::Lanes(tag));
  for (int column = begin / lanes * lanes; column < end; column += lanes) {
    LaneSums sums = no_sums();
    const Vector cycles = hn::Iota(tag, static_cast<int16_t>(column));
    for (const CycleRow* row = rows; row != rows + count; ++row) {
      if (row->begin <= column && column + lanes <= row->end) {
        sums.add(row->bases + column, row->qualities + column, nullptr);
      } else if (row->begin < column + lanes && column < row->end) {
        const auto inside = hn::AndNot(hn::Lt(cycles, hn::Set(tag, static_cast<int16_t>(row->begin))),
                                       hn::Lt(cycles, hn::Set(tag, static_cast<int16_t>(row->end))));
        sums.add(row->bases + column, row->qualities + column, &inside);
      }
    }
    sums.add_to(planes, column);
  }
}

void count_exact_cycles(const CountCycles& job) {
  HWY_ALIGN Planes planes = {};
  for (size_t read = 0; read < job.reads.size();) {
    int used = 0;
    for (int group = 0; group < kGroupsPerFlush && read < job.reads.size(); ++group) {
      CycleRow rows[kGroup];
      int count = 0, begin = kExactCycles, end = 0;
      for (; count < kGroup && read < job.reads.size(); ++read) {
        CycleRow row = job.row(read);
        row.end = std::min(row.end, kExactCycles);
        if (row.begin >= row.end) continue;
        rows[count++] = row;
        begin = std::min(begin, row.begin);
        end = std::max(end, row.end);
      }
      if (count > 0) add_group(rows, count, begin, end, planes);
      used = std::max(used, end);
    }
    for (int cycle = 0; cycle < used; ++cycle) {
      for (int field = 0; field < kCycleFields; ++field) {
        job.fields[cycle * kCycleFields + field] += planes[field][cycle];
        planes[field][cycle] = 0;
      }
    }
  }
}

HWY_INLINE uint64_t sum_lanes(hn::Vec<hn::ScalableTag<uint64_t>> sums) {
  return hn::GetLane(hn::SumOfLanes(hn::ScalableTag<uint64_t>(), sums));
}

/// Adds `count` bases to the fields of one wide bin.
void count_wide_bin(const uint8_t* letters, const uint8_t* marks, int count, uint64_t* fields) {
  const hn::ScalableTag<int8_t> tag;
  const hn::ScalableTag<uint8_t> bytes;
  const int lanes = static_cast<int>(hn::Lanes(tag));
  auto all = hn::Zero(hn::ScalableTag<uint64_t>());
  decltype(all) of_code[4] = {all, all, all, all};
  fields[kBases] += count;
  for (int at = 0; at < count; at += lanes) {
    const auto inside = hn::FirstN(tag, std::min(count - at, lanes));
    const auto base =
        hn::IfThenElseZero(inside, hn::BitCast(tag, hn::And(hn::LoadU(bytes, letters + at), hn::Set(bytes, 0xdf))));
    const auto quality =
        hn::IfThenElseZero(inside, hn::Sub(hn::BitCast(tag, hn::LoadU(bytes, marks + at)), hn::Set(tag, kPhredOffset)));
    all = hn::Add(all, hn::SumsOf8(hn::BitCast(bytes, quality)));
    for (int code = 0; code < 4; ++code) {
      const auto found = hn::Eq(base, hn::Set(tag, kCodedBases[code]));
      fields[kBasesOfCode + code] += hn::CountTrue(tag, found);
      of_code[code] = hn::Add(of_code[code], hn::SumsOf8(hn::BitCast(bytes, hn::IfThenElseZero(found, quality))));
    }
    fields[kUnknownBases] += hn::CountTrue(tag, hn::Eq(base, hn::Set(tag, 'N')));
    fields[kQ20Bases] += hn::CountTrue(tag, hn::Gt(quality, hn::Set(tag, 19)));
    fields[kQ30Bases] += hn::CountTrue(tag, hn::Gt(quality, hn::Set(tag, 29)));
  }
  fields[kQualitySum] += sum_lanes(all);
  for (int code = 0; code < 4; ++code) fields[kQualitySumOfCode + code] += sum_lanes(of_code[code]);
}

}  // namespace warpseq::stats::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpseq::stats {
namespace {

HWY_EXPORT(count_exact_cycles);
HWY_EXPORT(count_wide_bin);

void count_wide_bins(const CountCycles& job, const CycleRow& row) {
  int begin = std::max(row.begin, kExactCycles);
  for (size_t bin = bin_of_cycle(begin); begin < row.end; ++bin) {
    const int end = std::min(row.end, first_cycle_of_bin(static_cast<int>(bin) + 1));
    HWY_DYNAMIC_DISPATCH(count_wide_bin)
    (row.bases + begin, row.qualities + begin, end - begin, &job.fields[bin * kCycleFields]);
    begin = end;
  }
}

/// A strip of cycles at a time, so that its counts stay in the cache while the reads pass.
void count_late_qualities(const CountCycles job) {
  constexpr int kStrip = 100;
  std::vector<CycleRow> rows;
  for (size_t read = 0; read < job.reads.size(); ++read) rows.push_back(job.row(read));
  for (int begin = kExactCycles; !rows.empty(); begin += kStrip) {
    std::erase_if(rows, [&](const CycleRow& row) { return row.end <= begin; });
    // Where bins matter, past `kCountedCycles`, a strip lies in one.
    const int bin = bin_of_cycle(begin);
    for (const CycleRow row : rows) {
      const int end = std::min(row.end, begin + kStrip);
      for (int cycle = std::max(row.begin, begin); cycle < end; ++cycle)
        job.count_late_quality(cycle, bin, row.qualities[cycle] - kPhredOffset);
    }
  }
}

}  // namespace

void run_cpu(const CountCycles& job) {
  HWY_DYNAMIC_DISPATCH(count_exact_cycles)(job);
  if (!job.quality_counts.empty()) count_exact_qualities(job);
  if (job.max_length <= kExactCycles) return;
  for (size_t read = 0; read < job.reads.size(); ++read) count_wide_bins(job, job.row(read));
  if (!job.quality_counts.empty()) count_late_qualities(job);
}

}  // namespace warpseq::stats
#endif
