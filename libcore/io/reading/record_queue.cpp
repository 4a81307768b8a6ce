#include "libcore/io/reading/record_queue.hpp"

#include <optional>

#include "kernels/fastq/lone_return.hpp"
#include "libcore/cli/fail.hpp"
#include "libcore/io/text_reader.hpp"

namespace warpseq {
namespace {

std::string_view without_blanks(std::string_view line) { return line.substr(0, line.find_last_not_of(" \t\r") + 1); }

}  // namespace

/// Walks the whole lines of a text.
class RecordQueue::Lines {
 public:
  Lines(std::string_view text, bool last) : rest_(text), last_(last) {}

  /// The next line without trailing white space; none if it is not all here.
  std::optional<std::string_view> next() {
    const size_t end = rest_.find('\n');
    if (rest_.empty() || (end == std::string_view::npos && !last_)) return std::nullopt;
    whole_ = rest_.substr(0, end);
    rest_.remove_prefix(std::min(whole_.size() + 1, rest_.size()));
    return without_blanks(whole_);
  }
  /// The line that `next` gave, with its trailing white space.
  [[nodiscard]] std::string_view whole() const { return whole_; }
  [[nodiscard]] std::string_view rest() const { return rest_; }
  [[nodiscard]] bool last() const { return last_; }

