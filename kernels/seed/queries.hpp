// The reads of a batch in the form that is searched and aligned. Mates are neighbours: reads 2p and 2p + 1 are pair p.
#pragma once

#include <algorithm>

#include "kernels/fastq/reads.hpp"
#include "kernels/seed/packed_bases.hpp"

namespace warpseq::seed {

/// The part of one read that may align.
struct Query {
  const uint64_t* bases;
  const uint64_t* unknown;  ///< the lower bit of each base that is not A, C, G or T
  int length;

  /// The lower bit of each of the 32 bases from `position` that does not match the text along `diagonal`.
  [[nodiscard]] WARPSEQ_INLINE uint64_t mismatches(const uint64_t* text, int64_t diagonal, int position,
                                                   bool leftwards) const {
    return differing_bases(bases_from(bases, position, leftwards), bases_from(text, diagonal + position, leftwards)) |
           bases_from(unknown, position, leftwards);
  }
};

struct ReadInfo {
  uint32_t hash;        ///< of the pair's name; it breaks ties
  uint16_t kept_begin;  ///< the bases before these and after them are soft-clipped on trim's word
  uint16_t kept_length;
};

struct Queries {
  Span<ReadInfo> infos;
  /// Read r owns slots `slots[r]` to `slots[r + 1]`: a word in each array below, and room in per-read lists.
  Span<uint32_t> slots;
  Span<uint64_t> bases, unknown;

  [[nodiscard]] WARPSEQ_HD size_t size() const { return infos.size(); }
  [[nodiscard]] WARPSEQ_HD uint32_t slot_count(size_t read) const { return slots[read + 1] - slots[read]; }
  [[nodiscard]] WARPSEQ_HD Query operator[](size_t read) const {
    return {bases.data() + slots[read], unknown.data() + slots[read], infos[read].kept_length};
  }
};

/// A read's place in its batch.
struct BatchRead {
  const Reads& reads;
  size_t fragment;  ///< the index of the pair or single read

  WARPSEQ_HD BatchRead(const ReadBatch& batch, size_t read)
      : reads(batch.mates[read & (batch.mate_count - 1)]), fragment(read >> (batch.mate_count - 1)) {}
  [[nodiscard]] WARPSEQ_HD Span<const uint8_t> header() const { return reads.header(fragment); }
  [[nodiscard]] WARPSEQ_HD Span<const uint8_t> bases() const { return reads.bases(fragment); }
  [[nodiscard]] WARPSEQ_HD Span<const uint8_t> qualities() const { return reads.qualities(fragment); }
};

/// The name that the records of a pair or single read carry.
WARPSEQ_INLINE Span<const uint8_t> fragment_name(const ReadBatch& batch, size_t fragment) {
  const Span<const uint8_t> header = batch.mates[0].header(fragment);
  if (batch.mate_count == 2) return header.first(pair_name_length(header, batch.mates[1].header(fragment)));
  const uint32_t length = name_length(header);
  const bool numbered =
      length > 2 && header[length - 2] == '/' && header[length - 1] >= '0' && header[length - 1] <= '9';
  return header.first(numbered ? length - 2 : length);
}

/// Fills `infos`, and `slots` with each read's number of them.
struct MeasureReads {
  static constexpr uint32_t kMaxNameLength = 254;

  ReadBatch batch;
  Queries queries;
  uint32_t* first_bad_name;  ///< lowered to twice each fragment whose name SAM cannot hold, plus 1 if it is too long

  [[nodiscard]] WARPSEQ_HD size_t size() const { return queries.size(); }

  WARPSEQ_HD void operator()(size_t index) const {
    const BatchRead read(batch, index);
    const Span<const uint8_t> name = fragment_name(batch, read.fragment);
    const bool too_long = name.size() > kMaxNameLength;
    if (too_long || (!name.empty() && name[0] == '@')) {
      atomic_min(first_bad_name, static_cast<uint32_t>(2 * read.fragment + too_long));
    }
    uint64_t hash = 0;
    for (const uint8_t letter : name) hash = hash * 257 + letter;
    ReadInfo info{static_cast<uint32_t>(mix_bits(hash)), 0, static_cast<uint16_t>(read.bases().size())};
    read_kept_span(read.header().subspan(name.size()), info);
    queries.infos[index] = info;
    queries.slots[index] = info.kept_length / kBasesPerWord + 2;
  }

 private:
  /// Applies a tag `XK:B:I,begin,end`.
  static WARPSEQ_HD void read_kept_span(Span<const uint8_t> comment, ReadInfo& info) {
    constexpr char kTag[] = "\tXK:B:I,";
    size_t at = 0, matched = 0;
    for (; at < comment.size() && matched < sizeof kTag - 1; ++at) {
      matched = comment[at] == kTag[matched] ? matched + 1 : comment[at] == '\t';
    }
    uint32_t ends[2] = {0, 0};
    for (int part = 0; part < 2; ++part, ++at) {
      const size_t first_digit = at;
      for (; at < comment.size() && comment[at] >= '0' && comment[at] <= '9' && at < first_digit + 9; ++at) {
        ends[part] = ends[part] * 10 + (comment[at] - '0');
      }
      if (at == first_digit) return;
    }
    if (ends[0] > ends[1] || ends[1] > info.kept_length) return;
    info.kept_begin = static_cast<uint16_t>(ends[0]);
    info.kept_length = static_cast<uint16_t>(ends[1] - ends[0]);
  }
};

struct PackReads {
  ReadBatch batch;
  Queries queries;

  [[nodiscard]] WARPSEQ_HD size_t size() const { return queries.size(); }

  WARPSEQ_HD void operator()(size_t read) const {
    const ReadInfo info = queries.infos[read];
    const uint8_t* letters = BatchRead(batch, read).bases().data() + info.kept_begin;
    int position = 0;
    for (uint32_t slot = queries.slots[read]; slot < queries.slots[read + 1]; ++slot) {
      const int end = std::min<int>(position + kBasesPerWord, info.kept_length);
      const int missing = position + kBasesPerWord - end;
      uint64_t bases = 0, unknown = 0;
      for (; position < end; ++position) {
        bases = bases << 2 | code_of_base(letters[position]);
        unknown = unknown << 2 | uint64_t{!is_plain_base(letters[position])};
      }
      queries.bases[slot] = bases << missing << missing;
      queries.unknown[slot] = unknown << missing << missing;
    }
  }
};

}  // namespace warpseq::seed
