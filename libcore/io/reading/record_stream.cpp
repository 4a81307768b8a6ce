#include "libcore/io/reading/record_stream.hpp"

#include <algorithm>

#include "kernels/fastq/logic.hpp"
#include "libcore/io/serial_inflater.hpp"
#include "libcore/io/text.hpp"
#include "libcore/runtime/algorithms.hpp"

namespace warpseq {

using fastq::kLinesPerRecord;

Span<uint32_t> find_line_ends(Worker& worker, Span<const uint8_t> text) {
  if (text.empty()) return {};
  const size_t tiles = divide_up(text.size(), fastq::kTileBytes);
  const Span<uint32_t> counts = worker.alloc_zeroed<uint32_t>(tiles + 1);
  worker.run(fastq::CountLines{text, counts.first(tiles)});
  exclusive_sum(worker, counts);
  const Span<uint32_t> line_ends = worker.alloc<uint32_t>(worker.fetch(&counts[tiles]));
  worker.run(fastq::FindLines{text, counts.first(tiles), line_ends});
  return line_ends;
}

RecordStream::RecordStream(std::unique_ptr<InputFile> file, uint32_t max_length)
    : file_(std::move(file)), queue_(*file_, max_length) {
  if (file_->format() != InputFile::Format::alignments) return;
  auto source = std::make_unique<AlignmentSource>(*file_);
  alignments_ = source.get();
  source_ = std::move(source);
}

void RecordStream::start(int threads, bool guess) {
  if (alignments_ != nullptr) return alignments_->use_threads(threads);
  source_ = open_text_source(*file_, guess);
}

Piece RecordStream::load(Worker& worker, const Claim& claim) {
  Piece piece{.chunk = source_->load(worker, claim)};
  piece.line_ends = find_line_ends(worker, piece.chunk.text);
  if (piece.line_ends.size() < 2 * size_t{kLinesPerRecord}) return piece;
  const Span<uint32_t> irregular = worker.alloc_zeroed<uint32_t>(1);
  worker.run(fastq::CheckLayout{piece.chunk.text, piece.line_ends, irregular.data()});
  const Span<uint32_t> first = worker.start_download(piece.line_ends.first(kLinesPerRecord));
  piece.irregular = worker.fetch(irregular.data());
  std::ranges::copy(first, piece.first_line_ends.begin());
  return piece;
}

void RecordStream::enqueue(Worker& worker, Span<uint8_t> text, bool last) {
  const Worker::Scratch scratch(worker);
  const Span<uint8_t> here = worker.download(text);
  queue_.append(text_of(here), last);
  ended_ = ended_ || last;
}

size_t RecordStream::join(Worker& worker, Piece& piece) {
  const size_t open_lines = std::ranges::count(queue_.partial(), '\n');
  if (open_lines < kLinesPerRecord && piece.line_ends.size() >= 2 * size_t{kLinesPerRecord}) {
    piece.body_first_line = kLinesPerRecord - open_lines;
    piece.body_start = piece.first_line_ends[piece.body_first_line - 1];
    enqueue(worker, piece.chunk.text.first(piece.body_start), false);
    const bool regular = (piece.irregular >> (piece.body_first_line % kLinesPerRecord) & 1) == 0;
    if (regular && queue_.partial().empty()) {
      piece.body_records = (piece.line_ends.size() - piece.body_first_line) / kLinesPerRecord;
    }
  }
  if (piece.body_records == 0) enqueue(worker, piece.chunk.text.subspan(piece.body_start), piece.chunk.last);
  // FASTQ shows by its records where it was cut, and from bcl2fastq it never has an end block.
  if (piece.chunk.last && piece.chunk.lacks_bgzf_end && queue_.is_fasta()) fail_cut_off_gzip(*file_);
  return queue_.size() + piece.body_records;
}

void RecordStream::take(Worker& worker, Piece& piece, size_t records) {
  const size_t queued = std::min(records, queue_.size());
  const std::string_view text = queue_.text(queued);
  piece.head = {worker.staging<uint8_t>(text.size()), worker.staging<uint32_t>(queued * kLinesPerRecord)};
  std::ranges::copy(text, reinterpret_cast<char*>(piece.head.text.data()));
  queue_.copy_line_ends(piece.head.line_ends);
  queue_.pop(queued);

  piece.body_end = piece.body_start;
  if (piece.body_records == 0) return;
  piece.body_records = records - queued;
  piece.body_end = worker.fetch(&piece.line_ends[piece.body_first_line + piece.body_records * kLinesPerRecord - 1]);
  queue_.skip(piece.body_records);
  enqueue(worker, piece.chunk.text.subspan(piece.body_end), piece.chunk.last);
}

RecordText RecordStream::assemble(Worker& worker, const Piece& piece) {
  const RecordText& head = piece.head;
  const RecordText body{piece.chunk.text.subspan(piece.body_start, piece.body_end - piece.body_start),
                        piece.line_ends.subspan(piece.body_first_line, piece.body_records * kLinesPerRecord)};
  // A copy of the body would push it out of a core's cache. A GPU hardly notices one, and gets an aligned text by it.
  const size_t size = head.text.size() + body.text.size();
  const bool in_place = !worker.on_gpu() && head.text.size() <= kFrontRoom;
  const RecordText whole{
      in_place ? Span<uint8_t>(body.text.data() - head.text.size(), size) : worker.alloc<uint8_t>(size),
      worker.alloc<uint32_t>(head.line_ends.size() + body.line_ends.size())};
  worker.copy(whole.text, head.text);
  worker.copy(whole.text.subspan(head.text.size()), body.text);
  worker.copy(whole.line_ends, head.line_ends);
  worker.run(fastq::ShiftLines{body.line_ends, static_cast<uint32_t>(head.text.size()) - piece.body_start,
                               whole.line_ends.subspan(head.line_ends.size())});
  return whole;
}

}  // namespace warpseq
