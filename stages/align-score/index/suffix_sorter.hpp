#pragma once

#include <functional>

#include "kernels/seed/fm_index.hpp"
#include "libcore/runtime/runtime.hpp"

namespace warpseq::align_score {

/// A suffix of the text: its position, the base before it, and room for a sort key above both.
struct Suffix {
  static constexpr int kKeyShift = seed::kRowBits + 2;

  static uint64_t position(uint64_t suffix) { return suffix & seed::kRowMask; }
  static uint64_t base_before(uint64_t suffix) { return suffix >> seed::kRowBits & 3; }
};

/// Sorts the suffixes of a packed text on the host's threads, and hands them to `take` in order, in blocks of about
/// `block_size`. Beside 8 bytes for each suffix of a block, it needs a quarter of a byte for each base, and three times
/// that at its start. The text has `kTextPaddingWords` of zeros on both sides.
void sort_suffixes(Runtime& runtime, const uint64_t* text, uint64_t length, uint64_t block_size,
                   const std::function<void(Span<const uint64_t>)>& take);

}  // namespace warpseq::align_score
