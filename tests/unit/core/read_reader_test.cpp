#include <fmt/core.h>
#include <htslib/bgzf.h>
#include <htslib/hts_endian.h>
#include <htslib/sam.h>
#include <sys/stat.h>

#include <fstream>
#include <thread>

#include "tests/unit/core/helpers.hpp"

namespace warpseq::test {
namespace {

std::vector<Read> interleave(const std::vector<Read>& first, const std::vector<Read>& second) {
  std::vector<Read> both;
  for (size_t index = 0; index < first.size(); ++index) both.insert(both.end(), {first[index], second[index]});
  return both;
}

void check_reads(const ReadInputs& inputs, const std::vector<Read>& expected) {
  for (const Device device : devices()) {
    for (const int batch_kib : {3, 40, 0}) {
      INFO(batch_kib, " KiB batches", device == Device::gpu ? " on the GPU" : " on the CPU");
      CHECK((read_all(inputs, quiet_options(device, batch_kib == 3 ? 2 : 5, batch_kib)) == expected));
    }
  }
}

void check_refused(const ReadInputs& inputs, const std::string& words) {
  for (const Device device : devices()) {
    for (const int batch_kib : {3, 0}) {
      const std::string message =
          message_of(Exit::bad_input, [&] { read_all(inputs, quiet_options(device, 3, batch_kib)); });
      CHECK_MESSAGE(contains(message, words), message);
    }
  }
}

std::string wrap(const std::string& letters, size_t width) {
  std::string lines;
  for (size_t start = 0; start < letters.size(); start += width) lines += letters.substr(start, width) + "\n";
  return lines;
}

/// The reads as HTSlib parses them, or none if it refuses the file.
std::optional<std::vector<Read>> read_with_htslib(const std::string& path) {
  const std::unique_ptr<htsFile, int (*)(htsFile*)> file(hts_open(path.c_str(), "r"), hts_close);
  const std::unique_ptr<sam_hdr_t, void (*)(sam_hdr_t*)> header(sam_hdr_read(file.get()), sam_hdr_destroy);
  const std::unique_ptr<bam1_t, void (*)(bam1_t*)> record(bam_init1(), bam_destroy1);
  std::vector<Read> reads;
  int status = 0;
  while ((status = sam_read1(file.get(), header.get(), record.get())) >= 0) {
    Read& read = reads.emplace_back();
    for (int cycle = 0; cycle < record->core.l_qseq; ++cycle) {
      read.bases += seq_nt16_str[bam_seqi(bam_get_seq(record), cycle)];
      read.qualities += static_cast<char>(bam_get_qual(record)[cycle] + '!');
    }
  }
  return status == -1 ? std::optional(reads) : std::nullopt;
}

/// What HTSlib makes of a SAM file as BAM, before compression.
std::string bam_bytes(const TempFolder& folder, const std::string& sam) {
  const std::string path = folder.write("raw.bam", "");
  {
    const std::unique_ptr<htsFile, int (*)(htsFile*)> in(hts_open(sam.c_str(), "r"), hts_close);
    const std::unique_ptr<htsFile, int (*)(htsFile*)> out(hts_open(path.c_str(), "wb"), hts_close);
    const std::unique_ptr<sam_hdr_t, void (*)(sam_hdr_t*)> header(sam_hdr_read(in.get()), sam_hdr_destroy);
    const std::unique_ptr<bam1_t, void (*)(bam1_t*)> record(bam_init1(), bam_destroy1);
    REQUIRE(sam_hdr_write(out.get(), header.get()) == 0);
    while (sam_read1(in.get(), header.get(), record.get()) >= 0)
      REQUIRE(sam_write1(out.get(), header.get(), record.get()) > 0);
  }
  const std::unique_ptr<BGZF, int (*)(BGZF*)> file(bgzf_open(path.c_str(), "r"), bgzf_close);
  std::string bytes(size_t{1} << 20, '\0');
  bytes.resize(bgzf_read(file.get(), bytes.data(), bytes.size()));
  return bytes;
}

}  // namespace

TEST_CASE("mates of unlike lengths and compression stay in step") {
  const TempFolder folder;
  const std::vector<Read> first = random_reads(1, 900, 0, 40), second = random_reads(2, 900, 200, 300);
  const std::string one = as_fastq(first), other = as_fastq(second);
  const std::vector<Read> pairs = interleave(first, second);
  check_reads({{folder.write("1.fq", one)}, {folder.write("2.fq.gz", as_bgzf(other))}}, pairs);
  check_reads({{folder.write("1.fq.gz", as_bgzf(one))}, {folder.write("2.gz", as_gzip(other, {.memory_level = 4}))}},
              pairs);
  check_reads({.first = {folder.write("both.fq", as_fastq(pairs))}, .interleaved = true}, pairs);
}

TEST_CASE("a file as people save it gives the clean file's reads") {
  const TempFolder folder;
  const std::vector<Read> reads = random_reads(3, 300, 0, 200);
  const auto each = [&](const std::function<std::string(const Read&, size_t)>& format) {
    std::string text;
    for (size_t index = 0; index < reads.size(); ++index) text += format(reads[index], index);
    return text;
  };
  const std::string clean = as_fastq(reads);
  const std::string variants[] = {
      clean.substr(0, clean.size() - 1),
      clean + "\n\n \n\n\n\n\n\n\n\n",
      "\xef\xbb\xbf" + clean,
      each([](const Read& read, size_t index) {
        return fmt::format("@{0}\n{1}{3}\n+{4}\n{2}{3}\n", read.header, read.bases, read.qualities,
                           index == 100 ? " " : "", index == 200 ? "\t" : "");
      }),
      each([](const Read& read, size_t) {
        return fmt::format("@{}\r\n{}\r\n+\r\n{}\r\n", read.header, read.bases, read.qualities);
      }),
      each([](const Read& read, size_t) {
        return fmt::format("@{0}\n{1}\n+{0}\n{2}\n", read.header, read.bases, read.qualities);
      }),
      each([](const Read& read, size_t index) { return as_fastq({read}) + (index % 97 == 0 ? "\n" : ""); }),
      each([](const Read& read, size_t index) {
        const size_t width = index < 200 ? 1000 : 60;
        return fmt::format("@{}\n{}+\n{}", read.header, wrap(read.bases, width), wrap(read.qualities, width));
      }),
      each([](Read read, size_t) {
        for (char& base : read.bases) base = static_cast<char>(std::tolower(base));
        return as_fastq({read});
      }),
  };
  for (const std::string& text : variants) {
    INFO("variant ", &text - variants);
    check_reads({{folder.write("in.fq", text)}}, reads);
  }
  check_reads({{folder.write("empty.fq", "")}}, {});
}

TEST_CASE("FASTA gives its bases, and reads far longer than a batch come whole") {
  const TempFolder folder;
  std::vector<Read> reads = random_reads(4, 6, 0, 100'000);
  check_reads({{folder.write("long.fq", as_fastq(reads))}}, reads);
  std::string text;
  for (Read& read : reads) {
    text += fmt::format(">{}\n{}", read.header, wrap(read.bases, 70));
    read.qualities.assign(read.bases.size(), 'I');
  }
  check_reads({{folder.write("long.fa", text)}}, reads);
  const std::string packed = as_bgzf(text);
  check_reads({{folder.write("long.fa.gz", packed)}}, reads);
  check_refused({{folder.write("cut.fa.gz", packed.substr(0, packed.size() - 28))}}, "cut.fa.gz is cut off");
}

TEST_CASE("SAM gives primary reads as they were sequenced, with their tags") {
  const TempFolder folder;
  const std::string header = "@HD\tVN:1.6\n@SQ\tSN:c\tLN:99\n";
  const std::string first = "r\t65\tc\t1\t9\t4M\t*\t0\t0\tAACG\tABCD\tRG:Z:a\tXY:i:3\n";
  const std::string rest = "r\t2113\tc\t9\t9\t2M\t*\t0\t0\tAA\tAB\nr\t145\tc\t1\t9\t4M\t*\t0\t0\tAACG\tABCD\n";
  check_reads({{folder.write("in.sam", header + first + rest)}},
              {{"r\tRG:Z:a\tXY:i:3", "AACG", "ABCD"}, {"r", "CGTT", "DCBA"}});
  CHECK(ReadReader({{folder.path("in.sam")}}).paired());
  CHECK(!ReadReader({{folder.write("first.sam", header + first + first)}}).paired());
  check_refused({{folder.write("sorted.sam", header + first + first + rest)}}, "record 4 (r): each first mate");
}

TEST_CASE("BAM gives the reads of its SAM, wherever batches cut its header and records") {
  const TempFolder folder;
  std::vector<Read> reads = random_reads(1, 600, 1, 200);
  reads.insert(reads.begin() + 300, random_reads(2, 1, 150'000, 150'000).front());
  std::string sam = "@SQ\tSN:one\tLN:200000\n@CO\t" + std::string(70'000, 'x') + "\n";
  const std::array tags = {"", "\tRG:Z:a b\tXF:f:1.5",
                           "\tML:B:c,-128,-128,-128,-128,-128,-128,-128,-128,-128\tNM:i:-100"};
  for (size_t index = 0; index < reads.size(); ++index) {
    const Read& read = reads[index];
    sam +=
        fmt::format("r{}\t{}\tone\t1\t0\t{}M\t*\t0\t0\t{}\t{}{}\n", index, std::array{0, 16, 256, 4, 2048}[index % 5],
                    read.bases.size(), read.bases, index % 7 == 6 ? "*" : read.qualities, tags[index % 3]);
  }
  const std::string sam_path = folder.write("reads.sam", sam), bytes = bam_bytes(folder, sam_path);
  const std::vector<Read> expected = read_all({{sam_path}}, quiet_options(Device::cpu, 1));
  REQUIRE(expected.size() == 361);
  check_reads({{folder.write("reads.bam", as_bgzf(bytes))}}, expected);

  check_refused({{folder.write("cut.bam", as_bgzf(bytes.substr(0, bytes.size() - 1)))}}, "cut off at record 601");
  constexpr size_t kNameAt = 36;
  const size_t record = bytes.find(std::string("r500\0", 5)) - kNameAt;
  // The record's size, its name's length, its CIGAR's length and its read's length.
  for (const auto& [field, value] :
       {std::pair{0, 8U}, {0, 1U << 31}, {12, 0U}, {16, 60'000U}, {20, 1000U}, {20, ~0U}}) {
    std::string damaged = bytes;
    u32_to_le(value, reinterpret_cast<uint8_t*>(&damaged[record + field]));
    check_refused({{folder.write("bad.bam", as_bgzf(damaged))}}, "damaged or cut off at record 501");
  }
}

TEST_CASE("a sample is the first reads of the lanes, even from a pipe, and they are still read afterwards") {
  const TempFolder folder;
  const std::vector<Read> first = random_reads(5, 400, 50, 50), second = random_reads(6, 400, 100, 100);
  const auto lane = [](const std::vector<Read>& reads, int from, int to) {
    return as_fastq({reads.begin() + from, reads.begin() + to});
  };
  const std::vector<Read> pairs = interleave(first, second);
  REQUIRE(mkfifo(folder.path("b1").c_str(), 0600) == 0);
  const ReadInputs inputs{{folder.write("a1", lane(first, 0, 30)), folder.path("b1")},
                          {folder.write("a2", lane(second, 0, 30)), folder.write("b2", lane(second, 30, 400))}};
  for (const Device device : devices()) {
    for (const auto& [max_bases, count] : {std::pair(1'000'000, 100), std::pair(150 * 40 + 1, 41)}) {
      const std::jthread feeder([&] { std::ofstream(folder.path("b1")) << as_gzip(lane(first, 30, 400)); });
      Runtime runtime("test", quiet_options(device, 3, 8), {});
      ReadReader reader(inputs);
      const ReadBatch& sample = reader.sample(runtime, 100, max_bases);
      std::vector<Read> sampled;
      runtime.for_each_on_host(1, [&](Worker& worker, size_t) { sampled = reads_of(worker, sample); });
      CHECK((sampled == std::vector(pairs.begin(), pairs.begin() + std::ptrdiff_t{2} * count)));
      CHECK((read_all(reader, runtime) == pairs));
    }
  }
}

TEST_CASE("one program can write both mates to pipes, in any of the formats") {
  const std::vector<Read> first = random_reads(9, 9000, 150, 150), second = random_reads(10, 9000, 150, 150);
  const std::function<std::string(const std::string&)> formats[] = {
      [](const std::string& text) { return text; }, [](const std::string& text) { return as_gzip(text, {.level = 1}); },
      [](const std::string& text) { return as_bgzf(text, 0); }};
  const TempFolder folder;
  REQUIRE(mkfifo(folder.path("1").c_str(), 0600) == 0);
  REQUIRE(mkfifo(folder.path("2").c_str(), 0600) == 0);
  for (const auto& format : formats) {
    const std::string one = format(as_fastq(first)), other = format(as_fastq(second));
    for (const int batch_kib : {600, 16'000}) {
      const std::jthread feeder([&] {
        std::ofstream second_pipe(folder.path("2")), first_pipe(folder.path("1"));
        for (size_t start = 0; start < std::max(one.size(), other.size()); start += 5000) {
          first_pipe << one.substr(std::min(start, one.size()), 5000);
          second_pipe << other.substr(std::min(start, other.size()), 5000);
        }
      });
      const ReadInputs inputs{{folder.path("1")}, {folder.path("2")}};
      CHECK((read_all(inputs, quiet_options(devices().back(), 5, batch_kib)) == interleave(first, second)));
    }
  }
}

TEST_CASE("pipes do not block each other when one mate is far longer") {
  const TempFolder folder;
  REQUIRE(mkfifo(folder.path("1").c_str(), 0600) == 0);
  REQUIRE(mkfifo(folder.path("2").c_str(), 0600) == 0);
  constexpr size_t kPairs = 30'000;
  const std::jthread feeder([&] {
    std::ofstream first(folder.path("1")), second(folder.path("2"));
    const std::string one = as_fastq(random_reads(1, 1, 8, 8)), other = as_fastq(random_reads(2, 1, 1000, 1000));
    for (size_t pair = 0; pair < kPairs; ++pair) first << one, second << other;
  });
  Runtime runtime("test", quiet_options(Device::cpu, 8), {});
  std::atomic<size_t> pairs = 0;
  ReadReader({{folder.path("1")}, {folder.path("2")}})
      .for_each_batch(runtime, {}, [&](Worker&, const ReadBatch& batch) { pairs += batch.size(); });
  CHECK(pairs == kPairs);
}

TEST_CASE("a bad record is refused with its file, number, name and cause") {
  const TempFolder folder;
  const std::string good = as_fastq(random_reads(7, 100, 50, 60));
  const std::pair<std::string, std::string> cases[] = {
      {"@x y\nACGT\n+\nIII\n" + good, "in.fq, record 101 (x): it has 4 bases but 3 qualities."},
      {"@x\nACGT\n+\nIIIII\n" + good, "record 101 (x): it has 4 bases but 5 qualities."},
      {"@x\nAC7T\n+\nIIII\n" + good, "record 101 (x): '7' at position 3 is not a base."},
      {"@x\nACGT\n+\nI\tII\n" + good, "record 101 (x): '\\x09' at position 2 is not a quality."},
      {"@x\nACGT\n+y\nIIII\n" + good, "record 101 (x): the name after its '+'"},
      {"@x\nACGT\nIIII\n" + good, "record 101 (x): the '+' line after its bases is missing."},
      {"x\nACGT\n+\nIIII\n" + good, "record 101: a record starts with '@', but this line is 'x'."},
      {"@x\nACGT\n+\nII", "record 101 (x): the file ends in the middle of this record."},
      {as_fastq({{"x", std::string(201, 'A'), std::string(201, 'I')}}) + good,
       "record 101 (x): the read is longer than the limit of 200"},
  };
  for (const auto& [rest, words] : cases)
    check_refused({.first = {folder.write("in.fq", good + rest)}, .max_length = 200}, words);
  check_refused({{folder.write("page.fq", "<html>\n")}},
                "page.fq is not FASTQ, FASTA or BAM: it starts with '<html>'.");
  CHECK(contains(message_of(Exit::no_input, [&] { ReadReader({{folder.path("absent.fq")}}); }), "absent.fq"));
}

TEST_CASE("mates must agree in number and in name, apart from a closing mate number") {
  const TempFolder folder;
  std::vector<Read> first = random_reads(8, 200, 50, 60), second = first;
  const auto inputs = [&] {
    return ReadInputs{{folder.write("1.fq", as_fastq(first))}, {folder.write("2.fq", as_fastq(second))}};
  };
  first[10].header = "a/1 b", second[10].header = "a/2";
  first[11].header = "SRR1.7.1", second[11].header = "SRR1.7.2 c";
  check_reads(inputs(), interleave(first, second));
  first[150].header = "a7/1", second[150].header = "a8/2";
  check_refused(inputs(), "1.fq, record 151 (a7/1): its mate in " + folder.path("2.fq") + " is a8/2.");
  second.resize(120);
  check_refused(inputs(), "2.fq ends after 120 reads, but " + folder.path("1.fq") + " has more.");
  check_refused({.first = {folder.write("odd.fq", as_fastq({first[0], first[0], first[1]}))}, .interleaved = true},
                "odd number of reads, 3");
}

TEST_CASE("the OBF conformance files give HTSlib's qualities if valid, and are refused if not") {
  const std::optional<std::string> folder = corpus_file("reads/formats/obf");
  if (!folder) return;
  int checked = 0;
  for (const auto& entry : std::filesystem::directory_iterator(*folder)) {
    const std::string path = entry.path();
    if (entry.path().extension() != ".fastq") continue;
    INFO(path);
    ++checked;
    if (contains(path, "error_")) {
      check_refused({{path}}, ", record ");
      continue;
    }
    const std::vector<Read> reads = read_all({{path}}, quiet_options(devices().back()));
    CHECK(!reads.empty());
    const std::vector<Read> expected = read_with_htslib(path).value_or(reads);
    REQUIRE(reads.size() == expected.size());
    for (size_t index = 0; index < reads.size(); ++index) {
      CHECK(reads[index].qualities == expected[index].qualities);
      if (!contains(reads[index].bases, "U")) CHECK(reads[index].bases == expected[index].bases);
    }
  }
  CHECK(checked > 40);
}

}  // namespace warpseq::test
