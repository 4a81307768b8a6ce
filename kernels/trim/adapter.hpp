// An adapter, in the one form that fastp's flags, cutadapt's notation and the config file are all turned into.
#pragma once

#include "kernels/trim/rules.hpp"

namespace warpseq::trim {

/// Which side of a match is cut off with it.
enum class Side : uint8_t { back, front, anywhere };

/// Where a match may lie, besides whole within the read.
struct Freedom {
  bool read_before = true;      ///< bases of the read may come before it
  bool read_after = true;       ///< or after it
  bool adapter_before = false;  ///< the adapter may start before the read
  bool adapter_after = true;    ///< or end after it
};

/// The bases that must lie on each side of a `leftmost` adapter's gap.
inline constexpr int kGapFlank = 8;

struct Adapter {
  static constexpr int kMaxLength = 255;

  /// `leftmost` takes the first match along one diagonal, or two; `best` takes the best by edit distance.
  enum class Choice : uint8_t { leftmost, best };

  Choice choice = Choice::leftmost;
  Side side = Side::back;
  Freedom freedom;
  bool plain = true;            ///< each base matches itself alone
  bool unless_overlap = false;  ///< only for pairs that their overlap did not cut
  bool linked = false;          ///< the next adapter is its 3' part
  bool required = true;         ///< of a linked adapter's part
  int length = 0;
  int min_overlap = 1;
  int max_indels = 0;   ///< `leftmost`: the length of its one gap; `best`: 0 for none
  int max_missing = 0;  ///< `leftmost`: how many of its first bases a read that starts with it may lack
  int seed_length = 0;  ///< `leftmost`: a match inside the read needs this many exact bases in a row
  Probe probe;          ///< `leftmost`: matches wherever the adapter does

  uint8_t bases[kMaxLength + 17] = {};
  uint8_t max_errors[kMaxLength + 1] = {};  ///< by the number of compared bases
  uint8_t n_before[kMaxLength + 1] = {};    ///< the N wildcards before each position, which do not count as compared
  uint32_t letters[kMaxLength] = {};        ///< for each position, a bit for each `letter_index` that it matches
  uint64_t positions[32] = {};              ///< the same for the first 64 positions, by letter

  WARPSEQ_INLINE static constexpr unsigned letter_index(uint8_t letter) { return letter & 31; }
  [[nodiscard]] WARPSEQ_INLINE bool accepts(int position, uint8_t letter) const {
    return letters[position] >> letter_index(letter) & 1;
  }
  /// The errors allowed between the read and the adapter's bases from `begin` up to `end`.
  [[nodiscard]] WARPSEQ_INLINE int allowed(int begin, int end) const {
    return max_errors[end - begin - (n_before[end] - n_before[begin])];
  }
};

/// For each key, the places in adapters that it may stand for. Bases are packed as by `pack_bases`.
struct SeedIndex {
  struct Seed {
    /// The adapter's `compared` bases from `offset`, which differ from the read's in at most `max_mismatches`.
    uint64_t bases = 0;
    uint16_t adapter = 0;
    uint8_t offset = 0, compared = 0, max_mismatches = 0;
    bool indels = false;  ///< count as mismatches
  };

  Span<const uint32_t> known;   ///< a bit for each key that has seeds
  Span<const uint32_t> starts;  ///< for each key, and one more
  Span<const Seed> seeds;
};

/// See seeds.hpp.
struct SeedTable {
  static constexpr int kMaxAdapters = 2048;

  int k = 0;              ///< 0 for no table
  int shortest_read = 0;  ///< in a shorter one, a match may hold no seed
  SeedIndex whole;        ///< k-mers that are looked up along the whole read
  SeedIndex edge;         ///< those for matches that an end of the read cuts short, and after them each `end_key`
  int front_reach = 0, back_reach = 0;  ///< how far from the read's ends those k-mers may lie
  Span<const uint64_t> unseeded;        ///< a bit for each adapter that must be searched for in any case

  /// The key of a read's first or last bases, if they are fewer than k.
  WARPSEQ_INLINE static constexpr uint32_t end_key(int k, bool at_end, int length, uint32_t bases) {
    return ((at_end ? 3U : 2U) << (2 * k - 1)) + (1U << 2 * length) + bases;
  }
};

struct Match {
  int begin = kNowhere, end = 0;  ///< in the read
  int score = 0, errors = 0;

  [[nodiscard]] WARPSEQ_INLINE bool found() const { return begin != kNowhere; }
};

}  // namespace warpseq::trim
