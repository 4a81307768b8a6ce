#include "libcore/io/fasta.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "kernels/fastq/lone_return.hpp"

namespace warpseq {
namespace {

constexpr size_t kStartBytes = size_t{64} << 10;
/// Text is searched in steps that are still in the cache from being read.
constexpr size_t kStepBytes = size_t{256} << 10;

/// Skips eight bytes at a time while none is a space or below.
const char* find_blank(const char* place, const char* end) {
  constexpr uint64_t kEachByte = 0x0101010101010101;
  for (uint64_t word = 0; end - place >= 8; place += 8) {
    std::memcpy(&word, place, sizeof(word));
    const uint64_t low = (word - kEachByte * '!') & ~word & kEachByte * 0x80;
    if (low != 0) return std::find_if(place + lowest_bit(low) / 8, end, is_fasta_blank);
  }
  return std::find_if(place, end, is_fasta_blank);
}

}  // namespace

FastaRecord FastaBlock::operator[](size_t record) const {
  const char *const first = &text[starts[record]], *const end = &text[starts[record + 1]];
  if (record == 0 && continued) return {{}, {}, {first, end}, false};
  const auto is_space = [](char letter) { return letter == ' ' || letter == '\t'; };
  const char* const name = std::find_if_not(first + 1, end, is_space);
  const char* const name_end = find_blank(name, end);
  if (name_end == end || *name_end == '\n') return {{name, name_end}, {}, {std::min(name_end + 1, end), end}, false};
  const std::string_view rest(std::find_if_not(name_end, end, is_space), end), line = rest.substr(0, rest.find('\n'));
  return {{name, name_end},
          line.substr(0, line.find('\r')),
          rest.substr(std::min(line.size() + 1, rest.size())),
          holds_lone_return(line)};
}

uint64_t FastaBlock::line_of(const char* place) const { return first_line + std::count(text.data(), place, '\n'); }

FastaReader::FastaReader(const std::string& path, FastaRules rules) : reader_(path), rules_(rules) {
  skip_to_first_record();
  start_ = text_;
  ended_ = text_.empty();
  starts_.push_back(0);
}

void FastaReader::skip_to_first_record() {
  bool in_comment = false;
  while (text_.size() < kStartBytes && reader_.read(text_, kStartBytes)) {
    const auto first = std::ranges::find_if(text_, [&](char letter) {
      in_comment = letter != '\n' && (in_comment || (letter == '#' && rules_.leading_comments));
      line_number_ += letter == '\n' ? 1 : 0;
      return !in_comment && !is_fasta_blank(letter);
    });
    text_.erase(text_.begin(), first);
  }
}

std::string_view FastaReader::first_line() const {
  std::string_view line = start().substr(0, start_.find('\n'));
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

bool FastaReader::in_last_header(size_t place) const {
  if (continued_ && starts_.size() == 1) return false;
  return std::string_view(text_).substr(0, place).find('\n', starts_.back()) == std::string_view::npos;
}

void FastaReader::find_starts() {
  marks_.clear();
  line_ends_ += find_record_marks(text_, searched_, marks_);
  searched_ = text_.size();
  for (const size_t mark : marks_) {
    if (mark == 0) continue;
    if (text_[mark - 1] == '\n' || (rules_.starts_within_lines && !in_last_header(mark))) starts_.push_back(mark);
  }
}

size_t FastaReader::fill(size_t bytes) {
  if (!ended_ && text_.capacity() < bytes) text_.reserve(std::min(bytes, rules_.piece_bytes) + kStepBytes);
  while (!ended_ && !unfinished_) {
    find_starts();
    if (text_.size() >= bytes && starts_.size() > 1) break;
    if (starts_.size() == 1 && text_.size() > std::max<size_t>(rules_.piece_bytes, 1) &&
        (!in_last_header(text_.size()) || holds_lone_return(text_))) {
      // The byte that stays tells whether a '>' after it starts a line.
      starts_.push_back(text_.size() - 1);
      unfinished_ = true;
    } else if (!reader_.read(text_, std::clamp(bytes - std::min(bytes, text_.size()), kStartBytes, kStepBytes))) {
      starts_.push_back(text_.size());
      ended_ = true;
    }
  }
  const auto within = static_cast<size_t>(std::ranges::lower_bound(starts_, bytes) - starts_.begin());
  return std::min(std::max<size_t>(within, 1), starts_.size() - 1);
}

void FastaReader::take(size_t count, FastaBlock& block) {
  const size_t cut = starts_[count];
  block.file = name();
  block.first_index = taken_records_;
  block.first_line = line_number_;
  block.continued = continued_;
  block.unfinished = unfinished_ && count > 0;
  block.starts.assign(starts_.begin(), starts_.begin() + static_cast<ptrdiff_t>(count) + 1);
  block.text.clear();
  if (count == 0) return;
  block.text.swap(text_);
  text_.assign(block.text, cut);
  block.text.resize(cut);
  block.text.append(ResidueCoder::kSlack, '\n');

  continued_ = std::exchange(unfinished_, false);
  taken_records_ += continued_ ? 0 : count;
  taken_bytes_ += cut;
  line_number_ += std::exchange(line_ends_, 0);
  starts_.assign(1, 0);
  searched_ = 0;
  find_starts();
  line_number_ -= line_ends_;
  if (ended_ && !text_.empty()) starts_.push_back(text_.size());
}

bool FastaReader::next(size_t bytes, FastaBlock& block) {
  take(fill(bytes), block);
  return block.size() > 0;
}

}  // namespace warpseq
