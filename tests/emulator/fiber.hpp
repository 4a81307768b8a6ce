// Cooperative threads for x86-64. A switch saves six registers and makes no system call.
#pragma once

#include <cstddef>

namespace warpseq::emulator {

/// A suspended fiber. Its registers lie on its own stack.
struct Fiber {
  void* stack_pointer = nullptr;
};

/// A fiber that enters `entry` when first switched to. `entry` never returns; `stack_top` is 16-byte aligned.
Fiber make_fiber(std::byte* stack_top, void (*entry)());

/// Suspends the caller into `from` and resumes `to`, which may be the same fiber.
extern "C" [[gnu::visibility("hidden")]] void switch_fiber(Fiber& from, const Fiber& to);

}  // namespace warpseq::emulator
