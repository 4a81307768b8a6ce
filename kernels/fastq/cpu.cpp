#include <algorithm>

#include "kernels/fastq/logic.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/fastq/cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace warpseq::fastq::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Bytes = hn::CappedTag<uint8_t, 64>;

/// A bit for each line feed in the 64 bytes at `start`, up to the text's end.
HWY_INLINE uint64_t line_feeds(Span<const uint8_t> text, size_t start) {
  const Bytes bytes;
  uint64_t found = 0;
  for (size_t offset = 0; offset < 64; offset += Lanes(bytes)) {
    uint64_t bits = 0;
    const auto is_feed = hn::Eq(hn::LoadU(bytes, text.data() + start + offset), hn::Set(bytes, '\n'));
    hn::StoreMaskBits(bytes, is_feed, reinterpret_cast<uint8_t*>(&bits));
    found |= bits << offset;
  }
  return text.size() - start >= 64 ? found : found & ((uint64_t{1} << (text.size() - start)) - 1);
}

void count_lines(const CountLines& job) {
  for (size_t tile = 0; tile < job.counts.size(); ++tile) {
    uint32_t count = 0;
    const size_t stop = std::min(job.text.size(), (tile + 1) * kTileBytes);
    for (size_t start = tile * kTileBytes; start < stop; start += 64) count += count_ones(line_feeds(job.text, start));
    job.counts[tile] = count;
  }
}

void find_lines(const FindLines& job) {
  uint32_t* next = job.line_ends.data();
  const uint32_t* const stop = next + job.line_ends.size();
  const auto take = [](uint64_t& feeds, size_t start) {
    const auto end = static_cast<uint32_t>(start + lowest_bit(feeds | uint64_t{1} << 63) + 1);
    feeds &= feeds - 1;
    return end;
  };
  for (size_t start = 0; start < job.text.size(); start += 64) {
    uint64_t feeds = line_feeds(job.text, start);
    // Nearly all words hold at most three line feeds. Storing three regardless saves a branch that cannot be predicted.
    if (const int count = count_ones(feeds); count <= 3 && stop - next >= 3) {
      for (int slot = 0; slot < 3; ++slot) next[slot] = take(feeds, start);
      next += count;
    }
    while (feeds != 0) *next++ = take(feeds, start);
  }
}

/// Whether the read has upper-case bases and valid qualities only, so that there is nothing to change or report.
HWY_INLINE bool is_plain(const uint8_t* text, const ReadRecord& read) {
  const Bytes bytes;
  const auto excess = [&](uint32_t start, uint8_t lowest, uint8_t highest) HWY_ATTR {
    const auto above_lowest = hn::Sub(hn::LoadU(bytes, text + start), hn::Set(bytes, lowest));
    return hn::SaturatedSub(above_lowest, hn::Set(bytes, highest - lowest));
  };
  const auto excess_at = [&](uint32_t cycle) HWY_ATTR {
    return hn::Or(excess(read.bases + cycle, 'A', 'Z'), excess(read.qualities + cycle, '!', '~'));
  };
  auto all = hn::Zero(bytes);
  uint32_t cycle = 0;
  for (; cycle + Lanes(bytes) < read.length; cycle += Lanes(bytes)) all = hn::Or(all, excess_at(cycle));
  all = hn::Or(all, hn::IfThenElseZero(hn::FirstN(bytes, read.length - cycle), excess_at(cycle)));
  return hn::AllTrue(bytes, hn::Eq(all, hn::Zero(bytes)));
}

HWY_INLINE bool has_plain_header(const uint8_t* text, const ReadRecord& read) {
  const Bytes bytes;
  for (uint32_t at = 0; at < read.header_length; at += Lanes(bytes)) {
    const auto letters = hn::LoadU(bytes, text + read.header + at);
    const auto suspect = hn::Or(hn::Eq(letters, hn::Zero(bytes)), hn::Eq(letters, hn::Set(bytes, '\r')));
    // FirstN's count must fit a signed lane.
    const auto inside = hn::FirstN(bytes, std::min<size_t>(read.header_length - at, Lanes(bytes)));
    if (!hn::AllFalse(bytes, hn::And(suspect, inside))) return false;
  }
  return true;
}

void parse_records(const ParseRecords& job) {
  for (size_t record = 0; record < job.records.size(); ++record) {
    job.locate(record);
    const ReadRecord read = job.slot(record);
    if (!has_plain_header(job.text.data(), read)) {
      for (uint32_t at = 0; at < read.header_length; ++at) job.check_header_byte(record, read, at);
    }
    if (is_plain(job.text.data(), read)) continue;
    for (uint32_t cycle = 0; cycle < read.length; ++cycle) job.check_cycle(record, read, cycle);
  }
}

}  // namespace warpseq::fastq::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpseq::fastq {

HWY_EXPORT(count_lines);
HWY_EXPORT(find_lines);
HWY_EXPORT(parse_records);

void run_cpu(const CountLines& job) { HWY_DYNAMIC_DISPATCH(count_lines)(job); }
void run_cpu(const FindLines& job) { HWY_DYNAMIC_DISPATCH(find_lines)(job); }
void run_cpu(const ParseRecords& job) { HWY_DYNAMIC_DISPATCH(parse_records)(job); }
void run_cpu(const CheckLayout& job) { for_each_item(job); }
void run_cpu(const ShiftLines& job) { for_each_item(job); }
void run_cpu(const CheckMates& job) { for_each_item(job); }

}  // namespace warpseq::fastq
#endif
