// DNA at two bits a base (A, C, G, T = 0 to 3), 32 to a word. The first base is the highest, so words sort as text.
#pragma once

#include "kernels/base/portable.hpp"

namespace warpseq::seed {

inline constexpr int kBasesPerWord = 32;
/// The lower bit of every base.
inline constexpr uint64_t kLowBits = 0x5555555555555555ULL;

/// Whether a letter of either case is A, C, G, T or U.
WARPSEQ_INLINE bool is_plain_base(uint8_t letter) {
  constexpr uint32_t kLetters = 1U << ('A' & 31) | 1U << ('C' & 31) | 1U << ('G' & 31) | 3U << ('T' & 31);
  return (kLetters >> (letter & 31) & 1) != 0;
}

WARPSEQ_INLINE uint32_t code_of_base(uint8_t letter) { return (letter >> 1 ^ letter >> 2) & 3; }

WARPSEQ_INLINE uint32_t base_at(const uint64_t* words, int64_t position) {
  return words[position >> 5] >> (62 - 2 * (position & 31)) & 3;
}

/// The 32 bases from `position` on. Reads the word after theirs even if it holds none of them.
WARPSEQ_INLINE uint64_t window_at(const uint64_t* words, int64_t position) {
  const int shift = 2 * static_cast<int>(position & 31);
  return words[position >> 5] << shift | words[(position >> 5) + 1] >> 1 >> (63 - shift);
}

WARPSEQ_INLINE uint64_t reverse_bases(uint64_t bases) {
#ifdef __CUDA_ARCH__
  bases = __brevll(bases);
  return (bases & kLowBits) << 1 | (bases >> 1 & kLowBits);
#else
  bases = __builtin_bswap64(bases);
  bases = (bases & 0x0f0f0f0f0f0f0f0fULL) << 4 | (bases >> 4 & 0x0f0f0f0f0f0f0f0fULL);
  return (bases & 0x3333333333333333ULL) << 2 | (bases >> 2 & 0x3333333333333333ULL);
#endif
}

/// The 32 bases that one meets going from the gap before `position`, in that order. Going left needs `position` > 0.
WARPSEQ_INLINE uint64_t bases_from(const uint64_t* words, int64_t position, bool leftwards) {
  if (!leftwards) return window_at(words, position);
  if (position >= kBasesPerWord) return reverse_bases(window_at(words, position - kBasesPerWord));
  return reverse_bases(words[0]) << 2 * (kBasesPerWord - position);
}

/// The lower bit of each base in which two words differ.
WARPSEQ_INLINE uint64_t differing_bases(uint64_t first, uint64_t second) {
  const uint64_t difference = first ^ second;
  return (difference | difference >> 1) & kLowBits;
}

/// Both bits of a word's first `count` bases, or of all; `count` is positive.
WARPSEQ_INLINE uint64_t first_bases(int count) { return count >= kBasesPerWord ? ~0ULL : ~(~0ULL >> 2 * count); }

/// Which base is the first with a bit set; `marks` is not 0.
WARPSEQ_INLINE int first_marked(uint64_t marks) { return (63 - highest_bit(marks)) >> 1; }

/// The lower bit of base `index`.
WARPSEQ_INLINE uint64_t mark_of(int index) { return 1ULL << (62 - 2 * index); }

}  // namespace warpseq::seed
