#define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
#include "tests/unit/support/support.hpp"

#include <cstdlib>
#include <fstream>
#include <iostream>
#include <sstream>

#include "warpseq/error.hpp"

namespace warpseq::test {

const std::vector<Device>& devices() {
  static const std::vector<Device> found = []() -> std::vector<Device> {
    try {
      gpu::start_cards(1, 0);
      return {Device::cpu, Device::gpu};
    } catch (const Error& error) {
      if (std::getenv("WARPSEQ_REQUIRE_GPU") != nullptr) throw;
      std::cout << "SKIPPED: the GPU half of every test: " << error.what() << '\n';
      return {Device::cpu};
    }
  }();
  return found;
}

RuntimeOptions quiet_options(Device device, int threads, int batch_kib) {
  return {.device = device, .gpus = 1, .threads = threads, .batch_kib = batch_kib, .quiet = true, .command_line = ""};
}

void on_each_back_end(const std::function<void(Worker&)>& check) {
  for (const Device device : devices()) {
    Runtime runtime("test", quiet_options(device, 1), {.streams_per_gpu = 1});
    INFO("on the ", runtime.describe());
    runtime.visit_workers(check);
  }
}

std::optional<std::string> corpus_file(const std::string& relative_path) {
  const char* corpus = std::getenv("WARPSEQ_CORPUS");
  if (corpus != nullptr && *corpus != '\0') return std::filesystem::path(corpus) / relative_path;
  std::cout << "SKIPPED: a test of " << relative_path << ": WARPSEQ_CORPUS is not set\n";
  return std::nullopt;
}

TempFolder::TempFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "warpseq-test-XXXXXX";
  REQUIRE(mkdtemp(pattern.data()) != nullptr);
  folder_ = pattern;
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

std::string TempFolder::write(const std::string& name, const std::string& content) const {
  std::ofstream(path(name), std::ios::binary) << content;
  return path(name);
}

std::string read_file(const std::string& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return content.str();
}

}  // namespace warpseq::test
