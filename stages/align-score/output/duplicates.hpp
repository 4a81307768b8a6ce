#pragma once

#include <array>
#include <mutex>
#include <vector>

#include "kernels/bam/summaries.hpp"
#include "libcore/runtime/runtime.hpp"
#include "stages/align-score/output/spill_file.hpp"

namespace warpseq::align_score {

/// Finds duplicates by Picard's rules. Of the pairs of a library whose mates start at the same two places, all but the
/// best are duplicates. So is a read without a placed mate that starts where a pair's mate or a better such read does.
class Duplicates {
 public:
  /// Signatures beyond `memory_bytes` go to `spill`.
  Duplicates(uint64_t memory_bytes, SpillFile& spill) : partition_bytes_(memory_bytes / kPartitions), spill_(spill) {}

  /// Takes signatures on the host. Safe to call from all workers at once.
  void add(Span<const bam::Signature> signatures);
  /// Returns how many reads are duplicates, once all `fragment_count` pairs and single reads have been added.
  uint64_t find(Runtime& runtime, uint64_t fragment_count);
  /// After `find`.
  [[nodiscard]] bool is_duplicate(uint64_t fragment) const { return (marks_[fragment / 64] >> fragment % 64 & 1) != 0; }

 private:
  static constexpr size_t kPartitions = 256;

  /// The signatures that start at some share of all places.
  struct Partition {
    std::mutex mutex;
    std::vector<std::vector<bam::Signature>> held;
    uint64_t held_bytes = 0;
    std::vector<SpillFile::Piece> spilled;

    std::vector<bam::Signature> take_held();
  };

  uint64_t mark(std::vector<bam::Signature>& signatures);

  uint64_t partition_bytes_;
  SpillFile& spill_;
  std::array<Partition, kPartitions> partitions_;
  std::vector<uint64_t> marks_;
};

}  // namespace warpseq::align_score
