#include "tests/fuzz/harness.hpp"

#include <fmt/core.h>
#include <htslib/hts_log.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "libcore/io/text.hpp"
#include "warpseq/error.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  hts_set_log_level(HTS_LOG_OFF);
  warpseq::fuzz::try_input(warpseq::text_of({data, size}));
  return 0;
}

namespace warpseq::fuzz {

unsigned take_choice(std::string_view& input, unsigned count) {
  if (input.empty()) return 0;
  const auto byte = static_cast<uint8_t>(input.front() - '0');
  input.remove_prefix(1);
  return byte % count;
}

std::string take_part(std::string_view& input) {
  std::string part(input.substr(0, input.find('\f')));
  input.remove_prefix(std::min(part.size() + 1, input.size()));
  return part;
}

bool is_packed(std::string_view reads) { return reads.starts_with("\x1f\x8b") || reads.starts_with("CRAM"); }

void require(bool holds, std::string_view promise) {
  if (holds) return;
  fmt::print(stderr, "a promise is broken: {}\n", promise);
  std::abort();
}

bool accepts(const std::function<void()>& action) {
  try {
    action();
    return true;
  } catch (const Error& error) {
    const std::string message = error.what();
    require(error.code() == Exit::usage || error.code() == Exit::bad_input, "a refusal blames the input: " + message);
    require(std::ranges::none_of(message, [](uint8_t letter) { return letter < ' '; }),
            "a refusal is one line without control characters: " + message);
    return false;
  }
}

RuntimeOptions runtime_options() { return {.device = Device::cpu, .threads = 1, .quiet = true}; }

Runtime& runtime() {
  static Runtime shared("fuzz", runtime_options(), {});
  return shared;
}

MemoryFile::MemoryFile(std::string_view content) : descriptor_(memfd_create("input", MFD_CLOEXEC)) {
  require(write(descriptor_, content.data(), content.size()) == std::ssize(content), "the input can be kept in memory");
}

MemoryFile::~MemoryFile() { close(descriptor_); }

}  // namespace warpseq::fuzz
