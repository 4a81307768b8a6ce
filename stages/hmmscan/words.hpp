// Splitting lines of ASCII text.
#pragma once

#include <algorithm>
#include <string_view>

namespace warpseq::hmmscan {

inline constexpr const char* kOldLineEnds =
    "lines end in a carriage return alone; save the file with Unix or Windows line ends";

inline bool is_blank(char letter) { return letter == ' ' || (letter >= '\t' && letter <= '\r'); }
inline char lower_case(char letter) {
  return static_cast<char>(letter + 32 * int{static_cast<unsigned>(letter - 'A') < 26});
}

inline bool equal_in_any_case(std::string_view one, std::string_view other) {
  return std::ranges::equal(one, other, {}, lower_case, lower_case);
}

inline std::string_view skip_blanks(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  return text;
}

inline std::string_view trim(std::string_view text) {
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return skip_blanks(text);
}

/// Removes the first word from `text` and returns it; empty if there is none.
inline std::string_view take_word(std::string_view& text) {
  const std::string_view start = skip_blanks(text);
  size_t length = 0;
  while (length < start.size() && !is_blank(start[length])) ++length;
  text = start.substr(length);
  return start.substr(0, length);
}

}  // namespace warpseq::hmmscan
