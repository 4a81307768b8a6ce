// The system's calls on files, repeated until they are complete.
#pragma once

#include <string>

#include "kernels/base/portable.hpp"

namespace warpseq {

/// The descriptor of a new file in `folder` that has no name, so nothing is left behind however the run ends. The
/// caller closes it. On failure it is -1, and `errno` says why.
int open_nameless_file(const std::string& folder);

/// Fills `bytes` from `offset`. Returns an errno, which is ENODATA if the file ends first, or 0.
int read_fully(int descriptor, Span<uint8_t> bytes, uint64_t offset);

/// Writes all of `bytes`, at `offset` unless that is negative. Returns an errno or 0.
int write_fully(int descriptor, Span<const uint8_t> bytes, int64_t offset = -1);

}  // namespace warpseq
