#pragma once

#include <string>
#include <vector>

#include "stages/align-score/index/index.hpp"
#include "warpseq/align_score.hpp"

namespace warpseq::align_score {

/// The files that belong to the reference that the user named. Those that do not exist have empty names.
struct ReferenceFiles {
  explicit ReferenceFiles(const MapOptions& options);

  /// Exact for an index file, and else a guess.
  [[nodiscard]] size_t index_bytes() const;
  /// Loads the index, or builds one. Throws `Exit::bad_input` if it was made from another FASTA file.
  [[nodiscard]] Index open_index(Runtime& runtime, double cpu_seconds) const;
  /// A flag for each contig that the .alt file names; empty without one.
  [[nodiscard]] std::vector<uint8_t> alternate_contigs(const Index& index) const;

  std::string fasta, index, alt;
  bool alt_was_named;  ///< one that merely lies beside the reference may be for a fuller assembly
};

}  // namespace warpseq::align_score
