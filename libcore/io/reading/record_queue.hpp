#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "libcore/io/input_file.hpp"

namespace warpseq {

/// The text of one file that waits on the host between batches: whole records, and then the start of the next.
///
/// This is also the lenient parser. Whatever is not plain four-line FASTQ comes through here, and is either rewritten
/// in that form (wrapped lines, blank lines, FASTA) or refused with its record and cause.
class RecordQueue {
 public:
  RecordQueue(const InputFile& file, uint32_t max_length) : file_(file), max_length_(max_length) {}

  /// Adds the file's next text; `last` if none follows. Throws `Exit::bad_input`.
  void append(std::string_view text, bool last);
  /// Makes room for a long queue, which saves moving it again and again.
  void reserve(size_t bytes) { text_.reserve(bytes); }
  /// Counts records that went to a batch without coming through here.
  void skip(size_t records) { parsed_ += records; }
  /// Drops the first `records`.
  void pop(size_t records);

  /// The whole records that wait.
  [[nodiscard]] size_t size() const { return (line_ends_.size() - first_line_) / 4; }
  /// The text of the first `records`.
  [[nodiscard]] std::string_view text(size_t records) const;
  /// Writes the line ends of the first `to.size() / 4` records, as offsets into their text.
  void copy_line_ends(Span<uint32_t> to) const;
  [[nodiscard]] size_t read_length(size_t record) const;
  /// The text after the last whole record.
  [[nodiscard]] std::string_view partial() const { return partial_; }
  [[nodiscard]] size_t bytes() const { return text(size()).size() + partial_.size(); }
  [[nodiscard]] bool is_fasta() const { return kind_ == '>'; }

 private:
  class Lines;

  bool parse_record(Lines& lines);
  bool parse_fastq_body(Lines& lines, std::string_view header);
  bool parse_fasta_body(Lines& lines, std::string_view header);
  void end_line();
  void check_length(std::string_view header, size_t length) const;
  [[noreturn]] void refuse(std::string_view header, const std::string& cause) const;
  [[nodiscard]] size_t start() const { return first_line_ == 0 ? 0 : line_ends_[first_line_ - 1]; }

  const InputFile& file_;
  uint32_t max_length_;
  std::string text_, partial_;
  std::vector<size_t> line_ends_;
  size_t first_line_ = 0;
  uint64_t parsed_ = 0;
  char kind_ = 0;  ///< '@' or '>', once the first record has been seen
};

/// Throws "FILE, record N (NAME): CAUSE". `record` counts from 0.
[[noreturn]] void fail_at_record(const std::string& file, uint64_t record, std::string_view header,
                                 const std::string& cause);
std::string too_long_cause(uint32_t max_length);
inline constexpr const char* kBareCrCause = "its lines end in a bare CR; save the file with LF or CRLF.";

}  // namespace warpseq
