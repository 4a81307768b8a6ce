#include "libcore/io/fasta_bytes.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "libcore/io/fasta_bytes.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace warpseq::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Bytes = hn::CappedTag<uint8_t, ResidueCoder::kSlack>;

HWY_INLINE uint64_t bits_of(hn::Mask<Bytes> mask) {
  uint64_t bits = 0;
  hn::StoreMaskBits(Bytes(), mask, reinterpret_cast<uint8_t*>(&bits));
  return bits;
}

size_t find_marks(std::string_view text, size_t place, std::vector<size_t>& marks) {
  const Bytes tag;
  size_t line_ends = 0;
  for (; place + hn::Lanes(tag) <= text.size(); place += hn::Lanes(tag)) {
    const auto bytes = hn::LoadU(tag, reinterpret_cast<const uint8_t*>(&text[place]));
    line_ends += hn::CountTrue(tag, hn::Eq(bytes, hn::Set(tag, '\n')));
    for (uint64_t bits = bits_of(hn::Eq(bytes, hn::Set(tag, '>'))); bits != 0; bits &= bits - 1) {
      marks.push_back(place + lowest_bit(bits));
    }
  }
  for (; place < text.size(); ++place) {
    line_ends += text[place] == '\n' ? 1 : 0;
    if (text[place] == '>') marks.push_back(place);
  }
  return line_ends;
}

/// Each step closes up a vector over its first line feed, and stores all of its codes. If those are plain letters,
/// the next step need not wait for this one. If not, it keeps those before the odd byte, and looks at that one alone.
ResidueCoder::Result encode_lines(const ResidueCoder& coder, std::string_view lines, uint8_t* codes) {
  const Bytes tag;
  const auto first_half = hn::LoadDup128(tag, coder.letter_codes.data());
  const auto second_half = hn::LoadDup128(tag, coder.letter_codes.data() + 16);
  size_t count = 0;
  for (const char *place = lines.data(), *const end = place + lines.size(); place < end;) {
    const auto* const first = reinterpret_cast<const uint8_t*>(place);
    const size_t size = std::min<size_t>(hn::Lanes(tag), end - place);
    const size_t feed = std::countr_zero(bits_of(hn::Eq(hn::LoadU(tag, first), hn::Set(tag, '\n'))));
    const auto bytes = hn::IfThenElse(hn::FirstN(tag, feed), hn::LoadU(tag, first), hn::LoadU(tag, first + 1));
    const auto low = hn::And(bytes, hn::Set(tag, 15));
    const auto found = hn::IfThenElse(hn::TestBit(bytes, hn::Set(tag, 16)), hn::TableLookupBytes(second_half, low),
                                      hn::TableLookupBytes(first_half, low));
    hn::StoreU(found, tag, codes + count);
    const uint64_t plain = bits_of(hn::Eq(hn::And(bytes, hn::Set(tag, 0xc0)), hn::Set(tag, 0x40))) &
                           ~bits_of(hn::Eq(found, hn::Set(tag, ResidueCoder::kNoCode)));
    const size_t kept = std::countr_one(plain), letters = size - (feed < size ? 1 : 0);
    if (kept >= letters) [[likely]] {
      count += letters;
      place += size;
      continue;
    }
    count += kept;
    place += kept + (feed <= kept ? 1 : 0);
    if (const uint8_t code = coder.code_of[static_cast<uint8_t>(*place)]; code != ResidueCoder::kNoCode) {
      codes[count++] = code;
    } else if (!is_fasta_blank(*place)) {
      return {count, place};
    }
    ++place;
  }
  return {count, nullptr};
}

}  // namespace warpseq::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpseq {

HWY_EXPORT(find_marks);
HWY_EXPORT(encode_lines);

size_t find_record_marks(std::string_view text, size_t first, std::vector<size_t>& marks) {
  return HWY_DYNAMIC_DISPATCH(find_marks)(text, first, marks);
}

ResidueCoder::ResidueCoder(const std::array<uint8_t, 256>& codes) : code_of(codes) {
  for (size_t low = 0; low < letter_codes.size(); ++low) {
    letter_codes[low] = codes[0x40 + low] == codes[0x60 + low] ? codes[0x40 + low] : kNoCode;
  }
}

ResidueCoder::Result ResidueCoder::encode(std::string_view lines, uint8_t* codes) const {
  return HWY_DYNAMIC_DISPATCH(encode_lines)(*this, lines, codes);
}

}  // namespace warpseq
#endif
