#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "libcore/io/pipe_buffer.hpp"

struct hFILE;
struct htsFile;

namespace warpseq {

/// A file, pipe or "-", opened and named by HTSlib.
class InputFile {
 public:
  enum class Compression { none, gzip, bgzf };
  enum class Format { text, alignments };  ///< alignments: SAM, BAM or CRAM

  /// Throws `Exit::no_input`, or `Exit::bad_input` for a compression other than gzip.
  explicit InputFile(const std::string& path);
  ~InputFile();
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;

  /// For messages: the path, or "standard input".
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] Compression compression() const { return compression_; }
  [[nodiscard]] Format format() const { return format_; }
  /// The size of a regular file.
  [[nodiscard]] std::optional<uint64_t> size() const { return size_; }

  /// How much of a range of raw bytes lies before the input's end. For a pipe it waits until they have come.
  [[nodiscard]] size_t available(uint64_t offset, size_t bytes) const;
  /// Fills `bytes` from a range that is available. Any number of threads may call these two at once.
  void read_at(uint64_t offset, Span<uint8_t> bytes) const;
  /// Lets a pipe drop what lies before `offset`.
  void discard_before(uint64_t offset) const;
  /// How far HTSlib's decoders have come in a regular file.
  [[nodiscard]] uint64_t decoded_bytes() const;
  /// Hands a stream of alignments to HTSlib's decoders. The caller closes the result. To them, a pipe that cannot be
  /// read just ends; `available` then throws.
  htsFile* decode();

 private:
  struct Closer {
    void operator()(hFILE* stream) const;
  };

  [[noreturn]] void fail_to_read(int error_number) const;

  std::string name_;
  int descriptor_ = -1;
  std::unique_ptr<hFILE, Closer> stream_;
  Compression compression_ = Compression::none;
  Format format_ = Format::text;
  std::optional<uint64_t> size_;
  std::shared_ptr<PipeBuffer> pipe_;
};

/// Whether the two names lead to one regular file.
bool same_regular_file(const std::string& one, const std::string& other);

/// Throws `Exit::no_input` now for a file that is opened later.
void require_readable(const std::string& path);

/// A rough size of the files' text once inflated, without opening them; infinity if one is a pipe.
double estimate_text_bytes(const std::vector<std::string>& paths);

}  // namespace warpseq
