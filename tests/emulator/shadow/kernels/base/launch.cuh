// Stands in for kernels/base/launch.cuh.
#pragma once

#include "kernels/base/shape.hpp"
#include "kernels/base/stream.hpp"
#include "tests/emulator/simt.hpp"

namespace warpseq {

template <class... Parameters, class... Arguments>
void launch_kernel(Stream stream, Shape shape, void (*kernel)(Parameters...), const Arguments&... arguments) {
  if (shape.blocks == 0) return;
  const auto call = [kernel, ... values = static_cast<Parameters>(arguments)] { kernel(values...); };
  using Call = decltype(call);
  static_assert(std::is_trivially_destructible_v<Call>, "a kernel's arguments are copied as bytes");
  const auto run = [](const void* copy) { (*static_cast<Call*>(copy))(); };
  emulator::queue_kernel(stream.cuda, {shape.blocks, shape.threads, shape.shared_bytes, run, &call, sizeof call});
}

template <class T>
T* dynamic_shared() {
  return static_cast<T*>(emulator::dynamic_shared_memory());
}

}  // namespace warpseq
