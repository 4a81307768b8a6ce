#pragma once

#include <vector>

#include "libcore/io/reading/stored_read.hpp"

namespace warpseq {

/// Cuts a BAM file's inflated bytes into records, chunk after chunk.
class BamSplitter {
 public:
  /// `file` is for messages, and must outlive this.
  BamSplitter(const std::string& file, uint64_t header_bytes) : file_(file), header_left_(header_bytes) {}

  /// The primary records that end in `chunk`, which is on the host. They last as long as it and the worker's batch.
  std::vector<StoredRead> split(Worker& worker, Span<const uint8_t> chunk, bool last);

 private:
  /// The size of the record that `bytes` start with, or that of its first field while even that is incomplete.
  [[nodiscard]] size_t record_size(Span<const uint8_t> bytes) const;
  void add(Span<const uint8_t> record, std::vector<StoredRead>& reads);
  [[noreturn]] void fail_at_next() const;

  const std::string& file_;
  uint64_t header_left_, records_ = 0;
  std::vector<uint8_t> begun_;  ///< the start of a record that the last chunk ended in
};

}  // namespace warpseq
