// A run's outputs of reads.
#pragma once

#include <deque>

#include "kernels/trim/jobs.hpp"
#include "libcore/io/batch_writer.hpp"
#include "libcore/io/fastq_text.hpp"
#include "libcore/io/read_reader.hpp"
#include "stages/trim/unaligned_bam.hpp"
#include "warpseq/trim.hpp"

namespace warpseq::trim {

/// Opens an output, unless it exists and the options forbid replacing it.
OutputFile& open_output(Outputs& outputs, const std::string& path, const FileOptions& options);

class Writers {
 public:
  /// What is known of the reads that will come.
  struct Source {
    const ReadReader& reader;
    const std::vector<std::string>& lanes;
    bool has_qualities;
  };

  /// Opens the outputs. Throws `Exit::usage` if they do not fit the input or each other.
  Writers(const Options& options, Source source, const format::Style& style, Outputs& outputs);

  [[nodiscard]] const Routes& routes() const { return routes_; }
  [[nodiscard]] bool wants_overlaps() const { return overlaps_ != format::kNoOutput; }
  /// Writes each read of a decided batch to its output. Synchronises the worker.
  void write(Worker& worker, const TrimReads& job);

 private:
  /// One output, or the numbered parts that it is split into.
  struct Stream {
    std::string path;
    Mates mates = Mates::single;
    bool split = false, fasta = false, bam = false, bgzf = false;
    std::deque<BatchWriter> parts;
    uint64_t written = 0;  ///< reads or pairs, when splitting by lines
    Gate gate;
  };

  struct Slice {
    BatchWriter* writer;
    size_t begin, end;
  };

  uint8_t add_stream(const std::string& path, Mates mates, bool split = false);
  void open_part(Stream& stream);
  std::vector<Slice> slice(Worker& worker, Stream& stream, const FastqText& text);

  const Options& options_;
  Source source_;
  format::Style style_;
  Outputs& outputs_;
  std::deque<Stream> streams_;
  std::string bam_header_;
  std::mutex opening_;
  Routes routes_;
  uint8_t overlaps_ = format::kNoOutput;
};

}  // namespace warpseq::trim
