#pragma once

#include <string>
#include <vector>

#include "kernels/seed/reference.hpp"

namespace warpseq::align_score {

/// A reference's forward strand, as read from FASTA.
struct Genome {
  static constexpr uint64_t kMaxBases = 16'000'000'000;

  std::vector<uint64_t> contig_begins{0};  ///< and the total length
  std::vector<uint64_t> name_offsets{0};
  std::string names;
  std::vector<seed::Stretch> stretches;
  std::vector<seed::Ambiguity> ambiguities;
  std::vector<uint64_t> bases;  ///< packed, with arbitrary ones in place of N and its like

  [[nodiscard]] uint64_t length() const { return contig_begins.back(); }
};

/// Throws `Exit::bad_input` for anything but DNA in contigs with names of their own.
Genome read_genome(const std::string& path);

}  // namespace warpseq::align_score
