#include "stages/align-score/output/pages.hpp"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <cstring>

#include "kernels/crc/crc.hpp"
#include "kernels/inflate/jobs.hpp"
#include "libcore/cli/fail.hpp"
#include "libcore/io/batch_writer.hpp"
#include "stages/align-score/output/record_view.hpp"

namespace warpseq::align_score {
namespace {

using deflate::kBlockBytes;

static_assert(sizeof(SortKey) == sizeof(hwy::uint128_t) && kBlockBytes % sizeof(SortKey) == 0);

/// Takes a run's records in order, a page at a time.
class PageFiller {
 public:
  PageFiller(Span<const SortKey> keys, const uint8_t* records) : keys_(keys), records_(records) {}

  [[nodiscard]] bool done() const { return keys_.empty(); }
  [[nodiscard]] size_t next_page_bytes() const { return round_up<size_t>(next_bytes() + sizeof(SortKey), kBlockBytes); }

  /// Puts at least one record into `page`, and more while they fit `limit`.
  Page fill(Span<uint8_t> page, size_t limit) {
    sizes_.clear();
    size_t used = 0;
    do {
      prefetch_record(records_ + keys_[std::min(kRecordsAhead, keys_.size() - 1)].payload());
      const size_t size = next_bytes();
      std::memcpy(&page[used], records_ + keys_.front().payload(), size);
      used += size;
      sizes_.push_back(keys_.front().with_payload(size));
      keys_ = keys_.subspan(1);
    } while (!done() && used + next_bytes() + (sizes_.size() + 1) * sizeof(SortKey) <= limit);
    const Span<uint8_t> table = page.last(sizes_.size() * sizeof(SortKey));
    std::fill(&page[used], table.data(), 0);
    std::memcpy(table.data(), sizes_.data(), table.size());
    return {sizes_.front(), {}, static_cast<uint32_t>(sizes_.size()), static_cast<uint32_t>(page.size() / kBlockBytes)};
  }

 private:
  [[nodiscard]] size_t next_bytes() const { return RecordStart::of(records_ + keys_.front().payload()).bytes(); }

  Span<const SortKey> keys_;
  const uint8_t* records_;
  std::vector<SortKey> sizes_;
};

/// `text` holds the pages end to end.
void deflate_pages(Worker& worker, Span<const uint8_t> text, Span<Page> pages, SpillStore& store) {
  const Span<const uint8_t> blocks =
      compress(worker, worker.upload(text), {.bgzf = true, .level = 1, .content = Content::bam});
  const SpillStore::Piece all = store.append(std::as_bytes(blocks));
  size_t end = 0;
  for (Page& page : pages) {
    const size_t begin = end;
    for (size_t block = 0; block < page.block_count; ++block) end += deflate::framed_bytes(&blocks[end]);
    page.piece = all.part(begin, end - begin);
  }
}

/// The text of `count` full BGZF blocks, on the host; empty if they are damaged.
Span<const uint8_t> inflate_blocks(Worker& worker, Span<const uint8_t> blocks, size_t count) {
  constexpr uint32_t kTrailerBytes = deflate::kFrameBytes - deflate::kHeaderBytes;
  const Span<gzip::Segment> members = worker.staging<gzip::Segment>(count);
  const Span<crc::Range> ranges = worker.staging<crc::Range>(count);
  std::vector<uint32_t> expected(count);
  for (uint32_t block = 0, at = 0; block < count; ++block) {
    const uint32_t size = at + deflate::kFrameBytes < blocks.size() ? deflate::framed_bytes(&blocks[at]) : 0;
    if (size <= deflate::kFrameBytes || at + size > blocks.size()) return {};
    const uint32_t trailer = at + size - kTrailerBytes;
    ranges[block] = {block * kBlockBytes, kBlockBytes};
    members[block] = {8 * (at + deflate::kHeaderBytes), 8 * trailer, ranges[block].begin, kBlockBytes};
    std::memcpy(&expected[block], &blocks[trailer], sizeof(uint32_t));
    at += size;
  }
  const Span<uint8_t> text = worker.alloc<uint8_t>(count * kBlockBytes);
  // The checksums tell all that the inflater's own verdict would.
  worker.run(
      gzip::InflateMembers{worker.upload(blocks), worker.upload(members), text, worker.alloc<uint32_t>(1).data()});
  const crc::Checksum job{text, worker.upload(ranges), worker.alloc<uint32_t>(count)};
  worker.run(job);
  const Span<const uint32_t> found = worker.start_download(job.crcs);
  const Span<const uint8_t> here = worker.download(text);
  return std::ranges::equal(found, expected) ? here : Span<const uint8_t>();
}

}  // namespace

void sort_keys(Span<SortKey> keys) {
  hwy::Sorter()(static_cast<hwy::uint128_t*>(keys.data()), keys.size(), hwy::SortAscending());
}

std::vector<Page> store_pages(Worker& worker, Span<const SortKey> keys, const uint8_t* records, size_t first_page_bytes,
                              size_t slice_bytes, SpillStore& store) {
  std::vector<Page> pages;
  for (PageFiller filler(keys, records); !filler.done();) {
    const Worker::Scratch scratch(worker);
    const Span<uint8_t> slice = worker.staging<uint8_t>(std::max(slice_bytes, filler.next_page_bytes()));
    const size_t pages_before = pages.size();
    size_t used = 0;
    while (!filler.done() && used + filler.next_page_bytes() <= slice.size()) {
      const Span<uint8_t> page = slice.subspan(used, filler.next_page_bytes());
      pages.push_back(filler.fill(page, pages.empty() ? std::min(first_page_bytes, page.size()) : page.size()));
      used += page.size();
    }
    deflate_pages(worker, slice.first(used), Span<Page>(pages).subspan(pages_before), store);
  }
  return pages;
}

std::vector<SortedRecords> load_pages(Worker& worker, Span<const Page> pages, const SpillStore& store) {
  size_t stored_bytes = 0, block_count = 0;
  for (const Page& page : pages) {
    stored_bytes += page.piece.bytes;
    block_count += page.block_count;
  }
  const Span<uint8_t> blocks = worker.staging<uint8_t>(stored_bytes);
  auto* to = reinterpret_cast<std::byte*>(blocks.data());
  for (const Page& page : pages) store.read(page.piece, std::exchange(to, to + page.piece.bytes));

  const uint8_t* text = inflate_blocks(worker, blocks, block_count).data();
  if (text == nullptr) {
    fail(Exit::output, "a temporary file in {} came back damaged. Choose another --tmp-dir.", store.folder());
  }
  std::vector<SortedRecords> loaded;
  for (const Page& page : pages) {
    const uint8_t* const start = std::exchange(text, text + page.bytes());
    loaded.push_back({{reinterpret_cast<const SortKey*>(text) - page.record_count, page.record_count}, start});
  }
  return loaded;
}

}  // namespace warpseq::align_score
