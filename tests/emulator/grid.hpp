// Runs one kernel: its blocks one after another, and each block's threads as fibers.
#pragma once

#include <cstddef>

#include "tests/emulator/simt.hpp"

namespace warpseq::emulator {

inline constexpr unsigned kMostThreads = 1024;
inline constexpr std::size_t kMostSharedBytes = std::size_t{227} << 10;
inline constexpr std::size_t kMostArgumentBytes = 32764;

/// Runs the kernel to its end. `__shared__` variables are thread-local, and their whole segment is filled with
/// garbage before each block, so the calling host thread must run nothing but the emulator.
void run_grid(const KernelCall& call);

/// Whether the caller is a GPU thread.
bool in_kernel();

}  // namespace warpseq::emulator
