#pragma once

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

}  // namespace warpseq::align_score
