#include "stages/align-score/output/sorter.hpp"

#include <libdeflate.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <future>

#include "libcore/cli/fail.hpp"
#include "stages/align-score/output/record_view.hpp"

namespace warpseq::align_score {
namespace {

using Entry = Sorter::Entry;
using Key = Sorter::Key;

constexpr size_t kRecordsPerPage = 512;

Key key_of(const uint8_t* record, uint64_t serial) {
  const RecordStart start = RecordStart::of(record);
  const uint64_t place =
      static_cast<uint64_t>(start.position + int64_t{1}) << 1 | uint64_t{(start.flags & bam::kReverse) != 0};
  return {uint64_t{static_cast<uint32_t>(start.contig)} << 32 | place, serial};
}

/// How many of the sorted `cuts` are at or below `key`. Keys come in no order, so the search avoids branches.
size_t range_of(Key key, Span<const Key> cuts) {
  size_t count = 0;
  for (size_t step = std::bit_floor(cuts.size()); step > 0; step /= 2) {
    const size_t next = std::min(count + step, cuts.size());
    const Key cut = cuts[next - 1];
    const bool passed = cut.coordinate < key.coordinate + uint64_t{cut.serial <= key.serial};
    count += (next - count) & -size_t{passed};
  }
  return count;
}

/// A spill starts inside a batch, where the runtime's own loops cannot.
void in_parallel(int threads, size_t count, const std::function<void(size_t)>& visit) {
  std::atomic<size_t> next = 0;
  std::vector<std::future<void>> running;
  while (running.size() < std::min<size_t>(threads, count)) {
    running.push_back(std::async(std::launch::async, [&] {
      for (size_t index = next++; index < count; index = next++) visit(index);
    }));
  }
  for (std::future<void>& thread : running) thread.get();
}

/// Calls `visit` with each entry and the start of its record, which lies anywhere in memory.
/// Of each, `kLines` cache lines are fetched ahead.
template <size_t kLines = 6, class Visit>
void for_each_prefetched(Span<const Entry> entries, Visit visit) {
  constexpr size_t kAhead = 48 / kLines, kLine = 64;
  for (size_t index = 0; index < entries.size(); ++index) {
    const uint8_t* const coming = entries[std::min(index + kAhead, entries.size() - 1)].record;
    for (size_t line = 0; line < kLines; ++line) __builtin_prefetch(coming + line * kLine);
    visit(entries[index], RecordStart::of(entries[index].record));
  }
}

void write_entries(Worker& worker, Span<const Entry> entries, RecordOutput& output, const Duplicates* duplicates) {
  size_t size = 0;
  for_each_prefetched<1>(entries, [&](const Entry&, RecordStart start) { size += start.bytes(); });
  const Span<uint8_t> bytes = worker.staging<uint8_t>(size);
  uint8_t* to = bytes.data();
  for_each_prefetched(entries, [&](const Entry& entry, RecordStart start) {
    std::memcpy(to, entry.record, start.bytes());
    if (duplicates != nullptr && (start.flags & (bam::kUnmapped | bam::kSupplementary)) == 0 &&
        duplicates->is_duplicate(entry.key.serial >> Key::kRecordBits)) {
      start.flags |= bam::kDuplicate;
      std::memcpy(to, &start, sizeof start);
    }
    to += start.bytes();
  });
  output.write_from_host(worker, bytes);
}

}  // namespace

/// The records in memory.
class Sorter::Store {
 public:
  explicit Store(size_t slab_bytes) : slab_bytes_(slab_bytes) {}

  [[nodiscard]] uint64_t bytes() const { return bytes_; }
  [[nodiscard]] uint64_t record_bytes() const { return record_bytes_; }

  uint8_t* allocate(size_t size) {
    const std::scoped_lock lock(mutex_);
    if (free_.size() < size) {
      bytes_ += free_.size();
      free_ = slabs_.emplace_back(Memory::host, std::max(size, slab_bytes_)).as<uint8_t>();
    }
    bytes_ += size;
    record_bytes_ += size;
    return std::exchange(free_, free_.subspan(size)).data();
  }

