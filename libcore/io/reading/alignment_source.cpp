#include "libcore/io/reading/alignment_source.hpp"

#include <htslib/bgzf.h>
#include <htslib/cram.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "libcore/cli/fail.hpp"
#include "libcore/io/text.hpp"

namespace warpseq {
namespace {

StoredRead view_of(const bam1_t* record, uint64_t number) {
  const uint8_t* const bases = bam_get_seq(record);
  return {number,
          record->core.flag,
          bam_get_qname(record),
          static_cast<uint32_t>(record->core.l_qseq),
          {bases, static_cast<size_t>(record->data + record->l_data - bases)}};
}

}  // namespace

AlignmentSource::AlignmentSource(InputFile& file)
    : file_(file),
      decoder_(file.decode(), hts_close),
      header_(sam_hdr_read(decoder_.get()), sam_hdr_destroy),
      record_(bam_init1(), bam_destroy1),
      next_(bam_init1(), bam_destroy1) {
  if (!header_) fail(Exit::bad_input, "{} has a damaged or cut-off header.", file.name());
  if (hts_check_EOF(decoder_.get()) == 0) {
    fail(Exit::bad_input, "{} is cut off: its end-of-file block is missing. Is the download complete?", file.name());
  }
  // Without a search path, HTSlib would ask a public server for a CRAM file's reference.
  if (decoder_->is_cram != 0) setenv("REF_PATH", "%s", 0);
  if (const char* text = sam_hdr_str(header_.get()); text != nullptr) header_text_ = text;
  if (decoder_->format.format == bam && file.compression() == InputFile::Compression::bgzf && file.size()) {
    splitter_.emplace(file.name(), bgzf_utell(decoder_->fp.bgzf));
    inflated_ = open_text_source(file, true);
  }
  advance();
  advance();
  paired_ = !ended_ && (record_->core.flag & BAM_FPAIRED) != 0;
  if (paired_ && !next_ended_) only_mate_ = record_->core.flag & next_->core.flag & (BAM_FREAD1 | BAM_FREAD2);
  paired_ = paired_ && only_mate_ == 0;
  lacks_qualities_ = !ended_ && view_of(record_.get(), number_).lacks_qualities();
}

void AlignmentSource::use_threads(int threads) {
  // Threads of its own hide a pipe's missing end from HTSlib's reader.
  if (threads > 1 && file_.size() && decoder_->is_cram != 0) hts_set_threads(decoder_.get(), std::min(threads, 8));
}

void AlignmentSource::advance() {
  record_.swap(next_);
  number_ = next_number_;
  ended_ = next_ended_;
  if (ended_) return;
  int status = 0;
  do {
    status = sam_read1(decoder_.get(), header_.get(), next_.get());
    ++next_number_;
  } while (status >= 0 && !view_of(next_.get(), next_number_).is_primary());
  next_ended_ = status < 0;
  if (next_ended_) std::ignore = file_.available(0, 0);
  const bool is_cram = decoder_->is_cram != 0;
  const bool lacks_end = next_ended_ && !file_.size() &&
                         (is_cram ? cram_eof(decoder_->fp.cram) == 2
                                  : decoder_->format.compression == bgzf && decoder_->fp.bgzf->last_block_eof == 0);
  if (status < -1 || lacks_end) {
    fail(Exit::bad_input, "{} is damaged or cut off at record {}{}.", file_.name(), with_commas(next_number_),
         is_cram ? ", or its reference is not in REF_PATH" : "");
  }
}

std::vector<StoredRead> AlignmentSource::decode(Worker& worker, size_t text_bytes) {
  std::vector<StoredRead> reads;
  Span<uint8_t> room;
  const auto keep = [&](Span<const uint8_t> bytes) {
    if (room.size() < bytes.size()) room = worker.staging<uint8_t>(std::max(bytes.size(), text_bytes / 4));
    std::ranges::copy(bytes, room.begin());
    return std::exchange(room, room.subspan(bytes.size())).first(bytes.size());
  };
  for (size_t bytes = 0; !ended_ && bytes < text_bytes; advance()) {
    StoredRead& read = reads.emplace_back(view_of(record_.get(), number_));
    read.name = text_of(keep(bytes_of(read.name)));
    read.rest = keep(read.rest);
    bytes += record_->l_data + read.packed_bytes();
  }
  return reads;
}

void AlignmentSource::check_pairs(const std::vector<StoredRead>& reads) {
  for (const StoredRead& read : reads) {
    const int expected = paired_ ? (reads_++ % 2 == 0 ? BAM_FREAD1 : BAM_FREAD2) : only_mate_;
    if ((read.flag & expected) == expected) continue;
    read.refuse(file_.name(), "each first mate must be followed by its second. Group them with samtools collate.");
  }
}

Claim AlignmentSource::claim(size_t text_bytes) {
  // The host makes the text, so larger batches gain a GPU nothing, and would only pin more memory.
  text_bytes = std::min(text_bytes, size_t{16} << 20);
  return inflated_ ? inflated_->claim(text_bytes) : Claim{0, 0, text_bytes};
}

Chunk AlignmentSource::load(Worker& worker, const Claim& claim) {
  Chunk chunk = inflated_ ? inflated_->load(worker, claim) : Chunk{};
  const Span<const uint8_t> bytes = worker.download(chunk.text);
  std::vector<StoredRead> reads;
  worker.in_order(gate_, [&] {
    reads = inflated_ ? splitter_->split(worker, bytes, chunk.last) : decode(worker, claim.text_bytes);
    if (!inflated_) chunk.last = ended_;
    if (checks_mates_) check_pairs(reads);
  });
  return {as_fastq(worker, reads, file_.name(), lacks_qualities_), chunk.last};
}

}  // namespace warpseq
