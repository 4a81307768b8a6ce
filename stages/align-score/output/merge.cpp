// The pages of all runs are put in the order of their first keys. A batch loads the next few, and writes the records
// that come before the next batch's first page. What its pages hold beyond that it passes on to the batches that write
// it. So each page is loaded once, and batches stay small however many runs there are.

#include "stages/align-score/output/merge.hpp"

#include <algorithm>
#include <cstring>

namespace warpseq::align_score {
namespace {

size_t bytes_in(Span<const SortKey> keys) {
  size_t bytes = 0;
  for (const SortKey& key : keys) bytes += key.payload();
  return bytes;
}

/// A copy of part of a page, for a later batch.
struct Parcel {
  size_t batch;
  std::vector<SortKey> keys;
  std::vector<uint8_t> bytes;
};

class Merge {
 public:
  Merge(std::vector<Page> pages, size_t batch_bytes) : pages_(std::move(pages)) {
    std::sort(pages_.begin(), pages_.end(), [](const Page& one, const Page& other) { return one.first < other.first; });
    size_t bytes = 0;
    for (size_t page = 0; page < pages_.size(); bytes += pages_[page++].bytes()) {
      if (page > 0 && bytes < batch_bytes) continue;
      first_pages_.push_back(page);
      first_keys_.push_back(pages_[page].first);
      bytes = 0;
    }
    parcels_.resize(first_pages_.size());
    first_pages_.push_back(pages_.size());
    first_keys_.push_back({{UINT64_MAX, UINT64_MAX}});
  }

  [[nodiscard]] size_t batch_count() const { return parcels_.size(); }

  /// All that the batch writes. Some of it lies in `received`.
  std::vector<SortedRecords> collect(Worker& worker, size_t batch, const SpillStore& store,
                                     std::vector<Parcel>& received) {
    const Span<const Page> own(&pages_[first_pages_[batch]], first_pages_[batch + 1] - first_pages_[batch]);
    std::vector<SortedRecords> parts;
    std::vector<Parcel> sent;
    for (SortedRecords rest : load_pages(worker, own, store)) {
      parts.push_back(take_front(rest, batch));
      while (!rest.keys.empty()) {
        const size_t later =
            std::upper_bound(first_keys_.begin(), first_keys_.end(), rest.keys.front()) - first_keys_.begin() - 1;
        const SortedRecords part = take_front(rest, later);
        sent.push_back({later, {part.keys.begin(), part.keys.end()}, {part.bytes, rest.bytes}});
      }
    }
    worker.in_order(gate_, [&] {
      for (Parcel& parcel : sent) parcels_[parcel.batch].push_back(std::move(parcel));
      received = std::move(parcels_[batch]);
    });
    for (const Parcel& parcel : received) parts.push_back({parcel.keys, parcel.bytes.data()});
    return parts;
  }

 private:
  /// Removes what comes before the end of `batch`, and returns it.
  SortedRecords take_front(SortedRecords& records, size_t batch) const {
    const auto end = std::lower_bound(records.keys.begin(), records.keys.end(), first_keys_[batch + 1]);
    const SortedRecords front{{records.keys.begin(), end}, records.bytes};
    records = {{end, records.keys.end()}, records.bytes + bytes_in(front.keys)};
    return front;
  }

  std::vector<Page> pages_;
  std::vector<size_t> first_pages_;  ///< of each batch, and the end
  std::vector<SortKey> first_keys_;  ///< the same
  Gate gate_;
  std::vector<std::vector<Parcel>> parcels_;  ///< for each batch
};

void write_in_order(Worker& worker, const std::vector<SortedRecords>& parts, const Duplicates* duplicates,
                    RecordOutput& output) {
  size_t count = 0, size = 0;
  for (const SortedRecords& part : parts) count += part.keys.size();
  const Span<SortKey> keys = worker.staging<SortKey>(count);
  const Span<const uint8_t*> records = worker.staging<const uint8_t*>(count);
  size_t next = 0;
  for (const SortedRecords& part : parts) {
    const uint8_t* record = part.bytes;
    for (const SortKey& key : part.keys) {
      keys[next] = key.with_payload(next);
      records[next++] = std::exchange(record, record + key.payload());
    }
    size += record - part.bytes;
  }
  sort_keys(keys);

  const Span<uint8_t> bytes = worker.staging<uint8_t>(size);
  const Span<Extent> extents = worker.staging<Extent>(count);
  for (size_t index = 0, offset = 0; index < count; ++index) {
    const SortKey& coming = keys[std::min(index + kRecordsAhead, count - 1)];
    prefetch_record(records[coming.payload()]);
    if (duplicates != nullptr) duplicates->prefetch(coming.fragment());
    const uint8_t* const record = records[keys[index].payload()];
    RecordStart start = RecordStart::of(record);
    std::memcpy(&bytes[offset], record, start.bytes());
    if (duplicates != nullptr && (start.flags & (bam::kUnmapped | bam::kSupplementary)) == 0 &&
        duplicates->is_duplicate(keys[index].fragment())) {
      start.flags |= bam::kDuplicate;
      std::memcpy(&bytes[offset], &start, sizeof start);
    }
    offset += start.bytes();
    extents[index] = Extent::of(record);
  }
  output.write_sorted(worker, bytes, extents);
}

}  // namespace

void merge_pages(Runtime& runtime, std::vector<Page> pages, size_t batch_bytes, const SpillStore& store,
                 const Duplicates* duplicates, RecordOutput& output) {
  Merge merge(std::move(pages), batch_bytes);
  runtime.for_each(merge.batch_count(), [&](Worker& worker, size_t batch) {
    std::vector<Parcel> received;
    write_in_order(worker, merge.collect(worker, batch, store, received), duplicates, output);
  });
}

}  // namespace warpseq::align_score
