#pragma once

#include <string>

#include "kernels/fastq/reads.hpp"
#include "libcore/io/reading/record_stream.hpp"

namespace warpseq {

/// One file's share of a batch.
struct FileRecords {
  RecordText records;
  const std::string* file = nullptr;
  uint64_t first_record = 0;  ///< how many of the file's records came before
};

struct ParseRules {
  bool interleaved = false;
  bool keep_case = false;
  uint32_t max_length = 0;
};

/// Makes and checks the reads of one file, or the pairs of two. Throws `Exit::bad_input` for the first bad record.
ReadBatch parse_batch(Worker& worker, Span<const FileRecords> files, const ParseRules& rules);

}  // namespace warpseq
