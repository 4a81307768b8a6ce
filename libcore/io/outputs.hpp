// Outputs that appear whole or not at all.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "libcore/io/pipe_writer.hpp"

namespace warpseq {

/// One output. A regular file grows under a hidden name until it is committed; a pipe, a device or "-" is written
/// directly. Every failure throws `Exit::output`.
class OutputFile {
 public:
  explicit OutputFile(const std::string& path);
  /// Removes the file unless it was committed.
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  /// As the user gave it.
  [[nodiscard]] const std::string& name() const { return name_; }
  /// Where the bytes are now, for a library that opens files itself.
  [[nodiscard]] const std::string& working_path() const { return working_path_; }
  [[nodiscard]] bool is_regular() const { return !final_path_.empty(); }
  /// The bytes written or reserved so far.
  [[nodiscard]] uint64_t size() const { return size_; }

  /// Appends; one thread at a time.
  void write(Span<const uint8_t> bytes);
  /// The same for a report or table, which becomes BGZF if the name asks for that.
  void write(std::string_view text);
  /// For a regular file: sets aside the next `bytes`, one thread at a time, and returns their offset.
  uint64_t reserve(size_t bytes);
  /// Fills what was reserved; any number of threads at once.
  void write_at(uint64_t offset, Span<const uint8_t> bytes) const;
  /// Bytes that end the output if, and only if, the run succeeds, such as BGZF's end-of-file block.
  /// A pipe with a trailer lags by one byte, so that any gzip reader sees an unfinished stream as cut off.
  void set_trailer(std::string_view trailer) { trailer_ = trailer; }
  /// Gives back the descriptor of a regular file that is complete, since a process may hold only so many.
  void finish();

 private:
  friend class Outputs;

  void append(Span<const uint8_t> bytes, bool last = false);
  /// A pipe may still be draining afterwards.
  void close();
  /// Gives a file its name, or waits for a pipe.
  void publish();
  void check(int error_number) const;
  [[noreturn]] void fail_to_write(int error_number) const;

  std::string name_, working_path_, final_path_, trailer_;
  std::vector<uint8_t> held_back_;
  int descriptor_ = -1;
  mutable std::mutex writing_;
  std::unique_ptr<PipeWriter> pipe_;
  uint64_t size_ = 0;
  bool published_ = false;
};

/// All outputs of a run.
class Outputs {
 public:
  /// `inputs` are the files that no output may replace; empty names are ignored.
  explicit Outputs(std::vector<std::string> inputs) : inputs_(std::move(inputs)) {}

  /// Opens an output, making its folder if need be. Throws `Exit::usage` if it is an input or another output.
  OutputFile& open(const std::string& path);
  /// Gives every output its name. Call it last, when nothing else can fail.
  void commit();

 private:
  std::vector<std::string> inputs_;
  std::deque<OutputFile> files_;
};

/// Whether the name ends in .gz, .bgz or .bam, in either case.
bool has_bgzf_extension(std::string_view path);

inline constexpr std::string_view kBgzfEnd{"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0\x1b\0\x03\0\0\0\0\0\0\0\0\0",
                                           28};

/// Makes a file that the whole process reads, such as its config, an input of all `Outputs`.
void protect_input(std::string path);

/// Removes the files of all uncommitted outputs. Safe in a signal handler.
void remove_unfinished_outputs() noexcept;

}  // namespace warpseq
