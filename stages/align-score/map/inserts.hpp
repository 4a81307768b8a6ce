#pragma once

#include <optional>
#include <vector>

#include "kernels/align/pairing.hpp"
#include "warpseq/align_score.hpp"

namespace warpseq::align_score {

/// A library's insert sizes in each orientation that it has. With none, nothing is paired.
struct Inserts {
  std::optional<InsertSize> sizes[align::kOrientations];
};

/// Fits the sizes to the pairs that could be placed with confidence, leaving out outliers and rare orientations.
Inserts fit_inserts(Span<const align::Insert> observed);

/// The model for the kernels, with the table that its `bonuses` are to point at.
struct InsertTable {
  InsertTable(const Inserts& inserts, int match_score);

  align::InsertModel model;
  std::vector<int16_t> bonuses;
};

}  // namespace warpseq::align_score
