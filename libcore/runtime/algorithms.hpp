// Scans and sorts of spans in a worker's memory. They are queued like any job, and do not synchronise.
#pragma once

#include "kernels/base/primitives.hpp"
#include "libcore/runtime/worker.hpp"

namespace warpseq {

template <class Job>
void run_with_scratch(Worker& worker, Job job) {
  if constexpr (kHasGpuBackEnd) {
    if (worker.on_gpu()) job.scratch = worker.alloc<std::byte>(gpu_scratch_bytes(job));
  }
  worker.run(job);
}

/// Replaces each value by the sum of those before it. With one spare item at the end, that item becomes the total.
template <class T>
void exclusive_sum(Worker& worker, Span<T> values) {
  if (values.empty()) return;
  const Worker::Scratch scratch(worker);
  run_with_scratch(worker, ExclusiveSum<T>{values, {}});
}

/// Sorts `keys` by their low `key_bits` bits, stably, and moves `values` with them.
template <class Key>
void sort_by_key(Worker& worker, Span<Key> keys, Span<uint32_t> values, int key_bits = 8 * sizeof(Key)) {
  if (keys.size() < 2 || key_bits == 0) return;
  const Worker::Scratch scratch(worker);
  run_with_scratch(
      worker,
      SortByKey<Key>{keys, values, key_bits, worker.alloc<Key>(keys.size()), worker.alloc<uint32_t>(keys.size()), {}});
}

}  // namespace warpseq
