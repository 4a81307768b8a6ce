#pragma once

#include <zlib.h>

#include <optional>
#include <vector>

#include "libcore/io/input_file.hpp"

namespace warpseq {

/// A place in a gzip file from which decoding can go on, given the text before it.
struct Boundary {
  uint64_t bit = 0;
  bool between_members = true;  ///< else a deflate block starts here

  bool operator==(const Boundary&) const = default;
};

/// A member's trailer, and where in a batch's text the member ends.
struct Trailer {
  size_t text_end = 0;
  uint32_t crc = 0;
  uint32_t size = 0;
};

/// Where a gzip file has been decoded up to. It jumps over what the batches guessed rightly, and decodes the
/// rest with zlib, so it alone judges whether the deflate data is valid.
class GzipCursor {
 public:
  explicit GzipCursor(const InputFile& file);
  ~GzipCursor();
  GzipCursor(const GzipCursor&) = delete;
  GzipCursor& operator=(const GzipCursor&) = delete;

  /// None in the middle of a block.
  [[nodiscard]] std::optional<Boundary> boundary() const;
  [[nodiscard]] uint64_t byte() const { return divide_up(at_.bit, 8); }
  [[nodiscard]] bool ended() const { return at_.between_members && file_.available(byte(), 1) == 0; }
  /// The last 32 KB of text.
  [[nodiscard]] Span<const uint8_t> window() const { return window_; }

  /// Decodes to the first boundary at or after `bit`, or until `text` has `most_text` bytes.
  void advance(uint64_t bit, size_t most_text, std::vector<uint8_t>& text, std::vector<Trailer>& trailers);
  /// `window` may be empty between members.
  void jump(Boundary to, Span<const uint8_t> window);

 private:
  Span<const uint8_t> input_at(uint64_t offset, size_t least);
  /// One call of zlib, which returns at the next boundary; true if it got there.
  bool step(Span<uint8_t>& room);
  void pass_header();
  void enter_block();
  Trailer pass_trailer(size_t text_end);

  const InputFile& file_;
  z_stream zlib_{};
  Boundary at_;
  bool in_block_ = false;
  std::vector<uint8_t> window_, input_;
  uint64_t input_offset_ = 0;
};

}  // namespace warpseq
