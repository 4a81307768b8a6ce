#pragma once

#include <functional>
#include <string_view>

#include "libcore/io/outputs.hpp"
#include "libcore/runtime/worker.hpp"

namespace warpseq {

/// What the bytes are, which the encoder exploits.
enum class Content { fastq, bam, other };

struct Encoding {
  static constexpr int kDefaultLevel = 4;

  bool bgzf = false;
  /// From 1 (fastest) to 9 (smallest). Above the default, libdeflate tries each block too, on the worker's thread.
  int level = kDefaultLevel;
  Content content = Content::other;
};

/// The BGZF blocks of bytes in the worker's memory, on the host.
Span<const uint8_t> compress(Worker& worker, Span<const uint8_t> bytes, Encoding encoding);

/// Writes the batches' bytes to one output in input order, plain or as BGZF, compressed on the batch's device.
class BatchWriter {
 public:
  /// Sees, in order, where in the file a batch's bytes go, and those bytes as they are written.
  using Observer = std::function<void(uint64_t file_offset, Span<const uint8_t> written)>;

  BatchWriter(OutputFile& file, Encoding encoding);

  /// Writes bytes of the host, such as a header, while no batch is running.
  void write_now(Span<const uint8_t> bytes);
  /// Writes bytes of the worker's memory; at most once for each batch. In BGZF they start a new block.
  void write(Worker& worker, Span<const uint8_t> bytes, const Observer& placed = {});

 private:
  OutputFile& file_;
  Encoding encoding_;
  Gate gate_;
};

}  // namespace warpseq
