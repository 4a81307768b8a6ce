#include "libcore/io/batch_writer.hpp"

#include <htslib/bgzf.h>
#include <libdeflate.h>
#include <sys/stat.h>

#include <cstdlib>
#include <future>

#include "tests/unit/deflate/inputs.hpp"
#include "tests/unit/support/support.hpp"

namespace warpseq {
namespace {

Span<const uint8_t> bytes_of(std::string_view text) {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

/// Writes the first piece as a header, and each other piece as a batch.
void write_pieces(Device device, const std::string& path, Encoding encoding, const std::vector<std::string>& pieces,
                  const BatchWriter::Observer& placed = {}) {
  Runtime runtime("test", test::quiet_options(device, 9), {});
  Outputs outputs({});
  BatchWriter writer(outputs.open(path), encoding);
  writer.write_now(bytes_of(pieces[0]));
  runtime.for_each(pieces.size() - 1, [&](Worker& worker, size_t index) {
    writer.write(worker, worker.upload(bytes_of(pieces[index + 1])), placed);
  });
  outputs.commit();
}

struct Pieces {
  std::vector<std::string> each = {"a header\n"};
  std::string joined = each[0];

  Pieces() {
    for (const test::NamedInput& input : test::encoder_inputs()) joined += each.emplace_back(input.bytes);
  }
};

std::string read_with_htslib(const std::string& path, size_t most_bytes) {
  BGZF* file = bgzf_open(path.c_str(), "r");
  REQUIRE(file != nullptr);
  std::string text(most_bytes, 0);
  const ssize_t size = bgzf_read(file, text.data(), text.size());
  CHECK(bgzf_close(file) == 0);
  REQUIRE(size >= 0);
  return text.substr(0, size);
}

bool succeeds(const std::string& command) { return std::system(command.c_str()) == 0; }

constexpr const char* kJavaReader = R"(
class Gunzip {
  public static void main(String[] paths) throws Exception {
    new java.util.zip.GZIPInputStream(new java.io.FileInputStream(paths[0]))
        .transferTo(new java.io.FileOutputStream(paths[1]));
  }
})";

TEST_CASE("HTSlib, gzip and Java read back all batches in order") {
  const Pieces pieces;
  const test::TempFolder folder;
  const std::string path = folder.path("out.gz");
  const std::string copy = folder.path("copy");
  const bool has_java = succeeds("java --list-modules 2>/dev/null | grep -q jdk.compiler");
  if (!has_java) MESSAGE("skipped Java's reader: no JDK is on PATH");
  for (const Device device : test::devices()) {
    write_pieces(device, path, {true, Encoding::kDefaultLevel, Content::fastq}, pieces.each);
    CHECK(bool{read_with_htslib(path, pieces.joined.size() + 1) == pieces.joined});
    BGZF* file = bgzf_open(path.c_str(), "r");
    CHECK(bgzf_compression(file) == 2);
    CHECK(bgzf_check_EOF(file) == 1);
    bgzf_close(file);

    REQUIRE(succeeds("gzip -dc '" + path + "' > '" + copy + "'"));
    CHECK(bool{test::read_file(copy) == pieces.joined});
    if (!has_java) continue;
    REQUIRE(succeeds("java '" + folder.write("Gunzip.java", kJavaReader) + "' '" + path + "' '" + copy + "'"));
    CHECK(bool{test::read_file(copy) == pieces.joined});
  }
}

TEST_CASE("a pipe gets the same bytes as a file, plain or compressed") {
  const Pieces pieces;
  const test::TempFolder folder;
  const std::string pipe = folder.path("pipe");
  REQUIRE(mkfifo(pipe.c_str(), 0600) == 0);
  for (const Device device : test::devices()) {
    for (const bool bgzf : {false, true}) {
      write_pieces(device, folder.path("file"), {bgzf}, pieces.each);
      std::future<std::string> piped = std::async(std::launch::async, test::read_file, pipe);
      write_pieces(device, pipe, {bgzf}, pieces.each);
      const std::string written = test::read_file(folder.path("file"));
      CHECK(bool{piped.get() == written});
      CHECK(bool{written == pieces.joined} == !bgzf);
    }
  }
}

TEST_CASE("an observer sees each batch at its place in the file") {
  const Pieces pieces;
  const test::TempFolder folder;
  for (const Device device : test::devices()) {
    std::vector<std::pair<uint64_t, std::string>> seen;
    write_pieces(device, folder.path("out"), {true}, pieces.each, [&](uint64_t offset, Span<const uint8_t> written) {
      seen.emplace_back(offset, std::string(written.begin(), written.end()));
    });
    REQUIRE(seen.size() == pieces.each.size() - 1);
    const std::string file = test::read_file(folder.path("out"));
    uint64_t next = seen[0].first;
    for (const auto& [offset, written] : seen) {
      CHECK(offset == next);
      CHECK(file.compare(offset, written.size(), written) == 0);
      next += written.size();
    }
  }
}

TEST_CASE("every level is read back, and the levels above the default only shrink the file") {
  const std::vector<std::string> pieces = {test::patchwork(70'000, 1), test::short_reads(150'000, 0.3, 2), "",
                                           test::patchwork(150'000, 3)};
  const std::string joined = pieces[0] + pieces[1] + pieces[3];
  const test::TempFolder folder;
  const std::string path = folder.path("out.gz");
  for (const Device device : test::devices()) {
    std::vector<size_t> sizes = {0};
    for (int level = 1; level <= 9; ++level) {
      write_pieces(device, path, {true, level, Content::fastq}, pieces);
      CHECK(bool{read_with_htslib(path, joined.size() + 1) == joined});
      sizes.push_back(std::filesystem::file_size(path));
      if (level > Encoding::kDefaultLevel) CHECK(sizes[level] <= sizes[Encoding::kDefaultLevel]);
    }
    CHECK(sizes[Encoding::kDefaultLevel] < sizes[1]);
    CHECK(sizes[9] < sizes[Encoding::kDefaultLevel]);
  }
}

constexpr size_t kSampleBytes = 3'000'000;

/// Our size at the default level, over that of libdeflate at `level` in members of `member_bytes`.
double relative_size(Device device, const std::string& text, Content content, int level, size_t member_bytes) {
  libdeflate_compressor* compressor = libdeflate_alloc_compressor(level);
  std::vector<char> member(libdeflate_gzip_compress_bound(compressor, member_bytes));
  size_t theirs = 0;
  for (size_t at = 0; at < text.size(); at += member_bytes) {
    theirs += libdeflate_gzip_compress(compressor, &text[at], std::min(member_bytes, text.size() - at), member.data(),
                                       member.size());
  }
  libdeflate_free_compressor(compressor);

  std::vector<std::string> pieces = {""};
  for (size_t at = 0; at < text.size(); at += 1'000'000) pieces.push_back(text.substr(at, 1'000'000));
  const test::TempFolder folder;
  write_pieces(device, folder.path("out"), {true, Encoding::kDefaultLevel, content}, pieces);
  CHECK(bool{read_with_htslib(folder.path("out"), text.size() + 1) == text});
  return static_cast<double>(std::filesystem::file_size(folder.path("out"))) / static_cast<double>(theirs);
}

TEST_CASE("real reads are at most 5% larger than at fastp's default, libdeflate's level 4 in large members") {
  for (const char* folder : {"reads/illumina", "reads/long"}) {
    const std::optional<std::string> path = test::corpus_file(folder);
    if (!path) return;
    for (const auto& entry : std::filesystem::directory_iterator(*path)) {
      const std::filesystem::path& file = entry.path();
      if (file.filename().string().find(".fq") == std::string::npos) continue;
      const std::string text = read_with_htslib(file, kSampleBytes);
      for (const Device device : test::devices()) {
        const double ratio = relative_size(device, text, Content::fastq, 4, kSampleBytes);
        INFO(file.filename().string());
        CHECK(ratio <= 1.05);
      }
    }
  }
}

TEST_CASE("BAM is at most 10% larger than at samtools' default, libdeflate's level 7 in blocks") {
  const std::optional<std::string> path = test::corpus_file("reads/long/ont_dorado_unaligned.bam");
  if (!path) return;
  const std::string records = read_with_htslib(*path, kSampleBytes);
  for (const Device device : test::devices()) CHECK(relative_size(device, records, Content::bam, 7, 0xff00) <= 1.1);
}

}  // namespace
}  // namespace warpseq
