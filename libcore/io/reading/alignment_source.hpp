#pragma once

#include <htslib/sam.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "libcore/io/reading/bam_splitter.hpp"
#include "libcore/io/reading/text_source.hpp"

namespace warpseq {

/// The primary records of a SAM, BAM or CRAM file as FASTQ text. HTSlib decodes them for one batch at a time, but a
/// regular BAM file is inflated by all batches at once, on their own devices.
class AlignmentSource final : public TextSource {
 public:
  explicit AlignmentSource(InputFile& file);

  [[nodiscard]] const std::string& header_text() const { return header_text_; }
  /// Whether the first read is one of a pair, and the file is not one of first mates only, or of second mates.
  [[nodiscard]] bool paired() const { return paired_; }
  /// Whether the first read has bases but no qualities, which makes the file count as FASTA.
  [[nodiscard]] bool lacks_qualities() const { return lacks_qualities_; }
  /// From now on the reads must keep to how they began: a first mate and then its second, or always the same mate.
  void check_mates() { checks_mates_ = true; }
  void use_threads(int threads);

  Claim claim(size_t text_bytes) override;
  Chunk load(Worker& worker, const Claim& claim) override;
  [[nodiscard]] uint64_t position() const override { return inflated_ ? inflated_->position() : file_.decoded_bytes(); }

 private:
  /// Makes `next_` the current record, and reads the primary one after it.
  void advance();
  /// The next records from HTSlib, copied into the worker's staging memory.
  std::vector<StoredRead> decode(Worker& worker, size_t text_bytes);
  void check_pairs(const std::vector<StoredRead>& reads);

  InputFile& file_;
  std::unique_ptr<htsFile, int (*)(htsFile*)> decoder_;
  std::unique_ptr<sam_hdr_t, void (*)(sam_hdr_t*)> header_;
  std::unique_ptr<bam1_t, void (*)(bam1_t*)> record_, next_;
  std::unique_ptr<TextSource> inflated_;
  std::optional<BamSplitter> splitter_;
  std::string header_text_;
  uint64_t number_ = 0, next_number_ = 0, reads_ = 0;
  int only_mate_ = 0;  ///< the flag of that mate, in a file that began without the other
  bool ended_ = false, next_ended_ = false, paired_ = false, checks_mates_ = false, lacks_qualities_ = false;
  Gate gate_;
};

}  // namespace warpseq