 private:
  std::string_view rest_, whole_;
  bool last_;
};

void fail_at_record(const std::string& file, uint64_t record, std::string_view header, const std::string& cause) {
  const std::string name = excerpt(header.substr(0, header.find_first_of(" \t\r\n")));
  fail(Exit::bad_input, "{}, record {}{}: {}", file, with_commas(record + 1), name.empty() ? "" : " (" + name + ")",
       cause);
}

std::string too_long_cause(uint32_t max_length) {
  return fmt::format("the read is longer than the limit of {} bases.", with_commas(max_length));
}

void RecordQueue::refuse(std::string_view header, const std::string& cause) const {
  fail_at_record(file_.name(), parsed_, header.substr(std::min<size_t>(1, header.size())), cause);
}

void RecordQueue::check_length(std::string_view header, size_t length) const {
  if (length > max_length_) refuse(header, too_long_cause(max_length_));
}

void RecordQueue::append(std::string_view text, bool last) {
  partial_ += text;
  if (kind_ == 0) {
    if (partial_.size() < kByteOrderMark.size() && !last) return;
    if (partial_.starts_with(kByteOrderMark)) partial_.erase(0, kByteOrderMark.size());
    refuse_utf16(file_, partial_);
  }
  Lines lines(partial_, last);
  std::string_view rest;
  size_t whole_bytes = 0, whole_lines = 0;
  do {
    // Comment lines may stand before the first record.
    while (lines.rest().find_first_of(kind_ == 0 ? " \t\r\n#" : " \t\r\n") == 0) {
      Lines after = lines;
      const std::optional<std::string_view> line = after.next();
      if (!line || !(line->empty() || line->starts_with('#'))) break;
      lines = after;
    }
    rest = lines.rest();
    whole_bytes = text_.size();
    whole_lines = line_ends_.size();
  } while (parse_record(lines));
  text_.resize(whole_bytes);
  line_ends_.resize(whole_lines);
  partial_.erase(0, partial_.size() - rest.size());

  // A record's text is its bases, its qualities and its name, which may carry tags as long as they are.
  if (partial_.size() > 8 * size_t{max_length_} + (size_t{1} << 20)) refuse(partial_, too_long_cause(max_length_));
}

bool RecordQueue::parse_record(Lines& lines) {
  const std::string_view start = lines.rest();
  if (start.find_first_not_of(" \t\r") == std::string_view::npos) return false;
  if (kind_ == 0 && start[0] == '#' && !lines.last()) return false;
  if (kind_ == 0 && start[0] != '@' && start[0] != '>') {
    fail(Exit::bad_input, "{} is not FASTQ, FASTA or BAM: it starts with '{}'.", file_.name(),
         excerpt(start.substr(0, std::min<size_t>(start.find('\n'), 20))));
  }
  if (kind_ == 0) kind_ = start[0];
  if (start[0] != kind_) {
    refuse("",
           fmt::format("a record starts with '@', but this line is '{}'.", excerpt(start.substr(0, start.find('\n')))));
  }
  const std::optional<std::string_view> header = lines.next();
  if (!header) return false;
  if (holds_lone_return(*header)) refuse(*header, kBareCrCause);
  text_.append("@").append(lines.whole().substr(1));
  end_line();
  if (!(is_fasta() ? parse_fasta_body(lines, *header) : parse_fastq_body(lines, *header))) return false;
  ++parsed_;
  return true;
}

bool RecordQueue::parse_fastq_body(Lines& lines, std::string_view header) {
  const auto ran_out = [&] {
    if (lines.last()) refuse(header, "the file ends in the middle of this record. Is the download complete?");
    return false;
  };
  size_t start = text_.size();
  std::optional<std::string_view> line;
  while ((line = lines.next()) && !line->starts_with('+')) {
    if (line->starts_with('@')) refuse(header, "the '+' line after its bases is missing.");
    text_ += *line;
    check_length(header, text_.size() - start);
  }
  if (!line) {
    if (!lines.rest().starts_with('+'))
      check_length(header, text_.size() - start + without_blanks(lines.rest()).size());
    return ran_out();
  }
  const size_t length = text_.size() - start;
  end_line();
  text_ += line->size() == 1 ? *line : lines.whole();
  end_line();

  // A line of qualities may start with '@', so only their number tells where the record ends.
  start = text_.size();
  for (bool is_first = true; text_.size() - start < length; is_first = false) {
    if (!(line = lines.next())) return ran_out();
    const size_t before = text_.size() - start;
    if (before + line->size() > length) {
      const bool is_next_header = !is_first && line->starts_with('@');
      refuse(header, fmt::format("it has {} bases but {} qualities.", with_commas(length),
                                 with_commas(is_next_header ? before : before + line->size())));
    }
    text_ += *line;
  }
  end_line();
  return true;
}

bool RecordQueue::parse_fasta_body(Lines& lines, std::string_view header) {
  const size_t start = text_.size();
  while (!lines.rest().starts_with('>')) {
    const std::optional<std::string_view> line = lines.next();
    if (!line && lines.last()) break;
    check_length(header, text_.size() - start + line.value_or(without_blanks(lines.rest())).size());
    if (!line) return false;
    text_ += *line;
  }
  const size_t length = text_.size() - start;
  end_line();
  text_ += '+';
  end_line();
  text_.append(length, 'I');
  end_line();
  return true;
}

void RecordQueue::end_line() {
  text_ += '\n';
  line_ends_.push_back(text_.size());
}

void RecordQueue::pop(size_t records) {
  first_line_ += 4 * records;
  // The rest moves to the front only when it is the smaller half, which keeps the cost linear.
  if (first_line_ < line_ends_.size() - first_line_) return;
  const size_t dropped = start();
  text_.erase(0, dropped);
  line_ends_.erase(line_ends_.begin(), line_ends_.begin() + static_cast<std::ptrdiff_t>(first_line_));
  for (size_t& end : line_ends_) end -= dropped;
  first_line_ = 0;
}

std::string_view RecordQueue::text(size_t records) const {
  if (records == 0) return {};
  return std::string_view(text_).substr(start(), line_ends_[first_line_ + 4 * records - 1] - start());
}

void RecordQueue::copy_line_ends(Span<uint32_t> to) const {
  for (size_t line = 0; line < to.size(); ++line)
    to[line] = static_cast<uint32_t>(line_ends_[first_line_ + line] - start());
}

size_t RecordQueue::read_length(size_t record) const {
  return line_ends_[first_line_ + 4 * record + 1] - line_ends_[first_line_ + 4 * record] - 1;
}

}  // namespace warpseq
