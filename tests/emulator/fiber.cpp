#include "tests/emulator/fiber.hpp"

#include <new>

asm(R"(
  .pushsection .text
  .globl switch_fiber
  .hidden switch_fiber
  .type switch_fiber, @function
switch_fiber:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov (%rsi), %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  ret
  .size switch_fiber, . - switch_fiber
  .popsection
)");

namespace warpseq::emulator {

Fiber make_fiber(std::byte* stack_top, void (*entry)()) {
  struct FirstFrame {
    void* registers[6];
    void (*resume_at)();
    void* caller;  // Null ends a stack trace.
  };
  return {new (stack_top - sizeof(FirstFrame)) FirstFrame{{}, entry, nullptr}};
}

}  // namespace warpseq::emulator
