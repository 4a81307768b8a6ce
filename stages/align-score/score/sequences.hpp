// The sequences of pairs and search, as codes.
#pragma once

#include <string>
#include <vector>

#include "libcore/io/fasta.hpp"
#include "stages/align-score/score/scoring.hpp"

namespace warpseq::align_score {

class SequenceFile : public FastaReader {
 public:
  /// Throws `Exit::bad_input` unless the file starts with a record.
  explicit SequenceFile(const std::string& path);

  /// Whether nine in ten residues at the file's start are A, C, G, T, U or N.
  [[nodiscard]] bool looks_like_dna() const;
  /// Guesses from the file's start and size: the text of one record, and of all, which is infinite for a pipe.
  [[nodiscard]] double record_bytes() const;
  [[nodiscard]] double expected_bytes() const { return expected_bytes_; }
  /// The share of the file that was taken, or a negative number.
  [[nodiscard]] double progress() const;

 private:
  double expected_bytes_;
};

/// Throws `Exit::bad_input`; `fault` follows the record's name.
[[noreturn]] void refuse_record(const FastaBlock& block, size_t record, const std::string& fault);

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

/// Where the records of a block lie among their codes, and their names.
struct RecordPlaces {
  std::vector<uint32_t> starts;  ///< of each record's codes, and the end of the last
  std::vector<std::string_view> names;

  [[nodiscard]] int length(size_t index) const { return static_cast<int>(starts[index + 1] - starts[index]); }
};

/// Writes the records' codes to the start of `room`, which is as large as their text, and returns that start.
/// Throws `Exit::bad_input`, naming the record.
Span<const uint8_t> encode(const FastaBlock& records, const ScoreTable& table, size_t longest, Span<uint8_t> room,
                           RecordPlaces& places);
/// Replaces `into` by the codes of a search's proteins.
void encode(const FastaBlock& records, const ScoreTable& table, CodedSequences& into);

}  // namespace warpseq::align_score
