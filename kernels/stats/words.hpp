// Text handled eight bytes at a time. Every function may read up to 15 bytes beyond either end of its range.
#pragma once

#include <algorithm>
#include <cstring>

#include "kernels/base/portable.hpp"

namespace warpseq {

inline constexpr int kPhredOffset = 33;

WARPSEQ_INLINE constexpr uint64_t every_byte(unsigned value) { return 0x0101010101010101ULL * value; }

/// The eight bytes at any address, the first one lowest.
WARPSEQ_INLINE uint64_t load_word(const uint8_t* at) {
#ifdef __CUDA_ARCH__
  const unsigned skew = reinterpret_cast<uintptr_t>(at) % 8;
  const auto* aligned = reinterpret_cast<const uint64_t*>(at - skew);
  return aligned[0] >> (8 * skew) | aligned[1] << 1 << (63 - 8 * skew);
#else
  uint64_t word = 0;
  std::memcpy(&word, at, sizeof word);
  return word;
#endif
}

WARPSEQ_INLINE uint64_t reverse_bytes(uint64_t word) {
#ifdef __CUDA_ARCH__
  return uint64_t{__byte_perm(word, 0, 0x0123)} << 32 | __byte_perm(word >> 32, 0, 0x0123);
#else
  return __builtin_bswap64(word);
#endif
}

/// A mask of a word's first `count` bytes; `count` is at least 1.
WARPSEQ_INLINE uint64_t first_bytes(int count) { return ~uint64_t{0} >> (64 - 8 * (count < 8 ? count : 8)); }

// These flag bytes, all under 128, in their top bits.
WARPSEQ_INLINE uint64_t nonzero_bytes(uint64_t word) {
  return ((word & every_byte(0x7f)) + every_byte(0x7f)) & every_byte(0x80);
}
WARPSEQ_INLINE uint64_t bytes_equal_to(uint64_t word, unsigned value) {
  return nonzero_bytes(word ^ every_byte(value)) ^ every_byte(0x80);
}
WARPSEQ_INLINE uint64_t bytes_under(uint64_t word, unsigned limit) {
  return ~((word | every_byte(0x80)) - every_byte(limit)) & every_byte(0x80);
}

WARPSEQ_INLINE int sum_bytes(uint64_t word) {
  constexpr uint64_t kEven = 0x00ff00ff00ff00ffULL;
  return static_cast<int>(((word & kEven) + (word >> 8 & kEven)) * 0x0001000100010001ULL >> 48);
}

/// Sums `count(position, mask)` over the words of a range, where `mask` covers the word's bytes within the range.
template <class Count>
WARPSEQ_INLINE auto sum_words(int begin, int end, Count count) {
  decltype(count(0, uint64_t{0})) sum{};
  for (; begin + 8 <= end; begin += 8) sum += count(begin, ~uint64_t{0});
  if (begin < end) sum += count(begin, first_bytes(end - begin));
  return sum;
}

WARPSEQ_INLINE int count_mismatches(const uint8_t* first, const uint8_t* second, int length) {
  return sum_words(0, length, [=](int at, uint64_t mask) {
    return count_ones(nonzero_bytes(load_word(first + at) ^ load_word(second + at)) & mask);
  });
}

WARPSEQ_INLINE constexpr uint8_t upper_case(uint8_t base) { return base >= 'a' ? base - 32 : base; }

/// A, C, T and G are 0 to 3, in either case.
WARPSEQ_INLINE constexpr unsigned base_code(uint8_t base) { return base >> 1 & 3; }
inline constexpr char kCodedBases[] = "ACTG";

/// The codes of eight bases, the first one lowest.
WARPSEQ_INLINE uint32_t pack_bases(uint64_t word) {
  const auto pack_four = [](uint32_t four) { return (four >> 1 & 0x03030303U) * 0x01041040U >> 24; };
  return pack_four(static_cast<uint32_t>(word)) | pack_four(static_cast<uint32_t>(word >> 32)) << 8;
}

WARPSEQ_INLINE uint64_t pack_32_bases(const uint8_t* bases) {
  const auto pack_16 = [](const uint8_t* at) {
    return pack_bases(load_word(at)) | pack_bases(load_word(at + 8)) << 16;
  };
  return pack_16(bases) | uint64_t{pack_16(bases + 16)} << 32;
}

/// Whether a letter is A, C, G or T, in either case.
WARPSEQ_INLINE constexpr bool is_called(uint8_t base) {
  return (1U << ('A' & 31) | 1U << ('C' & 31) | 1U << ('G' & 31) | 1U << ('T' & 31)) >> (base & 31) & 1;
}

/// In upper case; N for any other letter.
WARPSEQ_INLINE constexpr uint8_t complement(uint8_t base) {
  constexpr uint64_t kByCode = 'T' | 'G' << 8 | 'A' << 16 | 'C' << 24 | uint64_t{'N'} << 32;
  return static_cast<uint8_t>(kByCode >> (is_called(base) ? 8 * base_code(base) : 32));
}

/// The reverse complement of eight upper-case bases; N stays N.
WARPSEQ_INLINE uint64_t reverse_complement(uint64_t word) {
  const uint64_t is_a_or_t = ~word >> 1 & every_byte(1), is_c_or_g = word >> 1 & ~word >> 3 & every_byte(1);
  return reverse_bytes(word ^ is_a_or_t * ('A' ^ 'T') ^ is_c_or_g * ('C' ^ 'G'));
}

/// One term for each word of the range, so that the terms of its parts can be added in any order.
WARPSEQ_INLINE uint64_t hash_terms(const uint8_t* text, int begin, int end, uint64_t seed) {
  return sum_words(begin, end, [=](int at, uint64_t mask) {
    return mix_bits((load_word(text + at) & mask) ^ (seed + static_cast<uint64_t>(at)) * 0x9e3779b97f4a7c15ULL);
  });
}

}  // namespace warpseq
