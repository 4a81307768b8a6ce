#pragma once

#include <string_view>

namespace warpseq {

/// Whether more than white space follows a CR in the line, so that it is really several lines that end in CR alone.
inline bool holds_lone_return(std::string_view line) {
  return line.find_first_not_of("\r \t", line.find('\r')) != std::string_view::npos;
}

}  // namespace warpseq
