#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "kernels/base/portable.hpp"

namespace warpseq::qc {

/// How often each of a file's first 100,000 different sequences occurs in the whole file.
class SequenceCounts {
 public:
  static constexpr size_t kLimit = 100'000;

  /// `key_length` is the room that a sequence has among the bases given to `add`.
  explicit SequenceCounts(size_t key_length) : key_length_(key_length) {}

  [[nodiscard]] bool full() const { return full_; }
  /// Counts reads by their keys. Until it is full it needs their bases too, and the batches one at a time and in order;
  /// after that, any number of threads may add at once.
  void add(Span<const uint64_t> keys, Span<const uint8_t> bases);

  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] uint64_t count(size_t index) const { return counts_[index]; }
  [[nodiscard]] std::string sequence(size_t index) const;
  /// The reads that it took to find these sequences.
  [[nodiscard]] uint64_t reads_until_full() const { return reads_until_full_; }

 private:
  static constexpr size_t kSlots = size_t{1} << 18, kFilterBits = size_t{1} << 21;

  struct Slot {
    uint64_t key = 0;
    uint32_t index = 0;
  };

  Slot& find(uint64_t key);

  size_t key_length_, size_ = 0;
  uint64_t reads_until_full_ = 0;
  std::atomic<bool> full_ = false;
  /// A bit for each key, which stays in the cache and turns away nearly all others.
  std::vector<bool> filter_ = std::vector<bool>(kFilterBits);
  std::vector<Slot> slots_ = std::vector<Slot>(kSlots);
  std::vector<uint64_t> counts_ = std::vector<uint64_t>(kLimit);
  std::string bases_;
};

}  // namespace warpseq::qc
