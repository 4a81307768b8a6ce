#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "libcore/io/input_file.hpp"

struct inflate_state;

namespace warpseq {

/// A file's text from its start, on one thread. Gzip members of any kind are inflated and checked with ISA-L.
class SerialInflater {
 public:
  explicit SerialInflater(const InputFile& file);
  ~SerialInflater();
  SerialInflater(const SerialInflater&) = delete;
  SerialInflater& operator=(const SerialInflater&) = delete;

  /// Fills `text`, unless the file ends first, and returns the number of bytes.
  size_t read(Span<uint8_t> text);
  /// How many of the file's bytes are used up.
  [[nodiscard]] uint64_t position() const { return position_; }
  /// Whether the last member so far is a BGZF block with text, not the empty one that ends a whole file.
  [[nodiscard]] bool lacks_bgzf_end() const;

 private:
  size_t read_raw(Span<uint8_t> bytes);
  bool refill();
  bool start_member();

  const InputFile& file_;
  std::atomic<uint64_t> position_ = 0;
  std::unique_ptr<inflate_state> state_;
  std::vector<uint8_t> input_;
  bool in_member_ = false, in_bgzf_block_ = false;
};

[[noreturn]] void fail_cut_off_gzip(const InputFile& file);
[[noreturn]] void fail_damaged_gzip(const InputFile& file);

}  // namespace warpseq
