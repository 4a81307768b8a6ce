// Parses any bytes in two passes. The first gives each position one candidate, the last position with the same hash.
// The second takes `Step`s. A step is a chain of dependent loads without a branch, so a part is cut into strands that
// step in turn, and their chains overlap. Bound by instructions: 6 for each byte, and 70 for each step.

#include <cstring>

#include "kernels/deflate/cpu.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/deflate/cpu_search.cpp"
#include <hwy/foreach_target.h>

#include "kernels/deflate/cpu_bytes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace warpseq::deflate::HWY_NAMESPACE {
namespace {

constexpr uint32_t kChunk = 128;
constexpr int kStrands = 4;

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

struct Strand {
  uint32_t at;
  uint32_t end;
  Token* out;
};

struct Source {
  const uint8_t* text;
  const uint16_t* distances;
  uint32_t shortest;
};

/// A step that is not `kNearEnd` needs this many bytes before the strand's end, and writes no token beyond them.
constexpr uint32_t kStepRoom = Step::kMeasured + 4;

template <uint32_t kLookahead, bool kNearEnd>
HWY_INLINE void take_step(Source source, Strand& strand) {
  const uint8_t* here = source.text + strand.at;
  const uint32_t left = strand.end - strand.at;
  Step step = Step::only_literals(kNearEnd ? std::min(kLookahead, left) : kLookahead);
#pragma GCC unroll 4
  for (uint32_t literals = 0; literals < kLookahead; ++literals) {
    if (kNearEnd && literals >= left) break;
    const uint32_t distance = source.distances[size_t{strand.at} + literals];
    uint32_t length = lowest_bit(~equal_bytes<Step::kMeasured>(here + literals, here + literals - distance));
    if (kNearEnd) length = std::min(length, left - literals);
    step.keep_better(Step::with_match(literals, length, distance, source.shortest));
  }

  const uint32_t literals = step.literals();
  uint32_t length = step.length();
  if (HWY_UNLIKELY(length == Step::kMeasured)) {
    length += match_length(here + literals + length, step.distance(), std::min(left - literals, kMaxLength) - length);
  }
  Token* out = strand.out;
  if (kNearEnd) {
    std::copy_n(here, literals, out);
  } else {
    widen<4>(here, out);
  }
  out += literals;
  if (!kNearEnd || length != 0) {
    out[0] = length_token(length);
    out[1] = distance_token(step.distance());
  }
  strand.out = out + (length != 0 ? 2 : 0);
  strand.at += literals + length;
}

template <uint32_t kLookahead>
void parse_part(Source source, Part& part, Token* tokens) {
  const uint32_t size = part.end - part.begin;
  const auto begin_of = [&](int strand) { return part.begin + size * strand / kStrands; };
  std::array<Strand, kStrands> strands;
  for (int index = 0; index < kStrands; ++index) {
    Strand& strand = strands[index];
    strand = {begin_of(index), begin_of(index + 1), tokens + begin_of(index)};
    if (strand.at == 0 && strand.end > 0) *strand.out++ = source.text[strand.at++];
  }

  for (int running = kStrands; running > 0;) {
    running = 0;
    for (Strand& strand : strands) {
      if (strand.at + kStepRoom > strand.end) continue;
      take_step<kLookahead, false>(source, strand);
      running = 1;
    }
  }
  part.token_count = 0;
  for (int index = 0; index < kStrands; ++index) {
    Strand& strand = strands[index];
    while (strand.at < strand.end) take_step<kLookahead, true>(source, strand);
    const Token* first = tokens + begin_of(index);
    std::memmove(tokens + part.begin + part.token_count, first, (strand.out - first) * sizeof(Token));
    part.token_count += strand.out - first;
  }
}

}  // namespace

void parse_by_search(Span<const uint8_t> block, Search search, SearchTables& tables, Span<Part> parts, Token* tokens) {
  find_candidates(block, search.long_keys, tables);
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
