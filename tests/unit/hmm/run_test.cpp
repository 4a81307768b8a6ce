#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <random>
#include <thread>

#include "kernels/hmm/alphabet.hpp"
#include "stages/hmmscan/workspace.hpp"
#include "tests/unit/support/support.hpp"
#include "warpseq/hmmscan.hpp"

namespace warpseq::hmmscan {
namespace {

std::string profile_of(const std::string& name, const std::string& consensus) {
  std::string gaps;
  for (int residue = 0; residue < hmm::kResidues; ++residue) gaps += "  2.99573";
  gaps += "\n  0.02020  4.60517  4.60517  0.51083  0.91629  0.51083  0.91629\n";
  std::string text = fmt::format(
      "HMMER3/b\nNAME {}\nLENG {}\nALPH amino\nSTATS LOCAL MSV -11 0.7\nSTATS LOCAL VITERBI -12 0.7\n"
      "STATS LOCAL FORWARD -5 0.7\nHMM\nm->m\n{}",
      name, consensus.size(), gaps);
  for (size_t node = 0; node < consensus.size(); ++node) {
    text += std::to_string(node + 1);
    for (const char letter : hmm::kSymbols.substr(0, hmm::kResidues)) {
      text += letter == consensus[node] ? "  0.69315" : "  3.63759";
    }
    text.append(" - - -\n").append(gaps);
  }
  return text + "//\n";
}

TEST_CASE("a library that comes in parts, with pairs too long for a GPU, gives the results of the whole on a CPU") {
  std::mt19937 random(5);
  std::string library, proteins;
  for (int family = 0; family < 40; ++family) {
    std::string consensus(family == 3 ? 900 : 100 + random() % 100, ' ');
    for (char& letter : consensus) letter = hmm::kSymbols[random() % hmm::kResidues];
    library += profile_of(fmt::format("family{}", family), consensus);
    if (family % 9 == 3) proteins += fmt::format(">whole{}\n{}\n", family, consensus);
    if (family == 3) proteins += fmt::format(">start\n{}\n>end\n{}\n", consensus.substr(0, 800), consensus.substr(150));
  }
  const test::TempFolder folder;
  Options options;
  options.sequences = {folder.write("proteins.faa", proteins)};
  options.patterns = folder.write("prosite.dat", "ID   A; PATTERN.\nAC   P1;\nPA   N-{P}-[ST].\n//\n");
  options.gff = folder.path("out.gff");
  options.profiles = folder.write("whole.hmm", library);
  options.runtime = test::quiet_options(Device::cpu);
  const Result whole = run(options);
  const std::string expected = test::read_file(options.gff);
  REQUIRE(whole.hits == 7);
  REQUIRE(whole.pattern_matches > 0);

  options.profiles = folder.path("pipe");
  REQUIRE(mkfifo(options.profiles.c_str(), 0600) == 0);
  for (const Device device : test::devices()) {
    const std::jthread writer([&] {
      constexpr size_t kFirstPart = 1'500'000;
      std::ofstream pipe(options.profiles);
      pipe << library.substr(0, kFirstPart) << std::flush;
      std::this_thread::sleep_for(std::chrono::milliseconds(500));
      pipe << library.substr(kFirstPart);
    });
    options.runtime = test::quiet_options(device, 2, 2);
    run(options);
    CHECK(test::read_file(options.gff) == expected);
  }
}

TEST_CASE("threads that share a workspace never hold the same bytes, nor more than it has") {
  constexpr size_t kCapacity = 1 << 20;
  SharedWorkspace shared(kCapacity);
  std::atomic<size_t> held = 0, faults = 0;
  const auto borrow = [&](uint8_t mark) {
    std::mt19937 random(mark);
    for (int loan = 0; loan < 50; ++loan) {
      const size_t bytes = random() % (kCapacity * 3 / 4);
      shared.lend(bytes, [&](std::byte* memory) {
        faults += (held += bytes) > kCapacity ? 1 : 0;
        std::fill_n(memory, bytes, std::byte{mark});
        std::this_thread::yield();
        faults += bytes - std::count(memory, memory + bytes, std::byte{mark});
        held -= bytes;
      });
    }
  };
  std::vector<std::jthread> threads;
  for (uint8_t mark = 0; mark < 6; ++mark) threads.emplace_back(borrow, mark);
  threads.clear();
  CHECK(faults == 0);
}

}  // namespace
}  // namespace warpseq::hmmscan
