// The CPU's team: one thread, with a byte lane for each start of a probe and for each base of a read.
#include "kernels/trim/decide.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/trim/cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace warpseq::trim::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// Text may only be read 64 bytes beyond its end.
using Tag = hn::CappedTag<int8_t, 64>;

HWY_INLINE hn::Vec<Tag> load(const uint8_t* text) { return hn::LoadU(Tag(), reinterpret_cast<const int8_t*>(text)); }

HWY_INLINE int scan_with_length(const uint8_t* text, int from, int to, const Probe& probe, int length) {
  const Tag tag;
  const auto* bases = reinterpret_cast<const int8_t*>(probe.words);
  const auto too_few = hn::Set(tag, static_cast<int8_t>(std::max(length - probe.max_mismatches, 0) - 1));
  for (; from < to; from += static_cast<int>(hn::Lanes(tag))) {
    hn::Vec<Tag> matches[2] = {hn::Zero(tag), hn::Zero(tag)};
#pragma GCC unroll 16
    for (int at = 0; at < length; ++at) {
      const auto equal = hn::Eq(load(text + from + at), hn::Set(tag, bases[at]));
#if HWY_TARGET <= HWY_AVX3
      matches[at % 2] = hn::IfThenElse(equal, hn::Add(matches[at % 2], hn::Set(tag, 1)), matches[at % 2]);
#else
      matches[at % 2] = hn::Sub(matches[at % 2], hn::VecFromMask(tag, equal));
#endif
    }
    const auto lane = static_cast<int>(hn::FindFirstTrue(tag, hn::Gt(hn::Add(matches[0], matches[1]), too_few)));
    if (lane >= 0) return from + lane < to ? from + lane : kNowhere;
  }
  return kNowhere;
}

int scan_lanes(const uint8_t* text, int from, int to, const Probe& probe) {
  if (probe.length < Probe::kMaxLength) return scan_with_length(text, from, to, probe, probe.length);
  return scan_with_length(text, from, to, probe, Probe::kMaxLength);
}

Basics count_lanes(const Read& read, int low_quality) {
  const Tag tag;
  const int lanes = static_cast<int>(hn::Lanes(tag));
  const auto limit = hn::Set(tag, static_cast<int8_t>(low_quality + kPhredOffset));
  size_t low = 0, unknown = 0;
  for (int at = read.begin; at < read.end; at += lanes) {
    const auto inside = hn::FirstN(tag, std::min(read.end - at, lanes));
    const auto base = hn::Or(load(read.bases + at), hn::Set(tag, 0x20));
    low += hn::CountTrue(tag, hn::And(inside, hn::Lt(load(read.qualities + at), limit)));
    unknown += hn::CountTrue(tag, hn::And(inside, hn::Eq(base, hn::Set(tag, 'n'))));
  }
  return {static_cast<int>(low), static_cast<int>(unknown)};
}

}  // namespace warpseq::trim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpseq::trim {
namespace {

HWY_EXPORT(scan_lanes);
HWY_EXPORT(count_lanes);

struct SimdTeam : Solo {
  static int scan(const uint8_t* text, int from, int to, const Probe& probe) {
    return HWY_DYNAMIC_DISPATCH(scan_lanes)(text, from, to, probe);
  }
  static Basics count_basics(const Read& read, int low_quality) {
    return HWY_DYNAMIC_DISPATCH(count_lanes)(read, low_quality);
  }
};

template <class Job>
void visit_reads(const Job& job) {
  for (size_t read = 0; read < job.size(); ++read)
    visit_read(job, read, Tally<SimdTeam, uint64_t>{job.counters.data()});
}

Read whole(Span<uint8_t> bases) {
  const auto length = static_cast<int>(bases.size());
  return {bases.data(), nullptr, length, 0, length};
}

}  // namespace

void run_cpu(const TrimReads& job) { visit_reads(job); }
void run_cpu(const Fingerprint& job) { visit_reads(job); }
void run_cpu(const FindQualityRanges& job) { visit_reads(job); }
void run_cpu(const LocateMerged& job) { for_each_item(job); }
void run_cpu(const CountKmers& job) { visit_reads(job); }

void run_cpu(const ShiftQualities& job) {
  for (size_t read = 0; read < job.reads.size(); ++read) job.apply(read, 0, 1);
}

int overlap_fragment(Span<uint8_t> first, Span<uint8_t> second) {
  return find_overlap<SimdTeam>(whole(first), whole(second), OverlapRule{});
}

}  // namespace warpseq::trim
#endif
