#include "libcore/cli/command_line.hpp"

#include "libcore/io/outputs.hpp"
#include "tests/unit/core/helpers.hpp"

namespace warpseq::test {
namespace {

struct Parsed {
  explicit Parsed(const std::vector<std::string>& arguments) {
    CommandLine line("tool", "Tests.", "");
    line.add("READS", &reads, "").required();
    line.add("-l,--min_length", &length, "").range(0, 100);
    line.add("-T", &score, "");
    line.add("--cut-tail", &cut, "");
    line.add("-a,--adapter", &adapters, "");
    line.add_runtime(&runtime);
    REQUIRE(line.parse(arguments));
    length_given = line.given("-l");
  }

  std::vector<std::string> reads, adapters;
  int length = 15;
  std::optional<double> score;
  bool cut = false, length_given = false;
  RuntimeOptions runtime;
};

std::string refusal(const std::vector<std::string>& arguments) {
  return message_of(Exit::usage, [&] { Parsed{arguments}; });
}

}  // namespace

TEST_CASE("flags and arguments fill their targets in any order, and stay text") {
  const Parsed parsed(
      {"-a", "[AC]", "a b.fq", "-l20", "-", "--device=CPU", "-T", "-1e-3", "--adapter", "G,T", "[x,y]", "-l", "030"});
  CHECK(parsed.reads == std::vector<std::string>{"a b.fq", "-", "[x,y]"});
  CHECK(parsed.adapters == std::vector<std::string>{"[AC]", "G,T"});
  CHECK(parsed.length == 30);
  CHECK(parsed.score == -0.001);
  CHECK(parsed.runtime.device == Device::cpu);
  CHECK_FALSE(parsed.cut);
  CHECK(Parsed({"it's.fq", "--cut-tail"}).runtime.command_line == "tool 'it'\\''s.fq' --cut-tail");
}

TEST_CASE("a wrong flag or value is named") {
  CHECK(refusal({"in.fq", "--min_lenght", "3"}) == "there is no option --min_lenght. Did you mean --min_length?");
  CHECK(refusal({"in.fq", "-l", "1.5"}) == "--min_length takes a whole number, not '1.5'.");
  CHECK(refusal({"in.fq", "-l", "101"}) == "--min_length must lie between 0 and 100, not 101.");
  CHECK(refusal({"in.fq", "--device", "tpu"}) == "--device takes auto, cpu, gpu, not 'tpu'.");
  CHECK(refusal({}) == "READS is missing; see tool --help.");
}

TEST_CASE("a config file sets what the flags do not, as YAML or JSON, however it was saved") {
  const TempFolder folder;
  for (const char* text :
       {"\xef\xbb\xbfMin-Length: 40\r\n\r\ncut_tail: Yes\r\nadapter: [AC, GT]\r\nthreads: 3\r\n",
        "{\n\t\"min_length\": 40, \"cut-tail\": true,\n\t\"adapter\": [\"AC\", \"GT\"], \"threads\": 3}"}) {
    const Parsed parsed({"in.fq", "--threads", "5", "--config", folder.write("config", text)});
    CHECK((parsed.length == 40 && parsed.length_given && parsed.cut));
    CHECK(parsed.adapters == std::vector<std::string>{"AC", "GT"});
    CHECK(parsed.runtime.threads == 5);
  }
  CHECK(contains(message_of(Exit::usage, [&] { Outputs({}).open(folder.path("config")); }), "is also an input"));
}

TEST_CASE("a config file's mistake is named with its line") {
  const TempFolder folder;
  const auto refusal_of = [&](const char* text) {
    return refusal({"in.fq", "--config", folder.write("c.yaml", text)});
  };
  CHECK(contains(refusal_of("threads: 1\nmin_lenght: 3\n"),
                 "c.yaml, line 2: there is no key 'min_lenght'. Did you mean 'min_length'?"));
  CHECK(contains(refusal_of("threads: 1\nthreads: 2\n"), "line 2: threads is set twice."));
  CHECK(contains(refusal_of("\nthreads: [1\n"), "c.yaml, line "));
}

}  // namespace warpseq::test
