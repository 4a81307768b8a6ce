#include "libcore/io/reading/bam_splitter.hpp"

#include <htslib/hts_endian.h>

#include <algorithm>

#include "libcore/cli/fail.hpp"

namespace warpseq {
namespace {

/// Where a record's fields are (the SAM specification, section 4.2).
constexpr size_t kSizeBytes = 4, kNameLengthAt = 12, kCigarLengthAt = 16, kFlagAt = 18, kLengthAt = 20, kNameAt = 36;
/// Far more than the longest read with its tags, and little enough that its text has 32-bit offsets.
constexpr size_t kLargestRecord = size_t{512} << 20;

}  // namespace

void BamSplitter::fail_at_next() const {
  fail(Exit::bad_input, "{} is damaged or cut off at record {}.", file_, with_commas(records_ + 1));
}

size_t BamSplitter::record_size(Span<const uint8_t> bytes) const {
  if (bytes.size() < kSizeBytes) return kSizeBytes;
  const size_t size = kSizeBytes + le_to_u32(bytes.data());
  if (size <= kNameAt || size > kLargestRecord) fail_at_next();
  return size;
}

void BamSplitter::add(Span<const uint8_t> record, std::vector<StoredRead>& reads) {
  const size_t name_bytes = record[kNameLengthAt];
  const size_t bases_at = kNameAt + name_bytes + 4 * size_t{le_to_u16(&record[kCigarLengthAt])};
  StoredRead read{.flag = le_to_u16(&record[kFlagAt]), .length = le_to_u32(&record[kLengthAt])};
  if (name_bytes == 0 || bases_at + read.packed_bytes() + read.length > record.size()) fail_at_next();
  read.number = ++records_;
  read.name = {reinterpret_cast<const char*>(&record[kNameAt]), name_bytes};
  read.name = read.name.substr(0, read.name.find('\0'));
  read.rest = record.subspan(bases_at);
  if (read.is_primary()) reads.push_back(read);
}

std::vector<StoredRead> BamSplitter::split(Worker& worker, Span<const uint8_t> chunk, bool last) {
  const auto take = [&](size_t wanted) {
    const Span<const uint8_t> taken = chunk.first(std::min(wanted, chunk.size()));
    chunk = chunk.subspan(taken.size());
    return taken;
  };
  std::vector<StoredRead> reads;
  reads.reserve(chunk.size() / 256);
  header_left_ -= take(header_left_).size();
  while (!chunk.empty()) {
    if (begun_.empty() && record_size(chunk) <= chunk.size()) {
      add(take(record_size(chunk)), reads);
      continue;
    }
    const Span<const uint8_t> more = take(record_size(begun_) - begun_.size());
    begun_.insert(begun_.end(), more.begin(), more.end());
    if (begun_.size() < record_size(begun_)) continue;
    const Span<uint8_t> record = worker.staging<uint8_t>(begun_.size());
    std::ranges::copy(begun_, record.begin());
    begun_.clear();
    add(record, reads);
  }
  if (last && !begun_.empty()) fail_at_next();
  return reads;
}

}  // namespace warpseq
