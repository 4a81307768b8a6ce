// The only file that includes CUB, which is slow to compile.
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "kernels/base/primitives.hpp"

namespace warpseq {
namespace {

// Given no scratch, CUB does nothing but say how much it needs.

template <class T>
size_t call_cub(cudaStream_t stream, const ExclusiveSum<T>& job) {
  size_t bytes = job.scratch.size();
  cub::DeviceScan::ExclusiveSum(job.scratch.data(), bytes, job.values.data(), job.values.size(), stream);
  return bytes;
}

template <class Key>
size_t call_cub(cudaStream_t stream, const SortByKey<Key>& job) {
  size_t bytes = job.scratch.size();
  cub::DoubleBuffer<Key> keys(job.keys.data(), job.spare_keys.data());
  cub::DoubleBuffer<uint32_t> values(job.values.data(), job.spare_values.data());
  cub::DeviceRadixSort::SortPairs(job.scratch.data(), bytes, keys, values, static_cast<uint32_t>(job.keys.size()), 0,
                                  job.key_bits, stream);
  if (keys.Current() != job.keys.data()) {
    cudaMemcpyAsync(job.keys.data(), keys.Current(), job.keys.size_bytes(), cudaMemcpyDeviceToDevice, stream);
    cudaMemcpyAsync(job.values.data(), values.Current(), job.values.size_bytes(), cudaMemcpyDeviceToDevice, stream);
  }
  return bytes;
}

}  // namespace

template <class T>
void run_gpu(Stream stream, const ExclusiveSum<T>& job) {
  call_cub(stream.cuda, job);
}

template <class T>
size_t gpu_scratch_bytes(const ExclusiveSum<T>& job) {
  return call_cub(nullptr, job);
}

template <class Key>
void run_gpu(Stream stream, const SortByKey<Key>& job) {
  call_cub(stream.cuda, job);
}

template <class Key>
size_t gpu_scratch_bytes(const SortByKey<Key>& job) {
  return call_cub(nullptr, job);
}

template void run_gpu(Stream, const ExclusiveSum<uint32_t>&);
template void run_gpu(Stream, const ExclusiveSum<uint64_t>&);
template void run_gpu(Stream, const SortByKey<uint32_t>&);
template void run_gpu(Stream, const SortByKey<uint64_t>&);
template size_t gpu_scratch_bytes(const ExclusiveSum<uint32_t>&);
template size_t gpu_scratch_bytes(const ExclusiveSum<uint64_t>&);
template size_t gpu_scratch_bytes(const SortByKey<uint32_t>&);
template size_t gpu_scratch_bytes(const SortByKey<uint64_t>&);

}  // namespace warpseq
