// Chooses what to report for each read or pair, and how sure that is.
//
// A read's best region is a primary, and the regions that compete with it for the same bases are its rivals. The best
// of the rest is the next primary, and so on. A proper pair wins if it scores better than the mates' best regions do
// with the penalty for being unpaired. Quality grows with the lead over the best rival, or over the second-best pair.
// Rivals that were never seeded cannot be counted, so in a repeat the quality is also held to what the bases can prove.
#pragma once

#include "kernels/align/pairing.hpp"

namespace warpseq::align {

inline constexpr int kMaxQuality = 60;

/// One record of a mapped read, on the forward strand.
struct Placement {
  int64_t position;  ///< in the text, of the leftmost aligned base
  uint32_t stretch;
  uint32_t first_operation;  ///< of its path, which it has only if `operation_count` > 0; else it has no gaps
  Interval span;             ///< in the read as it was sequenced
  uint16_t reference_length, operation_count;
  int16_t score, path_score, rival_score;
  uint16_t edit_distance;
  uint8_t quality;
  bool reverse, gapped;
};

struct Verdict {
  uint8_t count;  ///< of the read's placements: none, or the primary and then any supplementary ones
  bool proper_pair;
};

struct Placements {
  Span<Verdict> verdicts;
  Span<Placement> all;  ///< one for each of `Queries::slots`
};

/// Logarithms, worked out on the host so that every device rounds alike.
struct QualityTables {
  static constexpr int kCrowds = 1024;
  static constexpr int kLengths = 2 * seed::kMaxReadLength;

  double points_per_match[kLengths];  ///< by the alignment's length: a lead means less in a long one
  uint8_t crowd_penalty[kCrowds];     ///< by the number of near-equal rivals
};

struct PlaceReads {
  /// The most that the pair's quality adds to a mate's own.
  static constexpr int kMaxPairGain = 40;
  static constexpr uint32_t kNone = ~0U;

  /// How a region stands among those of its read.
  struct Standing {
    uint32_t primary;       ///< itself, or the one whose rival it is
    uint32_t next_primary;  ///< for a primary
    int16_t rival_score;
    uint16_t near_rivals;
  };

  Context context;
  InsertModel model;
  const QualityTables* tables;
  Regions regions;
  Span<const seed::SeedSummary> summaries;
  int mate_count;
  Span<Standing> standings;
  Placements placements;

  [[nodiscard]] WARPSEQ_HD size_t size() const { return context.queries.size() / mate_count; }

  WARPSEQ_HD void operator()(size_t fragment) const {
    const size_t read = fragment * mate_count;
    const Ranking first = rank_regions(read);
    if (mate_count == 1) return report_alone(read, first, false);
    const Ranking second = rank_regions(read + 1);
    if (report_as_pair(read, first, second)) return;
    const uint32_t tops[2] = {top_of(first), top_of(second)};
    bool proper = tops[0] != kNone && tops[1] != kNone;
    if (proper) {
      const Insert insert = insert_between(context, regions.all[tops[0]], regions.all[tops[1]], 1 << 30);
      proper = insert.orientation != kOrientations && insert.distance >= model.ranges[insert.orientation].low &&
               insert.distance <= model.ranges[insert.orientation].high;
    }
    report_alone(read, first, proper);
    report_alone(read + 1, second, proper);
  }

 private:
  /// The first primaries of a read, on the primary assembly and on the alternate contigs.
  struct Ranking {
    uint32_t best = kNone, best_alternate = kNone;
  };

  struct Pair {
    uint32_t mates[2] = {kNone, kNone};
    int score = 0, second_score = 0, near_rivals = 0;
  };

  [[nodiscard]] WARPSEQ_HD bool is_good(uint32_t index) const {
    return index != kNone && regions.all[index].score >= context.scoring.min_score;
  }
  [[nodiscard]] WARPSEQ_HD uint32_t top_of(Ranking ranking) const {
    return is_good(ranking.best) ? ranking.best : is_good(ranking.best_alternate) ? ranking.best_alternate : kNone;
  }
  [[nodiscard]] WARPSEQ_HD uint32_t tie_break(size_t read, int64_t place) const {
    return static_cast<uint32_t>(mix_bits(uint64_t{context.queries.infos[read].hash} << 32 ^ place));
  }