  void add(std::vector<Entry> entries) {
    const std::scoped_lock lock(mutex_);
    bytes_ += (entries.capacity() + entries.size()) * sizeof(Entry);
    batches_.push_back(std::move(entries));
  }

  /// A sample of the keys cuts them into ranges, which the threads sort.
  Span<const Entry> sort(int threads) {
    constexpr size_t kRanges = 1024, kSamplesPerRange = 16;
    size_t count = 0;
    for (const std::vector<Entry>& batch : batches_) count += batch.size();
    std::vector<Key> sample, cuts;
    size_t next = 0;
    for (const std::vector<Entry>& batch : batches_) {
      for (; next < batch.size(); next += count / (kRanges * kSamplesPerRange) + 1) sample.push_back(batch[next].key);
      next -= batch.size();
    }
    std::ranges::sort(sample);
    for (size_t index = kSamplesPerRange; index < sample.size(); index += kSamplesPerRange)
      cuts.push_back(sample[index]);

    const size_t ranges = cuts.size() + 1, shares = threads;
    std::vector<size_t> cursors(shares * ranges), starts{0};
    const auto deal = [&](auto place) {
      in_parallel(threads, shares, [&](size_t share) {
        for (size_t batch = share; batch < batches_.size(); batch += shares) {
          for (const Entry& entry : batches_[batch]) {
            place(entry, cursors[share * ranges + range_of(entry.key, cuts)]++);
          }
        }
      });
    };
    deal([](const Entry&, size_t) {});
    for (size_t range = 0, total = 0; range < ranges; ++range) {
      for (size_t share = 0; share < shares; ++share) total += std::exchange(cursors[share * ranges + range], total);
      starts.push_back(total);
    }
    sorted_ = Buffer(Memory::host, count * sizeof(Entry));
    const Span<Entry> sorted = sorted_.as<Entry>();
    deal([&](const Entry& entry, size_t to) { sorted[to] = entry; });
    in_parallel(threads, ranges, [&](size_t range) {
      std::ranges::sort(sorted.subspan(starts[range], starts[range + 1] - starts[range]), {}, &Entry::key);
    });
    return sorted;
  }

 private:
  size_t slab_bytes_;
  std::mutex mutex_;
  std::vector<Buffer> slabs_;
  Span<uint8_t> free_;
  std::vector<std::vector<Entry>> batches_;
  Buffer sorted_;
  std::atomic<uint64_t> bytes_ = 0;
  uint64_t record_bytes_ = 0;
};

Sorter::Sorter(uint64_t memory_bytes, int threads, SpillFile& spill)
    : memory_bytes_(memory_bytes),
      threads_(threads),
      spill_(spill),
      store_(std::make_unique<Store>(std::min<size_t>(memory_bytes / 8, size_t{1} << 30))) {}

Sorter::~Sorter() = default;

void Sorter::add(Span<const uint8_t> records, Span<const uint64_t> read_offsets, int mate_count,
                 uint64_t first_fragment) {
  {
    const std::shared_lock lock(adding_);
    uint8_t* const copy = store_->allocate(records.size());
    std::vector<Entry> entries;
    entries.reserve(read_offsets.size() + read_offsets.size() / 32);
    for (size_t read = 0; read + 1 < read_offsets.size(); read += mate_count) {
      const uint64_t begin = read_offsets[read], end = read_offsets[read + mate_count];
      std::memcpy(copy + begin, &records[begin], end - begin);
      uint64_t serial = (first_fragment + read / mate_count) << Key::kRecordBits;
      for (uint64_t at = begin; at < end; at += RecordStart::of(&records[at]).bytes()) {
        entries.push_back({key_of(&records[at], serial++), copy + at});
      }
    }
    store_->add(std::move(entries));
    if (store_->bytes() <= memory_bytes_) return;
  }
  const std::scoped_lock lock(adding_);
  if (store_->bytes() > memory_bytes_) spill();
}

void Sorter::spill() {
  const Span<const Entry> entries = store_->sort(threads_);
  std::vector<Page>& pages = runs_.emplace_back(divide_up(entries.size(), kRecordsPerPage));
  in_parallel(threads_, pages.size(), [&](size_t page) {
    const Span<const Entry> rest = entries.subspan(page * kRecordsPerPage);
    std::vector<uint8_t> text;
    for_each_prefetched(rest.first(std::min(rest.size(), kRecordsPerPage)), [&](const Entry& entry, RecordStart start) {
      const auto* const serial = reinterpret_cast<const uint8_t*>(&entry.key.serial);
      text.insert(text.end(), serial, serial + sizeof entry.key.serial);
      text.insert(text.end(), entry.record, entry.record + start.bytes());
    });
    thread_local const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
        libdeflate_alloc_compressor(1), libdeflate_free_compressor);
    if (!compressor) throw std::bad_alloc();
    std::vector<std::byte> packed(libdeflate_zlib_compress_bound(compressor.get(), text.size()));
    packed.resize(libdeflate_zlib_compress(compressor.get(), text.data(), text.size(), packed.data(), packed.size()));
    pages[page] = {rest.front().key, spill_.append(packed), text.size()};
  });
  store_ = std::make_unique<Store>(std::min<size_t>(memory_bytes_ / 8, size_t{1} << 30));
}

