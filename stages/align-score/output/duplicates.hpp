#pragma once

#include <array>
#include <mutex>
#include <vector>

#include "kernels/bam/summaries.hpp"
#include "libcore/runtime/runtime.hpp"
#include "stages/align-score/output/spill_store.hpp"

namespace warpseq::align_score {

/// Items that are dealt into partitions by the place that each starts at, to be taken back a partition at a time.
template <class Item>
class Partitions {
 public:
  static constexpr size_t kCount = 256;

  /// A partition goes to `store` whenever it holds its share of `memory_bytes`.
  Partitions(uint64_t memory_bytes, SpillStore& store);

  /// Safe to call from all workers at once.
  void add(Worker& worker, Span<const Item> items);
  /// In the worker's memory, which must be the host's.
  Span<Item> take(Worker& worker, size_t index);

 private:
  struct Partition {
    std::mutex mutex;
    std::vector<Item> held;
    std::vector<SpillStore::Piece> stored;
  };

  size_t most_held_;
  SpillStore& store_;
  std::array<Partition, kCount> partitions_;
};

/// Finds duplicates by Picard's rules. Of the pairs of a library whose mates start at the same two places, all but the
/// best are duplicates. So is a read without a placed mate that starts where a pair's mate or a better such read does.
class Duplicates {
 public:
  /// What is beyond `memory_bytes` goes to `store`.
  Duplicates(uint64_t memory_bytes, SpillStore& store)
      : fragments_(memory_bytes / 2, store), far_ends_(memory_bytes / 2, store) {}

  /// Takes each read's signature, on the host. Safe to call from all workers at once.
  void add(Worker& worker, Span<const bam::Signature> signatures, int mate_count);
  /// Returns how many reads are duplicates, once all `fragment_count` pairs and single reads have been added.
  uint64_t find(Runtime& runtime, uint64_t fragment_count);

  /// After `find`.
  [[nodiscard]] bool is_duplicate(uint64_t fragment) const { return (marks_[fragment / 64] >> fragment % 64 & 1) != 0; }
  void prefetch(uint64_t fragment) const { __builtin_prefetch(&marks_[fragment / 64]); }

 private:
  uint64_t mark_partition(Worker& worker, size_t index);

  Partitions<bam::Signature> fragments_;  ///< one for each pair or lone read, with the lower end as its own
  Partitions<uint64_t> far_ends_;         ///< the pairs' other ends, which only lone reads are held against
  std::vector<uint64_t> marks_;
};

}  // namespace warpseq::align_score
