#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "libcore/io/batch_writer.hpp"
#include "libcore/runtime/runtime.hpp"
#include "stages/hmmscan/formats.hpp"
#include "stages/hmmscan/patterns.hpp"

namespace warpseq::hmmscan {

/// All that was found for some queries: a chunk's sequences in a scan, and the whole library in a search.
struct Findings {
  std::vector<Hit> hits;
  std::vector<hmm::Passed> passed;  ///< for each query
};

/// The outputs of a run. One thread at a time may call it; it formats on threads of its own.
class Report {
 public:
  /// Opens the outputs. `profiles` may be filled later, but before the first call.
  Report(const Options& options, const Profiles& profiles, const PatternLibrary& patterns, int threads);

  [[nodiscard]] bool shows_alignments() const;
  /// Takes each chunk in input order, with its findings in a scan.
  void add_chunk(const Chunk& chunk, Findings& findings, std::vector<hmm::PatternMatch>& pattern_matches);
  /// Takes a search's findings, and commits the outputs.
  Result finish(Findings& findings, ReadCounts reads, const std::string& device);

 private:
  using Append = std::function<void(std::string&, const Query&)>;

  /// An output that has a part for each query.
  struct Listing {
    BatchWriter* file;
    Append append, append_header;
    std::string trailer;
  };

  BatchWriter* open(const std::string& path);
  void add_listing(const std::string& path, Append append, Append append_header, std::string trailer);
  /// The queries are the chunk's sequences, or without one the profiles.
  void write_queries(Findings& findings, const Chunk* chunk);
  void write_orfs(const Chunk& chunk);
  void write_patterns(const Chunk& chunk, std::vector<hmm::PatternMatch>& matches);
  void write_pattern_rows(std::string_view rows);
  void write_headers(const Query& first);
  void count(const std::vector<Hit>& hits);

  const Options& options_;
  const Profiles& profiles_;
  const PatternLibrary& patterns_;
  Runtime printers_;
  Outputs outputs_;
  std::deque<BatchWriter> writers_;  ///< for the outputs that grow with the input, and need quick compression
  std::vector<Listing> listings_;
  OutputFile *counts_file_, *json_file_;
  BatchWriter *orfs_file_, *patterns_file_;
  std::string* pattern_features_ = nullptr;  ///< they follow all domains in the GFF file
  bool has_headers_ = false, has_pattern_header_ = false;
  Result result_;
  std::vector<ProfileCount> counts_;
};

}  // namespace warpseq::hmmscan
