// Parses FASTQ by its lines, with no search: a name repeats the name before it, bases are literals, four to a token,
// and qualities come in runs. Every match is verified, so a line that is taken for the wrong kind only costs size.
// Bound by instructions, and by the branch that ends each loop over runs.

#include <cstring>

#include "kernels/deflate/cpu.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/deflate/cpu_lines.cpp"
#include <hwy/foreach_target.h>

#include "kernels/deflate/cpu_bytes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace warpseq::deflate::HWY_NAMESPACE {
namespace {

HWY_INLINE uint64_t three_in_a_row(uint64_t bits) { return bits & bits >> 1 & bits >> 2; }

/// Writes the quad tokens of 64 bases.
HWY_INLINE void pack_quads(const uint8_t* text, Token* tokens) {
  const hn::CappedTag<uint32_t, 16> words;
  const hn::Repartition<uint8_t, decltype(words)> bytes;
  const hn::RebindToSigned<decltype(words)> signed_words;
  const hn::Rebind<Token, decltype(words)> narrow;
  for (size_t at = 0; at < 16; at += hn::Lanes(words)) {
    const auto codes = hn::And(hn::BitCast(words, hn::LoadU(bytes, text + 4 * at)), hn::Set(words, 0x06060606));
    const auto packed = hn::ShiftRight<24>(hn::Mul(codes, hn::Set(words, 0x00820820)));
    const auto quads = hn::Or(packed, hn::Set(words, kFirstQuadToken));
    hn::StoreU(hn::DemoteTo(narrow, hn::BitCast(signed_words, quads)), narrow, tokens + at);
  }
}

class LineParser {
 public:
  explicit LineParser(const uint8_t* block) : text_(block) {}

  /// Returns the end of the part's tokens.
  HWY_INLINE Token* parse(Segment part, Token* tokens) {
    at_ = part.begin;
    end_ = part.end;
    out_ = tokens;
    if (at_ == 0) literals_to(1);
    bool after_plus = false;
    for (uint32_t line = at_, stop = 0; line < end_; line = stop + 1) {
      const uint8_t first = text_[line];
      if (after_plus) {
        stop = line_end(line);
        after_plus = false;
      } else if (first == '+' && text_[line + 1] == '\n') {
        stop = line_end(line + 2);
        separator(line, stop);
      } else if (first == '@' || first == '+') {
        stop = line_end(line);
        name(line, stop);
        after_plus = first == '+';
        continue;
      } else {
        literals_to(line);
        bases();
        stop = line_end(at_);
        if (stop - at_ < 4) {
          literals_to(stop);
          continue;
        }
      }
      const Token* before = out_;
      runs(stop);
      quality_tokens_ += out_ - before;
    }
    literals_to(end_);
    return out_;
  }

  /// With those of any bases that are not in quads.
  [[nodiscard]] uint32_t quality_tokens() const { return quality_tokens_; }

 private:
  [[nodiscard]] HWY_INLINE uint32_t line_end(uint32_t from) const {
    for (; from < end_; from += 64) {
      const uint64_t newlines = find_byte(text_ + from, '\n');
      if (newlines != 0) return std::min(end_, from + lowest_bit(newlines));
    }
    return end_;
  }

  HWY_INLINE void literals_to(uint32_t stop) {
    const uint32_t count = stop - at_;
    widen<16>(text_ + at_, out_);
    for (uint32_t done = 16; done < count; done += 16) widen<16>(text_ + at_ + done, out_ + done);
    out_ += count;
    at_ = stop;
  }

  HWY_INLINE void match(uint32_t length, uint32_t distance) {
    *out_++ = length_token(length);
    *out_++ = distance_token(distance);
    at_ += length;
  }

  [[nodiscard]] HWY_INLINE bool can_reach(uint32_t distance) const { return distance <= std::min(at_, kMaxDistance); }

