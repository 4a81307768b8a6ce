#include "libcore/io/text_reader.hpp"

#include <algorithm>

#include "libcore/cli/fail.hpp"
#include "libcore/io/serial_inflater.hpp"

namespace warpseq {
namespace {

constexpr size_t kChunkBytes = size_t{1} << 16, kLongestLine = size_t{16} << 20;

}  // namespace

TextReader::TextReader(const std::string& path) : file_(path), inflater_(std::make_unique<SerialInflater>(file_)) {
  if (file_.format() == InputFile::Format::alignments) {
    fail(Exit::bad_input, "{} is SAM, BAM or CRAM, which does not fit here. Are the files in the right order?",
         file_.name());
  }
  append(buffer_, kByteOrderMark.size());
  if (buffer_ == kByteOrderMark) buffer_.clear();
  refuse_utf16(file_, buffer_);
}

TextReader::~TextReader() = default;

bool TextReader::append(std::string& text, size_t bytes) {
  const size_t used = text.size();
  text.resize(used + bytes);
  text.resize(used + inflater_->read({reinterpret_cast<uint8_t*>(&text[used]), bytes}));
  // Nothing else shows that FASTA was cut between two blocks. Reads are spared this, as bcl2fastq writes no end block.
  if (text.size() < used + bytes && inflater_->lacks_bgzf_end()) fail_cut_off_gzip(file_);
  return text.size() > used;
}

bool TextReader::read(std::string& text, size_t bytes) {
  const bool had_buffered = position_ < buffer_.size();
  text.append(buffer_, position_);
  buffer_.clear();
  position_ = 0;
  return append(text, bytes) || had_buffered;
}

std::optional<std::string_view> TextReader::next_line() {
  const auto end_from = [&](size_t start) {
    const auto is_end = [](char letter) { return letter == '\n' || letter == '\r'; };
    return static_cast<size_t>(std::find_if(&buffer_[start], &buffer_[buffer_.size()], is_end) - buffer_.data());
  };
  // The byte after the end has to be here too, since it may be the LF of a CRLF.
  size_t end = end_from(position_);
  for (bool more = true; more && end + 1 >= buffer_.size(); end = end_from(end)) {
    end -= position_;
    buffer_.erase(0, std::exchange(position_, 0));
    if (end > kLongestLine) {
      fail(Exit::bad_input, "{}, line {}: a line is longer than the limit of {} MiB. Is this the right file?",
           file_.name(), with_commas(line_number_ + 1), kLongestLine >> 20);
    }
    more = append(buffer_, kChunkBytes);
  }
  if (position_ == buffer_.size()) return std::nullopt;
  const std::string_view line(&buffer_[position_], end - position_);
  position_ = std::min(end + (buffer_.compare(end, 2, "\r\n") == 0 ? 2 : 1), buffer_.size());
  ++line_number_;
  return line;
}

void refuse_utf16(const InputFile& file, std::string_view start) {
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) {
    fail(Exit::bad_input, "{} was saved as UTF-16; save it as UTF-8 or ASCII.", file.name());
  }
}

}  // namespace warpseq
