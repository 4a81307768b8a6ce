#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "libcore/runtime/runtime.hpp"
#include "stages/align-score/output/duplicates.hpp"
#include "stages/align-score/output/pages.hpp"
#include "stages/align-score/output/record_output.hpp"

namespace warpseq::align_score {

/// Sorts records by contig, position and strand, and then by their order in the input, as samtools does.
///
/// Each worker collects records, and on its own turns them into sorted runs of compressed pages. At the end all runs
/// are merged in one pass. The host sorts keys, and the device copies each record twice: into its page, and into the
/// output.
class Sorter {
 public:
  /// The workers together collect at most `memory_bytes`, but at least a batch each. `contig_begins` must outlive this.
  Sorter(Runtime& runtime, Span<const uint64_t> contig_begins, uint64_t memory_bytes, SpillStore& store);

  /// Takes records in the worker's memory, with where each read's begin and the last one's end.
  void add(Worker& worker, Span<const uint8_t> records, Span<const uint64_t> read_offsets, int mate_count,
           uint64_t first_fragment);
  /// Makes room for another batch like the last. This can take long, so it belongs after the batch's last gate.
  void end_batch(Worker& worker);
  /// Writes all records in order. `duplicates` may be null.
  void write(RecordOutput& output, const Duplicates* duplicates);

 private:
  /// What a worker has collected for its next run.
  struct Collected {
    Buffer memory;  ///< the worker's
    size_t bytes = 0, batch_bytes = 0;
    RecordList records;
  };

  void store_run(Worker& worker, Collected& collected);

  Runtime& runtime_;
  Span<const uint64_t> contig_begins_;
  SpillStore& store_;
  size_t longest_run_bytes_, slice_bytes_;
  std::vector<Collected> collected_;
  std::atomic<uint64_t> run_count_ = 0, stored_bytes_ = 0;
  std::mutex listing_;
  std::vector<Page> pages_;
};

}  // namespace warpseq::align_score