  /// Compares the line, with the newlines around it, to the last name, aligned at their starts and at their ends.
  HWY_INLINE void name(uint32_t line, uint32_t stop) {
    const uint32_t by_start = line - last_name_;
    const uint32_t by_end = stop - last_name_end_;
    const uint32_t limit = std::min(stop + 1, end_);
    last_name_ = line;
    last_name_end_ = stop;
    while (at_ < limit && can_reach(std::max(by_start, by_end))) {
      const uint32_t window = at_;
      const uint8_t* here = text_ + window;
      const uint64_t inside = low_bits(std::min(limit - window, 63U));
      const uint64_t like_start = equal_bytes<64>(here, here - by_start) & inside;
      const uint64_t like_end = equal_bytes<64>(here, here - by_end) & inside;
      for (uint64_t starts = three_in_a_row(like_start) | three_in_a_row(like_end); starts != 0;
           starts &= ~low_bits(at_ - window)) {
        const uint32_t offset = lowest_bit(starts);
        literals_to(window + offset);
        const uint32_t start_length = lowest_bit(~(like_start >> offset));
        const uint32_t end_length = lowest_bit(~(like_end >> offset));
        const uint32_t distance = start_length >= end_length ? by_start : by_end;
        uint32_t length = std::max(start_length, end_length);
        if (offset + length == 63)
          length += match_length(here + 63, distance, std::min(limit - at_, kMaxLength) - length);
        match(length, distance);
      }
      if (at_ < window + 61) literals_to(std::min(window + 61, limit));
    }
    literals_to(limit);
  }

  /// The plus line and the first qualities mostly repeat those of the last read.
  HWY_INLINE void separator(uint32_t line, uint32_t stop) {
    const uint32_t distance = line - last_separator_;
    last_separator_ = line;
    if (!can_reach(distance)) return;
    const uint32_t length = match_length(text_ + at_, distance, std::min(stop - at_, kMaxLength));
    if (length >= kMinLength) match(length, distance);
  }

  /// Takes whole quads, up to the first other letter or a long run, such as a two-colour instrument's tail of G.
  HWY_INLINE void bases() {
    for (;;) {
      const uint8_t* here = text_ + at_;
      if (equal_bytes<32>(here, here - 1) == low_bits(32)) return;
      const uint64_t others = ~(find_letters<64>(here, kFourBases) & low_bits(end_ - at_));
      pack_quads(here, out_);
      if (others != 0) {
        const uint32_t quads = lowest_bit(others) / 4;
        out_ += quads;
        at_ += 4 * quads;
        return;
      }
      out_ += 16;
      at_ += 64;
    }
  }

  /// Ends the run, if any, that began at `at_`.
  HWY_INLINE void run_to(uint32_t stop) {
    uint32_t length = stop - at_;
    while (HWY_UNLIKELY(length > kMaxLength)) {
      const uint32_t taken = std::min(kMaxLength, length - kMinLength);
      *out_++ = run_token(taken);
      length -= taken;
    }
    *out_ = run_token(length);
    out_ += length != 0;
    at_ = stop;
  }

  /// Whether a byte is in a run depends on two bytes to each side, so 64 comparisons settle 60 bytes.
  HWY_INLINE void runs(uint32_t stop) {
    uint64_t inside = ~uint64_t{3};
    for (uint32_t window = at_; window < stop; window += 60, inside = ~uint64_t{0}) {
      const uint8_t* here = text_ + window;
      const uint64_t starts =
          three_in_a_row(equal_bytes<64>(here - 2, here - 3) & inside & low_bits(stop - window + 2));
      const uint64_t covered = (starts | starts << 1 | starts << 2) >> 2;
      const uint64_t literals = ~covered & low_bits(std::min(stop - window, 60U));
      uint64_t ends = ~literals & literals << 1;
      for (uint64_t begins = literals & ~(literals << 1); begins != 0; begins &= begins - 1, ends &= ends - 1) {
        run_to(window + lowest_bit(begins));
        literals_to(window + lowest_bit(ends));
      }
    }
    run_to(stop);
  }

  /// A position so far before the block that no match reaches it.
  static constexpr uint32_t kNowhere = 1U << 31;

