#include "stages/align-score/output/sorter.hpp"

#include <algorithm>
#include <bit>

#include "kernels/bam/jobs.hpp"
#include "libcore/runtime/algorithms.hpp"
#include "stages/align-score/output/merge.hpp"

namespace warpseq::align_score {
namespace {

/// Runs grow with the input: short ones save memory now, and long ones while they are merged.
constexpr size_t kShortRunBytes = size_t{16} << 20, kLongRunBytes = size_t{256} << 20, kRunsPerDoubling = 256;
/// The device memory that a byte of pages needs while it is merged, and while it is stored beside a batch.
constexpr double kMergeExpansion = 10, kStoreExpansion = 40;

size_t page_bytes_at_once(Runtime& runtime, double expansion) {
  constexpr size_t kOnCpu = size_t{2} << 20, kOnGpu = size_t{64} << 20, kMost = size_t{128} << 20;
  return std::min(runtime.batch_bytes(kOnCpu, kOnGpu, expansion), kMost);
}

/// A GPU's runs lie beside its batches.
size_t longest_run(Runtime& runtime, uint64_t memory_bytes) {
  const size_t own_share = std::min<uint64_t>(memory_bytes / runtime.worker_count(), kLongRunBytes);
  return runtime.on_gpu() ? std::min(own_share, runtime.bytes_per_gpu_worker() / 6) : own_share;
}

/// On the host, in the order of the records.
Span<const bam::ListedRecord> list_records(Worker& worker, Span<const uint8_t> records,
                                           Span<const uint64_t> read_offsets) {
  const Span<uint32_t> firsts = worker.alloc_zeroed<uint32_t>(read_offsets.size());
  worker.run(bam::ListRecords{records, read_offsets, firsts, {}});
  exclusive_sum(worker, firsts);
  const Span<bam::ListedRecord> listed = worker.alloc<bam::ListedRecord>(worker.fetch(&firsts.back()));
  worker.run(bam::ListRecords{records, read_offsets, firsts, listed});
  return worker.download(listed);
}

}  // namespace

Sorter::Sorter(Runtime& runtime, Span<const uint64_t> contig_begins, uint64_t memory_bytes, SpillStore& store)
    : runtime_(runtime),
      contig_begins_(contig_begins),
      store_(store),
      longest_run_bytes_(longest_run(runtime, memory_bytes)),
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
    collected.memory = worker.make_buffer(std::max(run_bytes, records.size() + records.size() / 8));
  }
  const Span<uint8_t> copy = collected.memory.as<uint8_t>().subspan(collected.bytes, records.size());
  worker.copy(copy, records);

  const Worker::Scratch scratch(worker);
  const uint8_t* next = copy.data();
  uint64_t last_fragment = 0, index = 0;
  for (const bam::ListedRecord& record : list_records(worker, records, read_offsets)) {
    const uint64_t fragment = record.read / static_cast<uint32_t>(mate_count);
    index = std::exchange(last_fragment, fragment) == fragment ? index : 0;
    const uint64_t place =
        record.contig < 0 ? SortKey::kNowhere : (contig_begins_[record.contig] + record.position) << 1 | record.reverse;
    collected.records.add(SortKey::of(place, first_fragment + fragment, index++, 0),
                          {std::exchange(next, next + record.bytes), record.bytes});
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
  if (collected.bytes == 0) return;
  collected.records.sort();
  // The merge takes the pages' first keys for an even sample of all keys, so the runs must not keep step.
  const size_t first_page_bytes = mix_bits(++run_count_) % deflate::kBlockBytes;
  const std::vector<Page> pages = store_pages(worker, collected.records, first_page_bytes, slice_bytes_, store_);
  stored_bytes_ += std::exchange(collected.bytes, 0);
  collected.records.clear();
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
