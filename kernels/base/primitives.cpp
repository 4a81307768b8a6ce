#include "kernels/base/primitives.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

namespace warpseq {

template <class T>
void run_cpu(const ExclusiveSum<T>& job) {
  std::exclusive_scan(job.values.begin(), job.values.end(), job.values.begin(), T{0});
}

// A radix sort from the lowest digit up.
template <class Key>
void run_cpu(const SortByKey<Key>& job) {
  constexpr int kDigitBits = 8;
  Span<Key> keys = job.keys, spare_keys = job.spare_keys;
  Span<uint32_t> values = job.values, spare_values = job.spare_values;
  for (int shift = 0; shift < job.key_bits; shift += kDigitBits) {
    const Key mask = (Key{1} << std::min(kDigitBits, job.key_bits - shift)) - 1;
    std::array<size_t, size_t{1} << kDigitBits> next{};
    for (const Key key : keys) ++next[(key >> shift) & mask];
    if (std::ranges::max(next) == keys.size()) continue;
    std::exclusive_scan(next.begin(), next.end(), next.begin(), size_t{0});
    for (size_t from = 0; from < keys.size(); ++from) {
      const size_t to = next[(keys[from] >> shift) & mask]++;
      spare_keys[to] = keys[from];
      spare_values[to] = values[from];
    }
    std::swap(keys, spare_keys);
    std::swap(values, spare_values);
  }
  if (keys.data() == job.keys.data()) return;
  std::ranges::copy(keys, job.keys.begin());
  std::ranges::copy(values, job.values.begin());
}

template void run_cpu(const ExclusiveSum<uint32_t>&);
template void run_cpu(const ExclusiveSum<uint64_t>&);
template void run_cpu(const SortByKey<uint32_t>&);
template void run_cpu(const SortByKey<uint64_t>&);

}  // namespace warpseq
