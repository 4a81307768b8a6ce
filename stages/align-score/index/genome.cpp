#include "stages/align-score/index/genome.hpp"

#include <algorithm>
#include <array>
#include <unordered_set>

#include "libcore/cli/fail.hpp"
#include "libcore/io/text_reader.hpp"

namespace warpseq::align_score {
namespace {

/// A run of N this long ends a stretch. An alignment may pass a shorter one.
constexpr int64_t kMinGap = 10;
constexpr int64_t kMaxContigLength = INT32_MAX;

/// What each byte of a sequence line is: a base's code, an upper-case IUPAC letter, or one of these.
constexpr uint8_t kBlank = 4, kInvalid = 5;
constexpr std::array<uint8_t, 256> kMeanings = [] {
  std::array<uint8_t, 256> meanings{};
  meanings.fill(kInvalid);
  const auto set = [&](char letter, int meaning) {
    meanings[letter] = meanings[letter | 0x20] = static_cast<uint8_t>(meaning);
  };
  for (int code = 0; code < 4; ++code) set("ACGT"[code], code);
  for (const char letter : std::string_view("RYSWKMBDHVN")) set(letter, letter);
  set('U', 3);
  set('X', 'N');
  meanings[' '] = meanings['\t'] = kBlank;
  return meanings;
}();

class GenomeReader {
 public:
  explicit GenomeReader(const std::string& path) : reader_(path) {}

  Genome read() && {
    while (const std::optional<std::string_view> line = reader_.next_line()) {
      if (line->starts_with('>')) {
        end_contig();
        begin_contig(line->substr(1));
      } else if (!name_.empty()) {
        add_bases(*line);
      } else if (line->find_first_not_of(" \t") != std::string_view::npos) {
        fail(Exit::bad_input, "{} is neither FASTA nor a warpseq index: it starts with '{}', not with '>'.", file(),
             excerpt(*line));
      }
    }
    end_contig();
    if (length_ == 0) fail(Exit::bad_input, "{} holds no sequence.", file());
    if (genome_.stretches.empty()) fail(Exit::bad_input, "{} holds nothing but N.", file());
    if (length_ % seed::kBasesPerWord != 0) genome_.bases.push_back(word_ << 2 * (-length_ & 31));
    return std::move(genome_);
  }

 private:
  [[nodiscard]] const std::string& file() const { return reader_.file().name(); }
  [[noreturn]] void refuse(const std::string& cause) const {
    fail(Exit::bad_input, "{}, line {}: {}.", file(), with_commas(reader_.line_number()), cause);
  }

  void begin_contig(std::string_view header) {
    if (header.find('\r') != std::string_view::npos) refuse("its lines end in a bare carriage return; convert them");
    header.remove_prefix(std::min(header.find_first_not_of(" \t"), header.size()));
    name_ = header.substr(0, header.find_first_of(" \t"));
    if (name_.empty()) refuse("a contig has no name");
    if (name_[0] == '*' || name_[0] == '=' || std::ranges::any_of(name_, [](char c) { return c < '!' || c > '~'; })) {
      refuse(fmt::format("SAM does not allow the contig name '{}'", excerpt(name_)));
    }
    if (!seen_.insert(name_).second) refuse(fmt::format("a second contig is named '{}'", excerpt(name_)));
    stretch_begin_ = length_;
  }

  void end_contig() {
    if (name_.empty()) return;
    if (length_ == contig_begin()) fail(Exit::bad_input, "contig '{}' of {} has no bases.", excerpt(name_), file());
    end_run();
    end_stretch(length_);
    genome_.names += name_;
    genome_.name_offsets.push_back(genome_.names.size());
    genome_.contig_begins.push_back(length_);
  }

  [[nodiscard]] int64_t contig_begin() const { return static_cast<int64_t>(genome_.contig_begins.back()); }

  void add_bases(std::string_view line) {
    for (const char letter : line) {
      uint64_t meaning = kMeanings[static_cast<uint8_t>(letter)];
      if (meaning == kBlank) continue;
      if (meaning == kInvalid) {
        refuse(fmt::format("'{}' in contig '{}' is not a DNA base", excerpt({&letter, 1}), excerpt(name_)));
      }
      if (meaning == 'N') {
        ++run_;
      } else if (run_ > 0) {
        end_run();
      }
      if (meaning > 3) {
        if (meaning != 'N') add_ambiguity(length_, meaning);
        meaning = mix_bits(length_ + 1) >> 62;
      }
      word_ = word_ << 2 | meaning;
      if (++length_ % seed::kBasesPerWord == 0) genome_.bases.push_back(word_);
    }
    if (length_ - contig_begin() > kMaxContigLength) {
      refuse(fmt::format("contig '{}' is longer than BAM's limit of {} bases", excerpt(name_),
                         with_commas(kMaxContigLength)));
    }
    if (length_ > static_cast<int64_t>(Genome::kMaxBases)) refuse("the reference is longer than the limit of 16 Gb");
  }

  void add_ambiguity(int64_t position, uint64_t letter) {
    genome_.ambiguities.push_back({static_cast<uint64_t>(position) << 8 | letter});
  }

  /// Closes the run of N that ends here.
  void end_run() {
    if (run_ >= kMinGap) {
      end_stretch(length_ - run_);
      stretch_begin_ = length_;
    } else {
      for (int64_t position = length_ - run_; position < length_; ++position) add_ambiguity(position, 'N');
    }
    run_ = 0;
  }

  void end_stretch(int64_t end) {
    if (end == stretch_begin_) return;
    const bool ambiguous = !genome_.ambiguities.empty() && genome_.ambiguities.back().position() >= stretch_begin_;
    const auto contig = static_cast<uint32_t>(genome_.contig_begins.size() - 1);
    genome_.stretches.push_back({stretch_begin_, end, contig_begin(), contig, ambiguous});
  }

  TextReader reader_;
  Genome genome_;
  std::unordered_set<std::string> seen_;
  std::string name_;
  int64_t length_ = 0, stretch_begin_ = 0, run_ = 0;
  uint64_t word_ = 0;
};

}  // namespace

Genome read_genome(const std::string& path) { return GenomeReader(path).read(); }

}  // namespace warpseq::align_score