std::vector<Entry> Sorter::load(Key first, Key last, std::vector<std::unique_ptr<uint8_t[]>>& pages) const {
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> decompressor(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!decompressor) throw std::bad_alloc();
  std::vector<Entry> entries;
  std::vector<std::byte> packed;
  for (const std::vector<Page>& run : runs_) {
    auto page = std::ranges::upper_bound(run, first, {}, &Page::first);
    for (page -= page != run.begin() ? 1 : 0; page != run.end() && page->first < last; ++page) {
      packed.resize(page->piece.bytes);
      spill_.read(page->piece, packed.data());
      uint8_t* const text = pages.emplace_back(std::make_unique_for_overwrite<uint8_t[]>(page->bytes)).get();
      if (libdeflate_zlib_decompress(decompressor.get(), packed.data(), packed.size(), text, page->bytes, nullptr) !=
          LIBDEFLATE_SUCCESS) {
        fail(Exit::output, "a temporary file came back damaged. Choose another --tmp-dir.");
      }
      for (const uint8_t* at = text; at < text + page->bytes; at += RecordStart::of(at).bytes()) {
        uint64_t serial = 0;
        std::memcpy(&serial, at, sizeof serial);
        at += sizeof serial;
        if (const Key key = key_of(at, serial); key >= first && key < last) entries.push_back({key, at});
      }
    }
  }
  std::ranges::sort(entries, {}, &Entry::key);
  return entries;
}

void Sorter::write(Runtime& runtime, RecordOutput& output, const Duplicates* duplicates) {
  const size_t batch_bytes = runtime.batch_bytes(size_t{2} << 20, size_t{32} << 20, 8);
  if (runs_.empty()) {
    const Span<const Entry> entries = store_->sort(threads_);
    const size_t batches = std::min(entries.size(), divide_up(store_->record_bytes(), batch_bytes));
    return runtime.for_each(batches, [&](Worker& worker, size_t batch) {
      const size_t size = divide_up(entries.size(), batches), first = std::min(batch * size, entries.size());
      write_entries(worker, entries.subspan(first, std::min(size, entries.size() - first)), output, duplicates);
    });
  }

  spill();
  std::vector<const Page*> pages;
  for (const std::vector<Page>& run : runs_) {
    for (const Page& page : run) pages.push_back(&page);
  }
  std::ranges::sort(pages, {}, &Page::first);
  // Each batch also loads a page of every run that the batch before it has loaded.
  const size_t step = std::max(batch_bytes / pages.front()->bytes, 4 * runs_.size());
  runtime.for_each(divide_up(pages.size(), step), [&](Worker& worker, size_t batch) {
    const Key last = (batch + 1) * step < pages.size() ? pages[(batch + 1) * step]->first : Key{UINT64_MAX, UINT64_MAX};
    std::vector<std::unique_ptr<uint8_t[]>> loaded;
    write_entries(worker, load(pages[batch * step]->first, last, loaded), output, duplicates);
  });
}

}  // namespace warpseq::align_score
