#pragma once

#include <vector>

#include "kernels/base/threads.cuh"
#include "tests/unit/support/support.hpp"

namespace warpseq::test {

inline void on_gpu(const std::function<void(Worker&)>& check) {
  Runtime("test", quiet_options(Device::gpu, 1), {.streams_per_gpu = 1}).visit_workers(check);
}

template <class Body>
__global__ void store_results(Body body, Span<int64_t> results) {
  results[grid_thread()] = body(static_cast<int>(threadIdx.x));
}

/// What `body(threadIdx.x)` returns in each thread of the grid.
template <class Body>
std::vector<int64_t> run_threads(Worker& worker, Shape shape, Body body) {
  const Span<int64_t> results = worker.alloc<int64_t>(shape.blocks * shape.threads);
  launch_kernel(worker.stream(), shape, store_results<Body>, body, results);
  return to_host(worker, results);
}

template <class Body>
std::vector<int64_t> run_threads(Shape shape, Body body) {
  std::vector<int64_t> results;
  on_gpu([&](Worker& worker) { results = run_threads(worker, shape, body); });
  return results;
}

}  // namespace warpseq::test
