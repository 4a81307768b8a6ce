// Scans and sorts. libcore/runtime/algorithms.hpp wraps them with their scratch memory.
#pragma once

#include "kernels/base/stream.hpp"

namespace warpseq {

/// Replaces each value by the sum of those before it. T is uint32_t or uint64_t.
template <class T>
struct ExclusiveSum {
  Span<T> values;
  Span<std::byte> scratch;
};

/// Sorts `values` by the low `key_bits` bits of `keys`, stably and in place. Key is uint32_t or uint64_t.
template <class Key>
struct SortByKey {
  Span<Key> keys;
  Span<uint32_t> values;
  int key_bits = 0;
  Span<Key> spare_keys;  ///< as long as `keys`
  Span<uint32_t> spare_values;
  Span<std::byte> scratch;
};

template <class T>
void run_cpu(const ExclusiveSum<T>& job);
template <class T>
void run_gpu(Stream stream, const ExclusiveSum<T>& job);
template <class T>
size_t gpu_scratch_bytes(const ExclusiveSum<T>& job);

template <class Key>
void run_cpu(const SortByKey<Key>& job);
template <class Key>
void run_gpu(Stream stream, const SortByKey<Key>& job);
template <class Key>
size_t gpu_scratch_bytes(const SortByKey<Key>& job);

}  // namespace warpseq
