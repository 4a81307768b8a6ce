#pragma once

#include <string>
#include <string_view>

namespace warpseq::simulate {

/// Appends `text` as BGZF blocks. No text gives the end-of-file block.
void append_bgzf(std::string& out, std::string_view text, int level);

/// Appends a piece of one long deflate stream. It may refer back into `window`, the text before it, and ends on
/// a byte boundary. Level 1 is ISA-L's, for speed; 2 to 9 are zlib's, as gzip and pigz write them.
void append_deflate(std::string& out, std::string_view window, std::string_view text, int level);

/// Appends the low `bytes` of `value`, least significant first.
void append_little_endian(std::string& out, std::size_t value, int bytes);

}  // namespace warpseq::simulate
