// FASTA in two steps: one thread at a time cuts the text into blocks of records, and any number parse them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "libcore/io/fasta_bytes.hpp"
#include "libcore/io/text_reader.hpp"

namespace warpseq {

struct FastaRecord {
  std::string_view name;         ///< the header's first word
  std::string_view description;  ///< the rest of it, without leading blanks or the line end
  std::string_view lines;        ///< all that follows the header, as `ResidueCoder` takes it
  bool has_lone_returns;         ///< the file's lines end in a carriage return alone, so the header has no end
};

/// Consecutive records of a file. A long record comes in pieces, of which all but the last fill a block each.
struct FastaBlock {
  std::string file, text;
  std::vector<size_t> starts{0};  ///< of each record, and the end of the last
  uint64_t first_index = 0, first_line = 1;
  bool continued = false;   ///< the first record is a later piece, and has only lines
  bool unfinished = false;  ///< the last record goes on in the next block

  [[nodiscard]] size_t size() const { return starts.size() - 1; }
  [[nodiscard]] FastaRecord operator[](size_t record) const;
  /// The line of the file, from 1, on which a place in `text` lies. It counts, so it is for messages.
  [[nodiscard]] uint64_t line_of(const char* place) const;
};

struct FastaRules {
  size_t piece_bytes = size_t{64} << 20;  ///< a record with more text may come in pieces
  bool starts_within_lines = false;       ///< any '>' outside a header starts a record, as in HMMER
  bool leading_comments = false;          ///< lines that start with '#' may precede the first record
};

/// Takes what `TextReader` takes, with LF or CRLF, blank lines, and with or without a last line end.
class FastaReader {
 public:
  explicit FastaReader(const std::string& path, FastaRules rules = {});

  [[nodiscard]] const std::string& name() const { return reader_.file().name(); }
  /// Some 64 KB from the first byte that is not blank. Unless that is '>', the file is empty or not FASTA, and the
  /// caller must go no further.
  [[nodiscard]] std::string_view start() const { return start_; }
  /// The first line of `start`, without its end.
  [[nodiscard]] std::string_view first_line() const;
  /// Of the first text that was not taken, from 1.
  [[nodiscard]] uint64_t line_number() const { return line_number_; }
  [[nodiscard]] uint64_t taken_bytes() const { return taken_bytes_; }

  /// Reads on until about `bytes` are at hand, and returns how many records are: none only at the file's end.
  size_t fill(size_t bytes);
  /// Of a record at hand.
  [[nodiscard]] size_t text_bytes(size_t record) const { return starts_[record + 1] - starts_[record]; }
  /// Moves the first `count` records at hand into `block`, whose memory it takes in return.
  void take(size_t count, FastaBlock& block);
  /// Both steps; false at the file's end.
  bool next(size_t bytes, FastaBlock& block);

 private:
  void skip_to_first_record();
  void find_starts();
  /// Whether `place` is on the header line of the last record found.
  [[nodiscard]] bool in_last_header(size_t place) const;

  TextReader reader_;
  FastaRules rules_;
  std::string start_, text_;
  std::vector<size_t> starts_, marks_;  ///< in `text_`: of the records, and of each '>' that was just found
  size_t searched_ = 0, line_ends_ = 0;
  uint64_t taken_records_ = 0, taken_bytes_ = 0, line_number_ = 1;
  bool ended_ = false, continued_ = false, unfinished_ = false;
};

}  // namespace warpseq
