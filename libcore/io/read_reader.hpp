#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "kernels/fastq/reads.hpp"
#include "libcore/runtime/runtime.hpp"

namespace warpseq {

/// The reads of one sample: FASTQ or FASTA (plain, gzip or BGZF), or SAM, BAM or CRAM.
struct ReadInputs {
  std::vector<std::string> first;   ///< a file for each lane
  std::vector<std::string> second;  ///< the second mates' files, or none
  bool interleaved = false;         ///< the files of `first` hold pairs, mate after mate
  bool pair_alignments = true;      ///< a SAM, BAM or CRAM file whose first read is flagged as paired is interleaved
  bool keep_case = false;           ///< and digits among the bases, as cutadapt does
  uint32_t max_length = 64U << 20;  ///< a longer read is refused
};

/// The text, of both mates together, that a stage wants in a batch. See `Runtime::batch_bytes`.
struct BatchSize {
  size_t on_cpu = size_t{2} << 20;
  size_t on_gpu = size_t{128} << 20;
  double expansion = 4;  ///< the stage's own device memory for each byte of text

  [[nodiscard]] size_t bytes(Runtime& runtime) const;
};

/// Inflates, parses, checks and pairs reads on the workers that will process them. Bad input throws
/// `Exit::bad_input`, naming the file, the record and the cause.
class ReadReader {
 public:
  using Process = std::function<void(Worker&, const ReadBatch&)>;

  /// Opens the first lane, and checks that the others exist.
  explicit ReadReader(ReadInputs inputs);
  ~ReadReader();
  ReadReader(const ReadReader&) = delete;
  ReadReader& operator=(const ReadReader&) = delete;

  [[nodiscard]] bool paired() const;
  /// The header of a lane that is SAM, BAM or CRAM, whose reads then carry their tags; else null. It opens a lane that
  /// was not yet reached, so do not call it while batches run.
  [[nodiscard]] const std::string* sam_header(size_t lane = 0) const;

  /// The first `count` reads or pairs, or as many as first reach `max_bases`, on the host. They depend on the input
  /// alone, and `for_each_batch` still gives them. Call it at most once, before that; it does not wait for a GPU.
  const ReadBatch& sample(Runtime& runtime, size_t count, size_t max_bases = size_t{64} << 20);

  /// Calls `process` on the runtime's workers with every batch, in the worker's memory, and logs the progress. No batch
  /// is empty or spans two lanes. Where batches end varies from run to run.
  void for_each_batch(Runtime& runtime, BatchSize size, const Process& process);
  /// One batch of that, for a caller that reads several samples side by side; false once there is no more. `threads`
  /// is this sample's share of the runtime's.
  bool next_batch(Worker& worker, Runtime& runtime, size_t bytes, double threads, const Process& process);
  /// The share of the input that is used up; negative for a pipe.
  [[nodiscard]] double fraction_done() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace warpseq
