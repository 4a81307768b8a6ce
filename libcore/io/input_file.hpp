#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/base/portable.hpp"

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

  /// Fills `bytes` with the next raw bytes, unless the input ends first, and returns their number.
  size_t read(Span<uint8_t> bytes);
  /// Fills `bytes` from a range inside a regular file; any number of threads at once.
  void read_at(uint64_t offset, Span<uint8_t> bytes) const;
  /// How far `read` or HTSlib's decoders have come in a regular file.
  [[nodiscard]] uint64_t position() const;
  /// Hands the stream to HTSlib's decoders. The caller closes the result.
  htsFile* decode();

 private:
  struct Closer {
    void operator()(hFILE* stream) const;
  };

  [[noreturn]] void fail_to_read() const;

  std::string name_;
  int descriptor_ = -1;
  std::unique_ptr<hFILE, Closer> stream_;
  Compression compression_ = Compression::none;
  Format format_ = Format::text;
  std::optional<uint64_t> size_;
};

/// Throws `Exit::no_input` now for a file that is opened later.
void require_readable(const std::string& path);

/// A rough size of the files' text once inflated, without opening them; infinity if one is a pipe.
double estimate_text_bytes(const std::vector<std::string>& paths);

}  // namespace warpseq
