// The calls of the CUDA runtime that libcore/runtime/gpu.cpp makes, for one device that resembles a small Hopper.
#include <cuda_runtime_api.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "tests/emulator/grid.hpp"
#include "tests/emulator/memory.hpp"
#include "tests/emulator/streams.hpp"

using namespace warpseq::emulator;

namespace {

constexpr int kMultiprocessors = 2;

void check_bounds(const void* start, size_t bytes) {
  if (is_reserved(start) && !space_of(start, bytes))
    fail("a copy of %zu bytes at %p leaves its allocation", bytes, start);
}

/// Counts a synchronisation. As on a real card, an error stays once it has happened.
bool device_is_lost() {
  static const char* const lost_at = std::getenv("WARPSEQ_EMULATOR_LOST_AT");
  static std::atomic<long> synchronisations = 0;
  return lost_at != nullptr && ++synchronisations >= std::atol(lost_at);
}

}  // namespace

cudaError_t cudaGetLastError() { return cudaSuccess; }
const char* cudaGetErrorString(cudaError_t error) { return error == cudaSuccess ? "no error" : "emulated failure"; }
cudaError_t cudaSetDevice(int device) { return device == 0 ? cudaSuccess : cudaErrorInvalidDevice; }
cudaError_t cudaDeviceSetLimit(cudaLimit, size_t) { return cudaSuccess; }
cudaError_t cudaInitDevice(int device, unsigned, unsigned) { return cudaSetDevice(device); }

cudaError_t cudaGetDeviceCount(int* count) {
  *count = 1;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int) {
  *properties = {};
  std::strcpy(properties->name, "emulator on the CPU");
  properties->major = 9;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int) {
  switch (attribute) {
    case cudaDevAttrMultiProcessorCount:
      *value = kMultiprocessors;
      return cudaSuccess;
    case cudaDevAttrMaxSharedMemoryPerBlockOptin:
      *value = kMostSharedBytes;
      return cudaSuccess;
    default:
      fail("device attribute %d is not emulated", attribute);
  }
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  *free = free_device_bytes();
  *total = total_device_bytes();
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** start, size_t bytes) {
  *start = bytes == 0 ? nullptr : allocate(Space::device, bytes);
  return *start != nullptr || bytes == 0 ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t cudaFree(void* start) {
  synchronize_all();
  if (start != nullptr) release(Space::device, start);
  return cudaSuccess;
}

cudaError_t cudaHostRegister(void* start, size_t bytes, unsigned) {
  pin(start, bytes);
  return cudaSuccess;
}

cudaError_t cudaHostUnregister(void* start) {
  synchronize_all();
  release(Space::pinned, start);
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned, int) {
  *stream = create_stream();
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  destroy_stream(stream);
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  if (device_is_lost()) {
    drop_queued(stream);
    return cudaErrorECCUncorrectable;
  }
  synchronize(stream);
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind, cudaStream_t stream) {
  if (bytes == 0) return cudaSuccess;
  check_bounds(to, bytes);
  check_bounds(from, bytes);
  const auto* source = static_cast<const std::byte*>(from);
  const auto* target = static_cast<const std::byte*>(to);
  if (source < target + bytes && target < source + bytes) fail("a copy from %p to %p overlaps itself", from, to);
  if (space_of(from, bytes)) {
    queue(stream, [=] { std::memcpy(to, from, bytes); });
  } else {
    // CUDA has read pageable memory by the time the call returns.
    queue(stream, [=, staged = std::vector(source, source + bytes)] { std::memcpy(to, staged.data(), bytes); });
  }
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t stream) {
  if (bytes == 0) return cudaSuccess;
  if (!space_of(to, bytes)) fail("a fill of %zu bytes at %p is not within device memory", bytes, to);
  queue(stream, [=] { std::memset(to, value, bytes); });
  return cudaSuccess;
}
