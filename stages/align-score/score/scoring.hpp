#pragma once

#include <array>
#include <string>

#include "kernels/score/scheme.hpp"
#include "warpseq/align_score.hpp"

namespace warpseq::align_score {

/// An alphabet, its substitution scores and the gap costs.
struct ScoreTable {
  static constexpr uint8_t kNoCode = 255;

  std::string name;     ///< "BLOSUM62", a file's name, or "DNA"
  std::string letters;  ///< by code
  std::array<uint8_t, 256> code_of{};
  std::array<int8_t, size_t{score::kCodes} * score::kCodes> matrix{};
  score::GapCost gap;
  int match = 0, mismatch = 0;  ///< 0 unless this is DNA

  [[nodiscard]] uint8_t code(char letter) const { return code_of[static_cast<uint8_t>(letter)]; }
  [[nodiscard]] int score(int target, int query) const { return matrix[target * score::kCodes + query]; }
  /// For kernels, given where `matrix` lies in their memory.
  [[nodiscard]] score::Scheme scheme(const int8_t* matrix_there) const;
  /// For the log.
  [[nodiscard]] std::string describe() const;
};

/// What the sequences are if the options do not say. --match says DNA, unless there can be only proteins.
enum class Alphabet { dna, protein, only_protein };

/// Throws `Error`.
ScoreTable make_score_table(const PairScores& options, Alphabet alphabet);

}  // namespace warpseq::align_score
