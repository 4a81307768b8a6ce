// A kernel is a job: a plain struct of spans and parameters. Beside it, in its namespace, stand
//   void run_cpu(const Job&);          in cpu.cpp: does the work on the calling thread
//   void run_gpu(Stream, const Job&);  in gpu.cu: queues the work and returns
#pragma once

#include "kernels/base/portable.hpp"

struct CUstream_st;

namespace warpseq {

inline constexpr bool kHasGpuBackEnd = WARPSEQ_CUDA;

/// Where jobs run, in order: a CUDA stream, or the calling thread.
struct Stream {
  CUstream_st* cuda = nullptr;
  int multiprocessors = 0;
  size_t max_shared_bytes = 0;  ///< the most shared memory that one block can have
  /// Throws unless a CUDA call's status is success. Each call is checked at once, since CUB clears a pending error.
  void (*check)(int status) = nullptr;

  [[nodiscard]] bool on_gpu() const { return kHasGpuBackEnd && cuda != nullptr; }
};

/// Runs `job` on the stream's back end. Throws if a kernel cannot start; a fault inside one surfaces later.
template <class Job>
void launch(Stream stream, const Job& job) {
  if constexpr (kHasGpuBackEnd) {
    if (stream.on_gpu()) return run_gpu(stream, job);
  }
  run_cpu(job);
}

/// The CPU's loop for a job that has `size()` independent items and an `operator()(size_t)`.
template <class Job>
WARPSEQ_INLINE void for_each_item(const Job& job) {
  for (size_t item = 0; item < job.size(); ++item) job(item);
}

}  // namespace warpseq
