// Spares a read the search for most of the run's adapters, by a table of their k-mers.
//
// An adapter is cut into pieces of k bases. A match with e errors leaves one of e + 1 pieces whole; or of e pieces, it
// leaves one whole or the first with a single error. So the table holds the pieces, and where they are too few, also
// all k-mers one error away from the first. A match of under k bases, at an end of the read, is looked up by its
// length. Most k-mers of a read miss a bitmap of 8 KiB; the bound is the check of those that hit.
#pragma once

#include "kernels/trim/align.hpp"
#include "kernels/trim/leftmost.hpp"

namespace warpseq::trim {

/// False if it takes over `errors` edits to get to the end of either run of up to 32 packed bases. After Landau and
/// Vishkin: with each edit, a diagonal goes on from the furthest that it or a neighbour has reached.
template <int kMaxErrors>
WARPSEQ_INLINE bool within_edits(uint64_t own, int own_length, uint64_t read, int read_length) {
  int reached[2 * kMaxErrors + 3];
  for (int& row : reached) row = -2;
  reached[kMaxErrors + 1] = -1;
  for (int errors = 0; errors <= kMaxErrors; ++errors) {
    for (int diagonal = -errors, before = -2; diagonal <= errors; ++diagonal) {
      int* const place = &reached[kMaxErrors + 1 + diagonal];
      int row = std::max(before, std::max(place[0], place[1]) + 1);
      const int end = std::min(own_length, read_length - diagonal);
      if (row >= end) return true;
      row += lowest_bit((own >> 2 * row ^ read >> 2 * (row + diagonal)) | uint64_t{1} << 63) / 2;
      if (row >= end) return true;
      before = *place;
      *place = row;
    }
  }
  return false;
}

/// Whether the read's `room` bases from a seed on, of which `window` holds the first, may go on as the adapter does.
WARPSEQ_HD inline __attribute__((noinline)) bool may_follow(const SeedIndex::Seed& seed, const Adapter& adapter,
                                                            uint64_t window, int room) {
  const int errors = adapter.max_errors[std::min(adapter.length, seed.offset + room + seed.max_mismatches)];
  const int own_length = std::min<int>(seed.compared, 31), read_length = std::min(room, 31);
  return errors <= 1   ? within_edits<1>(seed.bases, own_length, window, read_length)
         : errors == 2 ? within_edits<2>(seed.bases, own_length, window, read_length)
                       : errors > 3 || within_edits<3>(seed.bases, own_length, window, read_length);
}

/// The adapters that may match one read.
template <class Team>
class Candidates {
 public:
  WARPSEQ_INLINE Candidates(const Adapter* adapters, const MateRules& mate, const SeedTable& table)
      : adapters_(adapters), table_(table), first_(mate.first_adapter), end_(mate.adapter_end) {}

  WARPSEQ_INLINE void find(const Read& read) {
    if (table_.k == 0) return;
    const bool too_short = read.size() < table_.shortest_read;
    for (int word = first_ / 64; word * 64 < end_; ++word) {
      seeded_[word] = too_short ? ~uint64_t{0} : table_.unseeded[word];
      touching_[word] = 0;
    }
    if (too_short) return;
    look_up(table_.whole, read, read.begin, read.end);
    const int front_end = std::min(read.end, read.begin + table_.front_reach);
    look_up(table_.edge, read, read.begin, front_end);
    look_up(table_.edge, read, std::max(read.begin, read.end - table_.back_reach), read.end);
    look_up_ends(read);
    for (int word = first_ / 64; word * 64 < end_; ++word) seeded_[word] = Team::unite(seeded_[word]);
  }

  /// The first candidate from `index` on; past the mate's adapters without one.
  [[nodiscard]] WARPSEQ_INLINE int next(int index) const {
    for (; table_.k > 0 && index < end_; index = index / 64 * 64 + 64) {
      const uint64_t later = (seeded_[index / 64] | touching_[index / 64]) >> (index % 64);
      if (later != 0) return index + lowest_bit(later);
    }
    return index;
  }

  /// If not, a `best` adapter can only match with under k bases at an end of the read.
  [[nodiscard]] WARPSEQ_INLINE bool may_match_long(int index) const {
    return table_.k == 0 || (seeded_[index / 64] >> (index % 64) & 1);
  }

