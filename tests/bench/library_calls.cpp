// Calls one stage's library function several times in one process, as a user's program would for several samples.
#include <cstdio>
#include <functional>
#include <map>
#include <string>

#include "warpseq/align_score.hpp"
#include "warpseq/error.hpp"
#include "warpseq/hmmscan.hpp"
#include "warpseq/qc.hpp"
#include "warpseq/trim.hpp"

int main(int argc, char** argv) {
  using namespace warpseq;
  if (argc != 7) {
    std::fputs("usage: library-calls STAGE cpu|gpu THREADS CALLS FIRST SECOND\n", stderr);
    return static_cast<int>(Exit::usage);
  }
  const Device device = argv[2] == std::string("gpu") ? Device::gpu : Device::cpu;
  const RuntimeOptions runtime{.device = device, .threads = std::stoi(argv[3]), .quiet = true};
  const std::string first = argv[5], second = argv[6];

  std::map<std::string, std::function<void()>> calls;
  calls["qc"] = [&] { qc::run({.inputs = {first, second}, .output_folder = ".", .runtime = runtime}); };
  calls["trim"] = [&] {
    trim::run({.mates = {{.inputs = {first}, .output = "out1.fq.gz"}, {.inputs = {second}, .output = "out2.fq.gz"}},
               .runtime = runtime});
  };
  calls["map"] = [&] {
    align_score::run(
        align_score::MapOptions{.reference = first, .lanes = {{second}}, .output = "out.bam", .runtime = runtime});
  };
  calls["hmmscan"] = [&] {
    hmmscan::run({.profiles = first, .sequences = {second}, .table = "out.tbl", .runtime = runtime});
  };
  calls["search"] = [&] {
    align_score::SearchOptions options;
    options.queries = first;
    options.database = second;
    options.output = "out.tsv";
    options.runtime = runtime;
    align_score::run(options);
  };
  try {
    for (int left = std::stoi(argv[4]); left > 0; --left) calls.at(argv[1])();
  } catch (const Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return static_cast<int>(error.code());
  }
}
