#include <array>

#include "libcore/cli/fail.hpp"
#include "libcore/io/fasta.hpp"
#include "stages/hmmscan/sequences.hpp"
#include "stages/hmmscan/words.hpp"

namespace warpseq::hmmscan {
namespace {

constexpr size_t kBlockBytes = size_t{256} << 10;

const std::array<uint8_t, 256> kCodeOf = [] {
  std::array<uint8_t, 256> codes{};
  codes.fill(ResidueCoder::kNoCode);
  for (uint8_t code = 0; code < hmm::kCodes; ++code) {
    codes[hmm::kSymbols[code]] = codes[lower_case(hmm::kSymbols[code])] = code;
  }
  codes['-'] = ResidueCoder::kNoCode;
  codes['.'] = codes['_'] = hmm::kGapCode;
  return codes;
}();

[[noreturn]] void refuse_dna(const std::string& file) {
  fail(Exit::bad_input, "{} holds DNA, not proteins; add --translate to search its six frames.", file);
}

class FastaFile {
 public:
  FastaFile(const std::string& path, ChunkMaker& chunks)
      : reader_(path, {.starts_within_lines = true}), chunks_(chunks) {}

  /// Adds its bytes to `done`, of about `total` in all files.
  void read(double& done, double total) {
    const std::string_view start = reader_.start();
    if (start.empty()) fail(Exit::bad_input, "{} holds no sequences.", reader_.name());
    if (start[0] == '@') refuse_dna(reader_.name());
    if (start[0] != '>') {
      refuse(reader_.line_number(),
             fmt::format("a FASTA file starts with '>', not '{}'", excerpt(reader_.first_line())));
    }
    while (reader_.next(kBlockBytes, block_)) {
      done += static_cast<double>(block_.starts.back());
      if (std::isfinite(total)) chunks_.set_progress(std::min(done / total, 0.99));
      codes_.resize(block_.text.size());
      for (size_t record = 0; record < block_.size(); ++record) add(block_[record]);
    }
    check_alphabet();
  }

 private:
  /// How many residues at the start of a file decide whether it is DNA.
  static constexpr size_t kSampleSize = 10'000;

  [[noreturn]] void refuse(uint64_t line, const std::string& cause) const {
    fail(Exit::bad_input, "{}, line {}: {}.", reader_.name(), with_commas(line), cause);
  }

  void add(const FastaRecord& record) {
    const auto header_line = [&] { return block_.line_of(record.name.data()); };
    if (record.has_lone_returns) refuse(header_line(), kOldLineEnds);
    if (record.name.empty()) refuse(header_line(), "a sequence has no name after its '>'");
    const auto [length, stray] = coder_.encode(record.lines, codes_.data());
    const Span<const uint8_t> codes(codes_.data(), length);
    if (stray == nullptr || length > kSampleSize) count_residues(codes);
    if (length > kMostResidues || (block_.unfinished && stray == nullptr)) {
      refuse(header_line(), fmt::format("protein {} is longer than the limit of {} residues", excerpt(record.name),
                                        with_commas(kMostResidues)));
    }
    if (stray != nullptr) {
      refuse(block_.line_of(stray),
             fmt::format("protein {} holds '{}', which is no amino acid{}", excerpt(record.name), excerpt({stray, 1}),
                         *stray == '-' ? "; remove the alignment's gaps" : ""));
    }
    chunks_.add(record.name, record.description.substr(0, record.description.find('\x01')), codes);
  }

  void count_residues(Span<const uint8_t> codes) {
    for (size_t index = 0; index < codes.size() && counted_ < kSampleSize; ++index) {
      ++counts_[codes[index]];
      if (++counted_ == kSampleSize) check_alphabet();
    }
  }

  void check_alphabet() const {
    const auto count = [&](char letter) { return counts_[kCodeOf[letter]]; };
    const std::array bases{count('A'), count('C'), count('G'), count('T') + count('U')};
    const size_t nucleotides = bases[0] + bases[1] + bases[2] + bases[3] + count('N');
    const bool varied = std::ranges::min(bases) > 0 || count('N') == kSampleSize;
    if (counted_ >= 20 && varied && nucleotides >= counted_ - counted_ / 20) refuse_dna(reader_.name());
  }

  FastaReader reader_;
  FastaBlock block_;
  ResidueCoder coder_{kCodeOf};
  ChunkMaker& chunks_;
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
