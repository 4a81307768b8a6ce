// The two passes over all of a FASTA file's bytes, a vector at a time.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "kernels/base/portable.hpp"

namespace warpseq {

inline constexpr auto is_fasta_blank = [](char letter) { return letter == ' ' || (letter >= '\t' && letter <= '\r'); };

/// Appends the place of each '>' from `first` on, and returns the number of line feeds from there on.
size_t find_record_marks(std::string_view text, size_t first, std::vector<size_t>& marks);

/// Turns the lines of a record into codes, and skips their blanks and line ends.
struct ResidueCoder {
  static constexpr uint8_t kNoCode = 255;
  /// `encode` may read this far beyond the lines, as a `FastaBlock` allows, and write this far beyond the codes.
  static constexpr size_t kSlack = 64;

  struct Result {
    size_t count;
    const char* stray;  ///< the first byte that is neither blank nor has a code, at which it stopped; or null
  };

  std::array<uint8_t, 256> code_of;
  /// By a letter's low five bits, where both of its cases agree.
  alignas(16) std::array<uint8_t, 32> letter_codes{};

  explicit ResidueCoder(const std::array<uint8_t, 256>& codes);
  Result encode(std::string_view lines, uint8_t* codes) const;
};

}  // namespace warpseq
