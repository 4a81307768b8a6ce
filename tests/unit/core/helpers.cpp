#include "tests/unit/core/helpers.hpp"

#include <fmt/core.h>
#include <htslib/bgzf.h>
#include <zlib.h>

namespace warpseq::test {

std::vector<Read> random_reads(uint32_t seed, size_t count, size_t shortest, size_t longest) {
  std::mt19937 random(seed);
  std::vector<Read> reads;
  for (size_t index = 0; index < count; ++index) {
    Read& read = reads.emplace_back();
    read.header =
        fmt::format("A01:7:HXX:1:{}:{}:{} {}:N:0:ACGT", 1101 + index / 500, index * 7919 % 30011, index, seed);
    for (size_t left = shortest + random() % (longest - shortest + 1); left > 0; --left) {
      read.bases += random() % 200 == 0 ? 'N' : "ACGT"[random() % 4];
      read.qualities += random() % 6 == 0 ? "@+,:#>"[random() % 6] : 'F';
    }
  }
  return reads;
}

std::string as_fastq(const std::vector<Read>& reads) {
  std::string text;
  for (const Read& read : reads) text += fmt::format("@{}\n{}\n+\n{}\n", read.header, read.bases, read.qualities);
  return text;
}

std::vector<Read> reads_of(Worker& worker, const ReadBatch& batch) {
  std::vector<Read> reads(batch.size() * batch.mate_count);
  for (int mate = 0; mate < batch.mate_count; ++mate) {
    const Reads here{worker.download(batch.mates[mate].text), worker.download(batch.mates[mate].records)};
    const auto copy = [](Span<uint8_t> bytes) { return std::string(bytes.begin(), bytes.end()); };
    for (size_t index = 0; index < here.size(); ++index) {
      reads[index * batch.mate_count + mate] = {copy(here.header(index)), copy(here.bases(index)),
                                                copy(here.qualities(index))};
    }
  }
  return reads;
}

std::vector<Read> read_all(ReadReader& reader, Runtime& runtime) {
  std::vector<Read> all;
  Gate gate;
  reader.for_each_batch(runtime, {}, [&](Worker& worker, const ReadBatch& batch) {
    const std::vector<Read> reads = reads_of(worker, batch);
    size_t longest = 0;
    for (const Read& read : reads) longest = std::max(longest, read.bases.size());
    worker.in_order(gate, [&] {
      CHECK(batch.first_index * batch.mate_count == all.size());
      CHECK(batch.max_length == longest);
      all.insert(all.end(), reads.begin(), reads.end());
    });
  });
  return all;
}

std::vector<Read> read_all(const ReadInputs& inputs, const RuntimeOptions& options) {
  Runtime runtime("test", options, {});
  ReadReader reader(inputs);
  return read_all(reader, runtime);
}

std::string as_gzip(const std::string& text, const GzipRecipe& recipe) {
  z_stream stream{};
  REQUIRE(deflateInit2(&stream, recipe.level, Z_DEFLATED, 16 + MAX_WBITS, recipe.memory_level, recipe.strategy) ==
          Z_OK);
  Bytef name[] = "reads.fq", extra[] = {'X', 'Y', 1, 0, 7};
  gz_header header{.extra = extra, .extra_len = sizeof extra, .name = name, .comment = name, .hcrc = recipe.level % 2};
  if (recipe.full_header) deflateSetHeader(&stream, &header);
  std::string packed(2 * text.size() + 1024, '\0');
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(text.data()));
  while (text.size() - stream.total_in > recipe.flush_bytes) {
    stream.avail_in = recipe.flush_bytes;
    REQUIRE(deflate(&stream, recipe.flush_mode) == Z_OK);
  }
  stream.avail_in = text.size() - stream.total_in;
  REQUIRE(deflate(&stream, Z_FINISH) == Z_STREAM_END);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

std::string as_bgzf(const std::string& text, int level) {
  std::string packed;
  for (size_t start = 0, length = 1; length > 0; start += length) {
    length = std::min<size_t>(BGZF_BLOCK_SIZE, text.size() - start);
    std::string block(BGZF_MAX_BLOCK_SIZE, '\0');
    size_t size = block.size();
    REQUIRE(bgzf_compress(block.data(), &size, text.data() + start, length, level) == 0);
    packed.append(block, 0, size);
  }
  return packed;
}

std::string message_of(Exit code, const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    CHECK_MESSAGE(error.code() == code, std::string(error.what()));
    return error.what();
  }
  FAIL_CHECK("nothing was thrown");
  return "";
}

}  // namespace warpseq::test
