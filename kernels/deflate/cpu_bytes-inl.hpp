// Vector comparisons of text for the CPU's parsers. Each may read 64 bytes from the addresses that it is given.
#if defined(WARPSEQ_DEFLATE_CPU_BYTES) == defined(HWY_TARGET_TOGGLE)
#ifdef WARPSEQ_DEFLATE_CPU_BYTES
#undef WARPSEQ_DEFLATE_CPU_BYTES
#else
#define WARPSEQ_DEFLATE_CPU_BYTES
#endif

#include <hwy/highway.h>

#include <algorithm>

#include "kernels/deflate/parse.hpp"

HWY_BEFORE_NAMESPACE();
namespace warpseq::deflate::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Bit i is `test` of byte i, for `kCount` bytes. `test` takes a tag and an offset, and returns a mask.
template <size_t kCount, class Test>
HWY_INLINE uint64_t test_bytes(Test test) {
  const hn::CappedTag<uint8_t, kCount> tag;
  uint64_t bits = 0;
  for (size_t at = 0; at < kCount; at += hn::Lanes(tag)) {
    uint64_t piece = 0;
    hn::StoreMaskBits(tag, test(tag, at), reinterpret_cast<uint8_t*>(&piece));
    bits |= piece << at;
  }
  return bits;
}

template <size_t kCount>
HWY_INLINE uint64_t equal_bytes(const uint8_t* left, const uint8_t* right) {
  return test_bytes<kCount>([&](auto tag, size_t at)
                                HWY_ATTR { return hn::Eq(hn::LoadU(tag, left + at), hn::LoadU(tag, right + at)); });
}

HWY_INLINE uint64_t find_byte(const uint8_t* text, uint8_t byte) {
  return test_bytes<64>([&](auto tag, size_t at)
                            HWY_ATTR { return hn::Eq(hn::LoadU(tag, text + at), hn::Set(tag, byte)); });
}

/// Which bytes are among `letters`, a set in the form of `kBaseLetters`.
template <class Tag>
HWY_INLINE auto is_among(Tag tag, hn::Vec<Tag> bytes, uint64_t letters) {
  const auto table = hn::BitCast(tag, hn::Set(hn::Repartition<uint64_t, Tag>(), letters));
  return hn::Eq(hn::TableLookupBytes(table, hn::And(bytes, hn::Set(tag, 7))), bytes);
}

template <size_t kCount>
HWY_INLINE uint64_t find_letters(const uint8_t* text, uint64_t letters) {
  return test_bytes<kCount>([&](auto tag, size_t at)
                                HWY_ATTR { return is_among(tag, hn::LoadU(tag, text + at), letters); });
}

/// A, C, G and T alone, in the form of `kBaseLetters`.
inline constexpr uint64_t kFourBases = 0x47'41'41'54'43'41'41'41;

HWY_INLINE uint64_t low_bits(uint32_t count) { return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1; }

/// How many of the `limit` bytes at `text` equal those `distance` before them.
HWY_INLINE uint32_t match_length(const uint8_t* text, uint32_t distance, uint32_t limit) {
  for (uint32_t length = 0; length < limit; length += 64) {
    const uint64_t unequal = ~equal_bytes<64>(text + length, text + length - distance);
    if (unequal != 0) return std::min(limit, length + lowest_bit(unequal));
  }
  return limit;
}

/// Writes `kCount` literal tokens.
template <size_t kCount>
HWY_INLINE void widen(const uint8_t* text, Token* tokens) {
  const hn::CappedTag<Token, kCount> tag;
  const hn::Rebind<uint8_t, decltype(tag)> bytes;
  for (size_t at = 0; at < kCount; at += hn::Lanes(tag)) {
    hn::StoreU(hn::PromoteTo(tag, hn::LoadU(bytes, text + at)), tag, tokens + at);
  }
}

}  // namespace warpseq::deflate::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