 private:
  static constexpr int kWords = SeedTable::kMaxAdapters / 64;

  WARPSEQ_HD __attribute__((noinline)) void look_up(const SeedIndex& index, const Read read, int begin, int end) {
    const uint32_t* const known = index.known.data();
    const uint32_t mask = (1U << 2 * table_.k) - 1;
    Team::sum(begin, end - table_.k + 1, [&](int from, int to) {
      if (from >= to) return uint64_t{0};
      for (uint64_t low = pack_32_bases(read.bases + from), high = 0; from < to; from += 32, low = high) {
        high = pack_32_bases(read.bases + from + 32);
        const uint64_t middle = low >> 32 | high << 32;
        uint32_t hits = 0;
#ifndef __CUDACC__
#pragma GCC unroll 32
#endif
        for (int step = 0; step < 32; ++step) {
          const uint32_t key = static_cast<uint32_t>((step < 16 ? low : middle) >> step % 16 * 2) & mask;
          hits |= (known[key / 32] >> key % 32 & 1) << step;
        }
        if (to - from < 32) hits &= (1U << (to - from)) - 1;
        for (; hits != 0; hits &= hits - 1) {
          const int step = lowest_bit(hits);
          const uint64_t window = low >> 2 * step | high << 1 << (63 - 2 * step);
          note_seeds(index, static_cast<uint32_t>(window) & mask, read, from + step, window);
        }
      }
      return uint64_t{0};
    });
  }

  /// Every member of the team looks up the same keys.
  WARPSEQ_INLINE void look_up_ends(const Read& read) {
    const uint64_t head = pack_32_bases(read.bases + read.begin);
    const uint32_t tail = pack_bases(load_word(read.bases + read.end - 8));
    for (int length = 1; length < table_.k; ++length) {
      for (const bool at_end : {false, true}) {
        const uint32_t bases = at_end ? tail >> 2 * (8 - length) : static_cast<uint32_t>(head) % (1U << 2 * length);
        const uint32_t key = SeedTable::end_key(table_.k, at_end, length, bases);
        if ((table_.edge.known[key / 32] >> key % 32 & 1) == 0) continue;
        note_seeds<true>(table_.edge, key, read, at_end ? read.end - length : read.begin, at_end ? bases : head);
      }
    }
  }

  /// The key lies at `at` in the read, whose next 32 bases are `window`.
  template <bool kShort = false>
  WARPSEQ_INLINE void note_seeds(const SeedIndex& index, uint32_t key, const Read& read, int at, uint64_t window) {
    for (uint32_t place = index.starts[key], last = index.starts[key + 1]; place < last; ++place) {
      const SeedIndex::Seed seed = index.seeds[place];
      const int compared = std::min<int>(seed.compared, read.end - at);
      const uint64_t differences = (window ^ seed.bases) << (64 - 2 * compared);
      if (!seed.indels && count_ones((differences | differences >> 1) & every_byte(0x55)) > seed.max_mismatches)
        continue;
      if (seed.adapter < first_ || seed.adapter >= end_ || may_match_long(seed.adapter)) continue;
      if (!kShort && seed.indels && !may_follow(seed, adapters_[seed.adapter], window, read.end - at)) continue;
      const uint64_t bit = uint64_t{1} << (seed.adapter % 64);
      if (kShort && adapters_[seed.adapter].choice == Adapter::Choice::best) {
        touching_[seed.adapter / 64] |= bit;
      } else if (may_start_at(adapters_[seed.adapter], read.bases + read.begin, read.size(),
                              at - seed.offset - read.begin)) {
        seeded_[seed.adapter / 64] |= bit;
      }
    }
  }

  WARPSEQ_HD __attribute__((noinline)) static bool may_start_at(const Adapter& adapter, const uint8_t* bases,
                                                                int length, int start) {
    if (adapter.choice == Adapter::Choice::best) return Aligner(adapter, bases, length).may_start_near(start);
    return start >= -adapter.max_missing && length - start >= adapter.min_overlap &&
           matches_at(adapter, bases, length, start);
  }

  const Adapter* adapters_;
  const SeedTable& table_;
  int first_, end_;
  uint64_t seeded_[kWords];    ///< a bit for each adapter that has to be searched for
  uint64_t touching_[kWords];  ///< and for each `best` adapter with a short match
};

}  // namespace warpseq::trim
