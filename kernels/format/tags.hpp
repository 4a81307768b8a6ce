// SAM tags that speak of a read's bases, rewritten for the bases that a cut keeps.
#pragma once

#include "kernels/format/cut.hpp"
#include "kernels/stats/words.hpp"

namespace warpseq::format {

using Text = Span<const uint8_t>;

WARPSEQ_INLINE bool is_digit(uint8_t letter) { return letter >= '0' && letter <= '9'; }

WARPSEQ_INLINE size_t find_letter(Text text, size_t from, uint8_t letter) {
  while (from < text.size() && text[from] != letter) ++from;
  return from < text.size() ? from : text.size();
}

WARPSEQ_INLINE uint32_t parse_number(Text text, size_t at) {
  uint32_t number = 0;
  for (; at < text.size() && is_digit(text[at]); ++at) number = number * 10 + text[at] - '0';
  return number;
}

/// Whether a field starts with the tab, name and type of a tag whose second letter may be in either case.
WARPSEQ_INLINE bool is_tag(Text field, char first, char second, char type) {
  return field.size() >= 6 && field[1] == first && upper_case(field[2]) == second && field[4] == type;
}

/// Walks an MM tag's value, such as "C+m,5,12;A+a,0;". Each number is how many bases of that kind to skip before the
/// next call. Gives `open(head)` and `close()` for each list, and `call(kept, skip, probabilities)` for each number,
/// with its skip among the kept bases and the number of ML values that belong to it.
template <class Open, class Call, class Close>
WARPSEQ_INLINE void walk_modifications(Text value, Text bases, int begin, int end, Open open, Call call, Close close) {
  for (size_t at = 0; at < value.size();) {
    const size_t list_end = find_letter(value, at, ';'), head_end = find_letter(value.first(list_end), at, ',');
    const uint8_t kind = value[at] == 'U' ? 'T' : value[at];
    int codes = 0;
    for (size_t code = at + 2; code < head_end; ++code) codes += value[code] >= 'A';
    open(value.subspan(at, head_end - at));
    size_t position = 0;
    for (at = head_end; at < list_end;) {
      uint32_t skip = parse_number(value, at + 1);
      at = find_letter(value.first(list_end), at + 1, ',');
      uint32_t kept_skip = 0;
      for (; position < bases.size(); ++position) {
        if (kind != 'N' && upper_case(bases[position]) != kind) continue;
        if (skip-- == 0) break;
        kept_skip += position >= static_cast<size_t>(begin);
      }
      call(position >= static_cast<size_t>(begin) && position < static_cast<size_t>(end), kept_skip,
           codes > 0 ? codes : 1);
      ++position;
    }
    close();
    at = list_end + 1;
  }
}

/// A nanopore move table, "mv:B:c,STRIDE,1,0,1...", has a value for each stride of signal, which is 1 where a base
/// starts. These are its values before, of and after the kept bases.
struct Moves {
  int stride = 0, before = 0, kept = 0, after = 0;

  WARPSEQ_INLINE void count(Text field, int begin, int end) {
    const size_t first = find_letter(field, 0, ',') + 1;
    stride = static_cast<int>(parse_number(field, first));
    int started = 0;
    for (size_t at = find_letter(field, first, ',') + 1; at < field.size(); at += 2) {
      started += field[at] == '1';
      ++(started > end ? after : started > begin || begin == 0 ? kept : before);
    }
  }
};

/// Writes `comment`, whose tags follow tabs, for a read that keeps only `begin` to `end` of its `bases`. Base
/// modifications lose their calls outside it. PacBio's arrays of one value a base are cut alike, and so is a move table
/// with the bounds of its signal.
template <class Sink>
WARPSEQ_HD __attribute__((noinline)) void write_cut_tags(Sink& sink, Text comment, Text bases, int begin, int end) {
  const auto field_at = [&](size_t at) { return comment.subspan(at, find_letter(comment, at + 1, '\t') - at); };
  Text modifications;
  Moves moves;
  for (size_t at = find_letter(comment, 0, '\t'); at < comment.size(); at += field_at(at).size()) {
    if (is_tag(field_at(at), 'M', 'M', 'Z')) modifications = field_at(at).subspan(6);
    if (is_tag(field_at(at), 'm', 'V', 'B')) moves.count(field_at(at), begin, end);
  }
  sink.copy(comment.first(find_letter(comment, 0, '\t')));
  for (size_t at = find_letter(comment, 0, '\t'); at < comment.size();) {
    const Text field = field_at(at);
    at += field.size();
    size_t next_value = find_letter(field, 0, ',');
    const auto pass_values = [&](bool kept, int count) {
      const size_t from = next_value;
      for (; count > 0; --count) next_value = find_letter(field, next_value + 1, ',');
      if (kept) sink.copy(field.subspan(from, next_value - from));
    };
    if (is_tag(field, 'M', 'M', 'Z')) {
      sink.copy(field.first(6));
      const auto write_call = [&](bool kept, uint32_t skip, int) {
        if (!kept) return;
        sink.put(',');
        sink.number(skip);
      };
      walk_modifications(
          modifications, bases, begin, end, [&](Text head) { sink.copy(head); }, write_call, [&] { sink.put(';'); });
    } else if (is_tag(field, 'M', 'L', 'B')) {
      sink.copy(field.first(next_value));
      walk_modifications(
          modifications, bases, begin, end, [](Text) {},
          [&](bool kept, uint32_t, int count) { pass_values(kept, count); }, [] {});
    } else if (is_tag(field, 'M', 'N', 'i')) {
      sink.copy(field.first(6));
      sink.number(end - begin);
    } else if (is_tag(field, 'f', 'I', 'B') || is_tag(field, 'f', 'P', 'B') || is_tag(field, 'i', 'P', 'B') ||
               is_tag(field, 'p', 'W', 'B') || is_tag(field, 'r', 'I', 'B') || is_tag(field, 'r', 'P', 'B')) {
      sink.copy(field.first(next_value));
      pass_values(false, field[1] == 'r' ? static_cast<int>(bases.size()) - end : begin);
      pass_values(true, end - begin);
    } else if (is_tag(field, 'm', 'V', 'B')) {
      sink.copy(field.first(next_value));
      pass_values(true, 1);
      pass_values(false, moves.before);
      pass_values(true, moves.kept);
    } else if (moves.stride > 0 && (is_tag(field, 't', 'S', 'i') || is_tag(field, 'n', 'S', 'i'))) {
      sink.copy(field.first(6));
      sink.number(parse_number(field, 6) + moves.stride * (field[1] == 't' ? moves.before : -moves.after));
    } else {
      sink.copy(field);
    }
  }
}

}  // namespace warpseq::format
