#pragma once

#include "kernels/seed/suffix_order.hpp"
#include "libcore/runtime/worker.hpp"

namespace warpseq::align_score {

/// The most memory that `sort_on_device` takes for each suffix, beside a byte for every 32 bases of the text.
inline constexpr size_t kDeviceBytesPerSuffix = 64;

/// Sorts the `count` suffixes of `buckets`, in the worker's memory, where the arrays of `order` are too.
Span<const uint64_t> sort_on_device(Worker& worker, seed::SuffixOrder order, seed::Buckets buckets, size_t count);

}  // namespace warpseq::align_score
