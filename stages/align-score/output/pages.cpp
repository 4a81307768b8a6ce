#include "stages/align-score/output/pages.hpp"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <cstring>

#include "kernels/bam/jobs.hpp"
#include "kernels/crc/crc.hpp"
#include "kernels/inflate/jobs.hpp"
#include "libcore/cli/fail.hpp"
#include "libcore/io/batch_writer.hpp"

namespace warpseq::align_score {
namespace {

using deflate::kBlockBytes;

static_assert(sizeof(SortKey) == sizeof(hwy::uint128_t) && kBlockBytes % sizeof(SortKey) == 0);

/// Plans how a run's next records fill the pages of one slice.
class Slice {
 public:
  Slice(Worker& worker, const RecordList& run, size_t first, size_t bytes)
      : run_(run),
        next_(first),
        text_(worker.alloc<uint8_t>(std::max(bytes, next_page_bytes()))),
        keys_(worker.staging<SortKey>(
            std::min(run.size() - first, text_.size() / (sizeof(bam::RecordStart) + sizeof(SortKey))))),
        keys_there_(worker.alloc<SortKey>(keys_.size())),
        moves_(worker.staging<bam::Move>(keys_.size() + text_.size() / kBlockBytes)) {}

  [[nodiscard]] size_t next_record() const { return next_; }
  [[nodiscard]] bool is_full() const { return next_ == run_.size() || used_ + next_page_bytes() > text_.size(); }

  /// Puts at least one record into a new page, and more while they fit `limit`.
  Page add_page(size_t limit) {
    const Span<uint8_t> page = text_.subspan(used_, next_page_bytes());
    const size_t first_key = key_count_;
    size_t room = std::min(limit, page.size());
    for (uint8_t* to = page.data(); next_ < run_.size(); ++next_) {
      const Span<const uint8_t> record = run_.record(next_);
      if (key_count_ > first_key && record.size() + sizeof(SortKey) > room) break;
      room -= std::min(room, record.size() + sizeof(SortKey));
      moves_[move_count_++] = {record.data(), std::exchange(to, to + record.size()),
                               static_cast<uint32_t>(record.size())};
      keys_[key_count_++] = run_.key(next_).with_payload(record.size());
    }
    const auto count = static_cast<uint32_t>(key_count_ - first_key);
    const Span<uint8_t> table = page.last(count * sizeof(SortKey));
    moves_[move_count_++] = {reinterpret_cast<const uint8_t*>(keys_there_.data() + first_key), table.data(),
                             static_cast<uint32_t>(table.size())};
    used_ += page.size();
    return {keys_[first_key], {}, count, static_cast<uint32_t>(page.size() / kBlockBytes)};
  }

  /// The pages end to end, in the worker's memory.
  Span<const uint8_t> fill(Worker& worker) const {
    worker.fill_bytes(text_.first(used_), 0);
    worker.copy(keys_there_, keys_.first(key_count_));
    worker.run(bam::MoveBytes{worker.upload(moves_.first(move_count_))});
    return text_.first(used_);
  }

 private:
  [[nodiscard]] size_t next_page_bytes() const {
    return round_up<size_t>(run_.record(next_).size() + sizeof(SortKey), kBlockBytes);
  }

  const RecordList& run_;
  size_t next_;
  Span<uint8_t> text_;
  Span<SortKey> keys_, keys_there_;
  Span<bam::Move> moves_;
  size_t used_ = 0, key_count_ = 0, move_count_ = 0;
};

/// `text` holds the pages end to end.
void deflate_pages(Worker& worker, Span<const uint8_t> text, Span<Page> pages, SpillStore& store) {
  const Span<const uint8_t> blocks = compress(worker, text, {.bgzf = true, .level = 1, .content = Content::bam});
  const SpillStore::Piece all = store.append(std::as_bytes(blocks));
  size_t end = 0;
  for (Page& page : pages) {
    const size_t begin = end;
    for (size_t block = 0; block < page.block_count; ++block) end += deflate::framed_bytes(&blocks[end]);
    page.piece = all.part(begin, end - begin);
  }
}

/// The text of `count` full BGZF blocks, in the worker's memory; empty if they are damaged.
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
  return std::ranges::equal(worker.download(job.crcs), expected) ? text : Span<const uint8_t>();
}

}  // namespace

void RecordList::sort() {
  hwy::Sorter()(static_cast<hwy::uint128_t*>(keys_.data()), keys_.size(), hwy::SortAscending());
}

std::vector<Page> store_pages(Worker& worker, const RecordList& run, size_t first_page_bytes, size_t slice_bytes,
                              SpillStore& store) {
  std::vector<Page> pages;
  for (size_t next = 0; next < run.size();) {
    const Worker::Scratch scratch(worker);
    Slice slice(worker, run, next, slice_bytes);
    const size_t pages_before = pages.size();
    while (!slice.is_full()) pages.push_back(slice.add_page(pages.empty() ? first_page_bytes : SIZE_MAX));
    deflate_pages(worker, slice.fill(worker), Span<Page>(pages).subspan(pages_before), store);
    next = slice.next_record();
  }
  return pages;
}

Span<const uint8_t> download_pieces(Worker& worker, Span<const Span<const uint8_t>> pieces) {
  size_t bytes = 0;
  for (const Span<const uint8_t> piece : pieces) bytes += piece.size();
  const Span<uint8_t> all = worker.alloc<uint8_t>(bytes);
  const Span<bam::Move> moves = worker.staging<bam::Move>(pieces.size());
  std::ranges::transform(pieces, moves.begin(), [to = all.data()](Span<const uint8_t> piece) mutable {
    return bam::Move{piece.data(), std::exchange(to, to + piece.size()), static_cast<uint32_t>(piece.size())};
  });
  worker.run(bam::MoveBytes{worker.upload(moves)});
  return worker.download(all);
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
  std::vector<Span<const uint8_t>> tables;
  for (const uint8_t* start = text; const Page& page : pages) {
    tables.push_back(Span<const uint8_t>(start, page.bytes()).last(page.record_count * sizeof(SortKey)));
    start += page.bytes();
  }
  const auto* keys = reinterpret_cast<const SortKey*>(download_pieces(worker, tables).data());
  std::vector<SortedRecords> loaded;
  for (const Page& page : pages) {
    loaded.push_back({{std::exchange(keys, keys + page.record_count), page.record_count}, text});
    text += page.bytes();
  }
  return loaded;
}

}  // namespace warpseq::align_score
