// Copies the valid SAM tags in a read's comment into its record. Anything else there, such as Illumina's
// "1:N:0:ACGT", is left out.
#pragma once

#include <algorithm>
#include <bit>

#include "kernels/bam/sinks.hpp"

namespace warpseq::bam {

/// Reads the numbers of a tag's value.
class NumberReader {
 public:
  WARPSEQ_HD explicit NumberReader(Span<const uint8_t> text) : at_(text.data()), end_(at_ + text.size()) {}

  [[nodiscard]] WARPSEQ_HD bool done() const { return at_ == end_; }
  WARPSEQ_HD bool take(uint8_t wanted) {
    const bool found = !done() && *at_ == wanted;
    at_ += found;
    return found;
  }

  WARPSEQ_HD bool integer(int64_t lowest, int64_t highest, int64_t& value) {
    const bool negative = sign();
    double digits = 0;
    if (add_digits(digits) == 0 || digits > 1e10) return false;
    value = static_cast<int64_t>(negative ? -digits : digits);
    return value >= lowest && value <= highest;
  }

  /// Gives the float's bits.
  WARPSEQ_HD bool real(int64_t& bits) {
    const bool negative = sign();
    double value = 0;
    const int whole_digits = add_digits(value), decimals = take('.') ? add_digits(value) : 0;
    int64_t exponent = 0;
    if (whole_digits + decimals == 0 || ((take('e') || take('E')) && !integer(-99, 99, exponent))) return false;
    exponent -= decimals;
    double scale = 1;
    for (int64_t left = exponent < 0 ? -exponent : exponent; left > 0; --left) scale *= 10;
    value = exponent < 0 ? value / scale : value * scale;
    if (!(value < 3.402823567e38)) return false;
    bits = std::bit_cast<uint32_t>(static_cast<float>(negative ? -value : value));
    return true;
  }

 private:
  WARPSEQ_HD bool sign() { return !take('+') && take('-'); }
  WARPSEQ_HD int add_digits(double& value) {
    int count = 0;
    for (; !done() && *at_ >= '0' && *at_ <= '9'; ++count) value = value * 10 + (*at_++ - '0');
    return count;
  }

  const uint8_t *at_, *end_;
};

template <class Sink>
WARPSEQ_HD bool put_array(Sink& sink, Span<const uint8_t> text) {
  if (text.empty()) return false;
  const uint8_t type = text[0], lower = type | 0x20;
  const int width = lower == 'c' ? 1 : lower == 's' ? 2 : lower == 'i' || type == 'f' ? 4 : 0;
  const int64_t range = int64_t{1} << 8 * width, lowest = type == lower ? -range / 2 : 0;
  sink.put(type);
  const size_t count_at = sink.size;
  put_integer(sink, 0, 4);
  NumberReader numbers(text.subspan(1));
  uint32_t count = 0;
  for (int64_t value = 0; numbers.take(','); ++count) {
    if (!(type == 'f' ? numbers.real(value) : numbers.integer(lowest, lowest + range - 1, value))) return false;
    put_integer(sink, value, width);
  }
  sink.rewrite_word(count_at, count);
  return width != 0 && numbers.done();
}

/// Returns false, having put rubbish, unless `field` is a valid tag.
template <class Sink>
WARPSEQ_HD bool put_text_tag(Sink& sink, Span<const uint8_t> field) {
  const uint8_t type = field[3];
  const Span<const uint8_t> text = field.subspan(5);
  NumberReader numbers(text);
  int64_t value = 0;
  if (type == 'i') {
    if (!numbers.integer(INT32_MIN, UINT32_MAX, value)) return false;
    put_integer_tag(sink, field[0], field[1], value);
    return numbers.done();
  }
  put_tag(sink, field[0], field[1], type);
  if (type == 'B') return put_array(sink, text);
  if (type == 'f') {
    const bool valid = numbers.real(value) && numbers.done();
    put_integer(sink, value, 4);
    return valid;
  }
  for (const uint8_t letter : text) {
    const bool hex = (letter >= '0' && letter <= '9') || (letter >= 'A' && letter <= 'F');
    if (letter < ' ' || letter > '~' || (type == 'H' && !hex)) return false;
    sink.put(letter);
  }
  if (type == 'A') return text.size() == 1 && text[0] != ' ';
  sink.put(0);
  return type == 'Z' || (type == 'H' && text.size() % 2 == 0);
}

/// Whether the tag describes an alignment, and so is ours to write or to leave out.
WARPSEQ_INLINE bool is_alignment_tag(uint8_t first, uint8_t second) {
  constexpr char kTags[] = "NMMDASXSSAMCMQXAXKPGms";
  for (size_t index = 0; index + 1 < sizeof kTags; index += 2) {
    if (first == kTags[index] && second == kTags[index + 1]) return true;
  }
  return false;
}

/// `comment` starts with the space or tab after the name, and tabs part its fields. Of tags with one name, the first
/// is kept. RG is kept only with `keep_group`; returns whether there was one.
template <class Sink>
WARPSEQ_HD bool put_comment_tags(Sink& sink, Span<const uint8_t> comment, bool keep_group) {
  const auto is_letter = [](uint8_t letter) { return (letter | 0x20) >= 'a' && (letter | 0x20) <= 'z'; };
  bool has_group = false;
  for (size_t begin = 1, end = 1; begin < comment.size(); begin = ++end) {
    while (end < comment.size() && comment[end] != '\t') ++end;
    const Span<const uint8_t> field = comment.subspan(begin, end - begin);
    if (field.size() < 5 || field[2] != ':' || field[4] != ':' || !is_letter(field[0])) continue;
    if (!is_letter(field[1]) && (field[1] < '0' || field[1] > '9')) continue;
    const bool is_group = field[0] == 'R' && field[1] == 'G';
    bool unwanted = is_alignment_tag(field[0], field[1]) || (is_group && !keep_group);
    for (size_t at = 1; at < begin && !unwanted; ++at) {
      unwanted = (at == 1 || comment[at - 1] == '\t') && comment[at] == field[0] && comment[at + 1] == field[1] &&
                 comment[at + 2] == ':';
    }
    if (CountingSink trial; unwanted || !put_text_tag(trial, field)) continue;
    put_text_tag(sink, field);
    has_group = has_group || is_group;
  }
  return has_group;
}

}  // namespace warpseq::bam
