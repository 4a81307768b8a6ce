// The proteins to search, read or translated into chunks.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/hmm/model.hpp"
#include "warpseq/hmmscan.hpp"

namespace warpseq::hmmscan {

inline constexpr int kMostResidues = 1'000'000;

/// Where a translation lies in its DNA.
struct Frame {
  int strand = 0;           ///< 1 or -1; 0 for a protein that was given as such
  uint32_t first_base = 0;  ///< of its first codon, from 1

  /// The first and the last base of residues `from` to `to`, in the order of reading.
  [[nodiscard]] std::pair<int64_t, int64_t> bases(int from, int to) const {
    return {first_base + int64_t{3} * strand * (from - 1), first_base + strand * (int64_t{3} * to - 1)};
  }
  [[nodiscard]] char sign() const { return strand > 0 ? '+' : '-'; }
};

/// What the reports say of a sequence.
struct Sequence {
  uint64_t index = 0;  ///< in the whole input
  std::string name, description;
  int length = 0;
  Frame frame;
  size_t source_length = 0;  ///< how much of `name` is the name in the input

  [[nodiscard]] std::string_view source() const { return std::string_view(name).substr(0, source_length); }
};

/// Consecutive sequences of the input.
class Chunk {
 public:
  explicit Chunk(uint64_t first_index = 0) : first_index_(first_index) {}

  void add(std::string_view name, std::string_view description, Span<const uint8_t> codes, Frame frame = {});
  /// Adds one of another chunk's sequences.
  void add(const Chunk& other, size_t entry);
  /// Lists the targets; nothing is added afterwards.
  void finish();

  [[nodiscard]] size_t size() const { return entries_.size(); }
  [[nodiscard]] uint64_t first_index() const { return first_index_; }
  [[nodiscard]] uint64_t residues() const { return residues_; }
  [[nodiscard]] size_t bytes() const {
    return text_.size() + codes_.size() + size() * (sizeof(Entry) + sizeof(hmm::Target));
  }
  [[nodiscard]] Sequence sequence(size_t entry) const;
  [[nodiscard]] Span<const uint8_t> codes(size_t entry) const {
    return {codes_.data() + entries_[entry].codes, static_cast<size_t>(entries_[entry].length)};
  }
  [[nodiscard]] hmm::Targets targets() const { return {targets_, codes_}; }
  [[nodiscard]] uint32_t entry_of(uint32_t target) const { return entry_of_[target]; }

 private:
  struct Entry {
    size_t text;
    uint32_t name_length, description_length, codes;
    int length;
    Frame frame;
  };

  [[nodiscard]] std::string_view name(const Entry& entry) const { return {&text_[entry.text], entry.name_length}; }
  [[nodiscard]] std::string_view description(const Entry& entry) const {
    return {&text_[entry.text + entry.name_length], entry.description_length};
  }

  uint64_t first_index_, residues_ = 0;
  std::string text_;
  std::vector<Entry> entries_;
  std::vector<uint8_t> codes_;
  std::vector<hmm::Target> targets_;
  std::vector<uint32_t> entry_of_;
};

/// Gathers sequences into chunks of a given size, and hands each on as it fills.
class ChunkMaker {
 public:
  /// `deliver` also gets the share of the input that has been read, or a negative number.
  ChunkMaker(size_t most_residues, size_t most_sequences, std::function<void(Chunk, double)> deliver)
      : most_residues_(most_residues), most_sequences_(most_sequences), deliver_(std::move(deliver)) {}

  template <class... Arguments>
  void add(const Arguments&... arguments) {
    chunk_.add(arguments...);
    if (chunk_.residues() >= most_residues_ || chunk_.size() >= most_sequences_) flush();
  }
  void set_progress(double share) { progress_ = share; }
  void flush();

 private:
  size_t most_residues_, most_sequences_;
  std::function<void(Chunk, double)> deliver_;
  Chunk chunk_;
  double progress_ = -1;
};

/// Reads FASTA files by HMMER's rules. Throws `Exit::bad_input`, also for DNA.
void read_proteins(const std::vector<std::string>& paths, ChunkMaker& chunks);

struct ReadCounts {
  uint64_t all = 0, sampled = 0;
};

/// Throws `Exit::usage` for options that `translate_reads` could not follow.
void check_translation(const Options& options);
/// Reads `options.sequences` as DNA, and adds the stretches between stops in all six frames.
ReadCounts translate_reads(const Options& options, int threads, ChunkMaker& chunks);

}  // namespace warpseq::hmmscan
