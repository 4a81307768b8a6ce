// The overlap of two mates. In a fragment of length L, base i of one mate faces base L - 1 - i of the other, and in
// both the adapter starts at L.
//
// `find_overlap` is fastp's search, which merging and correction use. `find_fragment` decides where adapters start: it
// weighs the overlap together with what follows it, so that it cuts inserts too short to show an overlap and leaves
// repeats alone. Evidence is in bits: 2 for each base that agrees, less a penalty for each that does not.
#pragma once

#include "kernels/trim/rules.hpp"

namespace warpseq::trim {

inline constexpr int kNoFragment = -1;

/// Between `count` bases from `forward` on and the complements of those before `backward_end`.
WARPSEQ_INLINE int count_facing_mismatches(const uint8_t* forward, const uint8_t* backward_end, int count) {
  return sum_words(0, count, [=](int at, uint64_t mask) {
    return count_ones(nonzero_bytes(load_word(forward + at) ^ reverse_complement(load_word(backward_end - at - 8))) &
                      mask);
  });
}

/// The kept bases of two mates, laid against each other as a fragment of some length.
struct Overlap {
  const uint8_t* forward;
  const uint8_t* backward_end;
  int offset;  ///< in the first mate's kept bases
  int length;

  WARPSEQ_INLINE Overlap(const Read& first, const Read& second, int fragment)
      : offset(std::max(0, fragment - second.size())), length(std::min(fragment, first.size()) - offset) {
    forward = first.bases + first.begin + offset;
    backward_end = second.bases + second.begin + fragment - offset;
  }

  [[nodiscard]] WARPSEQ_INLINE int mismatches(int count) const {
    return count_facing_mismatches(forward, backward_end, count);
  }
  [[nodiscard]] WARPSEQ_INLINE bool meets(const OverlapRule& rule) const {
    const int tested = std::min(length, 50), found = mismatches(tested);
    return found <= rule.max_mismatches && found <= int64_t{length} * rule.max_mismatch_percent / 100;
  }
};

WARPSEQ_INLINE int probe_length(const Read& first, const Read& second, const OverlapRule& rule) {
  return std::min(std::min(int{Probe::kMaxLength}, rule.min_length + 1), std::min(first.size(), second.size()));
}

/// The shortest fragment that meets the rule and holds all of the second mate.
template <class Team>
WARPSEQ_INLINE int find_long_fragment(const Read& first, const Read& second, const OverlapRule& rule) {
  const Probe probe = reverse_probe(second.bases + second.end, probe_length(first, second, rule), rule.max_mismatches);
  const int offset = find_probe<Team>(first.bases + first.begin, 0, first.size() - rule.min_length, probe,
                                      [&](int at) { return Overlap(first, second, at + second.size()).meets(rule); });
  return offset == kNowhere ? kNoFragment : offset + second.size();
}

/// That fragment, or else the longest one that meets the rule.
template <class Team>
WARPSEQ_HD __attribute__((noinline)) int find_overlap(Read first, Read second, OverlapRule rule) {
  int fragment = find_long_fragment<Team>(first, second, rule);
  if (fragment != kNoFragment) return fragment;
  const int length = probe_length(first, second, rule);
  const Probe probe = reverse_probe(first.bases + first.begin + length, length, rule.max_mismatches);
  for (int start = rule.min_length + 1 - length;; ++start) {
    start = find_probe<Team>(second.bases + second.begin, start, second.size() - length + 1, probe,
                             [&](int at) { return Overlap(first, second, at + length).meets(rule); });
    if (start == kNowhere) return fragment;
    fragment = start + length;
  }
}

/// Where the mates disagree, and one is sure and the other not, the sure one's base and quality replace the other's.
/// Adds the bases changed in each mate to `corrected`.
WARPSEQ_INLINE void correct_overlap(const Read& first, const Read& second, int fragment, int (&corrected)[2]) {
  constexpr int kSure = 30, kUnsure = 14;
  const Overlap overlap(first, second, fragment);
  if (overlap.mismatches(overlap.length) == 0) return;
  for (int at = overlap.offset; at < overlap.offset + overlap.length; ++at) {
    const int here = first.begin + at, there = second.begin + fragment - 1 - at;
    if (first.bases[here] == complement(second.bases[there])) continue;
    if (first.quality(here) >= kSure && second.quality(there) <= kUnsure) {
      second.bases[there] = complement(first.bases[here]);
      second.qualities[there] = first.qualities[here];
      ++corrected[1];
    } else if (second.quality(there) >= kSure && first.quality(here) <= kUnsure) {
      first.bases[here] = complement(second.bases[there]);
      first.qualities[here] = second.qualities[there];
      ++corrected[0];
    }
  }
}

/// A fragment as each mate sees it: an insertion or deletion in a read makes the two differ.
struct Fragment {
  int ends[2] = {kNoFragment, kNoFragment};
  int bits = 0;
};

/// Weighs fragment lengths for two whole reads, neither of them under `kHead` bases.
class FragmentJudge {
 public:
  static constexpr int kHead = Probe::kMaxLength;
  /// An overhang with this much evidence is an adapter.
  static constexpr int kAdapterBits = 16;

