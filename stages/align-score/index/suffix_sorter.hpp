#pragma once

#include <functional>

#include "kernels/seed/suffix_order.hpp"
#include "libcore/runtime/runtime.hpp"

namespace warpseq::align_score {

/// Sorts the suffixes of a packed text, and hands them to `take` in order, in blocks of about `block_size`. Beside 8
/// bytes for each suffix of a block, it needs a quarter of a byte for each base, and three times that at its start. A
/// GPU holds half a byte for each base, and sorts smaller blocks. The text has `kTextPaddingWords` of zeros on both
/// sides.
void sort_suffixes(Runtime& runtime, const uint64_t* text, uint64_t length, uint64_t block_size,
                   const std::function<void(Span<const uint64_t>)>& take);

}  // namespace warpseq::align_score
