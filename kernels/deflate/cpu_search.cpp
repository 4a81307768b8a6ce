// Parses any bytes. First each position gets one candidate, the last position with the same hash.
// Then the parser takes `Step`s. A step is a long chain of dependent instructions, so a part is cut into strands that
// step together: their loads overlap, and their choices are made in one vector. Bound by instructions and the
// second-level cache.

#include <cstring>
#include <utility>

#include "kernels/deflate/cpu.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/deflate/cpu_search.cpp"
#include <hwy/foreach_target.h>

#include "kernels/deflate/cpu_bytes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace warpseq::deflate::HWY_NAMESPACE {
namespace {

constexpr uint32_t kChunk = 128;
constexpr size_t kStrands = 16;
/// A cut between strands costs a match or two.
constexpr uint32_t kShortestStrand = 1024;

using Pairs = hn::CappedTag<uint16_t, 32>;

/// The hashes of every second position of a chunk. A short key has 5 bytes, or 6 where they start with bases, which
/// tell less.
HWY_INLINE void hash_alternate(const uint8_t* text, bool long_keys, uint16_t* hashes) {
  const Pairs pairs;
  const hn::Repartition<uint8_t, Pairs> bytes;
  for (size_t at = 0; at < kChunk / 2; at += hn::Lanes(pairs)) {
    const auto pair = [&](size_t index)
                          HWY_ATTR { return hn::BitCast(pairs, hn::LoadU(bytes, text + 2 * (at + index))); };
    auto hash = hn::Add(hn::Mul(pair(0), hn::Set(pairs, 0x9e37)), hn::Mul(pair(1), hn::Set(pairs, 0x85eb)));
    auto third = pair(2);
    if (long_keys) {
      hash = hn::Add(hash, hn::Mul(pair(3), hn::Set(pairs, 0x27d5)));
    } else {
      const auto bases =
          hn::BitCast(pairs, hn::VecFromMask(bytes, is_among(bytes, hn::BitCast(bytes, pair(0)), kFourBases)));
      third = hn::And(third, hn::Or(hn::And(bases, hn::ShiftLeft<8>(bases)), hn::Set(pairs, 0xff)));
    }
    hash = hn::Add(hash, hn::Mul(third, hn::Set(pairs, 0xc2b3)));
    hn::StoreU(hn::ShiftRight<16 - kCpuHashBits>(hash), pairs, hashes + at);
  }
}

/// Where no candidate is within reach, the byte before stands in.
void find_candidates(Span<const uint8_t> block, bool long_keys, SearchTables& tables) {
  const uint32_t covered = round_up<uint32_t>(block.size() + 4, kChunk);
  uint16_t* HWY_RESTRICT last_position = tables.last_position.data();
  uint16_t* HWY_RESTRICT candidates = tables.distances.data();
  for (size_t chunk = 0; chunk < covered; chunk += kChunk) {
    uint16_t hashes[2][kChunk / 2];
    for (int odd = 0; odd < 2; ++odd) hash_alternate(block.data() + chunk + odd, long_keys, hashes[odd]);
#pragma GCC unroll 8
    for (size_t pair = 0; pair < kChunk / 2; ++pair) {
      for (size_t odd = 0; odd < 2; ++odd) {
        const size_t position = chunk + 2 * pair + odd;
        uint16_t& last = last_position[hashes[odd][pair]];
        candidates[position] = last;
        last = position;
      }
    }
  }

  const Pairs pairs;
  const auto one = hn::Set(pairs, 1);
  auto positions = hn::Iota(pairs, 0);
  for (size_t at = 0; at < covered; at += hn::Lanes(pairs)) {
    const auto distances = hn::SaturatedSub(positions, hn::Load(pairs, candidates + at));
    const auto in_reach = hn::Lt(hn::Sub(distances, one), hn::Set(pairs, kMaxDistance));
    hn::Store(hn::IfThenElse(in_reach, distances, one), pairs, candidates + at);
    positions = hn::Add(positions, hn::Set(pairs, hn::Lanes(pairs)));
  }
}

/// Replaces candidates by those that share 12 bytes. A table entry is a position below 16 further bits of its hash, so
/// entries with equal hashes differ by their distance, and others by far more.
void prefer_long_candidates(Span<const uint8_t> block, SearchTables& tables) {
  const hn::CappedTag<uint32_t, 16> words;
  const hn::Repartition<uint8_t, decltype(words)> bytes;
  tables.last_long_position = {};
  for (uint32_t chunk = 0; chunk < block.size(); chunk += kChunk) {
    uint32_t hashes[4][kChunk / 4];
    for (size_t phase = 0; phase < 4; ++phase) {
      for (size_t at = 0; at < kChunk / 4; at += hn::Lanes(words)) {
        auto hash = hn::Zero(words);
        for (size_t word = 0; word < 3; ++word) {
          const auto key = hn::BitCast(words, hn::LoadU(bytes, block.data() + chunk + phase + 4 * (at + word)));
          hash = hn::Mul(hn::Add(hash, key), hn::Set(words, 0x9e3779b1));
        }
        hn::StoreU(hash, words, hashes[phase] + at);
      }
    }
    uint32_t distances[kChunk];
    for (uint32_t at = 0; at < kChunk; at += 4) {
      for (uint32_t phase = 0; phase < 4; ++phase) {
        const uint32_t hash = hashes[phase][at / 4];
        const uint32_t entry = hash << 16 | (chunk + at + phase);
        distances[at + phase] = entry - std::exchange(tables.last_long_position[hash >> (33 - kCpuHashBits)], entry);
      }
    }
    uint16_t* candidates = tables.distances.data() + chunk;
    for (size_t at = 0; at < kChunk; ++at) {
      candidates[at] = distances[at] - 1 < kMaxDistance ? distances[at] : candidates[at];
    }
  }
}

struct Source {
  const uint8_t* text;
  const uint16_t* distances;
  uint32_t shortest;

