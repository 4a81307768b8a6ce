#include "stages/align-score/score/sequences.hpp"

#include <algorithm>
#include <cmath>

#include "libcore/cli/fail.hpp"

namespace warpseq::align_score {
namespace {

constexpr size_t kSampleResidues = size_t{8} << 10;

void check_header(const FastaBlock& block, size_t index, const FastaRecord& record) {
  if (record.has_lone_returns) {
    refuse_record(block, index, "ends its lines with a lone carriage return; save the file with Unix line ends");
  }
  if (record.name.empty()) refuse_record(block, index, "has no name after its '>'");
}

[[noreturn]] void refuse_letter(const FastaBlock& block, size_t index, const ScoreTable& table,
                                ResidueCoder::Result stop) {
  const char* const advice = *stop.stray == '-'   ? "; remove the alignment's gaps"
                             : *stop.stray == '>' ? "; a line end is missing before it"
                             : table.match != 0   ? "; for proteins, give --matrix"
                                                  : "";
  refuse_record(block, index,
                fmt::format("holds '{}' at position {}, which is no letter of {}{}", excerpt({stop.stray, 1}),
                            with_commas(stop.count + 1), table.name, advice));
}

}  // namespace

void refuse_record(const FastaBlock& block, size_t record, const std::string& fault) {
  fail(Exit::bad_input, "{}, record {} ('{}') {}.", block.file, with_commas(block.first_index + record + 1),
       excerpt(block[record].name), fault);
}

SequenceFile::SequenceFile(const std::string& path) : FastaReader(path), expected_bytes_(estimate_text_bytes({path})) {
  if (start().empty()) fail(Exit::bad_input, "{} holds no sequences.", name());
  if (start()[0] == '@') fail(Exit::bad_input, "{} is FASTQ, but this command takes FASTA.", name());
  if (start()[0] != '>') {
    fail(Exit::bad_input, "{} is not FASTA: it starts with '{}', not '>'.", name(), excerpt(first_line()));
  }
  const FastaBlock first{name(), std::string(first_line()), {0, first_line().size()}};
  check_header(first, 0, first[0]);
}

bool SequenceFile::looks_like_dna() const {
  size_t residues = 0, bases = 0;
  bool in_header = false;
  for (const char letter : start()) {
    in_header = letter == '>' || (in_header && letter != '\n');
    const bool is_letter = (letter >= 'A' && letter <= 'Z') || (letter >= 'a' && letter <= 'z');
    if (in_header || !is_letter || residues == kSampleResidues) continue;
    ++residues;
    if (std::string_view("ACGTUNacgtun").find(letter) != std::string_view::npos) ++bases;
  }
  return residues > 0 && bases * 10 >= residues * 9;
}

double SequenceFile::record_bytes() const {
  return static_cast<double>(start().size()) / static_cast<double>(std::ranges::count(start(), '>'));
}

double SequenceFile::progress() const {
  return std::isfinite(expected_bytes_) ? std::min(static_cast<double>(taken_bytes()) / expected_bytes_, 0.99) : -1;
}

Span<const uint8_t> encode(const FastaBlock& records, const ScoreTable& table, size_t longest, Span<uint8_t> room,
                           RecordPlaces& places) {
  const ResidueCoder coder(table.code_of);
  places.starts.resize(records.size() + 1);
  places.names.resize(records.size());
  uint32_t count = 0;
  for (size_t index = 0; index < records.size(); ++index) {
    const FastaRecord record = records[index];
    check_header(records, index, record);
    const ResidueCoder::Result coded = coder.encode(record.lines, &room[count]);
    if (coded.stray != nullptr) refuse_letter(records, index, table, coded);
    if (coded.count > longest || records.unfinished) {
      refuse_record(records, index, fmt::format("is longer than the limit of {} residues", with_commas(longest)));
    }
    places.names[index] = record.name;
    places.starts[index + 1] = count += static_cast<uint32_t>(coded.count);
  }
  return room.first(count);
}

void encode(const FastaBlock& records, const ScoreTable& table, CodedSequences& into) {
  RecordPlaces places;
  into.codes.resize(records.text.size());
  into.codes.resize(encode(records, table, score::kLongestProtein, into.codes, places).size());
  into.starts = std::move(places.starts);
}

}  // namespace warpseq::align_score
