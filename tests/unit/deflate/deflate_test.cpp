#include "kernels/deflate/deflate.hpp"

#include <hwy/targets.h>
#include <zlib.h>

#include <algorithm>
#include <random>

#include "kernels/deflate/huffman.hpp"
#include "tests/unit/deflate/inputs.hpp"
#include "tests/unit/support/support.hpp"

namespace warpseq::deflate {
namespace {

/// The input stands `misalignment` bytes into its memory, amid `filler`.
std::vector<uint8_t> compress(Worker& worker, const std::string& bytes, int level, bool is_fastq,
                              size_t misalignment = 0, uint8_t filler = 0) {
  const Worker::Scratch scratch(worker);
  std::vector<uint8_t> padded(misalignment + bytes.size() + misalignment, filler);
  std::ranges::copy(bytes, padded.data() + misalignment);
  const Compress job = {test::to_worker(worker, padded).subspan(misalignment, bytes.size()),
                        level,
                        is_fastq,
                        worker.alloc<std::byte>(scratch_bytes(worker.stream(), bytes.size())),
                        worker.alloc<uint8_t>(output_bytes(bytes.size())),
                        worker.alloc<uint64_t>(1).data()};
  worker.fill_bytes(job.scratch, filler);
  worker.run(job);
  return test::to_host(worker, job.output.first(worker.fetch(job.output_size)));
}

/// Has zlib inflate each block alone, which checks its CRC, its sizes, and that no match reaches before it.
bool inflates_to(std::vector<uint8_t> blocks, const std::string& expected) {
  std::string text;
  std::string block(kBlockBytes, 0);
  for (size_t at = 0; at < blocks.size(); at += framed_bytes(&blocks[at])) {
    z_stream stream = {};
    REQUIRE(inflateInit2(&stream, 16 + MAX_WBITS) == Z_OK);
    stream.next_in = &blocks[at];
    stream.avail_in = blocks.size() - at;
    stream.next_out = reinterpret_cast<Bytef*>(block.data());
    stream.avail_out = block.size();
    const int status = inflate(&stream, Z_FINISH);
    inflateEnd(&stream);
    if (status != Z_STREAM_END || stream.total_in != framed_bytes(&blocks[at])) return false;
    text.append(block, 0, stream.total_out);
  }
  return text == expected;
}

TEST_CASE("zlib reads back every kind of input, at every level and under either hint") {
  test::on_each_back_end([](Worker& worker) {
    for (const test::NamedInput& input : test::encoder_inputs()) {
      for (int level = 1; level <= kBestLevel; ++level) {
        for (const bool is_fastq : {false, true}) {
          INFO(input.name, ", level ", level, ", as FASTQ: ", is_fastq);
          const std::vector<uint8_t> blocks = compress(worker, input.bytes, level, is_fastq, level);
          CHECK(inflates_to(blocks, input.bytes));
          CHECK(blocks.size() <= input.bytes.size() + divide_up(input.bytes.size(), kBlockBytes) * kStoredOverhead);
        }
      }
    }
  });
}

TEST_CASE("zlib reads back patchworks of any size") {
  test::on_each_back_end([](Worker& worker) {
    std::mt19937 random(3);
    for (unsigned seed = 0; seed < 300; ++seed) {
      const size_t size = seed < 100 ? seed : random() % (size_t{256} << seed % 11);
      const std::string bytes = test::patchwork(size, seed);
      INFO("seed ", seed);
      CHECK(inflates_to(compress(worker, bytes, 1, true, seed % 16), bytes));
      CHECK(inflates_to(compress(worker, bytes, kBestLevel, false, seed % 16), bytes));
    }
  });
}

TEST_CASE("a batch of more blocks than a GPU takes at once is read back whole") {
  test::on_each_back_end([](Worker& worker) {
    const std::string piece = test::short_reads(1'000'003, 0.05, 1);
    std::string bytes;
    for (int copies = 1 + worker.stream().multiprocessors / 2; copies > 0; --copies) bytes += piece;
    CHECK(inflates_to(compress(worker, bytes, kBestLevel, true), bytes));
  });
}

TEST_CASE("the output depends on neither alignment nor what surrounds the input or fills the scratch") {
  test::on_each_back_end([](Worker& worker) {
    for (const test::NamedInput& input : test::encoder_inputs()) {
      INFO(input.name);
      CHECK(compress(worker, input.bytes, kBestLevel, true, 64, 0) ==
            compress(worker, input.bytes, kBestLevel, true, 67, 'F'));
    }
  });
}

TEST_CASE("every instruction set writes the same bytes") {
  test::on_each_back_end([](Worker& worker) {
    if (worker.on_gpu()) return;
    for (const test::NamedInput& input : test::encoder_inputs()) {
      const std::vector<uint8_t> expected = compress(worker, input.bytes, kBestLevel, true);
      for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
        INFO(input.name, ", ", std::string(hwy::TargetName(target)));
        hwy::SetSupportedTargetsForTest(target);
        CHECK(compress(worker, input.bytes, kBestLevel, true) == expected);
      }
      hwy::SetSupportedTargetsForTest(0);
    }
  });
}

TEST_CASE("a long read's bases and qualities each cost little more than their own entropy") {
  std::mt19937 random(5);
  std::string bases(100'000, 0);
  std::string qualities(100'000, 0);
  for (char& base : bases) base = "ACGT"[random() % 4];
  for (char& quality : qualities) quality = static_cast<char>('!' + random() % 31);
  std::string bytes;
  for (size_t at = 0; at < bases.size(); at += 10'000) {
    bytes += "@read\n" + bases.substr(at, 10'000) + "\n+\n" + qualities.substr(at, 10'000) + "\n";
  }
  test::on_each_back_end([&](Worker& worker) {
    // 2.25 and 5 bits; one code for both would take 9.
    CHECK(8.0 * compress(worker, bytes, kBestLevel, true).size() / bases.size() < 7.6);
  });
}

TEST_CASE("a code is complete and within its limit, however skewed the counts") {
  for (const int max_bits : {kMaxHeaderCodeBits, kMaxDistanceCodeBits, kMaxCodeBits}) {
    std::vector<uint32_t> keys;
    for (uint32_t count = 1, next = 1; keys.size() < 30; count = std::exchange(next, count + next)) {
      keys.push_back(sort_key(count, keys.size()));
      std::vector<uint32_t> scratch(keys.size());
      std::vector<Codeword> words(30);
      make_codewords(keys.data(), static_cast<int>(keys.size()), max_bits, scratch.data(), words);
      uint32_t filled = 0;
      for (const Codeword word : words) {
        REQUIRE(word.length <= max_bits);
        if (word.length != 0) filled += 1U << (max_bits - word.length);
      }
      CHECK(filled == 1U << max_bits);
      for (size_t symbol = 0; symbol < keys.size(); ++symbol) CHECK(words[symbol].length > 0);
    }
  }
}

}  // namespace
}  // namespace warpseq::deflate
