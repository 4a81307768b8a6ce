#include "libcore/io/text_reader.hpp"

#include "libcore/cli/fail.hpp"
#include "libcore/io/serial_inflater.hpp"

namespace warpseq {
namespace {

constexpr size_t kChunkBytes = size_t{1} << 18;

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
  size_t end = buffer_.find('\n', position_);
  while (end == std::string::npos) {
    buffer_.erase(0, std::exchange(position_, 0));
    const size_t searched = buffer_.size();
    if (!append(buffer_, kChunkBytes)) {
      if (buffer_.empty()) return std::nullopt;
      buffer_ += '\n';
    }
    end = buffer_.find('\n', searched);
  }
  std::string_view line(&buffer_[position_], end - position_);
  position_ = end + 1;
  ++line_number_;
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

void refuse_utf16(const InputFile& file, std::string_view start) {
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) {
    fail(Exit::bad_input, "{} was saved as UTF-16; save it as UTF-8 or ASCII.", file.name());
  }
}

}  // namespace warpseq
