#pragma once

#include <atomic>

#include "libcore/io/reading/gzip_guess.hpp"

namespace warpseq {

/// A gzip file of any layout, inflated by all batches at once.
///
/// Each batch decodes its range on a guess. Then, in order, the cursor confirms the guess, or decodes what no guess
/// covers. Last, and again in order, the members' CRCs and sizes are checked.
class GzipSource final : public TextSource {
 public:
  explicit GzipSource(const InputFile& file);

  Claim claim(size_t text_bytes) override;
  Chunk load(Worker& worker, const Claim& asked) override;
  [[nodiscard]] uint64_t position() const override { return next_; }

 private:
  /// What the cursor made of one batch's range.
  struct Link {
    std::vector<uint8_t> gap;  ///< the text before the guess
    std::vector<Trailer> trailers;
    Span<uint8_t> window;  ///< the last of the text before the guess, in staging memory
    bool last = false, lacks_bgzf_end = false;
  };

  Link link(Worker& worker, const Claim& claim, bool reaches_end, std::optional<Guess>& guess);
  void check_members(Worker& worker, Span<const uint8_t> text, const std::vector<Trailer>& trailers);
  void note_ratio(size_t text_bytes, uint64_t file_bytes);

  const InputFile& file_;
  std::atomic<uint64_t> next_ = 0;
  double recent_text_ = 1, recent_file_ = 1;
  std::atomic<double> ratio_ = 1;
  Gate link_gate_, check_gate_;
  GzipCursor cursor_;
  bool lacks_bgzf_end_ = false;
  uint32_t member_crc_ = 0, member_size_ = 0;
};

}  // namespace warpseq
