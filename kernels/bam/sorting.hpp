// What sorting does to finished records. The host decides their order from a few bytes for each, and the records
// themselves stay on their device. Bound by memory traffic.
#pragma once

#include <algorithm>
#include <cstring>

#include "kernels/bam/placed_read.hpp"

namespace warpseq::bam {

/// The fields that every BAM record starts with.
struct RecordStart {
  uint32_t bytes_after_size;
  int32_t contig, position;
  uint8_t name_bytes, quality;
  uint16_t bin, operation_count, flags;
  int32_t length, mate_contig, mate_position, template_length;

  /// `record` need not be aligned.
  static WARPSEQ_HD RecordStart of(const uint8_t* record) {
    RecordStart start;
    memcpy(&start, record, sizeof start);
    return start;
  }
  [[nodiscard]] WARPSEQ_HD uint32_t bytes() const { return bytes_after_size + sizeof bytes_after_size; }
};

static_assert(sizeof(RecordStart) == 36);

/// What a record is sorted by.
struct ListedRecord {
  int32_t contig, position;
  uint32_t bytes, read : 31, reverse : 1;
};

/// Counts each read's records into `firsts` or, given `listed` and the running sum, lists them.
struct ListRecords {
  Span<const uint8_t> records;
  Span<const uint64_t> read_offsets;
  Span<uint32_t> firsts;
  Span<ListedRecord> listed;

  [[nodiscard]] WARPSEQ_HD size_t size() const { return read_offsets.size() - 1; }

  WARPSEQ_HD void operator()(size_t read) const {
    uint32_t next = listed.empty() ? 0 : firsts[read];
    for (uint64_t at = read_offsets[read]; at < read_offsets[read + 1]; ++next) {
      const RecordStart start = RecordStart::of(&records[at]);
      at += start.bytes();
      if (listed.empty()) continue;
      listed[next] = {start.contig, start.position, start.bytes(), static_cast<uint32_t>(read) & 0x7fffffff,
                      (start.flags & kReverse) != 0};
    }
    if (listed.empty()) firsts[read] = next;
  }
};

struct Move {
  const uint8_t* from;
  uint8_t* to;
  uint32_t bytes;
  bool of_duplicate = false;  ///< for `FinishRecords`: the record's pair or single read is a duplicate
};

/// Copies pieces that do not overlap. A GPU gives each a warp.
struct MoveBytes {
  Span<const Move> moves;
};

/// What a BAM index needs to know of a record.
struct Extent {
  int32_t contig, begin, end;
  uint32_t bytes : 31, mapped : 1;
};

/// Flags the duplicates among records that have been moved, and finds the extents of all.
struct FinishRecords {
  Span<const Move> moves;
  Span<Extent> extents;

  [[nodiscard]] WARPSEQ_HD size_t size() const { return moves.size(); }

  WARPSEQ_HD void operator()(size_t index) const {
    uint8_t* const record = moves[index].to;
    const RecordStart start = RecordStart::of(record);
    if (moves[index].of_duplicate && (start.flags & (kUnmapped | kSupplementary)) == 0) {
      record[offsetof(RecordStart, flags) + 1] |= kDuplicate >> 8;
    }
    uint32_t length = 0;
    for (size_t at = 0; at < start.operation_count; ++at) {
      uint32_t operation = 0;
      memcpy(&operation, record + sizeof start + start.name_bytes + sizeof operation * at, sizeof operation);
      if ((operation & 15) == align::kMatch || (operation & 15) == align::kDeletion) length += operation >> 4;
    }
    extents[index] = {start.contig, start.position, start.position + static_cast<int32_t>(std::max(length, 1U)),
                      start.bytes() & 0x7fffffff, (start.flags & kUnmapped) == 0};
  }
};

}  // namespace warpseq::bam
