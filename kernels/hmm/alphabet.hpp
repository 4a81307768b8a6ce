// The protein alphabet: 20 residues, 6 letters that stand for sets of them, and 3 symbols that match nothing.
#pragma once

#include <string_view>

#include "kernels/base/portable.hpp"

namespace warpseq::hmm {

/// A symbol's code is its place here.
inline constexpr std::string_view kSymbols = "ACDEFGHIKLMNPQRSTVWY-BJZOUX*~";
inline constexpr int kResidues = 20;
inline constexpr int kCodes = 29;
inline constexpr uint8_t kGapCode = 20;
/// Fills the room after a sequence's end.
inline constexpr uint8_t kPaddingCode = 28;

/// The residues that a code stands for, one bit each.
WARPSEQ_INLINE constexpr uint32_t members(int code) {
  switch (code) {
    case 21:
      return 1U << 2 | 1U << 11;  // B: D or N
    case 22:
      return 1U << 7 | 1U << 9;  // J: I or L
    case 23:
      return 1U << 3 | 1U << 13;  // Z: E or Q
    case 24:
      return 1U << 8;  // O: K
    case 25:
      return 1U << 1;  // U: C
    case 26:
      return (1U << kResidues) - 1;  // X
    default:
      return code < kResidues ? 1U << code : 0;
  }
}

/// How often each residue occurs in proteins at large.
WARPSEQ_INLINE float background(int residue) {
  constexpr float kFrequencies[kResidues] = {0.0787945F, 0.0151600F, 0.0535222F, 0.0668298F, 0.0397062F,
                                             0.0695071F, 0.0229198F, 0.0590092F, 0.0594422F, 0.0963728F,
                                             0.0237718F, 0.0414386F, 0.0482904F, 0.0395639F, 0.0540978F,
                                             0.0683364F, 0.0540687F, 0.0673417F, 0.0114135F, 0.0304133F};
  return kFrequencies[residue];
}

}  // namespace warpseq::hmm
