#include <zlib.h>

#include "libcore/io/reading/gzip_source.hpp"
#include "libcore/io/text_reader.hpp"
#include "tests/unit/core/helpers.hpp"

namespace warpseq::test {
namespace {

std::string inflate_in_parallel(const std::string& path, Device device, size_t chunk_bytes) {
  Runtime runtime("test", quiet_options(device, 3), {});
  const InputFile file(path);
  GzipSource source(file);
  Gate claiming, collecting;
  std::string text;
  runtime.run_batches([&](Worker& worker) {
    Claim claim;
    worker.in_order(claiming, [&] { claim = source.claim(chunk_bytes); });
    const Chunk chunk = source.load(worker, claim);
    const Span<uint8_t> here = worker.download(chunk.text);
    worker.in_order(collecting, [&] { text.append(here.begin(), here.end()); });
    return !chunk.last;
  });
  return text;
}

std::string inflate_serially(const std::string& path) {
  std::string text;
  for (TextReader reader(path); reader.read(text, 50'000);) {
  }
  return text;
}

void check_inflates(const std::string& packed, const std::string& text) {
  const TempFolder folder;
  const std::string path = folder.write("in.gz", packed);
  CHECK((inflate_serially(path) == text));
  for (const Device device : devices()) {
    for (const size_t chunk_bytes : {size_t{70'000}, size_t{8} << 20}) {
      INFO("chunks of ", chunk_bytes, device == Device::gpu ? " on the GPU" : " on the CPU");
      CHECK((inflate_in_parallel(path, device, chunk_bytes) == text));
    }
  }
}

const std::string& fastq_text() {
  static const std::string text = as_fastq(random_reads(1, 2000, 100, 150));
  return text;
}

}  // namespace

TEST_CASE("one gzip member inflates to its text for every block type, level and flush") {
  const GzipRecipe recipes[] = {
      {.level = 0},
      {.level = 1, .full_header = true},
      {.level = 6, .full_header = true},
      {.level = 9, .memory_level = 9},
      {.memory_level = 1},
      {.strategy = Z_FIXED},
      {.strategy = Z_HUFFMAN_ONLY},
      {.strategy = Z_RLE},
      {.flush_mode = Z_SYNC_FLUSH, .flush_bytes = 20'000},
      {.flush_mode = Z_PARTIAL_FLUSH, .flush_bytes = 333},
      {.flush_mode = Z_FULL_FLUSH, .flush_bytes = 100'000},
  };
  for (const GzipRecipe& recipe : recipes) {
    INFO("recipe ", &recipe - recipes);
    check_inflates(as_gzip(fastq_text(), recipe), fastq_text());
  }
}

TEST_CASE("members of any kind and size, joined as by cat, inflate to their joined texts") {
  for (uint32_t seed = 0; seed < 6; ++seed) {
    std::mt19937 random(seed);
    std::string packed;
    for (size_t start = 0; start < fastq_text().size();) {
      const std::string part = fastq_text().substr(start, random() % (size_t{300} << (2 * (random() % 6))));
      const int level = static_cast<int>(random() % 10);
      packed +=
          random() % 2 == 0 ? as_bgzf(part, level) : as_gzip(part, {.level = level, .full_header = random() % 3 == 0});
      start += part.size();
    }
    INFO("seed ", seed);
    check_inflates(packed + std::string(size_t{100} * seed, '\0'), fastq_text());
  }
}

TEST_CASE("BGZF inflates past an inner end-of-file block") {
  check_inflates(as_bgzf(fastq_text()) + as_bgzf(fastq_text(), 1), fastq_text() + fastq_text());
}

TEST_CASE("BGZF without its end-of-file block is whole as reads, as from bcl2fastq, but cut off as other text") {
  const TempFolder folder;
  const std::string packed = as_bgzf(fastq_text());
  const std::string path = folder.write("in.gz", packed.substr(0, packed.size() - 28));
  CHECK((inflate_in_parallel(path, Device::cpu, 100'000) == fastq_text()));
  CHECK(contains(message_of(Exit::bad_input, [&] { inflate_serially(path); }), "in.gz is cut off"));
}

TEST_CASE("text that is empty, suddenly dense, skewed or not text at all inflates exactly") {
  std::mt19937 random(3);
  std::string noise, skewed;
  while (noise.size() < 200'000) noise += static_cast<char>(random());
  while (skewed.size() < 200'000) skewed += static_cast<char>('0' + std::countr_zero(random() | 1U << 30) * 2);
  const std::string dense = fastq_text() + std::string(3'000'000, 'G') + fastq_text().substr(0, 200'000);
  for (const std::string& text : {std::string(), std::string("@"), dense, skewed, "@" + noise}) {
    INFO(text.size(), " bytes");
    check_inflates(as_gzip(text), text);
    check_inflates(as_bgzf(text), text);
  }
}

TEST_CASE("a batch's guess covers its whole range of an ordinary gzip file") {
  const TempFolder folder;
  const std::string packed = as_gzip(fastq_text(), {.memory_level = 6});
  const InputFile file(folder.write("in.gz", packed));
  on_each_back_end([&](Worker& worker) {
    // The second claim understates its text, so that its segments run out of room at first.
    for (const size_t text_bytes : {fastq_text().size(), size_t{1000}}) {
      const Guess guess = guess_blocks(worker, file, {0, packed.size(), text_bytes}, SIZE_MAX).value_or(Guess{});
      CHECK(guess.start == Boundary{80, false});
      CHECK(guess.end == Boundary{8 * packed.size(), true});
      CHECK(guess.text_bytes == fastq_text().size());
    }
  });
}

TEST_CASE("a batch's guess covers its whole range of a BGZF file") {
  const TempFolder folder;
  const std::string packed = as_bgzf(fastq_text());
  const InputFile file(folder.write("in.gz", packed));
  on_each_back_end([&](Worker& worker) {
    const Guess guess = guess_bgzf(worker, file, {0, packed.size(), 0}, SIZE_MAX).value_or(Guess{});
    const std::vector<uint8_t> text = to_host(worker, guess.text);
    CHECK((std::string(text.begin(), text.end()) == fastq_text()));
  });
}

TEST_CASE("gzip data that is cut off or has a changed bit is refused, unless the text is unharmed") {
  const TempFolder folder;
  const std::string text = as_fastq(random_reads(2, 1200, 100, 150));
  std::mt19937 random(4);
  for (const std::string& packed : {as_gzip(text, {.memory_level = 6}), as_bgzf(text)}) {
    for (int trial = 0; trial < 24; ++trial) {
      std::string damaged = packed;
      const size_t at = trial < 6 ? packed.size() - 1 - size_t{3} * (trial / 2) : 20 + random() % (packed.size() - 50);
      const bool cut = trial % 2 == 0;
      if (cut) damaged.resize(at);
      if (!cut) damaged[at] = static_cast<char>(damaged[at] ^ 1 << random() % 8);
      const std::string path = folder.write("damaged.gz", damaged);
      const auto check_refused = [&](const std::function<std::string()>& inflate) {
        INFO("trial ", trial, " at byte ", at);
        try {
          CHECK((inflate() == text && !cut));
        } catch (const Error& error) {
          CHECK(error.code() == Exit::bad_input);
          CHECK(contains(error.what(), cut ? "damaged.gz is cut off" : "damaged.gz"));
        }
      };
      check_refused([&] { return inflate_serially(path); });
      for (const Device device : devices()) check_refused([&] { return inflate_in_parallel(path, device, 300'000); });
    }
  }
}

}  // namespace warpseq::test
