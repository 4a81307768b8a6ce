#include "libcore/io/outputs.hpp"

#include <sys/stat.h>

#include <fstream>
#include <thread>

#include "libcore/io/text_reader.hpp"
#include "tests/unit/core/helpers.hpp"

namespace warpseq::test {

namespace fs = std::filesystem;

TEST_CASE("an output appears only on commit, in a folder that is made for it") {
  const TempFolder folder;
  Outputs outputs({});
  OutputFile& file = outputs.open(folder.path("new/out.txt"));
  file.set_trailer("!");
  file.write("whole");
  CHECK_FALSE(fs::exists(folder.path("new/out.txt")));
  outputs.commit();
  CHECK(read_file(folder.path("new/out.txt")) == "whole!");
}

TEST_CASE("without a commit an older file stays as it was, and nothing else is left") {
  const TempFolder folder;
  Outputs({}).open(folder.write("out.txt", "older")).write("newer");
  CHECK(read_file(folder.path("out.txt")) == "older");
  CHECK(std::distance(fs::directory_iterator(folder.path()), {}) == 1);
}

TEST_CASE("an output may be neither an input nor another output, under any name") {
  const TempFolder folder;
  fs::create_symlink(folder.write("in.fq", "reads"), folder.path("link.fq"));
  Outputs outputs({folder.path("in.fq")});
  CHECK(contains(message_of(Exit::usage, [&] { outputs.open(folder.path("link.fq")); }), "is also an input"));
  outputs.open(folder.path("out.fq"));
  CHECK(contains(message_of(Exit::usage, [&] { outputs.open(folder.path("./out.fq")); }), "two outputs"));
}

TEST_CASE("a pipe is written directly, and after a failure lacks its last byte and its trailer") {
  const TempFolder folder;
  REQUIRE(mkfifo(folder.path("pipe").c_str(), 0600) == 0);
  std::string received;
  {
    const std::jthread reader([&] { received = read_file(folder.path("pipe")); });
    Outputs outputs({});
    OutputFile& file = outputs.open(folder.path("pipe"));
    file.set_trailer("!");
    file.write("part");
  }
  CHECK(received == "par");
  CHECK(fs::is_fifo(folder.path("pipe")));
}

TEST_CASE("one program can read two pipes in step") {
  const TempFolder folder;
  REQUIRE(mkfifo(folder.path("1").c_str(), 0600) == 0);
  REQUIRE(mkfifo(folder.path("2").c_str(), 0600) == 0);
  size_t pairs = 0;
  {
    const std::jthread reader([&] {
      std::ifstream first(folder.path("1")), second(folder.path("2"));
      for (std::string line; std::getline(first, line) && std::getline(second, line);) ++pairs;
    });
    Outputs outputs({});
    OutputFile* const mates[] = {&outputs.open(folder.path("1")), &outputs.open(folder.path("2"))};
    std::string batch;
    for (int line = 0; line < 10'000; ++line) batch += std::string(499, 'A') + '\n';
    for (int round = 0; round < 16; ++round) mates[round % 2]->write(batch);
    outputs.commit();
  }
  CHECK(pairs == 80'000);
}

TEST_CASE("a report whose name ends in .gz is gzip") {
  const TempFolder folder;
  const std::string table(200'000, 't');
  Outputs outputs({});
  outputs.open(folder.path("table.gz")).write(table);
  outputs.commit();
  CHECK(read_file(folder.path("table.gz")).ends_with(kBgzfEnd));
  CHECK((TextReader(folder.path("table.gz")).next_line() == table));
}

TEST_CASE("a full disk names the output") {
  CHECK(message_of(Exit::output, [] { Outputs({}).open("/dev/full").write("x"); }) ==
        "cannot write /dev/full: No space left on device.");
}

}  // namespace warpseq::test
