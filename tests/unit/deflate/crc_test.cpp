#include "kernels/crc/crc.hpp"

#include <zlib.h>

#include <random>

#include "tests/unit/support/support.hpp"

namespace warpseq {
namespace {

std::vector<uint8_t> noise(size_t size) {
  std::mt19937 random(1);
  std::vector<uint8_t> bytes(size);
  for (uint8_t& byte : bytes) byte = static_cast<uint8_t>(random());
  return bytes;
}

TEST_CASE("the CRC of a range of any size and alignment is zlib's") {
  const std::vector<uint8_t> bytes = noise(300'000);
  std::vector<crc::Range> ranges;
  for (uint32_t begin = 0; begin < 4; ++begin) {
    for (const uint32_t size : {0, 1, 2, 3, 4, 5, 7, 8, 1020, 1023, 1024, 1027, 1029, 2048, 65'280, 299'991}) {
      ranges.push_back({begin, size});
    }
  }
  test::on_each_back_end([&](Worker& worker) {
    const Span<uint32_t> crcs = worker.alloc<uint32_t>(ranges.size());
    worker.run(crc::Checksum{test::to_worker(worker, bytes), test::to_worker(worker, ranges), crcs});
    const std::vector<uint32_t> found = test::to_host(worker, crcs);
    for (size_t index = 0; index < ranges.size(); ++index) {
      CHECK(found[index] == crc32(0, bytes.data() + ranges[index].begin, ranges[index].size));
    }
  });
}

TEST_CASE("the CRCs of two ranges combine to that of both") {
  const std::vector<uint8_t> bytes = noise(100'000);
  for (const uint32_t cut : {0, 1, 34'464, 99'999, 100'000}) {
    const uint32_t rest = bytes.size() - cut;
    CHECK(crc::combine(crc32(0, bytes.data(), cut), crc32(0, bytes.data() + cut, rest), rest) ==
          crc32(0, bytes.data(), bytes.size()));
  }
}

}  // namespace
}  // namespace warpseq
