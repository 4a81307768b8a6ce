// A stream does its work as late as CUDA allows: when it is synchronised. So a download that is read too early, or
// pinned memory that is overwritten too early, gives a wrong result every time.
#pragma once

#include <functional>

#include "tests/emulator/simt.hpp"

namespace warpseq::emulator {

cudaStream_t create_stream();
void destroy_stream(cudaStream_t stream);

/// Queues `work`, which may touch device memory.
void queue(cudaStream_t stream, std::function<void()> work);
void synchronize(cudaStream_t stream);
void drop_queued(cudaStream_t stream);
void synchronize_all();

}  // namespace warpseq::emulator
