// Builds the table that kernels/trim/seeds.hpp looks up.
#pragma once

#include <vector>

#include "kernels/trim/adapter.hpp"

namespace warpseq::trim {

/// A `SeedTable` with its arrays.
struct SeedArrays {
  struct Index {
    std::vector<uint32_t> known, starts;
    std::vector<SeedIndex::Seed> seeds;
  };

  SeedTable table;  ///< without its spans
  Index whole, edge;
  std::vector<uint64_t> unseeded;
};

/// Empty if a table would not repay its use.
SeedArrays make_seed_table(const std::vector<Adapter>& adapters);

}  // namespace warpseq::trim
