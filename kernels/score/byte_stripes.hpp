// The CPU's first try at a local pair, in bytes. They hold the score of nearly any unrelated pair.
#pragma once

#include <optional>

#include "kernels/score/sweep.hpp"

namespace warpseq::score {

/// Whether the try is possible, and faster than a `Sweep` if it succeeds.
bool suits_bytes(const Scheme& scheme, const Task& task);
size_t byte_stripes_scratch_bytes(int most_columns);
/// What a local `Sweep` forwards would find; none once a score outgrows a byte, or the pair proves slow.
std::optional<End> try_in_bytes(const Scheme& scheme, Span<const uint8_t> query, Span<const uint8_t> target,
                                Span<std::byte> scratch);

}  // namespace warpseq::score
