#include "stages/align-score/output/sorter.hpp"

#include <algorithm>
#include <bit>

#include "stages/align-score/output/merge.hpp"
#include "stages/align-score/output/record_view.hpp"

namespace warpseq::align_score {
namespace {

/// Runs grow with the input: short ones save memory now, and long ones while they are merged.
constexpr size_t kShortRunBytes = size_t{16} << 20, kLongRunBytes = size_t{256} << 20, kRunsPerDoubling = 256;
/// The device memory that a byte of pages needs while it is merged, and while it is stored beside a batch.
constexpr double kMergeExpansion = 8, kStoreExpansion = 40;

size_t page_bytes_at_once(Runtime& runtime, double expansion) {
  constexpr size_t kOnCpu = size_t{2} << 20, kOnGpu = size_t{32} << 20, kMost = size_t{128} << 20;
  return std::min(runtime.batch_bytes(kOnCpu, kOnGpu, expansion), kMost);
}

}  // namespace

Sorter::Sorter(Runtime& runtime, Span<const uint64_t> contig_begins, uint64_t memory_bytes, SpillStore& store)
    : runtime_(runtime),
      contig_begins_(contig_begins),
      store_(store),
      longest_run_bytes_(std::min<uint64_t>(memory_bytes / runtime.worker_count(), kLongRunBytes)),
      slice_bytes_(page_bytes_at_once(runtime, kStoreExpansion)),
      collected_(runtime.worker_count()) {}

void Sorter::add(Worker& worker, Span<const uint8_t> records, Span<const uint64_t> read_offsets, int mate_count,
                 uint64_t first_fragment) {
  Collected& collected = collected_[worker.index()];
  if (collected.bytes + records.size() > collected.memory.size()) store_run(worker, collected);
  const size_t run_bytes =
      std::min(std::max<size_t>(std::bit_floor(stored_bytes_ / kRunsPerDoubling), kShortRunBytes), longest_run_bytes_);
  if (collected.bytes == 0 && collected.memory.size() < std::max(run_bytes, records.size())) {
    collected.memory = Buffer();
    collected.memory = Buffer(worker.on_gpu() ? Memory::pinned : Memory::host,
                              std::max(run_bytes, records.size() + records.size() / 8));
  }
  const Span<uint8_t> copy = collected.memory.as<uint8_t>().subspan(collected.bytes, records.size());
  worker.copy(copy, records);
  const Span<const uint64_t> offsets = worker.download(read_offsets);

  constexpr size_t kReadsAhead = 24;
  for (size_t read = 0, index = 0; read + 1 < offsets.size(); ++read) {
    __builtin_prefetch(copy.data() + offsets[std::min(read + kReadsAhead, offsets.size() - 1)]);
    if (read % mate_count == 0) index = 0;
    for (uint64_t at = offsets[read]; at < offsets[read + 1];) {
      const RecordStart start = RecordStart::of(&copy[at]);
      const uint64_t place = start.contig < 0 ? SortKey::kNowhere
                                              : (contig_begins_[start.contig] + start.position) << 1 |
                                                    uint64_t{(start.flags & bam::kReverse) != 0};
      collected.keys.push_back(SortKey::of(place, first_fragment + read / mate_count, index++, collected.bytes + at));
      at += start.bytes();
    }
  }
  collected.bytes += records.size();
  collected.batch_bytes += records.size();
}

void Sorter::end_batch(Worker& worker) {
  Collected& collected = collected_[worker.index()];
  const size_t batch_bytes = std::exchange(collected.batch_bytes, 0);
  if (collected.bytes + batch_bytes + batch_bytes / 8 > collected.memory.size()) store_run(worker, collected);
}

void Sorter::store_run(Worker& worker, Collected& collected) {
  if (collected.keys.empty()) return;
  sort_keys(collected.keys);
  // The merge takes the pages' first keys for an even sample of all keys, so the runs must not keep step.
  const size_t first_page_bytes = mix_bits(++run_count_) % deflate::kBlockBytes;
  const std::vector<Page> pages = store_pages(worker, collected.keys, collected.memory.as<uint8_t>().data(),
                                              first_page_bytes, slice_bytes_, store_);
  stored_bytes_ += std::exchange(collected.bytes, 0);
  collected.keys.clear();
  const std::scoped_lock lock(listing_);
  pages_.insert(pages_.end(), pages.begin(), pages.end());
}

void Sorter::write(RecordOutput& output, const Duplicates* duplicates) {
  runtime_.for_each(collected_.size(), [&](Worker& worker, size_t index) {
    store_run(worker, collected_[index]);
    collected_[index] = {};
  });
  merge_pages(runtime_, std::move(pages_), page_bytes_at_once(runtime_, kMergeExpansion), store_, duplicates, output);
}

}  // namespace warpseq::align_score