  const uint8_t* text_;
  uint32_t at_ = 0;  ///< the first byte without a token: a line's start, or the newline before it
  uint32_t end_ = 0;
  Token* out_ = nullptr;
  uint32_t quality_tokens_ = 0;
  uint32_t last_name_ = kNowhere;
  uint32_t last_name_end_ = kNowhere;
  uint32_t last_separator_ = kNowhere;
};

/// Of the 16-mers that start with CA, a sample that is the same in every copy of a sequence, the share seen before.
double repeated_share(Span<const uint8_t> block) {
  std::array<uint32_t, 2048> seen = {};
  uint32_t sampled = 0;
  uint32_t repeated = 0;
  for (const uint8_t* window = block.data(); window + 64 <= block.data() + block.size(); window += 48) {
    uint64_t starts = find_letters<64>(window, kFourBases);
    for (int span = 1; span < 16; span *= 2) starts &= starts >> span;
    starts &= find_byte(window, 'C') & find_byte(window, 'A') >> 1 & low_bits(48);
    for (; starts != 0; starts &= starts - 1) {
      uint64_t halves[2];
      std::memcpy(halves, window + lowest_bit(starts), sizeof(halves));
      const uint64_t hash = mix_bits(halves[0] + (halves[1] << 3));
      uint32_t& slot = seen[hash % seen.size()];
      repeated += slot == hash >> 32;
      slot = hash >> 32;
      ++sampled;
    }
  }
  return repeated / (sampled + 1.0);
}

}  // namespace

uint32_t find_parts(Span<const uint8_t> block, std::array<Part, kMaxSegments>& parts) {
  const uint32_t size = block.size();
  const uint32_t segments = divide_up(size, kSegmentBytes);
  const auto is_bases = [&](uint32_t cell) HWY_ATTR {
    return cell * kCellBytes >= size ||
           find_letters<kCellBytes>(block.data() + size_t{cell} * kCellBytes, kBaseLetters) == low_bits(kCellBytes);
  };
  // Only the cells that reach either end of a segment matter.
  std::array<uint32_t, kMaxSegments> base_cells = {};
  bool any_bases = false;
  for (uint32_t segment = 0; segment < segments; ++segment) {
    uint32_t cell = 0;
    while (cell < 32 && is_bases(32 * segment + cell)) ++cell;
    base_cells[segment] = low_bits(cell);
    any_bases |= cell == 32;
  }
  for (uint32_t segment = 0; any_bases && segment < segments; ++segment) {
    if (~base_cells[segment] == 0) continue;
    for (uint32_t cell = 31; is_bases(32 * segment + cell); --cell) base_cells[segment] |= 1U << cell;
  }

  uint32_t count = 0;
  for (uint32_t index = 0; index < segments; ++index) {
    const Segment segment = find_segment(base_cells.data(), index, size);
    if (count == 0 || parts[count - 1].is_bases != segment.is_bases) parts[count++] = {segment, 0};
    parts[count - 1].end = segment.end;
  }
  return count;
}

void parse_lines(const uint8_t* block, Span<Part> parts, Token* tokens) {
  LineParser parser(block);
  for (Part& part : parts) part.token_count = parser.parse(part, tokens + part.begin) - (tokens + part.begin);
}

Survey survey_fastq(Span<const uint8_t> block, Token* tokens) {
  std::array<Part, kMaxSegments> parts;
  const bool has_parts = HWY_NAMESPACE::find_parts(block, parts) > 1;
  const Segment sample = {0, std::min<uint32_t>(block.size(), 16 * 1024), false};
  LineParser parser(block.data());
  uint32_t quads = 0;
  for (const Token token : Span<const Token>(tokens, parser.parse(sample, tokens))) {
    quads += token >= kFirstQuadToken && token < kFirstRunToken;
  }
  const bool is_one_line = std::memchr(block.data(), '\n', sample.end) == nullptr;
  return {has_parts || parts[0].is_bases || is_one_line, parser.quality_tokens() / (4.0 * quads + 1),
          repeated_share(block)};
}

}  // namespace warpseq::deflate::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpseq::deflate {

HWY_EXPORT(find_parts);
HWY_EXPORT(parse_lines);
HWY_EXPORT(survey_fastq);

uint32_t find_parts(Span<const uint8_t> block, std::array<Part, kMaxSegments>& parts) {
  return HWY_DYNAMIC_DISPATCH(find_parts)(block, parts);
}

void parse_lines(const uint8_t* block, Span<Part> parts, Token* tokens) {
  HWY_DYNAMIC_DISPATCH(parse_lines)(block, parts, tokens);
}

Survey survey_fastq(Span<const uint8_t> block, Token* tokens) {
  return HWY_DYNAMIC_DISPATCH(survey_fastq)(block, tokens);
}

}  // namespace warpseq::deflate
#endif
