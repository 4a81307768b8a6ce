// What the fuzz targets share. A target may accept its input, or refuse it as a user would see it refused. All else is
// a finding: a crash, a sanitizer's report, a hang, another exception, or a failed `require`.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "libcore/runtime/runtime.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

namespace warpseq::fuzz {

inline constexpr const char* kNowhere = "/dev/null";

/// Each target defines it.
void try_input(std::string_view input);

/// Removes the first byte of `input`, and returns a number below `count`; '0' gives 0, so that seeds stay readable.
unsigned take_choice(std::string_view& input, unsigned count);

/// Removes and returns what stands before the first form feed; all of `input` if there is none.
std::string take_part(std::string_view& input);

/// Whether reads are gzip, which has a target of its own, or CRAM, which is HTSlib's to decode.
bool is_packed(std::string_view reads);

/// Ends the program unless `holds`.
void require(bool holds, std::string_view promise);

/// False if `action` throws an `Error` that blames the input, in one line. Any other error is a finding.
bool accepts(const std::function<void()>& action);

/// One quiet CPU thread.
RuntimeOptions runtime_options();
Runtime& runtime();

/// A regular file that lives in memory.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view content);
  ~MemoryFile();
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;

  [[nodiscard]] std::string path() const { return "/proc/self/fd/" + std::to_string(descriptor_); }

 private:
  int descriptor_;
};

}  // namespace warpseq::fuzz
