// -fsanitize=kernel-address makes g++ call a function before every load and store in a .cu file, and brings no
// run-time library of its own. Those functions are defined here.
#include "tests/emulator/checks.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "tests/emulator/device/indices.hpp"
#include "tests/emulator/grid.hpp"
#include "tests/emulator/memory.hpp"

namespace warpseq::emulator {
namespace {

struct Range {
  std::uintptr_t start = 0;
  std::size_t bytes = 0;

  [[nodiscard]] bool holds(const void* address) const {
    return reinterpret_cast<std::uintptr_t>(address) - start < bytes;
  }
};

/// The segments of everything loaded. They hold string literals, `__constant__` and `__shared__` variables.
thread_local std::vector<Range> segments;
constinit thread_local Range last_segment;
constinit thread_local std::uint16_t accesses = 0;

[[gnu::noinline]] void find_segment(const void* address, const char* verb) {
  if (!in_kernel()) return;
  const auto found = std::ranges::find_if(segments, [&](const Range& range) { return range.holds(address); });
  if (found != segments.end()) {
    last_segment = *found;
  } else if (space_of(address, 1) != Space::pinned) {
    fail("a kernel %s %p, which is not device memory. Is it a host pointer?", verb, address);
  }
}

void check_access(const void* address, const char* verb) {
  if (!is_reserved(address) && !last_segment.holds(address)) find_segment(address, verb);
  // A thread that spins on a flag must not starve the thread that would set it.
  if (++accesses == 0) yield();
}

/// Prints the caller's stack with file and line, leaving out the emulator's own frames.
void print_stack() {
  std::array<void*, 16> frames{};
  const int depth = backtrace(frames.data(), frames.size());
  Dl_info emulator{};
  dladdr(&reserved_start, &emulator);
  posix_spawn_file_actions_t to_stderr;
  posix_spawn_file_actions_init(&to_stderr);
  posix_spawn_file_actions_adddup2(&to_stderr, STDERR_FILENO, STDOUT_FILENO);
  for (void* frame : std::span(frames).first(depth)) {
    Dl_info module{};
    if (dladdr(frame, &module) == 0 || module.dli_fbase == emulator.dli_fbase) continue;
    std::array<char, 32> offset{};
    std::snprintf(offset.data(), offset.size(), "%tx",
                  static_cast<char*>(frame) - static_cast<char*>(module.dli_fbase) - 1);
    const char* command[] = {"addr2line", "-Cfipse", module.dli_fname, offset.data(), nullptr};
    pid_t child = 0;
    if (posix_spawnp(&child, command[0], &to_stderr, nullptr, const_cast<char**>(command), environ) != 0) break;
    waitpid(child, nullptr, 0);
  }
  posix_spawn_file_actions_destroy(&to_stderr);
}

void explain_fault(int /*signal*/, siginfo_t* info, void* /*context*/) {
  if (in_kernel()) fail("a kernel touched %p, outside any allocation or its shared memory", info->si_addr);
  if (is_reserved(info->si_addr)) fail("host code touched device memory at %p", info->si_addr);
  fail("segmentation fault at %p in host code", info->si_addr);
}

}  // namespace

std::span<std::byte> prepare_access_checks(const void* kernel) {
  struct Search {
    const void* kernel;
    std::span<std::byte> shared;
  } search{kernel, {}};
  segments.clear();
  dl_iterate_phdr(
      [](dl_phdr_info* module, std::size_t, void* context) {
        Search& state = *static_cast<Search*>(context);
        std::span<std::byte> thread_locals;
        bool holds_kernel = false;
        for (const auto& header : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
          if (header.p_type == PT_LOAD) {
            segments.push_back({module->dlpi_addr + header.p_vaddr, header.p_memsz});
            holds_kernel = holds_kernel || segments.back().holds(state.kernel);
          } else if (header.p_type == PT_TLS && module->dlpi_tls_data != nullptr) {
            thread_locals = {static_cast<std::byte*>(module->dlpi_tls_data), header.p_memsz};
            segments.push_back({reinterpret_cast<std::uintptr_t>(module->dlpi_tls_data), header.p_memsz});
          }
        }
        if (holds_kernel) state.shared = thread_locals;
        return 0;
      },
      &search);
  return search.shared;
}

void report_faults() {
  struct sigaction action{};
  action.sa_sigaction = explain_fault;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &action, nullptr);
}

void fail(const char* format, ...) {
  std::fputs("GPU emulator: ", stderr);
  std::va_list arguments;
  va_start(arguments, format);
  std::vfprintf(stderr, format, arguments);
  va_end(arguments);
  if (in_kernel()) std::fprintf(stderr, "\n  in thread %u of block %u", threadIdx.x, blockIdx.x);
  std::fputs("\n", stderr);
  print_stack();
  std::abort();
}

#define WARPSEQ_ACCESS_HOOKS(size)                                                                    \
  extern "C" void __asan_load##size##_noabort(const void* address) { check_access(address, "read"); } \
  extern "C" void __asan_store##size##_noabort(const void* address) { check_access(address, "wrote"); }

WARPSEQ_ACCESS_HOOKS(1)
WARPSEQ_ACCESS_HOOKS(2)
WARPSEQ_ACCESS_HOOKS(4)
WARPSEQ_ACCESS_HOOKS(8)
WARPSEQ_ACCESS_HOOKS(16)
WARPSEQ_ACCESS_HOOKS(N)

extern "C" const char* __ubsan_default_options() { return "print_stacktrace=1"; }
extern "C" void __asan_handle_no_return() {}
extern "C" void __asan_before_dynamic_init(const char* /*module*/) {}
extern "C" void __asan_after_dynamic_init() {}

}  // namespace warpseq::emulator
