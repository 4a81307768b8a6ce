#include "libcore/io/reading/alignment_source.hpp"

#include <htslib/bgzf.h>
#include <htslib/cram.h>

#include <algorithm>
#include <cstdlib>

#include "libcore/cli/fail.hpp"
#include "libcore/io/reading/record_queue.hpp"
#include "libcore/io/text.hpp"

namespace warpseq {

AlignmentSource::AlignmentSource(InputFile& file)
    : file_(file),
      decoder_(file.decode(), hts_close),
      header_(sam_hdr_read(decoder_.get()), sam_hdr_destroy),
      record_(bam_init1(), bam_destroy1) {
  if (!header_) fail(Exit::bad_input, "{} has a damaged or cut-off header.", file.name());
  if (hts_check_EOF(decoder_.get()) == 0) {
    fail(Exit::bad_input, "{} is cut off: its end-of-file block is missing. Is the download complete?", file.name());
  }
  // Without a search path, HTSlib would ask a public server for a CRAM file's reference.
  if (decoder_->is_cram != 0) setenv("REF_PATH", "%s", 0);
  if (const char* text = sam_hdr_str(header_.get()); text != nullptr) header_text_ = text;
  advance();
  paired_ = !ended_ && (record_->core.flag & BAM_FPAIRED) != 0;
  lacks_qualities_ = !ended_ && record_->core.l_qseq > 0 && bam_get_qual(record_)[0] == 0xff;
}

void AlignmentSource::use_threads(int threads) {
  // Threads of its own hide a pipe's missing end from HTSlib's reader.
  if (threads > 1 && file_.size() && decoder_->format.format != sam)
    hts_set_threads(decoder_.get(), std::min(threads, 8));
}

void AlignmentSource::advance() {
  int status = 0;
  do {
    status = sam_read1(decoder_.get(), header_.get(), record_.get());
    ++records_;
  } while (status >= 0 && (record_->core.flag & (BAM_FSECONDARY | BAM_FSUPPLEMENTARY)) != 0);
  ended_ = status < 0;
  const bool is_cram = decoder_->is_cram != 0;
  const bool lacks_end = ended_ && !file_.size() &&
                         (is_cram ? cram_eof(decoder_->fp.cram) == 2
                                  : decoder_->format.compression == bgzf && decoder_->fp.bgzf->last_block_eof == 0);
  if (status < -1 || lacks_end) {
    fail(Exit::bad_input, "{} is damaged or cut off at record {}{}.", file_.name(), with_commas(records_),
         is_cram ? ", or its reference is not in REF_PATH" : "");
  }
}

void AlignmentSource::refuse(uint64_t number, const bam1_t* record, const char* cause) const {
  fail_at_record(file_.name(), number - 1, bam_get_qname(record), cause);
}

void AlignmentSource::append_fastq(const Stored& stored, std::vector<uint8_t>& bytes, std::string& text) const {
  const bam1_t view{.core = stored.core, .data = &bytes[stored.data]};
  const bam1_t* record = &view;
  text.append("@").append(bam_get_qname(record));
  const uint8_t* const tags_end = record->data + stored.size;
  kstring_t formatted{};
  const std::unique_ptr<kstring_t, void (*)(kstring_t*)> owner(&formatted, ks_free);
  for (const uint8_t* tag = bam_get_aux(record); tags_end - tag >= 4;) {
    tag = sam_format_aux1(tag, tag[2], tag + 3, tags_end, ks_clear(&formatted));
    if (tag == nullptr) refuse(stored.number, record, "a tag is damaged.");
    text.append("\t").append(formatted.s, formatted.l);
  }

  const size_t length = record->core.l_qseq, bases = text.size() + 1, qualities = bases + length + 3;
  text.append(2 * length + 5, '\n');
  text[qualities - 2] = '+';
  const bool reverse = bam_is_rev(record);
  const char* const letters = reverse ? "NTGKCYSBAWRDMHVN" : "NACMGRSVTWYHKDBN";
  const uint8_t* const packed = bam_get_seq(record);
  const uint8_t* const scores = bam_get_qual(record);
  if (lacks_qualities_ && length > 0 && scores[0] != 0xff) {
    refuse(stored.number, record, "it has qualities, but the file's first read has none.");
  }
  // Among reads that have qualities, one without gets Q1, as in samtools fastq.
  const int missing = lacks_qualities_ ? 'I' - '!' : 1;
  for (size_t cycle = 0; cycle < length; ++cycle) {
    const size_t from = reverse ? length - 1 - cycle : cycle;
    text[bases + cycle] = letters[bam_seqi(packed, from)];
    text[qualities + cycle] = static_cast<char>('!' + (scores[0] == 0xff ? missing : std::min<int>(scores[from], 93)));
  }
}

Claim AlignmentSource::claim(size_t text_bytes) {
  // The host decodes, so larger batches gain a GPU nothing, and their buffers would come fresh from the system.
  return {0, 0, std::min(text_bytes, size_t{16} << 20)};
}

Chunk AlignmentSource::load(Worker& worker, const Claim& claim) {
  std::vector<Stored> records;
  std::vector<uint8_t> bytes;
  bytes.reserve(claim.text_bytes);
  records.reserve(claim.text_bytes / 256);
  bool last = false;
  worker.in_order(gate_, [&] {
    for (size_t text_bytes = 0; !ended_ && text_bytes < claim.text_bytes; advance()) {
      const bam1_t* record = record_.get();
      if (expect_pairs_ && (record->core.flag & (reads_++ % 2 == 0 ? BAM_FREAD1 : BAM_FREAD2)) == 0) {
        refuse(records_, record, "each first mate must be followed by its second. Group them with samtools collate.");
      }
      records.push_back({record->core, bytes.size(), static_cast<size_t>(record->l_data), records_});
      bytes.insert(bytes.end(), record->data, record->data + record->l_data);
      text_bytes += record->l_data + record->core.l_qseq / 2;
    }
    last = ended_;
  });
  std::string text;
  text.reserve(bytes.size() + bytes.size() / 2);
  for (const Stored& record : records) append_fastq(record, bytes, text);
  const Span<uint8_t> loaded = alloc_text(worker, text.size());
  worker.copy(loaded, bytes_of(text));
  worker.synchronize();
  return {loaded, last};
}

}  // namespace warpseq
