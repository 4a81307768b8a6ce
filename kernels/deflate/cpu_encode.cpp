// Turns tokens to bits, four at a time, through a table with an entry for each token. Counting a block's tokens and
// making its code costs as much as parsing it, so a code is kept until it lacks a symbol, fits badly, or has grown old.
// Bound by instructions: 8 for each token.

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <optional>

#include "kernels/deflate/cpu.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/deflate/cpu_encode.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace warpseq::deflate::HWY_NAMESPACE {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr int kBlocksPerCode = 16;
constexpr double kToleratedDrift = 1.04;
/// The most bits that one `BitWriter::put` takes.
constexpr uint32_t kMostBits = 56;
/// The length of a token that the code lacks.
constexpr uint8_t kMissing = kMostBits + 1;

class BitWriter {
 public:
  explicit BitWriter(uint8_t* output) : start_(output), at_(output) {}

  HWY_INLINE void put(uint64_t value, uint64_t count) {
    pending_ |= value << pending_count_;
    pending_count_ += count;
    std::memcpy(at_, &pending_, sizeof(pending_));
    at_ += pending_count_ / 8;
    pending_ >>= pending_count_ & ~uint64_t{7};
    pending_count_ %= 8;
  }
  HWY_INLINE void put(Bits bits) { put(bits.value, bits.count); }
  [[nodiscard]] uint32_t bits() const { return 8 * (at_ - start_) + pending_count_; }

 private:
  uint8_t* start_;
  uint8_t* at_;
  uint64_t pending_ = 0;
  uint64_t pending_count_ = 0;
};

/// Returns false at a token that the code lacks.
bool put_tokens(const Codebook& book, Span<const Token> tokens, BitWriter& output) {
  BitWriter writer = output;
  const auto put_singly = [&](const Token* token, size_t count) HWY_ATTR {
    for (; count > 0 && book.lengths[*token] != kMissing; --count, ++token) {
      writer.put(book.values[*token], book.lengths[*token]);
    }
    return count == 0;
  };
  const Token* four = tokens.data();
  for (const Token* end = four + tokens.size() / 4 * 4; four != end; four += 4) {
    uint64_t value = book.values[four[0]];
    uint64_t count = book.lengths[four[0]];
#pragma GCC unroll 3
    for (int index = 1; index < 4; ++index) {
      value |= uint64_t{book.values[four[index]]} << (count % 64);
      count += book.lengths[four[index]];
    }
    if (HWY_LIKELY(count <= kMostBits)) {
      writer.put(value, count);
    } else if (!put_singly(four, 4)) {
      return false;
    }
  }
  if (!put_singly(four, tokens.size() % 4)) return false;
  output = writer;
  return true;
}

/// Calls `visit` with the first token and the spelling of each distance symbol.
template <class Visit>
HWY_INLINE void for_each_distance_symbol(Visit visit) {
  for (uint32_t token = kFirstDistanceToken; token < kTokens; token += 1U << spell(token).extra_count) {
    visit(token, spell(token));
  }
}

/// Adds the symbols of the counted tokens to `counts`.
void count_symbols(const std::array<uint16_t, kTokens>& token_counts, std::array<uint32_t, kSymbols>& counts) {
  for (uint32_t token = 0; token < kFirstQuadToken; ++token) counts[spell(token).symbol] += token_counts[token];
  for (uint32_t token = kFirstQuadToken; token < kFirstRunToken; ++token) {
    for (int index = 0; index < 4; ++index) counts[quad_base(token, index)] += token_counts[token];
  }
  for (uint32_t length = kMinLength; length <= kMaxLength; ++length) {
    counts[spell(length_token(length)).symbol] += token_counts[run_token(length)];
    counts[kFirstDistanceSymbol] += token_counts[run_token(length)];
  }
  for_each_distance_symbol([&](uint32_t token, Spelling spelling) HWY_ATTR {
    const uint16_t* first = token_counts.data() + token;
    counts[spelling.symbol] += std::accumulate(first, first + (1U << spelling.extra_count), 0U);
  });
}

void make_code(const std::array<uint32_t, kSymbols>& counts, Code& code) {
  std::array<uint32_t, kSymbols> keys;
  std::array<uint32_t, kSymbols> scratch;
  for (const Alphabet symbols : {alphabet(false), alphabet(true)}) {
    int used = 0;
    for (uint32_t symbol = 0; symbol < symbols.size; ++symbol) {
      keys[used] = sort_key(counts[symbols.first + symbol], symbol);
      used += counts[symbols.first + symbol] != 0;
    }
    std::sort(keys.begin(), keys.begin() + used);
    make_codewords(keys.data(), used, symbols.max_bits, scratch.data(), {code.words + symbols.first, symbols.size});
  }
  make_header(code, scratch.data());
}

