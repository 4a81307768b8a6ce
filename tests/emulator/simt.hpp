// What compiled kernels ask of the emulator: launches, barriers and warp collectives.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>

namespace warpseq::emulator {

inline constexpr unsigned kWarpLanes = 32;

/// Every byte of fresh memory, and of any other value that CUDA leaves undefined.
inline constexpr std::uint8_t kGarbageByte = 0xA5;

/// A kernel with its arguments. `run` is called once per thread, with a copy of the bytes at `arguments`.
struct KernelCall {
  std::size_t blocks = 0;
  unsigned threads = 0;
  std::size_t shared_bytes = 0;
  void (*run)(const void* arguments) = nullptr;
  const void* arguments = nullptr;
  std::size_t argument_bytes = 0;
};

/// Queues a kernel. Fails on a shape that a GPU would refuse.
void queue_kernel(cudaStream_t stream, const KernelCall& call);

enum class Collective : std::uint8_t { sync, shuffle, ballot, match, add, min, max, bit_and, bit_or, bit_xor };

/// Waits for the lanes of `mask` that are still running to make the same call, and returns this lane's result.
std::int64_t warp_collective(Collective operation, unsigned mask, std::int64_t value, unsigned source_lane = 0);

/// Waits for the threads of the block that are still running, and returns how many of them voted true.
unsigned block_barrier(bool vote);

/// Lets the block's other threads run. Does nothing outside a kernel.
void yield();

unsigned lane_index();
void* dynamic_shared_memory();

/// Prints the message, the running GPU thread if there is one, and the stack. Then aborts.
[[noreturn, gnu::format(printf, 1, 2)]] void fail(const char* format, ...);

}  // namespace warpseq::emulator
