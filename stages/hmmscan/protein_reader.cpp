#include <array>

#include "libcore/cli/fail.hpp"
#include "libcore/io/text_reader.hpp"
#include "stages/hmmscan/sequences.hpp"
#include "stages/hmmscan/words.hpp"

namespace warpseq::hmmscan {
namespace {

constexpr uint8_t kNoCode = 255;

const std::array<uint8_t, 256> kCodeOf = [] {
  std::array<uint8_t, 256> codes{};
  codes.fill(kNoCode);
  for (uint8_t code = 0; code < hmm::kCodes; ++code) {
    codes[hmm::kSymbols[code]] = codes[lower_case(hmm::kSymbols[code])] = code;
  }
  codes['-'] = kNoCode;
  codes['.'] = codes['_'] = hmm::kGapCode;
  return codes;
}();

[[noreturn]] void refuse_dna(const std::string& file) {
  fail(Exit::bad_input, "{} holds DNA, not proteins; add --translate to search its six frames.", file);
}

class FastaFile {
 public:
  FastaFile(const std::string& path, ChunkMaker& chunks) : reader_(path), chunks_(chunks) {}

  /// Adds its bytes to `done`, of about `total` in all files.
  void read(double& done, double total) {
    const InputFile& file = reader_.file();

    while (const std::optional<std::string_view> line = reader_.next_line()) {
      done += static_cast<double>(line->size() + 1);
      if (std::isfinite(total)) chunks_.set_progress(std::min(done / total, 0.99));
      read_line(*line);
    }
    if (name_.empty()) fail(Exit::bad_input, "{} holds no sequences.", file.name());
    finish_record();
    check_alphabet();
  }

 private:
  /// How many residues at the start of a file decide whether it is DNA.
  static constexpr size_t kSampleSize = 10'000;

  [[noreturn]] void refuse(const std::string& cause) const {
    fail(Exit::bad_input, "{}, line {}: {}.", reader_.file().name(), with_commas(reader_.line_number()), cause);
  }

  void read_line(std::string_view line) {
    if (name_.empty()) {
      line = skip_blanks(line);
      if (line.starts_with('@')) refuse_dna(reader_.file().name());
      if (!line.empty() && line[0] != '>') refuse(fmt::format("a FASTA file starts with '>', not '{}'", excerpt(line)));
    }
    size_t length = codes_.size();
    codes_.resize(length + line.size());
    size_t place = 0;
    for (uint8_t* codes = codes_.data(); place < line.size(); ++place) {
      const uint8_t code = kCodeOf[static_cast<uint8_t>(line[place])];
      if (code != kNoCode) {
        codes[length++] = code;
      } else if (!is_blank(line[place])) {
        break;
      }
    }
    codes_.resize(length);
    if (length > kSampleSize) count_residues();
    if (length > kMostResidues) {
      refuse(fmt::format("protein {} is longer than the limit of {} residues", excerpt(name_),
                         with_commas(kMostResidues)));
    }
    if (place == line.size()) return;
    if (line[place] != '>') {
      refuse(fmt::format("protein {} holds '{}', which is no amino acid{}", excerpt(name_),
                         excerpt(line.substr(place, 1)), line[place] == '-' ? "; remove the alignment's gaps" : ""));
    }
    finish_record();
    start_record(line.substr(place + 1));
  }

  void start_record(std::string_view header) {
    if (trim(header).find('\r') != std::string_view::npos) {
      refuse(kOldLineEnds);
    }
    name_ = take_word(header);
    if (name_.empty()) refuse("a sequence has no name after its '>'");
    header = skip_blanks(header);
    description_ = header.substr(0, header.find_first_of("\r\x01"));
  }

  void finish_record() {
    if (name_.empty()) return;
    count_residues();
    chunks_.add(name_, description_, codes_);
    codes_.clear();
  }

  void count_residues() {
    for (size_t index = 0; index < codes_.size() && counted_ < kSampleSize; ++index) {
      ++counts_[codes_[index]];
      if (++counted_ == kSampleSize) check_alphabet();
    }
  }

  void check_alphabet() const {
    const auto count = [&](char letter) { return counts_[kCodeOf[letter]]; };
    const std::array bases{count('A'), count('C'), count('G'), count('T') + count('U')};
    const size_t nucleotides = bases[0] + bases[1] + bases[2] + bases[3] + count('N');
    const bool varied = std::ranges::min(bases) > 0 || count('N') == kSampleSize;
    if (counted_ >= 20 && varied && nucleotides >= counted_ - counted_ / 20) refuse_dna(reader_.file().name());
  }

  TextReader reader_;
  ChunkMaker& chunks_;
  std::string name_, description_;
  std::vector<uint8_t> codes_;
  std::array<size_t, hmm::kCodes> counts_{};
  size_t counted_ = 0;
};

}  // namespace

void read_proteins(const std::vector<std::string>& paths, ChunkMaker& chunks) {
  const double total = estimate_text_bytes(paths);
  double done = 0;
  for (const std::string& path : paths) {
    // A pipe cannot be opened twice.
    if (std::isfinite(total) && InputFile(path).format() == InputFile::Format::alignments) refuse_dna(path);
    FastaFile(path, chunks).read(done, total);
  }
}

}  // namespace warpseq::hmmscan
