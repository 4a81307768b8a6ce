#include "stages/align-score/index/genome.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <unordered_set>

#include "libcore/cli/fail.hpp"
#include "libcore/io/fasta.hpp"

namespace warpseq::align_score {
namespace {

/// A run of N this long ends a stretch. An alignment may pass a shorter one.
constexpr int64_t kMinGap = 10;
constexpr int64_t kMaxContigLength = INT32_MAX;
constexpr size_t kBlockBytes = size_t{256} << 10;

/// What each letter is: a base's code, or an upper-case IUPAC letter.
constexpr std::array<uint8_t, 256> kMeanings = [] {
  std::array<uint8_t, 256> meanings{};
  meanings.fill(ResidueCoder::kNoCode);
  const auto set = [&](char letter, int meaning) {
    meanings[letter] = meanings[letter | 0x20] = static_cast<uint8_t>(meaning);
  };
  for (int code = 0; code < 4; ++code) set("ACGT"[code], code);
  for (const char letter : std::string_view("RYSWKMBDHVN")) set(letter, letter);
  set('U', 3);
  set('X', 'N');
  return meanings;
}();

/// The word of the next 32 meanings, if all are plain bases.
std::optional<uint64_t> plain_word(const uint8_t* meanings) {
  uint64_t word = 0, all = 0;
  for (int first = 0; first < seed::kBasesPerWord; first += 4) {
    uint32_t four = 0;
    std::memcpy(&four, meanings + first, sizeof(four));
    all |= four;
    // The product's top byte holds the four codes, the first one highest.
    word = word << 8 | four * 0x40100401U >> 24;
  }
  return (all & 0xfcfcfcfc) == 0 ? std::optional(word) : std::nullopt;
}

class GenomeReader {
 public:
  explicit GenomeReader(const std::string& path) : reader_(path, {.piece_bytes = kBlockBytes}) {}

  Genome read() && {
    if (!reader_.start().empty() && !reader_.start().starts_with('>')) {
      fail(Exit::bad_input, "{} is neither FASTA nor a warpseq index: it starts with '{}', not with '>'.", file(),
           excerpt(reader_.first_line()));
    }
    while (reader_.next(kBlockBytes, block_)) {
      meanings_.resize(block_.text.size());
      for (size_t index = 0; index < block_.size(); ++index) {
        const FastaRecord record = block_[index];
        if (index > 0 || !block_.continued) {
          end_contig();
          begin_contig(record);
        }
        add_lines(record.lines);
      }
    }
    end_contig();
    if (length_ == 0) fail(Exit::bad_input, "{} holds no sequence.", file());
    if (genome_.stretches.empty()) fail(Exit::bad_input, "{} holds nothing but N.", file());
    if (length_ % seed::kBasesPerWord != 0) genome_.bases.push_back(word_ << 2 * (-length_ & 31));
    return std::move(genome_);
  }

 private:
  [[nodiscard]] const std::string& file() const { return reader_.name(); }
  [[noreturn]] void refuse(const std::string& cause) const {
    fail(Exit::bad_input, "{}, line {}: {}.", file(), with_commas(block_.line_of(place_)), cause);
  }

  void begin_contig(const FastaRecord& record) {
    place_ = record.name.data();
    if (record.has_lone_returns) refuse("its lines end in a bare carriage return; convert them");
    name_ = record.name;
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

  void add_lines(std::string_view lines) {
    const auto [count, stray] = coder_.encode(lines, meanings_.data());
    place_ = stray != nullptr ? stray : lines.data();
    if (stray != nullptr) {
      refuse(fmt::format("'{}' in contig '{}' is not a DNA base", excerpt({stray, 1}), excerpt(name_)));
    }
    for (size_t done = 0; done < count;) {
      const bool starts_word = length_ % seed::kBasesPerWord == 0 && run_ == 0 && done + seed::kBasesPerWord <= count;
      if (const auto word = starts_word ? plain_word(&meanings_[done]) : std::nullopt) {
        genome_.bases.push_back(*word);
        length_ += seed::kBasesPerWord;
        done += seed::kBasesPerWord;
      } else {
        add_base(meanings_[done++]);
      }
    }
    if (length_ - contig_begin() > kMaxContigLength) {
      refuse(fmt::format("contig '{}' is longer than BAM's limit of {} bases", excerpt(name_),
                         with_commas(kMaxContigLength)));
    }
    if (length_ > static_cast<int64_t>(Genome::kMaxBases)) refuse("the reference is longer than the limit of 16 Gb");
  }

  void add_base(uint64_t meaning) {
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

  FastaReader reader_;
  FastaBlock block_;
  const char* place_ = nullptr;  ///< in the block, of what a message is about
  ResidueCoder coder_{kMeanings};
  std::vector<uint8_t> meanings_;
  Genome genome_;
  std::unordered_set<std::string> seen_;
  std::string name_;
  int64_t length_ = 0, stretch_begin_ = 0, run_ = 0;
  uint64_t word_ = 0;
};

}  // namespace

Genome read_genome(const std::string& path) { return GenomeReader(path).read(); }

}  // namespace warpseq::align_score
