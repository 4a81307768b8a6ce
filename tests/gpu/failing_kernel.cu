// Preloaded into a stage, it queues a kernel that aborts before synchronisation number WARPSEQ_KERNEL_FAILS_AT.
// As after any fault in a kernel, all further CUDA calls of that process fail.

#include <cuda_runtime.h>
#include <dlfcn.h>

#include <atomic>
#include <cstdlib>

namespace {

__global__ void abort_kernel() { __trap(); }

}  // namespace

extern "C" cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  static auto* const synchronize = reinterpret_cast<cudaError_t (*)(cudaStream_t)>(dlsym(RTLD_NEXT, __func__));
  static std::atomic<long> remaining = std::atol(std::getenv("WARPSEQ_KERNEL_FAILS_AT"));
  if (--remaining == 0) abort_kernel<<<1, 1, 0, stream>>>();
  return synchronize(stream);
}
