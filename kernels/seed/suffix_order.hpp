// The order of a text's suffixes. Long repeats would make comparisons slow, so a sample of the suffixes is ranked first
// (Karkkainen's difference cover): any two suffixes reach sampled ones after the same number of bases, fewer than
// `kPeriod`, and there the ranks decide.
#pragma once

#include <algorithm>

#include "kernels/seed/fm_index.hpp"

namespace warpseq::seed {

/// A suffix of the text in a word: its position, the base before it, and a sort key of some of its bases above both.
struct Suffix {
  static constexpr int kKeyShift = kRowBits + 2;
  static constexpr int kKeyBases = (64 - kKeyShift) / 2;

  static WARPSEQ_INLINE uint64_t at(const uint64_t* text, uint64_t position) {
    return uint64_t{base_at(text, static_cast<int64_t>(position) - 1)} << kRowBits | position;
  }
  /// With the first of `bases` as its key.
  static WARPSEQ_INLINE uint64_t with_key(uint64_t suffix, uint64_t bases) {
    constexpr uint64_t kRest = (1ULL << kKeyShift) - 1;
    return (bases & ~kRest) | (suffix & kRest);
  }
  static WARPSEQ_INLINE bool same_key(uint64_t one, uint64_t other) { return (one ^ other) >> kKeyShift == 0; }
  static WARPSEQ_HD uint64_t position(uint64_t suffix) { return suffix & kRowMask; }
  static WARPSEQ_HD uint64_t base_before(uint64_t suffix) { return suffix >> kRowBits & 3; }
};

struct SuffixOrder {
  /// The sample is the positions whose remainder by `kPeriod` is below `kRoot`, or a multiple of it.
  static constexpr uint64_t kRoot = 32, kPeriod = kRoot * kRoot, kSamplesPerPeriod = 2 * kRoot - 1;

  const uint64_t* text = nullptr;  ///< with `kTextPaddingWords` of zeros on both sides
  uint64_t length = 0;
  const uint32_t* ranks = nullptr;  ///< of the sample; without them, suffixes that share `kPeriod` bases are equal

  static WARPSEQ_HD bool is_sample(uint64_t position) { return position % kPeriod < kRoot || position % kRoot == 0; }
  static WARPSEQ_HD uint64_t sample_index(uint64_t position) {
    const uint64_t rest = position % kPeriod;
    return position / kPeriod * kSamplesPerPeriod + (rest < kRoot ? rest : kRoot - 1 + rest / kRoot);
  }

  [[nodiscard]] WARPSEQ_INLINE uint64_t bases_at(uint64_t position) const {
    return window_at(text, static_cast<int64_t>(position));
  }

  /// For two positions whose suffixes share `depth` bases.
  [[nodiscard]] WARPSEQ_INLINE bool is_less(uint64_t first, uint64_t second, uint64_t depth) const {
    const uint64_t distance = ranks != nullptr ? ((first - second) % kRoot - first) % kPeriod : kPeriod;
    for (; depth < distance; depth += kBasesPerWord) {
      const uint64_t one = bases_at(first + depth), other = bases_at(second + depth);
      if (one != other) return one < other;
    }
    if (ranks == nullptr) return false;
    if (std::max(first, second) + distance >= length) return first > second;
    return ranks[sample_index(first + distance)] < ranks[sample_index(second + distance)];
  }
};

/// The suffixes whose first `bases` bases, 8 at the most, make a number from `first` to before `last`.
struct Buckets {
  int bases;
  size_t first, last;
  bool sample_only;

  /// Calls `visit(position, 32 bases, bucket)` for those from `begin`, which starts a word, to `end`.
  template <class Visit>
  WARPSEQ_INLINE void for_suffixes(const uint64_t* text, uint64_t begin, uint64_t end, Visit visit) const {
    for (uint64_t word = begin; word < end; word += kBasesPerWord) {
      const uint64_t count =
          sample_only && !SuffixOrder::is_sample(word + 1) ? 1 : std::min<uint64_t>(+kBasesPerWord, end - word);
      const uint64_t own = text[word / kBasesPerWord], next = text[word / kBasesPerWord + 1];
      for (uint64_t marks = marks_in(own, next) & first_bases(static_cast<int>(count)); marks != 0;
           marks &= marks - 1) {
        const int shift = 62 - lowest_bit(marks);
        const uint64_t window = own << shift | next >> 1 >> (63 - shift);
        const size_t bucket = window >> (64 - 2 * bases);
        if (bucket - first < last - first) visit(word + shift / 2, window, bucket);
      }
    }
  }

 private:
  /// The lower bit of each base of `own` that may start one of the suffixes. Four positions at a time are held against
  /// the range by their first 15 bits, so that a pass over the text costs little.
  [[nodiscard]] WARPSEQ_INLINE uint64_t marks_in(uint64_t own, uint64_t next) const {
    constexpr uint64_t kLanes = 0x0001000100010001ULL, kTops = kLanes << 15;
    const int spare_bits = 16 - 2 * bases;
    const uint64_t lowest = (first << spare_bits >> 1) * kLanes, highest = (((last << spare_bits) - 1) >> 1) * kLanes;
    uint64_t marks = 0;
    for (int shift = 0; shift < 16; shift += 2) {
      const uint64_t keys = (own << shift | next >> 1 >> (63 - shift)) >> 1 & ~kTops;
      marks |= (((keys | kTops) - lowest) & ((highest | kTops) - keys) & kTops) >> (shift + 1);
    }
    return marks;
  }
};

}  // namespace warpseq::seed
