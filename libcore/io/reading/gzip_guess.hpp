#pragma once

#include <optional>
#include <vector>

#include "kernels/inflate/jobs.hpp"
#include "libcore/io/reading/gzip_cursor.hpp"
#include "libcore/io/reading/text_source.hpp"

namespace warpseq {

/// A stretch of a gzip file that a batch decoded without knowing what comes before. It is right if the file's cursor
/// arrives at its `start`.
struct Guess {
  Boundary start, end;
  size_t text_bytes = 0;
  std::vector<Trailer> trailers;

  /// Of BGZF: the text itself.
  Span<uint8_t> text;
  /// Of other gzip: all that is needed to make the text, but for the first window and the place to put it.
  gzip::ResolveSegments resolve;
  /// Of other gzip: the last window, on the host.
  Span<const gzip::Symbol> last_window;
};

/// The BGZF blocks that start in the claim's range, as far as they are in order and fit `most_text`.
std::optional<Guess> guess_bgzf(Worker& worker, const InputFile& file, const Claim& claim, size_t most_text);

/// The same for the deflate blocks of any gzip file.
std::optional<Guess> guess_blocks(Worker& worker, const InputFile& file, const Claim& claim, size_t most_text);

inline constexpr size_t kLargestBgzfBlock = size_t{1} << 16;

}  // namespace warpseq
