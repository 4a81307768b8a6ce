// A read as SAM, BAM and CRAM hold it, and the same as FASTQ.
#pragma once

#include <string>
#include <string_view>

#include "libcore/runtime/worker.hpp"

namespace warpseq {

/// A view of a record's bytes on the host, in BAM's layout.
struct StoredRead {
  uint64_t number = 0;  ///< among all of the file's records, from 1
  uint16_t flag = 0;
  std::string_view name;
  uint32_t length = 0;
  /// The bases, two to a byte; then the qualities; then the tags.
  Span<const uint8_t> rest;

  [[nodiscard]] size_t packed_bytes() const { return (size_t{length} + 1) / 2; }
  [[nodiscard]] Span<const uint8_t> qualities() const { return rest.subspan(packed_bytes(), length); }
  [[nodiscard]] Span<const uint8_t> tags() const { return rest.subspan(packed_bytes() + length); }
  [[nodiscard]] bool lacks_qualities() const { return length > 0 && qualities()[0] == 0xff; }
  [[nodiscard]] bool is_primary() const;
  [[noreturn]] void refuse(const std::string& file, const char* cause) const;
};

/// The reads in the direction that they were sequenced, with their tags after the name, in memory from `alloc_text`.
/// In a file `without_qualities` every base gets Q40.
Span<uint8_t> as_fastq(Worker& worker, Span<const StoredRead> reads, const std::string& file, bool without_qualities);

}  // namespace warpseq
