#include <algorithm>
#include <map>
#include <random>
#include <set>

#include "stages/align-score/output/sorter.hpp"
#include "tests/unit/support/support.hpp"

namespace warpseq::test {
namespace {

using namespace align_score;
using bam::RecordStart;
using bam::Signature;
using Record = std::vector<uint8_t>;

constexpr uint64_t kContigBegins[] = {0, 2'000'000'000, 4'000'000'000, 14'000'000'000};

/// Spread out, piled up at one place, or unmapped; a few are larger than a page.
Record random_record(std::mt19937_64& random) {
  Record record(sizeof(RecordStart) + (random() % 500 == 0 ? random() % 150'000 : random() % 600));
  std::ranges::generate(record, [&] { return static_cast<uint8_t>(random() % 4); });
  RecordStart start{};
  start.bytes_after_size = static_cast<uint32_t>(record.size() - 4);
  start.contig = static_cast<int32_t>(random() % 5) - 1;
  start.position = start.contig < 0 ? -1 : start.contig == 1 ? 7 : static_cast<int32_t>(random() % 2'000'000'000);
  start.flags = start.contig >= 0 && random() % 2 == 0 ? bam::kReverse : 0;
  std::memcpy(record.data(), &start, sizeof start);
  return record;
}

struct Collector : RecordOutput {
  void write_from_host(Worker& worker, Span<const uint8_t> records) override {
    worker.in_order(gate, [&] { bytes.insert(bytes.end(), records.begin(), records.end()); });
  }

  Gate gate;
  Record bytes;
};

/// In batches of 50 reads with two records each.
void add_all(Runtime& runtime, Sorter& sorter, const std::vector<Record>& records) {
  constexpr uint64_t kFirstFragment = (uint64_t{1} << 39) - 100;
  runtime.for_each(records.size() / 100, [&](Worker& worker, size_t batch) {
    Record bytes;
    std::vector<uint64_t> offsets{0};
    for (size_t index = 100 * batch; index < 100 * (batch + 1); ++index) {
      bytes.insert(bytes.end(), records[index].begin(), records[index].end());
      if (index % 2 == 1) offsets.push_back(bytes.size());
    }
    sorter.add(worker, worker.upload(Span<const uint8_t>(bytes)), worker.upload(Span<const uint64_t>(offsets)), 2,
               kFirstFragment + 25 * batch);
    sorter.end_batch(worker);
  });
}

TEST_CASE("records come out as a stable sort leaves them, from memory or a file, in few runs or many") {
  std::mt19937_64 random(1);
  std::vector<Record> records(2000);
  std::ranges::generate(records, [&] { return random_record(random); });
  std::vector<Record> sorted = records;
  std::ranges::stable_sort(sorted, {}, [](const Record& record) {
    const RecordStart start = RecordStart::of(record.data());
    return std::tuple(static_cast<uint32_t>(start.contig), start.position, start.flags);
  });
  Record expected;
  for (const Record& record : sorted) expected.insert(expected.end(), record.begin(), record.end());

  for (const Device device : devices()) {
    for (const uint64_t memory : {100'000, 100'000'000}) {
      const TempFolder folder;
      RuntimeOptions options = quiet_options(device);
      options.batch_kib = 150;
      Runtime runtime("test", options, {});
      SpillStore store(memory, folder.path(""));
      Sorter sorter(runtime, kContigBegins, memory, store);
      add_all(runtime, sorter, records);
      Collector output;
      sorter.write(output, nullptr);
      CHECK((output.bytes == expected));
      CHECK((store.file_bytes() > 0) == (memory < expected.size()));
    }
  }
}

TEST_CASE("a page that comes back changed is refused") {
  std::mt19937_64 random(2);
  const Record record = random_record(random);
  for (const Device device : devices()) {
    Runtime runtime("test", quiet_options(device), {});
    SpillStore store(1 << 20, "unused");
    runtime.for_each(1, [&](Worker& worker, size_t) {
      RecordList run;
      run.add(SortKey::of(1, 2, 3, 0), to_worker(worker, record));
      const std::vector<Page> pages = store_pages(worker, run, 1, 1, store);
      CHECK(load_pages(worker, pages, store)[0].keys[0].payload() == record.size());
      for (const size_t at : {size_t{17}, size_t{60}, pages[0].piece.bytes - 6}) {
        pages[0].piece.held[at] ^= std::byte{1};
        CHECK_THROWS_AS(load_pages(worker, pages, store), Error);
        pages[0].piece.held[at] ^= std::byte{1};
      }
    });
  }
}

TEST_CASE("duplicates are all but the best of each two ends, and lone reads at a pair's end") {
  std::mt19937_64 random(3);
  const auto random_end = [&](uint64_t places) { return random() % 4 == 0 ? Signature::kUnplaced : random() % places; };
  std::vector<Signature> signatures;
  std::map<std::pair<uint64_t, uint64_t>, uint64_t> best;
  std::set<uint64_t> pair_ends;
  for (uint64_t fragment = 0; fragment < 20'000; ++fragment) {
    const uint64_t places = fragment % 2 == 0 ? 100 : 20'000, one = random_end(places), other = random_end(places);
    const uint64_t rank = random() % 3 << Signature::kFragmentBits | fragment;
    signatures.insert(signatures.end(), {{one, other, rank}, {other, one, rank}});
    uint64_t& kept = best.try_emplace(std::minmax(one, other), rank).first->second;
    kept = std::min(kept, rank);
    if (std::max(one, other) != Signature::kUnplaced) pair_ends.insert({one, other});
  }

  const TempFolder folder;
  Runtime runtime("test", quiet_options(Device::cpu), {});
  SpillStore store(50'000, folder.path(""));
  Duplicates duplicates(0, store);
  runtime.for_each(20, [&](Worker& worker, size_t batch) {
    duplicates.add(worker, Span<const Signature>(signatures).subspan(2000 * batch, 2000), 2);
  });
  const uint64_t found = duplicates.find(runtime, 20'000);
  uint64_t expected = 0, wrong = 0;
  for (const Signature& read : signatures) {
    if (read.own_end == Signature::kUnplaced) continue;
    const bool duplicate = best[std::minmax(read.own_end, read.mate_end)] != read.rank ||
                           (read.mate_end == Signature::kUnplaced && pair_ends.contains(read.own_end));
    expected += duplicate ? 1 : 0;
    wrong += duplicate != duplicates.is_duplicate(read.fragment()) ? 1 : 0;
  }
  CHECK(wrong == 0);
  CHECK(found == expected);
  CHECK(store.file_bytes() > 0);
}

}  // namespace
}  // namespace warpseq::test
