#pragma once

#include <memory>
#include <string>

#include "kernels/bam/sorting.hpp"
#include "libcore/io/outputs.hpp"
#include "libcore/runtime/worker.hpp"
#include "stages/align-score/index/index.hpp"
#include "warpseq/align_score.hpp"

namespace warpseq::align_score {

/// Writes batches of BAM records, in the order of the batches, as BAM, SAM or CRAM.
class RecordOutput {
 public:
  RecordOutput() = default;
  RecordOutput(const RecordOutput&) = delete;
  RecordOutput& operator=(const RecordOutput&) = delete;
  virtual ~RecordOutput() = default;

  /// Each batch calls at most one of these three, once. This takes records in the worker's memory.
  virtual void write(Worker& worker, Span<const uint8_t> records) { write_from_host(worker, worker.download(records)); }
  virtual void write_from_host(Worker& worker, Span<const uint8_t> records) = 0;
  /// Sorted records, which are indexed, must come this way: in the worker's memory, with an extent for each.
  virtual void write_sorted(Worker& worker, Span<const uint8_t> records, Span<const bam::Extent> /*extents*/) {
    write(worker, records);
  }
  /// Ends the data and writes its index.
  virtual void finish() {}
};

/// The format that the options ask for. Throws `Exit::usage` if it cannot be written from their reference.
Format output_format(const MapOptions& options);

/// Writes the header to `file`. Sorted BAM and CRAM in a regular file get an index, which is opened in `outputs`.
std::unique_ptr<RecordOutput> make_record_output(const MapOptions& options, const Index& index,
                                                 const std::string& header, OutputFile& file, Outputs& outputs,
                                                 int threads);

}  // namespace warpseq::align_score
