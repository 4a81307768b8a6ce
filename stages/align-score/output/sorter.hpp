#pragma once

#include <compare>
#include <functional>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <vector>

#include "libcore/runtime/runtime.hpp"
#include "stages/align-score/output/duplicates.hpp"
#include "stages/align-score/output/record_output.hpp"
#include "stages/align-score/output/spill_file.hpp"

namespace warpseq::align_score {

/// Sorts records by contig, position and strand, and then by their order in the input, as samtools does. Records are
/// held in memory; whenever that is full they are sorted and spilled as a run of compressed pages, to be merged at the
/// end.
class Sorter {
 public:
  Sorter(uint64_t memory_bytes, int threads, SpillFile& spill);
  ~Sorter();

  /// Takes a batch's records on the host, with where each read's begin and the last one's end. Safe to call from all
  /// workers at once.
  void add(Span<const uint8_t> records, Span<const uint64_t> read_offsets, int mate_count, uint64_t first_fragment);
  /// Writes all records in order. `duplicates` may be null.
  void write(Runtime& runtime, RecordOutput& output, const Duplicates* duplicates);

  /// No two records have the same.
  struct Key {
    static constexpr int kRecordBits = 8;

    uint64_t coordinate;
    uint64_t serial;  ///< the pair or single read, and which of its records

    auto operator<=>(const Key&) const = default;
  };

  struct Entry {
    Key key;
    const uint8_t* record;
  };

 private:
  class Store;

  struct Page {
    Key first;
    SpillFile::Piece piece;
    size_t bytes;
  };

  void spill();
  /// The spilled records from `first` up to but not including `last`, in order. `pages` gets the memory that holds
  /// them.
  std::vector<Entry> load(Key first, Key last, std::vector<std::unique_ptr<uint8_t[]>>& pages) const;

  uint64_t memory_bytes_;
  int threads_;
  SpillFile& spill_;
  std::shared_mutex adding_;  ///< shared by those who add, and taken alone to spill
  std::unique_ptr<Store> store_;
  std::vector<std::vector<Page>> runs_;
};

}  // namespace warpseq::align_score
