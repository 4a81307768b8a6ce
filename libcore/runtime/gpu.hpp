// The CUDA runtime calls that libcore makes. Each throws `Error` on failure.
#pragma once

#include <string>
#include <vector>

#include "kernels/base/stream.hpp"

namespace warpseq::gpu {

struct Card {
  int index = 0;
  std::string name;
  size_t free_bytes = 0;
};

/// Starts up to `count` GPUs, with at least that stack for each thread. Throws `Exit::no_gpu` if none can run this
/// build's kernels.
std::vector<Card> start_cards(int count, size_t stack_bytes);

/// Makes `card` the calling thread's GPU, which the calls below act on.
void select(int card);
Stream create_stream(int card);
void destroy_stream(Stream stream) noexcept;
/// Waits for the stream, and reports any fault in its kernels.
void synchronize(Stream stream);

void* allocate(size_t bytes);
void release(void* memory) noexcept;
void pin(void* memory, size_t bytes);
void unpin(void* memory) noexcept;

/// Queues a copy in any direction.
void copy(Stream stream, void* to, const void* from, size_t bytes);
void fill(Stream stream, void* to, uint8_t value, size_t bytes);

}  // namespace warpseq::gpu
