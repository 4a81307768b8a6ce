// HMMER's profile files. Profiles that are accepted are then searched with, since odd numbers in one may harm only
// then. Input: a digit for the curated cutoffs to ask for, and the file.
#include "tests/fuzz/harness.hpp"
#include "warpseq/hmmscan.hpp"

namespace warpseq::fuzz {

void try_input(std::string_view input) {
  static const MemoryFile proteins(">p\nMKWCHYWCHYLLEWCHYXW*\n");
  const auto curated = static_cast<hmmscan::Curated>(take_choice(input, 4));
  const MemoryFile profiles(input);
  accepts([&] {
    const hmmscan::Result result = hmmscan::run({.profiles = profiles.path(),
                                                 .sequences = {proteins.path()},
                                                 .text = kNowhere,
                                                 .curated = curated,
                                                 .runtime = runtime_options()});
    require(result.hits <= result.profiles, "a profile hits a protein at most once");
  });
}

}  // namespace warpseq::fuzz
