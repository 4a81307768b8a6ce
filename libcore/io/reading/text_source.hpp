#pragma once

#include <memory>
#include <string>

#include "libcore/io/input_file.hpp"
#include "libcore/runtime/runtime.hpp"

namespace warpseq {

/// The part of a file that one batch is to load.
struct Claim {
  uint64_t offset = 0;
  size_t file_bytes = 0;
  size_t text_bytes = 0;  ///< as asked for, or less
};

/// The next piece of a file's text, cut anywhere.
struct Chunk {
  Span<uint8_t> text;           ///< from `alloc_text`
  bool last = false;            ///< no text follows
  bool lacks_bgzf_end = false;  ///< so far the file ends with a BGZF block that is not the empty one
};

/// A file as text, loaded by many batches at once.
class TextSource {
 public:
  TextSource() = default;
  virtual ~TextSource() = default;
  TextSource(const TextSource&) = delete;
  TextSource& operator=(const TextSource&) = delete;

  /// Sets aside about `text_bytes` of text. Batches call it in order; it is quick.
  virtual Claim claim(size_t text_bytes) { return {0, 0, text_bytes}; }
  /// Batches call it side by side.
  virtual Chunk load(Worker& worker, const Claim& claim) = 0;
  /// How many of the file's bytes are used up.
  [[nodiscard]] virtual uint64_t position() const = 0;
};

/// Spare bytes before every chunk's text, where the records left over from the chunk before it can go.
inline constexpr size_t kFrontRoom = size_t{128} << 10;

/// Room for a chunk's text in the worker's memory, aligned to 256 bytes.
inline Span<uint8_t> alloc_text(Worker& worker, size_t bytes) {
  return worker.alloc<uint8_t>(kFrontRoom + bytes).subspan(kFrontRoom);
}

/// An available range of a file, in memory from `alloc_text`.
Span<uint8_t> load_range(Worker& worker, const InputFile& file, uint64_t offset, size_t bytes);

/// Guessing takes over twice the work of inflating in order, so it pays only where threads would otherwise wait.
inline bool guessing_pays(double threads) { return threads > 2; }

/// With `guess`, all batches inflate ordinary gzip at once, as they always do BGZF; without, they take turns.
std::unique_ptr<TextSource> open_text_source(const InputFile& file, bool guess);

}  // namespace warpseq
