#pragma once

#include <array>
#include <memory>
#include <string>

#include "libcore/io/reading/alignment_source.hpp"
#include "libcore/io/reading/record_queue.hpp"
#include "libcore/io/reading/text_source.hpp"

namespace warpseq {

/// Four-line records and nothing else, in a worker's memory.
struct RecordText {
  Span<uint8_t> text;
  Span<uint32_t> line_ends;
};

/// One batch's chunk of a file, on its way to becoming whole records.
struct Piece {
  Chunk chunk;
  Span<uint32_t> line_ends;
  std::array<uint32_t, 4> first_line_ends{};
  uint32_t irregular = 0;  ///< see `fastq::CheckLayout`

  /// The plain four-line records of the chunk, which need not leave the worker's memory.
  size_t body_first_line = 0, body_records = 0;
  uint32_t body_start = 0, body_end = 0;
  /// The records before those, from the file's queue, in the worker's staging memory.
  RecordText head;
};

/// Cuts one file's chunks at record boundaries. Only the few records at a chunk's ends come to the host.
/// A batch calls `load`, then `join` and `take` in order, then `assemble`.
class RecordStream {
 public:
  RecordStream(std::unique_ptr<InputFile> file, uint32_t max_length);

  /// Gives HTSlib its `threads`, or says whether batches should `guess` at gzip data; see `open_text_source`.
  void start(int threads, bool guess);
  [[nodiscard]] const InputFile& file() const { return *file_; }
  /// Null for a file of text.
  [[nodiscard]] AlignmentSource* alignments() const { return alignments_; }
  /// Known once a record is queued.
  [[nodiscard]] bool has_qualities() const {
    return !queue_.is_fasta() && (alignments_ == nullptr || !alignments_->lacks_qualities());
  }
  [[nodiscard]] const RecordQueue& queue() const { return queue_; }
  void reserve_queue(size_t bytes) { queue_.reserve(bytes); }
  /// Whether all of the file's text has been joined.
  [[nodiscard]] bool ended() const { return ended_; }
  [[nodiscard]] TextSource& source() const { return *source_; }

  /// Loads the chunk and finds its lines.
  Piece load(Worker& worker, const Claim& claim);
  /// Joins the chunk to what came before, and returns how many whole records there are now.
  size_t join(Worker& worker, Piece& piece);
  /// Gives the batch the first `records` of those, and queues the rest.
  void take(Worker& worker, Piece& piece, size_t records);
  static RecordText assemble(Worker& worker, const Piece& piece);

 private:
  void enqueue(Worker& worker, Span<uint8_t> text, bool last);

  std::unique_ptr<InputFile> file_;
  std::unique_ptr<TextSource> source_;
  AlignmentSource* alignments_ = nullptr;
  RecordQueue queue_;
  bool ended_ = false;
};

/// The offset after each line feed of `text`, which is aligned to 16 bytes.
Span<uint32_t> find_line_ends(Worker& worker, Span<const uint8_t> text);

}  // namespace warpseq