  WARPSEQ_INLINE FragmentJudge(const Rules& rules, const Read& first, const Read& second)
      : rules_(rules), first_(first), second_(second) {}

  /// The fragment of about this length, with no bits if the reads do not bear it out.
  template <class Team>
  [[nodiscard]] WARPSEQ_HD __attribute__((noinline)) Fragment weigh(int length) const {
    const FragmentRules& rules = rules_.fragment;
    const Overlap overlap(first_, second_, length);
    const int mismatches = overlap.mismatches(overlap.length);
    Fragment fragment{{length, length}};
    int overlap_bits = 2 * overlap.length - 6 * mismatches;
    bool overlaps = overlap.length > rules_.overlap.min_length && overlap.meets(rules_.overlap);
    if (rules.adapter_suffices) {
      if (mismatches >= 3 && length >= 2 * kHead && overlap.length == length) {
        const int junctions =
            place_junction(first_, second_, 0, fragment.ends[0]) + place_junction(second_, first_, 1, fragment.ends[1]);
        overlap_bits = std::max(overlap_bits, junctions);
        if (junctions < 0) fragment = {{length, length}};
      }
      overlaps |= overlap_bits >= 52;
    }
    if (!overlaps && (!rules.adapter_suffices || overlap_bits < -20)) return {};

    int adapter_bits = INT_MIN;
    for (int kit = 0; kit < rules.kit_count && adapter_bits < kAdapterBits; ++kit) {
      if ((kit > 0 || !overlaps) && !resembles(first_, fragment.ends[0], rules.kits[kit].heads[0]) &&
          !resembles(second_, fragment.ends[1], rules.kits[kit].heads[1])) {
        continue;
      }
      const int bits = overhang_bits(first_, fragment.ends[0], rules.kits[kit].heads[0]) +
                       overhang_bits(second_, fragment.ends[1], rules.kits[kit].heads[1]);
      // A few bases fit one kit or another by chance.
      if (kit == 0 || bits >= kAdapterBits) adapter_bits = bits;
    }
    bool accepted = adapter_bits >= kAdapterBits && (overlaps || std::min(overlap_bits, 40) + adapter_bits >= 40);
    if (!accepted && overlaps && (adapter_bits >= -8 || rules.overlap_suffices || overhangs_agree(fragment))) {
      // In a repeat, a few bases of adapter count only beside a clean overlap, and one base only if there is no other.
      accepted = (adapter_bits >= 8 && 20 * mismatches <= overlap.length) ||
                 (!repeats<Team>(first_) && !repeats<Team>(second_)) ||
                 (adapter_bits >= 4 && mismatches <= 1 &&
                  find_long_fragment<Team>(first_, second_, {first_.length / 2, 1, 100}) == kNoFragment);
    }
    fragment.bits = accepted ? std::max(1, overlap_bits + 4 * adapter_bits) : 0;
    return fragment;
  }

 private:
  /// A quick test that spares most chance candidates the weighing.
  WARPSEQ_INLINE static bool resembles(const Read& read, int start, const Probe& head) {
    const int count = std::min(head.length, read.length - start);
    return count > 0 && 8 * head.mismatches(read.bases + start, count) <= 3 * count;
  }

  /// That an adapter starts at `start`. An unsure base says little against it, and one mate cannot outvote the other.
  WARPSEQ_INLINE static int overhang_bits(const Read& read, int start, const Probe& head) {
    const int count = std::min(head.length, read.length - start);
    if (count <= 0) return 0;
    if (head.mismatches(read.bases + start, count) == 0) return 2 * count;
    int bits = 0, least = -12;
    for (int at = 0; at < count; ++at) {
      const int quality = read.quality(start + at);
      bits += read.bases[start + at] == head.base(at) ? 2 : quality < 15 ? -1 : quality < 25 ? -4 : -6;
      // Adapters are synthesised with the odd base missing, which spoils all that follows.
      if (bits >= 8) least = std::max(least, bits - 4);
    }
    return std::max(bits, least);
  }

