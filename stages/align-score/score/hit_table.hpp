// BLAST's tabular format.
#pragma once

#include "libcore/io/batch_writer.hpp"
#include "stages/align-score/score/searcher.hpp"

namespace warpseq::align_score {

class HitTable {
 public:
  /// `format` is BLAST's: "6", "6 std qlen", or just the fields. Throws `Exit::usage`.
  explicit HitTable(const std::string& format);

  struct Search {
    const ScoreTable& table;
    const Queries& queries;
    uint64_t database_residues;
  };

  /// Aligns the hits, if a field needs that, and writes them. Returns their number. A few hits stay on the host.
  uint64_t write(Runtime& runtime, const Search& search, const std::vector<std::vector<Hit>>& hits,
                 BatchWriter& writer) const;

 private:
  std::vector<size_t> fields_;
};

}  // namespace warpseq::align_score
