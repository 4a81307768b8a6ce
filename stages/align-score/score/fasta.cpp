#include "stages/align-score/score/fasta.hpp"

#include <algorithm>
#include <cmath>

#include "libcore/cli/fail.hpp"

namespace warpseq::align_score {
namespace {

constexpr size_t kSampleBytes = size_t{64} << 10;
/// No record within the limit on residues needs this much text.
constexpr size_t kLongestRecordBytes = size_t{64} << 20;

bool is_blank(char letter) { return letter == ' ' || (letter >= '\t' && letter <= '\r'); }

std::string_view name_in(std::string_view record) {
  const auto* const start =
      std::find_if(record.begin() + 1, record.end(), [](char c) { return c != ' ' && c != '\t'; });
  return {start, std::find_if(start, record.end(), is_blank)};
}

[[noreturn]] void refuse_record(const std::string& file, uint64_t index, std::string_view name,
                                const std::string& fault) {
  fail(Exit::bad_input, "{}, record {} ('{}') {}.", file, with_commas(index + 1), excerpt(name), fault);
}

std::string_view checked_header(const std::string& file, uint64_t index, std::string_view record) {
  const std::string_view header = record.substr(0, record.find('\n')), name = name_in(header);
  if (header.find('\r') < header.find_last_not_of("\r \t")) {
    refuse_record(file, index, name, "ends its lines with a lone carriage return; save the file with Unix line ends");
  }
  if (name.empty()) refuse_record(file, index, name, "has no name after its '>'");
  return header;
}

std::string too_long() {
  return fmt::format("is longer than the limit of {} residues", with_commas(score::kLongestSequence));
}

bool is_mostly_dna(std::string_view text) {
  size_t residues = 0, bases = 0;
  bool in_header = false;
  for (const char letter : text) {
    in_header = letter == '>' || (in_header && letter != '\n');
    const bool is_letter = (letter >= 'A' && letter <= 'Z') || (letter >= 'a' && letter <= 'z');
    if (in_header || !is_letter || residues == kSampleBytes / 8) continue;
    ++residues;
    if (std::string_view("ACGTUNacgtun").find(letter) != std::string_view::npos) ++bases;
  }
  return residues > 0 && bases * 10 >= residues * 9;
}

}  // namespace

std::string_view FastaText::name(size_t record) const { return name_in(std::string_view(text).substr(starts[record])); }

void FastaText::refuse(size_t record, const std::string& fault) const {
  refuse_record(file, first_index + record, name(record), fault);
}

FastaReader::FastaReader(const std::string& path) : reader_(path), expected_bytes_(estimate_text_bytes({path})) {
  while (text_.size() < kSampleBytes && reader_.read(text_, kSampleBytes)) {
    text_.erase(text_.begin(), std::ranges::find_if_not(text_, is_blank));
  }
  if (text_.empty()) fail(Exit::bad_input, "{} holds no sequences.", name());
  if (text_[0] == '@') fail(Exit::bad_input, "{} is FASTQ, but this command takes FASTA.", name());
  if (text_[0] != '>') {
    fail(Exit::bad_input, "{} is not FASTA: it starts with '{}', not '>'.", name(),
         excerpt(text_.substr(0, text_.find('\n'))));
  }
  checked_header(name(), 0, text_);
  dna_ = is_mostly_dna(text_);
  record_bytes_ = static_cast<double>(text_.size()) / static_cast<double>(std::ranges::count(text_, '>'));
}

size_t FastaReader::fill(size_t bytes) {
  while (!ended_) {
    for (size_t at = text_.find('>', searched_); at != std::string::npos; at = text_.find('>', at + 1)) {
      if (at == 0 || text_[at - 1] == '\n') starts_.push_back(at);
    }
    searched_ = text_.size();
    if (text_.size() >= bytes && starts_.size() > 1) break;
    if (starts_.size() == 1 && text_.size() > kLongestRecordBytes) {
      refuse_record(name(), taken_records_, name_in(text_), too_long());
    }
    ended_ = !reader_.read(text_, std::max(bytes - std::min(bytes, text_.size()), kSampleBytes));
    if (ended_) starts_.push_back(text_.size());
  }
  const auto within = static_cast<size_t>(std::ranges::lower_bound(starts_, bytes) - starts_.begin());
  return std::min(within, starts_.size() - 1);
}

void FastaReader::take(size_t count, FastaText& into) {
  const size_t cut = starts_[count];
  const auto next = starts_.begin() + static_cast<ptrdiff_t>(count);
  into.file = name();
  into.first_index = taken_records_;
  into.starts.assign(starts_.begin(), next + 1);
  into.text.swap(text_);
  text_.assign(into.text, cut);
  into.text.resize(cut);
  starts_.erase(starts_.begin(), next);
  for (size_t& start : starts_) start -= cut;
  searched_ -= cut;
  taken_records_ += count;
  taken_bytes_ += cut;
}

double FastaReader::progress() const {
  return std::isfinite(expected_bytes_) ? std::min(static_cast<double>(taken_bytes_) / expected_bytes_, 0.99) : -1;
}

void encode(const FastaText& records, const ScoreTable& table, CodedSequences& into) {
  into.codes.resize(records.text.size());
  into.starts.assign(1, 0);
  uint8_t* const codes = into.codes.data();
  size_t count = 0;
  for (size_t record = 0; record < records.size(); ++record) {
    const std::string_view text(&records.text[records.starts[record]],
                                records.starts[record + 1] - records.starts[record]);
    const std::string_view header = checked_header(records.file, records.first_index + record, text);
    for (const char letter : text.substr(header.size())) {
      const uint8_t code = table.code(letter);
      if (code != ScoreTable::kNoCode) {
        codes[count++] = code;
      } else if (!is_blank(letter)) {
        const char* const advice = letter == '-'      ? "; remove the alignment's gaps"
                                   : letter == '>'    ? "; a line end is missing before it"
                                   : table.match != 0 ? "; for proteins, give --matrix"
                                                      : "";
        records.refuse(record,
                       fmt::format("holds '{}' at position {}, which is no letter of {}{}", excerpt({&letter, 1}),
                                   with_commas(count - into.starts.back() + 1), table.name, advice));
      }
    }
    if (count - into.starts.back() > score::kLongestSequence) records.refuse(record, too_long());
    into.starts.push_back(static_cast<uint32_t>(count));
  }
  into.codes.resize(count);
}

}  // namespace warpseq::align_score
