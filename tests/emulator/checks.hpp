// Turns memory accesses that a GPU would refuse into a message and a stack trace.
#pragma once

#include <cstddef>
#include <span>

namespace warpseq::emulator {

/// Learns where constants and `__shared__` variables lie for the calling host thread. Returns the thread-local
/// segment of the library or executable that holds `kernel`: its `__shared__` variables.
std::span<std::byte> prepare_access_checks(const void* kernel);

/// Installs the handler that explains a segmentation fault. doctest replaces it in every test case, so this is
/// called again whenever device memory is used.
void report_faults();

}  // namespace warpseq::emulator
