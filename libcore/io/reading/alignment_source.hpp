#pragma once

#include <htslib/sam.h>

#include <memory>
#include <string>

#include "libcore/io/reading/text_source.hpp"

namespace warpseq {

/// The reads of a SAM, BAM or CRAM file as FASTQ text: primary records only, in the direction they were sequenced,
/// with their tags after the name. HTSlib decodes them, and the batches take turns.
class AlignmentSource final : public TextSource {
 public:
  explicit AlignmentSource(InputFile& file);
  ~AlignmentSource() override;

  [[nodiscard]] const std::string& header_text() const { return header_text_; }
  /// Whether the first read is one of a pair.
  [[nodiscard]] bool paired() const { return paired_; }
  /// From now on the reads must be pairs, a first mate and then its second.
  void expect_pairs() { expect_pairs_ = true; }
  void use_threads(int threads);

  Chunk load(Worker& worker, const Claim& claim) override;
  [[nodiscard]] uint64_t position() const override { return file_.position(); }

 private:
  void advance();
  void append_record(std::string& text);

  InputFile& file_;
  std::unique_ptr<htsFile, int (*)(htsFile*)> decoder_;
  std::unique_ptr<sam_hdr_t, void (*)(sam_hdr_t*)> header_;
  std::unique_ptr<bam1_t, void (*)(bam1_t*)> record_;
  kstring_t tag_{};
  std::string header_text_;
  uint64_t records_ = 0, reads_ = 0;
  bool ended_ = false, paired_ = false, expect_pairs_ = false;
  Gate gate_;
};

}  // namespace warpseq
