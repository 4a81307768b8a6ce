// Sorts the suffixes of some buckets with a thread for each. A radix sort orders them by their first 29 bases. Each tie
// that is left is then merge-sorted: in a round, a suffix finds its place by a binary search of the neighbouring run.
// Bound by random reads of the text.
#pragma once

#include "kernels/seed/suffix_order.hpp"

namespace warpseq::seed {

/// Suffixes as the radix sort takes them. A key has the first bases in its low bits, and above them the base before and
/// the high bits of the position.
struct KeyedSuffixes {
  static constexpr int kBases = 29, kKeyBits = 2 * kBases;
  static_assert(kKeyBits + Suffix::kKeyShift == 64 + 32);

  Span<uint64_t> keys;
  Span<uint32_t> low_bits;

  [[nodiscard]] WARPSEQ_HD size_t size() const { return keys.size(); }
  WARPSEQ_HD void set(size_t index, uint64_t suffix, uint64_t bases) const {
    keys[index] = suffix >> 32 << kKeyBits | bases >> (64 - kKeyBits);
    low_bits[index] = static_cast<uint32_t>(suffix);
  }
  /// Its key is the last of those bases.
  [[nodiscard]] WARPSEQ_HD uint64_t suffix(size_t index) const {
    return keys[index] << Suffix::kKeyShift | keys[index] >> kKeyBits << 32 | low_bits[index];
  }
  /// False for an index beyond either end.
  [[nodiscard]] WARPSEQ_HD bool ties_with(size_t index, size_t other) const {
    return other < size() && (keys[index] ^ keys[other]) << (64 - kKeyBits) == 0;
  }
};

/// Counts the suffixes in each piece of the text into `firsts` or, given `listed` and the running sum, lists them.
struct ListSuffixes {
  static constexpr uint64_t kPieceBases = 4 * kBasesPerWord;

  SuffixOrder order;
  Buckets buckets;
  Span<uint32_t> firsts;
  KeyedSuffixes listed;

  [[nodiscard]] WARPSEQ_HD size_t size() const { return firsts.size(); }

  WARPSEQ_HD void operator()(size_t piece) const {
    const bool listing = listed.size() > 0;
    uint32_t next = listing ? firsts[piece] : 0;
    buckets.for_suffixes(order.text, piece * kPieceBases, std::min(order.length, (piece + 1) * kPieceBases),
                         [&](uint64_t position, uint64_t bases, size_t) {
                           if (listing) listed.set(next, Suffix::at(order.text, position), bases);
                           ++next;
                         });
    if (!listing) firsts[piece] = next;
  }
};

/// Sets `tied` to 1 for each suffix that ties with a neighbour, and else to 0.
struct MarkTies {
  KeyedSuffixes sorted;
  Span<uint32_t> tied;

  [[nodiscard]] WARPSEQ_HD size_t size() const { return sorted.size(); }
  WARPSEQ_HD void operator()(size_t index) const {
    tied[index] = sorted.ties_with(index, index - 1) || sorted.ties_with(index, index + 1);
  }
};

/// Where a suffix lies in its tie, and the tie in the result.
struct TieMember {
  uint32_t offset, tie_size, tie_begin;
};

/// Puts each suffix into the result, or if it is tied into the list of those.
struct GatherTies {
  KeyedSuffixes sorted;
  Span<const uint32_t> member_of;  ///< the running sum of `MarkTies::tied`
  Span<uint64_t> result, tied;
  Span<TieMember> members;
  uint32_t* largest_tie;

  [[nodiscard]] WARPSEQ_HD size_t size() const { return sorted.size(); }

  WARPSEQ_HD void operator()(size_t index) const {
    const uint32_t member = member_of[index];
    if (member == member_of[index + 1]) {
      result[index] = sorted.suffix(index);
      return;
    }
    const uint32_t before = tied_beside(index, -1), tie_size = before + 1 + tied_beside(index, 1);
    tied[member] = sorted.suffix(index);
    members[member] = {before, tie_size, static_cast<uint32_t>(index) - before};
    if (before == 0 && tie_size > 2) atomic_max(largest_tie, tie_size);
  }

 private:
  [[nodiscard]] WARPSEQ_HD uint32_t tied_beside(size_t index, int64_t direction) const {
    const auto is_tied = [&](int64_t distance) { return sorted.ties_with(index, index + direction * distance); };
    uint32_t beyond = 1;
    while (is_tied(beyond)) beyond *= 2;
    const uint32_t known = beyond / 2;
    return known + partition_index(beyond - known - 1, [&](uint32_t more) { return is_tied(known + more + 1); });
  }
};

/// Merges the sorted runs of `width` in each tie in pairs, into `to`, or into the result if that finishes the tie.
struct MergeTies {
  SuffixOrder order;
  Span<const TieMember> members;
  uint32_t width;
  Span<const uint64_t> from;
  Span<uint64_t> to, result;

  [[nodiscard]] WARPSEQ_HD size_t size() const { return members.size(); }

  WARPSEQ_HD void operator()(size_t index) const {
    const TieMember member = members[index];
    if (member.tie_size <= width) return;
    const size_t first = index - member.offset;
    const uint32_t run = member.offset & ~(width - 1), other_run = run ^ width;
    const uint32_t others = other_run < member.tie_size ? std::min(width, member.tie_size - other_run) : 0;
    const uint64_t own = Suffix::position(from[index]);
    // Of equal suffixes, those of the left run come first.
    const bool left = run < other_run;
    const uint32_t passed = partition_index(others, [&](uint32_t at) {
      const uint64_t other = Suffix::position(from[first + other_run + at]);
      return order.is_less(left ? other : own, left ? own : other, KeyedSuffixes::kBases) == left;
    });
    const uint32_t place = (member.offset & ~width) + passed;
    (member.tie_size <= 2 * width ? result[member.tie_begin + place] : to[first + place]) = from[index];
  }
};

}  // namespace warpseq::seed
