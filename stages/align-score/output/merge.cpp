// The pages of all runs are put in the order of their first keys. A batch loads the next few, and writes the records
// that come before the next batch's first page. What its pages hold beyond that it passes on to the batches that write
// it. So each page is loaded once, and batches stay small however many runs there are.

#include "stages/align-score/output/merge.hpp"

#include <algorithm>

#include "kernels/bam/jobs.hpp"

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

  /// All that the batch writes. Some of its keys lie in `received`.
  std::vector<SortedRecords> collect(Worker& worker, size_t batch, const SpillStore& store,
                                     std::vector<Parcel>& received) {
    const Span<const Page> own(&pages_[first_pages_[batch]], first_pages_[batch + 1] - first_pages_[batch]);
    std::vector<SortedRecords> parts;
    std::vector<Parcel> sent;
    std::vector<Span<const uint8_t>> sent_bytes;
    for (SortedRecords rest : load_pages(worker, own, store)) {
      parts.push_back(take_front(rest, batch));
      while (!rest.keys.empty()) {
        const size_t later =
            std::upper_bound(first_keys_.begin(), first_keys_.end(), rest.keys.front()) - first_keys_.begin() - 1;
        const SortedRecords part = take_front(rest, later);
        sent.push_back({later, {part.keys.begin(), part.keys.end()}, {}});
        sent_bytes.emplace_back(part.bytes, rest.bytes);
      }
    }
    const uint8_t* from = download_pieces(worker, sent_bytes).data();
    for (size_t index = 0; index < sent.size(); from += sent_bytes[index++].size()) {
      sent[index].bytes.assign(from, from + sent_bytes[index].size());
    }
    worker.in_order(gate_, [&] {
      for (Parcel& parcel : sent) parcels_[parcel.batch].push_back(std::move(parcel));
      received = std::move(parcels_[batch]);
    });
    unpack(worker, received, parts);
    return parts;
  }

 private:
  static void unpack(Worker& worker, const std::vector<Parcel>& parcels, std::vector<SortedRecords>& parts) {
    size_t bytes = 0;
    for (const Parcel& parcel : parcels) bytes += parcel.bytes.size();
    const Span<uint8_t> all = worker.staging<uint8_t>(bytes);
    for (uint8_t* to = all.data(); const Parcel& parcel : parcels) to = std::ranges::copy(parcel.bytes, to).out;
    for (const uint8_t* there = worker.upload(all).data(); const Parcel& parcel : parcels) {
      parts.push_back({parcel.keys, std::exchange(there, there + parcel.bytes.size())});
    }
  }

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
                    RecordList& list, RecordOutput& output) {
  list.clear();
  size_t size = 0;
  for (const SortedRecords& part : parts) {
    const uint8_t* record = part.bytes;
    for (const SortKey& key : part.keys) list.add(key, {std::exchange(record, record + key.payload()), key.payload()});
    size += record - part.bytes;
  }
  list.sort();

  const Span<uint8_t> bytes = worker.alloc<uint8_t>(size);
  const Span<bam::Move> planned = worker.staging<bam::Move>(list.size());
  uint8_t* to = bytes.data();
  for (size_t index = 0; index < list.size(); ++index) {
    if (duplicates != nullptr) duplicates->prefetch(list.key(list.ahead_of(index)).fragment());
    const Span<const uint8_t> record = list.record(index);
    planned[index] = {record.data(), std::exchange(to, to + record.size()), static_cast<uint32_t>(record.size()),
                      duplicates != nullptr && duplicates->is_duplicate(list.key(index).fragment())};
  }
  const bam::FinishRecords finish{worker.upload(planned), worker.alloc<bam::Extent>(planned.size())};
  worker.run(bam::MoveBytes{finish.moves});
  worker.run(finish);
  output.write_sorted(worker, bytes, finish.extents);
}

}  // namespace

void merge_pages(Runtime& runtime, std::vector<Page> pages, size_t batch_bytes, const SpillStore& store,
                 const Duplicates* duplicates, RecordOutput& output) {
  Merge merge(std::move(pages), batch_bytes);
  std::vector<RecordList> lists(runtime.worker_count());
  runtime.for_each(merge.batch_count(), [&](Worker& worker, size_t batch) {
    std::vector<Parcel> received;
    write_in_order(worker, merge.collect(worker, batch, store, received), duplicates, lists[worker.index()], output);
  });
}

}  // namespace warpseq::align_score
