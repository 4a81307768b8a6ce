// The only file that includes CUB, which is slow to compile.
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "kernels/base/primitives.hpp"

namespace warpseq {
namespace {

template <class T>
cudaError_t call_cub(cudaStream_t stream, const ExclusiveSum<T>& job, size_t& bytes) {
  return cub::DeviceScan::ExclusiveSum(job.scratch.data(), bytes, job.values.data(), job.values.size(), stream);
}

template <class Key>
cudaError_t call_cub(cudaStream_t stream, const SortByKey<Key>& job, size_t& bytes) {
  cub::DoubleBuffer<Key> keys(job.keys.data(), job.spare_keys.data());
  cub::DoubleBuffer<uint32_t> values(job.values.data(), job.spare_values.data());
  const cudaError_t sorted = cub::DeviceRadixSort::SortPairs(
      job.scratch.data(), bytes, keys, values, static_cast<uint32_t>(job.keys.size()), 0, job.key_bits, stream);
  if (sorted != cudaSuccess || keys.Current() == job.keys.data()) return sorted;
  const cudaError_t copied =
      cudaMemcpyAsync(job.keys.data(), keys.Current(), job.keys.size_bytes(), cudaMemcpyDeviceToDevice, stream);
  if (copied != cudaSuccess) return copied;
  return cudaMemcpyAsync(job.values.data(), values.Current(), job.values.size_bytes(), cudaMemcpyDeviceToDevice,
                         stream);
}

template <class Job>
void run_cub(Stream stream, const Job& job) {
  size_t bytes = job.scratch.size();
  stream.check(call_cub(stream.cuda, job, bytes));
}

/// Given no scratch, CUB does nothing but say how much it needs. If that fails, so does the run that follows.
template <class Job>
size_t ask_cub(const Job& job) {
  size_t bytes = 0;
  call_cub(nullptr, job, bytes);
  return bytes;
}

}  // namespace

template <class T>
void run_gpu(Stream stream, const ExclusiveSum<T>& job) {
  run_cub(stream, job);
}

template <class T>
size_t gpu_scratch_bytes(const ExclusiveSum<T>& job) {
  return ask_cub(job);
}

template <class Key>
void run_gpu(Stream stream, const SortByKey<Key>& job) {
  run_cub(stream, job);
}

template <class Key>
size_t gpu_scratch_bytes(const SortByKey<Key>& job) {
  return ask_cub(job);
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
