// Sorted records wait in pages, which are filled, deflated and inflated on the workers' devices.
//
// A page is one BGZF block, or several if a single record needs them. It holds records, then zeros, and at its very
// end a key for each record, whose payload is the record's size.
#pragma once

#include <hwy/base.h>

#include <algorithm>
#include <vector>

#include "kernels/deflate/bgzf.hpp"
#include "libcore/runtime/worker.hpp"
#include "stages/align-score/output/spill_store.hpp"

namespace warpseq::align_score {

/// A record's rank as one number, for a vector sort. From the highest bit down it has 36 bits for the place and strand,
/// 40 for the pair or single read, 8 for which of its records this is, and 44 of payload. Ranks differ above the
/// payload.
struct SortKey : hwy::uint128_t {
  static constexpr uint64_t kNowhere = (uint64_t{1} << 36) - 1;

  static SortKey of(uint64_t place, uint64_t fragment, uint64_t record, uint64_t payload) {
    return {{fragment << 52 | record << 44 | payload, place << 28 | fragment >> 12}};
  }
  [[nodiscard]] uint64_t fragment() const { return hi << 36 >> 24 | lo >> 52; }
  [[nodiscard]] uint64_t payload() const { return lo << 20 >> 20; }
  [[nodiscard]] SortKey with_payload(uint64_t value) const { return {{lo >> 44 << 44 | value, hi}}; }

  friend bool operator<(const SortKey& one, const SortKey& other) {
    return one.hi != other.hi ? one.hi < other.hi : one.lo < other.lo;
  }
};

/// Records in a worker's memory, each with its rank.
class RecordList {
 public:
  void add(SortKey key, Span<const uint8_t> record) {
    keys_.push_back(key.with_payload(records_.size()));
    records_.push_back(record);
  }
  void clear() {
    keys_.clear();
    records_.clear();
  }
  void sort();

  [[nodiscard]] size_t size() const { return keys_.size(); }
  [[nodiscard]] const SortKey& key(size_t index) const { return keys_[index]; }
  /// Fastest if the indices rise one by one.
  [[nodiscard]] Span<const uint8_t> record(size_t index) const {
    __builtin_prefetch(&records_[keys_[ahead_of(index)].payload()]);
    return records_[keys_[index].payload()];
  }
  /// The record whose memory is best fetched now.
  [[nodiscard]] size_t ahead_of(size_t index) const { return std::min(index + 16, size() - 1); }

 private:
  std::vector<SortKey> keys_;  ///< with indices into `records_`
  std::vector<Span<const uint8_t>> records_;
};

struct Page {
  SortKey first;
  SpillStore::Piece piece;
  uint32_t record_count = 0, block_count = 0;

  [[nodiscard]] size_t bytes() const { return size_t{block_count} * deflate::kBlockBytes; }
};

/// Records in order, end to end in a worker's memory, and keys on the host that hold their sizes.
struct SortedRecords {
  Span<const SortKey> keys;
  const uint8_t* bytes = nullptr;
};

/// Stores a sorted run, about `slice_bytes` at a time. The first page is filled only to `first_page_bytes`.
std::vector<Page> store_pages(Worker& worker, const RecordList& run, size_t first_page_bytes, size_t slice_bytes,
                              SpillStore& store);

/// Each page's records. Throws `Exit::output` if they are not what was stored.
std::vector<SortedRecords> load_pages(Worker& worker, Span<const Page> pages, const SpillStore& store);

/// Copies pieces of the worker's memory to the host, end to end.
Span<const uint8_t> download_pieces(Worker& worker, Span<const Span<const uint8_t>> pieces);

}  // namespace warpseq::align_score
