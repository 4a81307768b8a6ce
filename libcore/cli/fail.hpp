#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "warpseq/error.hpp"

namespace warpseq {

/// Throws an `Error` with one sentence that a biologist can act on.
template <class... Arguments>
[[noreturn]] void fail(Exit code, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw Error(code, fmt::format(format, std::forward<Arguments>(arguments)...));
}

/// 1204113 as "1,204,113".
std::string with_commas(uint64_t number);

/// A piece of a user's file, made fit for a message: shortened, with unprintable bytes escaped.
std::string excerpt(std::string_view text);

/// The system's words for an errno value.
std::string system_message(int error_number);

}  // namespace warpseq
