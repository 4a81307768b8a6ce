#include <htslib/sam.h>

#include "kernels/bam/jobs.hpp"
#include "stages/align-score/output/record_output.hpp"
#include "tests/unit/support/support.hpp"

namespace warpseq::test {
namespace {

using namespace align_score;
using bam::RecordStart;

/// Records of 100 aligned bases, named "abc".
std::vector<uint8_t> records_at(int32_t first, int32_t step, int count) {
  struct {
    RecordStart start{sizeof(RecordStart) + 4, 0, 0, 4, 60, 0, 1, 0, 0, -1, -1, 0};
    char name[4] = "abc";
    uint32_t operation = 100 << 4;
  } record;
  std::vector<uint8_t> bytes;
  for (record.start.position = first; count-- > 0; record.start.position += step) {
    bytes.insert(bytes.end(), reinterpret_cast<uint8_t*>(&record), reinterpret_cast<uint8_t*>(&record + 1));
  }
  return bytes;
}

TEST_CASE("a contig too long for BAI gets a CSI index, in which HTSlib finds its records") {
  IndexHeader header;
  header.contig_count = header.name_bytes = 1;
  header.shape = shape_for(1);
  const Index index(header);
  const IndexArrays arrays = index.arrays();
  arrays.contig_begins[0] = arrays.name_offsets[0] = 0;
  arrays.contig_begins[1] = INT32_MAX;
  arrays.name_offsets[1] = 1;
  arrays.names[0] = 'c';

  for (const Device device : devices()) {
    const TempFolder folder;
    MapOptions options;
    options.output = folder.path("long.bam");
    options.sort = true;
    Runtime runtime("test", quiet_options(device), {});
    Outputs outputs({});
    const auto output =
        make_record_output(options, index, "@SQ\tSN:c\tLN:2147483647\n", outputs.open(options.output), outputs, 1);
    runtime.for_each(4, [&](Worker& worker, size_t batch) {
      constexpr int kCount = 5000;
      const Span<uint8_t> records =
          to_worker(worker, records_at(static_cast<int32_t>(batch) * 500'000'000, 100'000, kCount));
      std::vector<bam::Move> moves;
      for (size_t at = 0; at < records.size(); at += records.size() / kCount)
        moves.push_back({nullptr, records.data() + at, 0});
      const bam::FinishRecords finish{to_worker(worker, moves), worker.alloc<bam::Extent>(kCount)};
      worker.run(finish);
      output->write_sorted(worker, records, finish.extents);
    });
    output->finish();
    outputs.commit();
    REQUIRE(std::filesystem::exists(options.output + ".csi"));

    htsFile* const file = sam_open(options.output.c_str(), "r");
    hts_idx_t* const loaded = sam_index_load(file, options.output.c_str());
    REQUIRE(loaded != nullptr);
    hts_itr_t* const iterator = sam_itr_queryi(loaded, 0, 1'499'900'099, 1'500'100'001);
    bam1_t* const record = bam_init1();
    std::vector<int64_t> positions;
    while (sam_itr_next(file, iterator, record) >= 0) positions.push_back(record->core.pos);
    CHECK(positions == std::vector<int64_t>{1'499'900'000, 1'500'000'000, 1'500'100'000});
    bam_destroy1(record);
    hts_itr_destroy(iterator);
    hts_idx_destroy(loaded);
    sam_close(file);
  }
}

}  // namespace
}  // namespace warpseq::test
