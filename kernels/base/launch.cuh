// The one place that starts CUDA kernels.
#pragma once

#include <cuda_runtime.h>

#include "kernels/base/shape.hpp"
#include "kernels/base/stream.hpp"

namespace warpseq {

/// Queues `kernel(arguments...)`; does nothing for a shape of no blocks.
template <class... Parameters, class... Arguments>
void launch_kernel(Stream stream, Shape shape, void (*kernel)(Parameters...), const Arguments&... arguments) {
  if (shape.blocks == 0) return;
  if (shape.shared_bytes > 0) {
    // The limit belongs to the kernel, not to the launch, so it is raised to a value that all threads agree on.
    cudaFuncAttributes attributes{};
    stream.check(cudaFuncGetAttributes(&attributes, kernel));
    if (shape.shared_bytes > static_cast<size_t>(attributes.maxDynamicSharedSizeBytes)) {
      stream.check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                        static_cast<int>(stream.max_shared_bytes - attributes.sharedSizeBytes)));
    }
  }
  cudaLaunchAttribute lowest{.id = cudaLaunchAttributePriority, .val = {.priority = 0}};
  const cudaLaunchConfig_t config{
      static_cast<unsigned>(shape.blocks), shape.threads, shape.shared_bytes, stream.cuda, &lowest, shape.yields};
  stream.check(cudaLaunchKernelEx(&config, kernel, arguments...));
}

/// The block's `Shape::shared_bytes` of shared memory, aligned to 16 bytes.
template <class T>
__device__ T* dynamic_shared() {
  extern __shared__ uint4 dynamic_shared_words[];
  return reinterpret_cast<T*>(dynamic_shared_words);
}

}  // namespace warpseq
