#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "libcore/io/input_file.hpp"

namespace warpseq {

class SerialInflater;

inline constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

/// Throws `Exit::bad_input` if the `start` of the file's text marks it as UTF-16.
void refuse_utf16(const InputFile& file, std::string_view start);

/// A plain or gzipped text file, read in order on one host thread: references, proteins, profiles. A byte-order mark
/// is skipped. Damaged or cut-off gzip data throws `Exit::bad_input`.
class TextReader {
 public:
  explicit TextReader(const std::string& path);
  ~TextReader();
  TextReader(const TextReader&) = delete;
  TextReader& operator=(const TextReader&) = delete;

  [[nodiscard]] const InputFile& file() const { return file_; }
  /// Appends up to about `bytes` of text to `text`; false if there was none left.
  bool read(std::string& text, size_t bytes);
  /// The next line without its LF, CRLF or CR, valid until the next call.
  std::optional<std::string_view> next_line();
  /// Of the line that `next_line` returned last, from 1.
  [[nodiscard]] uint64_t line_number() const { return line_number_; }

 private:
  bool append(std::string& text, size_t bytes);

  InputFile file_;
  std::unique_ptr<SerialInflater> inflater_;
  std::string buffer_;
  size_t position_ = 0;
  uint64_t line_number_ = 0;
};

}  // namespace warpseq