  [[nodiscard]] HWY_INLINE uint32_t measure(size_t position) const {
    return lowest_bit(~equal_bytes<Step::kMeasured>(text + position, text + position - distances[position]));
  }
};

/// Each strand's tokens start where its bytes do.
struct Strands {
  using Column = std::array<uint32_t, kStrands>;

  size_t count;
  Column at;
  Column end;
  Column next_token;
};

constexpr Strands::Column kStrandBits = [] {
  Strands::Column bits = {};
  for (size_t strand = 0; strand < kStrands; ++strand) bits[strand] = 1U << strand;
  return bits;
}();

/// Steps all strands together until each is near its end. Until then nothing that a step reads or writes can pass it.
template <uint32_t kLookahead>
HWY_INLINE void step_together(Source source, Strands& strands, Token* tokens) {
  constexpr uint32_t kRoom = Step::kMeasured + 4;
  std::array<Strands::Column, kLookahead> lengths = {};
  std::array<Strands::Column, kLookahead> distances = {};
  for (uint32_t running = 1; running != 0;) {
    for (size_t strand = 0; strand < strands.count; ++strand) {
      const size_t at = strands.at[strand];
      for (size_t literals = 0; literals < kLookahead; ++literals) {
        distances[literals][strand] = source.distances[at + literals];
        lengths[literals][strand] = source.measure(at + literals);
      }
    }

    const Strands::Column was_at = strands.at;
    const Strands::Column first_token = strands.next_token;
    Strands::Column literal_counts;
    Strands::Column matches;
    uint32_t rare = 0;
    running = 0;
#pragma GCC unroll 1
    for (size_t strand = 0; strand < kStrands; ++strand) {
      Step step = Step::only_literals(kLookahead);
#pragma GCC unroll 4
      for (uint32_t literals = 0; literals < kLookahead; ++literals) {
        step.keep_better(
            Step::with_match(literals, lengths[literals][strand], distances[literals][strand], source.shortest));
      }
      const uint32_t runs = 0U - (was_at[strand] + kRoom <= strands.end[strand]);
      literal_counts[strand] = step.literals();
      matches[strand] = length_token(step.length()) | uint32_t{distance_token(step.distance())} << 16;
      strands.at[strand] += (step.literals() + step.length()) & runs;
      strands.next_token[strand] += (step.literals() + (step.length() != 0 ? 2 : 0)) & runs;
      rare |= kStrandBits[strand] & runs & (0U - (step.length() == Step::kMeasured));
      running |= kStrandBits[strand] & runs;
    }

    for (uint32_t left = running; left != 0; left &= left - 1) {
      const size_t strand = lowest_bit(left);
      Token* out = tokens + first_token[strand];
      widen<4>(source.text + was_at[strand], out);
      std::memcpy(out + literal_counts[strand], &matches[strand], sizeof(uint32_t));
    }
    for (; rare != 0; rare &= rare - 1) {
      const size_t strand = lowest_bit(rare);
      Token* match = tokens + strands.next_token[strand] - 2;
      uint32_t& at = strands.at[strand];
      const uint32_t more = match_length(source.text + at, source.distances[at - Step::kMeasured],
                                         std::min(strands.end[strand] - at, kMaxLength - Step::kMeasured));
      match[0] += more;
      at += more;
    }
  }
}

/// Parses the last bytes of a strand, and returns the end of its tokens.
template <uint32_t kLookahead>
HWY_INLINE Token* finish_strand(Source source, uint32_t at, uint32_t end, Token* out) {
  while (at < end) {
    const uint32_t lookahead = std::min(kLookahead, end - at);
    Step step = Step::only_literals(lookahead);
    for (uint32_t literals = 0; literals < lookahead; ++literals) {
      const uint32_t position = at + literals;
      step.keep_better(Step::with_match(literals, std::min(source.measure(position), end - position),
                                        source.distances[position], source.shortest));
    }
    for (uint32_t left = step.literals(); left > 0; --left) *out++ = source.text[at++];
    if (step.length() == 0) continue;
    *out++ = length_token(step.length());
    *out++ = distance_token(step.distance());
    at += step.length();
  }
  return out;
}

template <uint32_t kLookahead>
void parse_part(Source source, Part& part, Token* tokens) {
  const uint32_t size = part.end - part.begin;
  Strands strands = {std::clamp<size_t>(size / kShortestStrand, 1, kStrands), {}, {}, {}};
  for (size_t strand = 0; strand < strands.count; ++strand) {
    strands.at[strand] = part.begin + size * strand / strands.count;
    strands.end[strand] = part.begin + size * (strand + 1) / strands.count;
  }
  const Strands::Column begins = strands.at;
  // A block's first byte has no byte before it.
  if (part.begin == 0) tokens[strands.at[0]++] = source.text[0];
  strands.next_token = strands.at;
  step_together<kLookahead>(source, strands, tokens);

  part.token_count = 0;
  for (size_t strand = 0; strand < strands.count; ++strand) {
    const Token* first = tokens + begins[strand];
    const Token* last =
        finish_strand<kLookahead>(source, strands.at[strand], strands.end[strand], tokens + strands.next_token[strand]);
    std::memmove(tokens + part.begin + part.token_count, first, (last - first) * sizeof(Token));
    part.token_count += last - first;
  }
}

}  // namespace

void parse_by_search(Span<const uint8_t> block, Search search, SearchTables& tables, Span<Part> parts, Token* tokens) {
  find_candidates(block, search.long_keys, tables);
  if (search.second_pass) prefer_long_candidates(block, tables);
  const auto parse = search.lookahead == 1 ? parse_part<1> : search.lookahead == 2 ? parse_part<2> : parse_part<3>;
  for (Part& part : parts) parse({block.data(), tables.distances.data(), shortest_match(part.is_bases)}, part, tokens);
}

}  // namespace warpseq::deflate::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpseq::deflate {

HWY_EXPORT(parse_by_search);

void parse_by_search(Span<const uint8_t> block, Search search, SearchTables& tables, Span<Part> parts, Token* tokens) {
  HWY_DYNAMIC_DISPATCH(parse_by_search)(block, search, tables, parts, tokens);
}

}  // namespace warpseq::deflate
#endif