  /// Alternate contigs do not compete with the primary assembly, but it competes with them.
  [[nodiscard]] WARPSEQ_HD Ranking rank_regions(size_t read) const {
    Ranking ranking;
    if (!context.alternate_contigs.empty()) {
      for (uint32_t index = find_primaries(read, true); index != kNone; index = standings[index].next_primary) {
        if (ranking.best_alternate == kNone && context.is_alternate(regions.all[index].stretch)) {
          ranking.best_alternate = index;
        }
      }
    }
    ranking.best = find_primaries(read, false);
    return ranking;
  }

  /// Fills the standings, and returns the first primary.
  [[nodiscard]] WARPSEQ_HD uint32_t find_primaries(size_t read, bool with_alternates) const {
    const uint32_t first = regions.firsts[read], last = regions.firsts[read + 1];
    uint32_t head = kNone, primary = kNone;
    do {
      const Region leader = primary == kNone ? Region{} : regions.all[primary];
      Standing standing{primary, kNone, 0, 0};
      uint64_t next_rank = 0;
      for (uint32_t index = first; index < last; ++index) {
        const Region& region = regions.all[index];
        const bool alternate = context.is_alternate(region.stretch);
        if (region.redundant || (alternate && !with_alternates) || index == primary) continue;
        if (primary == kNone) {
          standings[index].primary = kNone;
        } else if (standings[index].primary != kNone) {
          continue;
        } else if (region.span.competes_with(leader.span)) {
          standings[index].primary = primary;
          standing.rival_score = std::max(standing.rival_score, region.score);
          standing.near_rivals += leader.score - region.score <= context.scoring.one_error();
          continue;
        }
        if (static_cast<uint64_t>(region.score) < next_rank >> 33) continue;
        const uint64_t rank =
            static_cast<uint64_t>(region.score) << 33 | uint64_t{!alternate} << 32 | tie_break(read, region.position);
        if (rank <= next_rank) continue;
        next_rank = rank;
        standing.next_primary = index;
      }
      if (primary == kNone) {
        head = standing.next_primary;
      } else {
        standings[primary] = standing;
      }
      primary = standing.next_primary;
    } while (primary != kNone);
    return head;
  }

  [[nodiscard]] WARPSEQ_HD double repeat_share(size_t read) const {
    return static_cast<double>(summaries[read].repeat_bases) / context.queries.infos[read].kept_length;
  }

  /// From the points that a lead is worth.
  [[nodiscard]] WARPSEQ_HD int quality(double points, int near_rivals, double repeats) const {
    const int crowd = tables->crowd_penalty[std::min(near_rivals, QualityTables::kCrowds - 1)];
    const int capped = std::clamp(static_cast<int>(points + 0.499) - crowd, 0, int{kMaxQuality});
    return static_cast<int>(capped * (1 - repeats) + 0.499);
  }

  [[nodiscard]] WARPSEQ_HD int rival_score(uint32_t index) const {
    const uint32_t primary = standings[index].primary;
    return primary == index ? standings[index].rival_score : regions.all[primary].score;
  }

  [[nodiscard]] WARPSEQ_HD int quality_alone(uint32_t index) const {
    const Region& region = regions.all[index];
    const Scoring& scoring = context.scoring;
    const int lead = region.score - std::max(rival_score(index), scoring.seed_score());
    if (lead <= 0) return 0;
    const int length = std::max<int>(region.span.length(), region.reference_length);
    const double errors =
        static_cast<double>(length * scoring.match - region.score) / (scoring.match + scoring.mismatch);
    const double identity = 1 - errors / length, square = identity * identity;
    const double points = tables->points_per_match[std::min(length, QualityTables::kLengths - 1)] * square * square;
    const int by_lead = quality(points * lead / scoring.match, standings[index].near_rivals, repeat_share(region.read));
    return by_lead == 0 ? 0 : std::min(by_lead, tandem_limit(region, scoring.seed_score()));
  }

