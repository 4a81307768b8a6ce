// How two sequences of residue codes are scored.
#pragma once

#include "kernels/align/scoring.hpp"

namespace warpseq::score {

using align::GapCost;

inline constexpr int kCodes = 32;
/// The code beyond a sequence's end. It scores below 0 against every code.
inline constexpr uint8_t kPadding = kCodes - 1;
/// In DNA, the code after A, C, G and T. It matches nothing.
inline constexpr uint8_t kAmbiguousBase = 4;

// These keep every score within 29 bits. A search may have longer proteins, as its gaps cost less.
inline constexpr int kLongestSequence = 100'000, kLongestProtein = 1'000'000;
inline constexpr int kLargestSubstitution = 100;
inline constexpr int kLargestGapCost = 1000;

struct Scheme {
  const int8_t* matrix = nullptr;  ///< [target's code][query's code], `kCodes` by `kCodes`
  int letters = 0;                 ///< how many codes are in use
  int highest = 0;                 ///< in the matrix
  GapCost gap;
  int match = 0, mismatch = 0;  ///< if `match` is not 0, the codes are DNA's and the matrix holds only these scores
};

}  // namespace warpseq::score