void spread_code(Codebook& book) {
  const auto join = [&](uint32_t token, std::initializer_list<uint32_t> pieces) HWY_ATTR {
    uint64_t value = 0;
    uint32_t length = 0;
    for (const uint32_t piece : pieces) {
      value |= uint64_t{book.values[piece]} << (length % 64);
      length += book.lengths[piece];
    }
    book.values[token] = value;
    book.lengths[token] = length > 32 ? kMissing : length;
  };
  const auto length_of = [&](Spelling spelling) HWY_ATTR -> uint8_t {
    const uint32_t length = book.code.words[spelling.symbol].length;
    return length == 0 ? kMissing : length + spelling.extra_count;
  };
  for (uint32_t token = 0; token < kFirstQuadToken; ++token) {
    book.values[token] = book.code.encode(token).value;
    book.lengths[token] = length_of(spell(token));
  }
  for_each_distance_symbol([&](uint32_t token, Spelling spelling) HWY_ATTR {
    const Codeword word = book.code.words[spelling.symbol];
    const uint32_t count = 1U << spelling.extra_count;
    uint32_t* values = book.values.data() + token;
    for (uint32_t extra = 0; extra < count; ++extra) values[extra] = word.value | extra << word.length;
    std::memset(book.lengths.data() + token, length_of(spelling), count);
  });
  for (uint32_t token = kFirstQuadToken; token < kFirstRunToken; ++token) {
    join(token, {quad_base(token, 0), quad_base(token, 1), quad_base(token, 2), quad_base(token, 3)});
  }
  for (uint32_t length = kMinLength; length <= kMaxLength; ++length) {
    join(run_token(length), {length_token(length), distance_token(1)});
  }
}

/// Makes the code for the parts of one kind. What earlier blocks held keeps a small count, and so a codeword.
void train(Coder& coder, bool is_bases, Span<const Part> parts, const Token* tokens) {
  Codebook& book = coder.books[is_bases];
  coder.token_counts = {};
  for (uint32_t& count : book.counts) count = divide_up(count, 4);
  for (const Part& part : parts) {
    if (part.is_bases != is_bases) continue;
    for (const Token token : Span<const Token>(tokens + part.begin, part.token_count)) ++coder.token_counts[token];
    ++book.counts[kEndOfBlock];
  }
  count_symbols(coder.token_counts, book.counts);

  // A quad must fit 32 bits, so its bases are made common enough for 8 bits each.
  const bool has_quads = std::any_of(&coder.token_counts[kFirstQuadToken], &coder.token_counts[kFirstRunToken],
                                     [](uint16_t count) { return count != 0; });
  for (uint32_t least = 1;; least *= 2) {
    make_code(book.counts, book.code);
    bool fits = true;
    for (const uint8_t base : {'A', 'C', 'G', 'T'}) fits &= book.code.words[base].length <= 8;
    if (fits || !has_quads) break;
    for (const uint8_t base : {'A', 'C', 'G', 'T'}) book.counts[base] = std::max(book.counts[base], 64 * least);
  }
  spread_code(book);
  book.blocks_left = kBlocksPerCode;
}

struct Spent {
  uint32_t bits = 0;
  uint32_t tokens = 0;
};

/// Returns the kind of a part whose code lacks a token, if there is one.
std::optional<bool> put_parts(const Coder& coder, Span<const Part> parts, const Token* tokens, BitWriter& writer,
                              std::array<Spent, 2>& spent) {
  for (const Part& part : parts) {
    const Codebook& book = coder.books[part.is_bases];
    for (uint32_t index = 0; 32 * index < book.code.header_bits; ++index) {
      writer.put(book.code.header_piece(index, &part == &parts.back()));
    }
    const uint32_t before = writer.bits();
    if (!put_tokens(book, {tokens + part.begin, part.token_count}, writer)) return part.is_bases;
    spent[part.is_bases].bits += writer.bits() - before;
    spent[part.is_bases].tokens += part.token_count;
    writer.put(book.code.end_of_block());
  }
  return std::nullopt;
}

}  // namespace

uint32_t encode_parts(Coder& coder, Span<const Part> parts, const Token* tokens, uint8_t* output) {
  std::array<bool, 2> is_fresh = {};
  for (;;) {
    for (const Part& part : parts) {
      if (coder.books[part.is_bases].blocks_left > 0) continue;
      train(coder, part.is_bases, parts, tokens);
      is_fresh[part.is_bases] = true;
    }
    BitWriter writer(output);
    std::array<Spent, 2> spent;
    if (const std::optional<bool> lacking = put_parts(coder, parts, tokens, writer, spent)) {
      coder.books[*lacking].blocks_left = 0;
      continue;
    }
    for (const bool is_bases : {false, true}) {
      if (spent[is_bases].tokens == 0) continue;
      Codebook& book = coder.books[is_bases];
      const double bits_per_token = static_cast<double>(spent[is_bases].bits) / spent[is_bases].tokens;
      if (is_fresh[is_bases]) book.bits_per_token = bits_per_token;
      const bool has_drifted = bits_per_token > kToleratedDrift * book.bits_per_token ||
                               book.bits_per_token > kToleratedDrift * bits_per_token;
      book.blocks_left = has_drifted ? 0 : book.blocks_left - 1;
    }
    return divide_up(writer.bits(), 8);
  }
}

}  // namespace warpseq::deflate::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpseq::deflate {

HWY_EXPORT(encode_parts);

uint32_t encode_parts(Coder& coder, Span<const Part> parts, const Token* tokens, uint8_t* output) {
  return HWY_DYNAMIC_DISPATCH(encode_parts)(coder, parts, tokens, output);
}

}  // namespace warpseq::deflate
#endif