  /// For a region that no mate bears out.
  [[nodiscard]] WARPSEQ_HD int quality_unpaired(uint32_t index) const {
    const Region& region = regions.all[index];
    const int own = quality_alone(index);
    return rival_score(index) == 0 ? own : std::min(own, proven(region.score - doubt(shortfall(region), 1)));
  }

  /// The quality that a score is worth against rivals that may have been missed.
  [[nodiscard]] WARPSEQ_HD int proven(int score) const { return std::max(0, 2 * score / context.scoring.match); }

  /// What a region's score lacks of a perfect one.
  [[nodiscard]] WARPSEQ_HD int shortfall(const Region& region) const {
    return context.queries.infos[region.read].kept_length * context.scoring.match - region.score;
  }

  /// The part of a score that proves nothing. Chance gives each read a seed, but only an imperfect alignment leaves
  /// room for a better one that has none.
  [[nodiscard]] WARPSEQ_HD int doubt(int lacking, int reads) const {
    return std::min(lacking, reads * context.scoring.seed_score());
  }

  /// A short unit in tandem, such as the G of a cluster that has gone dark, says only as much as its changes do,
  /// however long it is. Returns the quality that they are worth beyond the score of `chance`.
  [[nodiscard]] WARPSEQ_HD int tandem_limit(const Region& region, int chance) const {
    constexpr int kLongestUnit = 6;
    const uint64_t* const bases = context.queries[region.read].bases;
    const int ordinary = region.span.length() / 3;
    int fewest = ordinary;
    for (int unit = 1; unit <= kLongestUnit; ++unit) {
      int changes = unit;
      for (int at = region.span.begin + unit; at < region.span.end && changes < fewest; at += seed::kBasesPerWord) {
        changes += count_ones(seed::differing_bases(seed::window_at(bases, at), seed::window_at(bases, at - unit)) &
                              seed::first_bases(region.span.end - at));
      }
      fewest = std::min(fewest, changes);
    }
    // Three of four random bases are changes.
    return fewest == ordinary ? int{kMaxQuality} : proven(fewest * context.scoring.match * 4 / 3 - chance);
  }

  /// The quality that a pair's bases can give it, if neither mate is sure by itself. Where they overlap they count
  /// once.
  [[nodiscard]] WARPSEQ_HD int pair_proof(const Region& first, const Region& second) const {
    Range other{second.position, second.position + second.reference_length};
    if (context.reference.is_reverse(first.position) != context.reference.is_reverse(second.position)) {
      other = context.reference.opposite(other);
    }
    const int64_t shared =
        std::min(other.end, first.position + first.reference_length) - std::max(other.begin, first.position);
    const auto twice =
        static_cast<int>(std::clamp<int64_t>(shared * context.scoring.match, 0, std::min(first.score, second.score)));
    return (first.score + second.score - twice - doubt(shortfall(first) + shortfall(second), 2)) /
           context.scoring.match;
  }

  /// Calls `visit(score, first, second)` for every proper pair on the primary assembly.
  template <class Visit>
  WARPSEQ_HD void for_each_pair(size_t read, Visit visit) const {
    for (int orientation = 0; orientation < kOrientations; ++orientation) {
      const InsertRange range = model.ranges[orientation];
      for (uint32_t index = regions.firsts[read]; range.exists() && index < regions.firsts[read + 1]; ++index) {
        const Region& region = regions.all[index];
        if (region.redundant || context.is_alternate(region.stretch)) continue;
        const MateWindow window(context.reference, region.position, orientation, range);
        for_each_partner(context, region, window, regions.of(read + 1), [&](uint32_t mate, int distance) {
          const uint32_t other = regions.firsts[read + 1] + mate;
          const int scaled = (region.score + regions.all[other].score) * InsertModel::kBonusScale +
                             model.bonuses[range.first_bonus + distance - range.low];
          visit(std::max(0, (scaled + InsertModel::kBonusScale / 2) / InsertModel::kBonusScale), index, other);
        });
      }
    }
  }

