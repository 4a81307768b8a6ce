// Duplicate reads, known by the hashes of their bases.
#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "kernels/base/portable.hpp"

namespace warpseq::trim {

/// Estimates how many hashes differ, in fixed memory, from those under a threshold that halves whenever too many are.
/// It is exact until then, and does not depend on their order. Any number of threads may add at once.
class DistinctCounter {
 public:
  explicit DistinctCounter(size_t capacity) : capacity_(capacity) {}

  void add(Span<const uint64_t> hashes);
  [[nodiscard]] uint64_t estimate() const { return uint64_t{size_} << halvings_; }

 private:
  void insert(uint64_t hash);
  void rebuild(size_t slots);

  size_t capacity_, size_ = 0;
  std::atomic<int> halvings_ = 0;
  std::mutex mutex_;
  std::vector<uint64_t> slots_ = std::vector<uint64_t>(1 << 12);
};

/// All 128-bit hashes so far, at 23 to 46 bytes each.
class SeenReads {
 public:
  /// Takes two words for each read, and sets whether it was seen before.
  void add(Span<const uint64_t> hashes, Span<uint8_t> seen);
  [[nodiscard]] uint64_t size() const { return size_; }

 private:
  struct Hash {
    uint64_t first = 0, second = 0;
  };

  bool insert(Hash hash);

  uint64_t size_ = 0;
  std::vector<Hash> slots_ = std::vector<Hash>(1 << 12);
};

}  // namespace warpseq::trim
