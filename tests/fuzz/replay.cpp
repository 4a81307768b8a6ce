// Stands in for libFuzzer's main: gives each file that is named to the target, and reports it as libFuzzer does.
#include <fmt/core.h>

#include <fstream>
#include <iterator>
#include <vector>

#include "tests/fuzz/harness.hpp"

int main(int argc, char** argv) try {
  for (const char* path : std::vector<const char*>(argv + 1, argv + argc)) {
    fmt::print(stderr, "Running: {}\n", path);
    std::ifstream file(path, std::ios::binary);
    warpseq::fuzz::require(file.is_open(), "the file can be read");
    const std::vector<uint8_t> input(std::istreambuf_iterator<char>(file), {});
    LLVMFuzzerTestOneInput(input.data(), input.size());
    fmt::print(stderr, "Executed {}\n", path);
  }
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