  [[nodiscard]] WARPSEQ_HD Pair best_pair(size_t read) const {
    Pair pair;
    uint64_t best_rank = 0;
    int count = 0;
    for_each_pair(read, [&](int score, uint32_t first, uint32_t second) {
      const uint64_t rank = static_cast<uint64_t>(score) << 32 |
                            tie_break(read, regions.all[first].position * 31 + regions.all[second].position);
      ++count;
      pair.second_score = std::max(pair.second_score, std::min(score, pair.score));
      if (rank <= best_rank) return;
      best_rank = rank;
      pair.mates[0] = first;
      pair.mates[1] = second;
      pair.score = score;
    });
    if (count < 2) return pair;
    pair.near_rivals = -1;
    for_each_pair(read, [&](int score, uint32_t, uint32_t) {
      pair.near_rivals += pair.second_score - score <= context.scoring.one_error();
    });
    return pair;
  }

  [[nodiscard]] WARPSEQ_HD bool report_as_pair(size_t read, Ranking first, Ranking second) const {
    if (first.best == kNone || second.best == kNone) return false;
    if (is_good(standings[first.best].next_primary) || is_good(standings[second.best].next_primary)) return false;
    const Pair pair = best_pair(read);
    if (pair.score == 0) return false;
    const int apart = regions.all[first.best].score + regions.all[second.best].score - context.scoring.unpaired;
    const bool proper = pair.score > apart;
    const int lead = pair.score - std::max(pair.second_score, apart);
    const int by_lead = quality(tables->points_per_match[0] * lead / context.scoring.match, pair.near_rivals,
                                (repeat_share(read) + repeat_share(read + 1)) / 2);
    const int own[2] = {quality_alone(pair.mates[0]), quality_alone(pair.mates[1])};
    const int proof = pair_proof(regions.all[pair.mates[0]], regions.all[pair.mates[1]]);
    const int pair_quality = std::min(by_lead, std::max(own[0] + own[1], proof));
    for (int mate = 0; mate < 2; ++mate) {
      const Ranking ranking = mate == 0 ? first : second;
      const uint32_t index = proper ? pair.mates[mate] : ranking.best;
      int gain = std::clamp(pair_quality - own[mate], 0, int{kMaxPairGain});
      // Its mate cannot say where in a tandem repeat a read lies.
      if (gain > 0 && rival_score(index) > 0) gain = std::min(gain, tandem_limit(regions.all[index], 0));
      placements.verdicts[read + mate] = {0, proper};
      add(index, proper ? own[mate] + gain : quality_unpaired(index));
      if (is_good(ranking.best_alternate)) add(ranking.best_alternate, quality_alone(ranking.best_alternate));
    }
    return true;
  }

  WARPSEQ_HD void report_alone(size_t read, Ranking ranking, bool proper) const {
    placements.verdicts[read] = {0, proper};
    int limit = kMaxQuality;
    for (uint32_t index = ranking.best; is_good(index); index = standings[index].next_primary) {
      const int own = std::min(quality_unpaired(index), limit);
      if (index == ranking.best) limit = own;
      add(index, own);
    }
    if (is_good(ranking.best_alternate)) add(ranking.best_alternate, quality_alone(ranking.best_alternate));
  }

  WARPSEQ_HD void add(uint32_t index, int mapping_quality) const {
    const Region& region = regions.all[index];
    uint8_t& count = placements.verdicts[region.read].count;
    if (count == context.queries.slot_count(region.read)) return;
    const bool reverse = context.reference.is_reverse(region.position);
    placements.all[context.queries.slots[region.read] + count++] = {
        reverse ? context.reference.opposite(region.position + region.reference_length - 1) : region.position,
        region.stretch,
        0,
        region.span,
        region.reference_length,
        0,
        region.score,
        region.path_score,
        static_cast<int16_t>(rival_score(index)),
        0,
        static_cast<uint8_t>(mapping_quality),
        reverse,
        region.gapped};
  }
};

}  // namespace warpseq::align
