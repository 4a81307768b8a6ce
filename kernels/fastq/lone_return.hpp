#pragma once

#include <string_view>

#include "kernels/base/portable.hpp"

namespace warpseq {

/// Whether the byte is a CR that more than white space follows, so that the line is really several that end in CR
/// alone.
WARPSEQ_INLINE bool is_lone_return(const char* line, size_t length, size_t at) {
  if (line[at] != '\r') return false;
  // The last CR of a run answers for it, which keeps the work linear.
  do {
    ++at;
  } while (at < length && (line[at] == ' ' || line[at] == '\t'));
  return at < length && line[at] != '\r';
}

inline bool holds_lone_return(std::string_view line) {
  for (size_t at = line.find('\r'); at != std::string_view::npos; at = line.find('\r', at + 1)) {
    if (is_lone_return(line.data(), line.size(), at)) return true;
  }
  return false;
}

}  // namespace warpseq
