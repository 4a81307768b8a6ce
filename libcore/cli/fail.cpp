#include "libcore/cli/fail.hpp"

#include <system_error>

namespace warpseq {

std::string with_commas(uint64_t number) {
  if (number < 1000) return std::to_string(number);
  return fmt::format("{},{:03}", with_commas(number / 1000), number % 1000);
}

std::string excerpt(std::string_view text) {
  constexpr size_t kLongest = 80;
  std::string shown;
  for (const unsigned char byte : text.substr(0, kLongest)) {
    shown += byte >= ' ' && byte <= '~' ? std::string(1, static_cast<char>(byte)) : fmt::format("\\x{:02x}", byte);
  }
  return text.size() > kLongest ? shown + "..." : shown;
}

std::string system_message(int error_number) { return std::generic_category().message(error_number); }

}  // namespace warpseq
