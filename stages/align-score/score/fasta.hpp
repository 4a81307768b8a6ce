// FASTA in two steps: one thread at a time cuts the text into whole records, and any number parse them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "libcore/io/text_reader.hpp"
#include "stages/align-score/score/scoring.hpp"

namespace warpseq::align_score {

/// Consecutive records of a file.
struct FastaText {
  std::string file, text;
  std::vector<size_t> starts;  ///< of each record, and the text's end
  uint64_t first_index = 0;

  [[nodiscard]] size_t size() const { return starts.size() - 1; }
  /// Up to the first blank.
  [[nodiscard]] std::string_view name(size_t record) const;
  /// Throws `Exit::bad_input`; `fault` follows the record's name.
  [[noreturn]] void refuse(size_t record, const std::string& fault) const;
};

class FastaReader {
 public:
  /// Throws `Exit::bad_input` unless the file starts with a record.
  explicit FastaReader(const std::string& path);

  [[nodiscard]] const std::string& name() const { return reader_.file().name(); }
  /// Whether nine in ten residues at the file's start are A, C, G, T, U or N.
  [[nodiscard]] bool looks_like_dna() const { return dna_; }
  /// Guesses from the file's start and size: the text of one record, and of all, which is infinite for a pipe.
  [[nodiscard]] double record_bytes() const { return record_bytes_; }
  [[nodiscard]] double expected_bytes() const { return expected_bytes_; }
  /// Reads on until about `bytes` are at hand, and returns how many whole records are: none only at the file's end.
  size_t fill(size_t bytes);
  /// Moves the first `count` records at hand into `into`, whose memory it takes in return.
  void take(size_t count, FastaText& into);
  /// The share of the file that was taken, or a negative number.
  [[nodiscard]] double progress() const;

 private:
  TextReader reader_;
  std::string text_;
  std::vector<size_t> starts_;
  size_t searched_ = 0;
  uint64_t taken_records_ = 0, taken_bytes_ = 0;
  double expected_bytes_, record_bytes_ = 0;
  bool ended_ = false, dna_ = false;
};

struct CodedSequences {
  std::vector<uint8_t> codes;
  std::vector<uint32_t> starts{0};  ///< of each sequence, and the end of the last

  [[nodiscard]] size_t size() const { return starts.size() - 1; }
  [[nodiscard]] int length(size_t index) const { return static_cast<int>(starts[index + 1] - starts[index]); }
  [[nodiscard]] Span<const uint8_t> operator[](size_t index) const {
    return Span<const uint8_t>(codes).subspan(starts[index], length(index));
  }
  void add(Span<const uint8_t> sequence) {
    codes.insert(codes.end(), sequence.begin(), sequence.end());
    starts.push_back(static_cast<uint32_t>(codes.size()));
  }
};

/// Replaces `into` by the records' codes. Throws `Exit::bad_input`, naming the record.
void encode(const FastaText& records, const ScoreTable& table, CodedSequences& into);

}  // namespace warpseq::align_score