  /// Moves `end` by a few bases, to where the other mate's first bases meet the adapter. Returns those bases' bits.
  WARPSEQ_INLINE int place_junction(const Read& read, const Read& other, int mate, int& end) const {
    constexpr int kMaxShift = 3;
    const Probe insert_end = reverse_probe(other.bases + kHead, kHead, 0);
    const int expected = end;
    int best = INT_MIN, best_insert_bits = -2 * kHead;
    for (int at = expected - kMaxShift; at <= std::min(expected + kMaxShift, read.length); ++at) {
      const int insert_bits = 2 * kHead - 6 * insert_end.mismatches(read.bases + at - kHead, kHead);
      if (insert_bits < 0) continue;
      const int bits =
          insert_bits + overhang_bits(read, at, rules_.fragment.kits[0].heads[mate]) + 8 * (at == expected);
      if (bits <= best) continue;
      best = bits;
      best_insert_bits = insert_bits;
      end = at;
    }
    return best_insert_bits;
  }

  /// The two adapters of most kits, known or not, start alike.
  [[nodiscard]] WARPSEQ_INLINE bool overhangs_agree(const Fragment& fragment) const {
    constexpr int kCompared = 10;
    return fragment.ends[0] + kCompared <= first_.length && fragment.ends[1] + kCompared <= second_.length &&
           count_mismatches(first_.bases + fragment.ends[0], second_.bases + fragment.ends[1], kCompared) <= 1;
  }

  /// A read whose first bases come again can overlap its mate in more than one way.
  template <class Team>
  WARPSEQ_INLINE static bool repeats(const Read& read) {
    return find_probe<Team>(read.bases, 1, read.length - kHead + 1, forward_probe(read.bases, kHead, 2)) != kNowhere;
  }

  const Rules& rules_;
  Read first_, second_;
};

/// The fragment of two whole reads, if it is no longer than one of them.
template <class Team>
WARPSEQ_INLINE Fragment find_fragment(const Rules& rules, const Read& first, const Read& second) {
  constexpr int kHead = FragmentJudge::kHead, kMaxCandidates = 4, kDecisiveBits = 160;
  Fragment best;
  if (first.length < kHead || second.length < kHead) return best;
  const FragmentJudge judge(rules, first, second);
  bool repetitive = false;
  // Candidates are where each mate holds the other's first bases, and then where the first holds the adapter.
  for (int source = 0; source < 3 && best.bits < kDecisiveBits; ++source) {
    const Read read = source == 1 ? second : first;
    const bool by_adapter = source == 2;
    const Probe probe = by_adapter ? rules.fragment.kits[0].heads[0]
                                   : reverse_probe((source == 1 ? first.bases : second.bases) + kHead, kHead, 4);
    const int starts = read.length - probe.length + 1;
    for (int start = 0, tried = 0; (start = find_probe<Team>(read.bases, start, starts, probe)) != kNowhere; ++start) {
      if (tried++ == kMaxCandidates) {
        repetitive = true;
        break;
      }
      const int length = by_adapter ? start : start + kHead;
      if (length == best.ends[0]) continue;
      const Fragment fragment = judge.template weigh<Team>(length);
      if (fragment.bits > best.bits) best = fragment;
    }
  }
  // A repeat holds those bases too often to try them all, so a part of the adapter at its end is looked for too.
  const Probe adapter = rules.fragment.kits[0].heads[0];
  for (int length = first.length - adapter.length + 1; repetitive && length < first.length; ++length) {
    if (adapter.mismatches(first.bases + length, first.length - length) > (first.length - length) / 6) continue;
    const Fragment fragment = judge.template weigh<Team>(length);
    if (fragment.bits > best.bits) best = fragment;
  }
  return best;
}

/// Whether the other mate, in a fragment of this length, also read the bases from `from` up to `to`.
WARPSEQ_INLINE bool mate_confirms(const Read& read, const Read& other, int fragment, int from, int to) {
  from = std::max(from, fragment - other.length);
  to = std::min(to, fragment);
  return from < to &&
         4 * count_facing_mismatches(read.bases + from, other.bases + fragment - from, to - from) <= to - from;
}

}  // namespace warpseq::trim
