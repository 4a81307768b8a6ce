#include "libcore/runtime/gpu.hpp"

#include "libcore/cli/fail.hpp"

#if WARPSEQ_CUDA
#include <cuda_runtime_api.h>
#endif

namespace warpseq::gpu {

#if WARPSEQ_CUDA
namespace {

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // The failure is reported once.
  const char* cause = cudaGetErrorString(status);
  switch (status) {
    case cudaErrorMemoryAllocation:
      fail(Exit::out_of_memory, "the GPU ran out of memory. Free some, lower --batch-size, or use --device cpu.");
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorUnsupportedPtxVersion:
      fail(Exit::no_gpu, "this build has no code for the GPU ({}). Rebuild for it, or use --device cpu.", cause);
    case cudaErrorIllegalAddress:
    case cudaErrorMisalignedAddress:
    case cudaErrorIllegalInstruction:
    case cudaErrorInvalidValue:
    case cudaErrorInvalidConfiguration:
    case cudaErrorLaunchOutOfResources:
    case cudaErrorAssert:
      fail(Exit::internal, "a GPU kernel failed ({}). Please report this; --device cpu may get you further.", cause);
    default:
      fail(Exit::out_of_memory, "the GPU was lost ({}).", cause);
  }
}

/// Throws `Exit::no_gpu` for any failure on the way to a working context.
void check_start(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  if (status == cudaErrorMemoryAllocation)
    fail(Exit::no_gpu, "the GPU has too little free memory to start. Free some, or use --device cpu.");
  fail(Exit::no_gpu, "no GPU is usable ({}). In a container, was --nv given? On a cluster, did the job ask for a GPU?",
       cudaGetErrorString(status));
}

int attribute(cudaDeviceAttr name, int card) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, name, card));
  return value;
}

}  // namespace

std::vector<Card> start_cards(int count, size_t stack_bytes) {
  int present = 0;
  check_start(cudaGetDeviceCount(&present));
  std::vector<Card> cards;
  for (int index = 0; index < present && index < count; ++index) {
    cudaDeviceProp properties{};
    check_start(cudaGetDeviceProperties(&properties, index));
    if (properties.major * 10 + properties.minor < WARPSEQ_OLDEST_GPU) {
      fail(Exit::no_gpu, "the {} is older than this build's oldest GPU. Rebuild for it, or use --device cpu.",
           properties.name);
    }
    // Waiting threads sleep: a GPU job has few cores, and they have files to read and write.
    check_start(cudaInitDevice(index, cudaDeviceScheduleBlockingSync, cudaInitDeviceFlagsAreValid));
    check_start(cudaSetDevice(index));
    if (stack_bytes > 0) check_start(cudaDeviceSetLimit(cudaLimitStackSize, stack_bytes));
    size_t free_bytes = 0, total_bytes = 0;
    check_start(cudaMemGetInfo(&free_bytes, &total_bytes));
    cards.push_back({index, properties.name, free_bytes});
  }
  return cards;
}

void select(int card) { check(cudaSetDevice(card)); }

Stream create_stream(int card) {
  select(card);
  Stream stream{nullptr, attribute(cudaDevAttrMultiProcessorCount, card),
                static_cast<size_t>(attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, card)),
                [](int status) { check(static_cast<cudaError_t>(status)); }};
  // One step above the lowest priority, which is left for launches that yield.
  check(cudaStreamCreateWithPriority(&stream.cuda, cudaStreamNonBlocking, -1));
  return stream;
}

void destroy_stream(Stream stream) noexcept {
  cudaStreamSynchronize(stream.cuda);
  cudaStreamDestroy(stream.cuda);
}

void synchronize(Stream stream) { check(cudaStreamSynchronize(stream.cuda)); }

void* allocate(size_t bytes) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes));
  return memory;
}

void release(void* memory) noexcept { cudaFree(memory); }
void pin(void* memory, size_t bytes) { check(cudaHostRegister(memory, bytes, cudaHostRegisterPortable)); }
void unpin(void* memory) noexcept { cudaHostUnregister(memory); }

void copy(Stream stream, void* to, const void* from, size_t bytes) {
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream.cuda));
}

void fill(Stream stream, void* to, uint8_t value, size_t bytes) {
  check(cudaMemsetAsync(to, value, bytes, stream.cuda));
}

#else

namespace {
[[noreturn]] void absent() {
  fail(Exit::no_gpu, "this build has no GPU support, with or without --nv. Rebuild with -DWARPSEQ_CUDA=ON.");
}
}  // namespace

std::vector<Card> start_cards(int, size_t) { absent(); }
void select(int) { absent(); }
Stream create_stream(int) { absent(); }
void destroy_stream(Stream) noexcept {}
void synchronize(Stream) { absent(); }
void* allocate(size_t) { absent(); }
void release(void*) noexcept {}
void pin(void*, size_t) { absent(); }
void unpin(void*) noexcept {}
void copy(Stream, void*, const void*, size_t) { absent(); }
void fill(Stream, void*, uint8_t, size_t) { absent(); }

#endif

}  // namespace warpseq::gpu
