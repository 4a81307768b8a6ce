#pragma once

#include <htslib/sam.h>

#include <algorithm>
#include <cstring>

#include "kernels/base/portable.hpp"

namespace warpseq::align_score {

/// The fields that every BAM record starts with.
struct RecordStart {
  uint32_t bytes_after_size;
  int32_t contig, position;
  uint8_t name_bytes, quality;
  uint16_t bin, operation_count, flags;
  int32_t length, mate_contig, mate_position, template_length;

  /// `record` need not be aligned.
  static RecordStart of(const uint8_t* record) {
    RecordStart start;
    std::memcpy(&start, record, sizeof start);
    return start;
  }
  [[nodiscard]] size_t bytes() const { return size_t{bytes_after_size} + sizeof bytes_after_size; }
};

static_assert(sizeof(RecordStart) == 36);

/// What a BAM index needs to know of a record.
struct Extent {
  int32_t contig, begin, end;
  uint32_t bytes;
  bool mapped;

  static Extent of(const uint8_t* record) {
    const RecordStart start = RecordStart::of(record);
    uint32_t length = 0;
    for (size_t index = 0; index < start.operation_count; ++index) {
      const uint32_t operation = le_to_u32(record + sizeof start + start.name_bytes + 4 * index);
      if ((bam_cigar_type(bam_cigar_op(operation)) & 2) != 0) length += bam_cigar_oplen(operation);
    }
    return {start.contig, start.position, start.position + static_cast<int32_t>(std::max(length, 1U)),
            static_cast<uint32_t>(start.bytes()), (start.flags & BAM_FUNMAP) == 0};
  }
};

}  // namespace warpseq::align_score
