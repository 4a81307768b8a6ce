// From sorted hits to the anchors that are worth extending. The hits of one read that lie close on one diagonal are a
// candidate. Its chain adds the best candidates on nearby diagonals before and after it in the read, and weighs as many
// bases as its seeds cover. A candidate is dropped if a far heavier chain explains the same part of the read and scores
// far better.
#pragma once

#include "kernels/align/ungapped.hpp"

namespace warpseq::align {

struct Candidate {
  Anchor anchor;  ///< its longest seed
  Interval seeded;
  uint16_t covered;
  int16_t score;  ///< without gaps
};

struct Chain {
  Interval span;
  uint16_t weight;
  int16_t score;
};

/// Sets `opens` to 1 for each hit that is the first of a candidate, and else to 0.
struct MarkDiagonals {
  /// An alignment may break off at this many bases without a seed, so what follows gets an anchor of its own.
  static constexpr int kBreak = 16;

  seed::Hits hits;
  Span<uint32_t> opens;

  [[nodiscard]] WARPSEQ_HD size_t size() const { return hits.size(); }
  WARPSEQ_HD void operator()(size_t hit) const {
    int end = -kBreak;
    for (size_t before = hit; before > 0 && hits.keys[before - 1] == hits.keys[hit]; --before) {
      end = std::max<int>(end, hits.seed(before - 1).end);
    }
    opens[hit] = end < 0 || hits.seed(hit).begin - end >= kBreak;
  }
};

struct MakeCandidates {
  static constexpr size_t kLookAhead = 8;

  Context context;
  seed::Hits hits;
  Span<const uint32_t> candidate_of_hit;  ///< the running sum of `MarkDiagonals::opens`
  Span<Candidate> candidates;

  [[nodiscard]] WARPSEQ_HD size_t size() const { return hits.size(); }

  WARPSEQ_HD void operator()(size_t first) const {
    if (first + kLookAhead < size()) {
      const uint64_t* coming = context.reference.text + (hits.key.place(hits.keys[first + kLookAhead]) >> 5);
      seed::prefetch(coming);
      seed::prefetch(coming + 6);
    }
    if (candidate_of_hit[first] == candidate_of_hit[first + 1]) return;
    const uint64_t key = hits.keys[first];
    Candidate candidate{{hits.key.place(key), hits.key.read(key), 0, {}}, {hits.seed(first).begin, 0}, 0, 0};
    Anchor& anchor = candidate.anchor;
    for (size_t hit = first; hit < size() && candidate_of_hit[hit + 1] == candidate_of_hit[first + 1]; ++hit) {
      const Interval seed{hits.seed(hit).begin, hits.seed(hit).end};
      if (seed.length() > anchor.span.length()) anchor.span = seed;
      if (seed.end <= candidate.seeded.end) continue;
      candidate.covered += seed.end - std::max(seed.begin, candidate.seeded.end);
      candidate.seeded.end = seed.end;
    }
    if (confine(anchor)) candidate.score = static_cast<int16_t>(score_without_gaps(context, anchor));
    candidates[candidate_of_hit[first]] = candidate;
  }

 private:
  /// Cuts the anchor down to the stretch that holds its middle, and says whether most of a seed is left.
  WARPSEQ_HD bool confine(Anchor& anchor) const {
    const int64_t middle = anchor.diagonal + (anchor.span.begin + anchor.span.end) / 2;
    anchor.stretch = context.reference.stretch_near(middle);
    const Range bounds = context.reference.bounds(anchor.stretch, context.reference.is_reverse(middle));
    const int64_t begin = std::max<int64_t>(anchor.span.begin, bounds.begin - anchor.diagonal);
    const int64_t end = std::min<int64_t>(anchor.span.end, bounds.end - anchor.diagonal);
    anchor.span = Interval::of(begin, end);
    return 2 * (end - begin) > context.scoring.min_seed_length;
  }
};

struct WeighChains {
  static constexpr int kNeighbours = 8;

  int max_gap;
  Span<const Candidate> candidates;
  Span<Chain> chains;

  [[nodiscard]] WARPSEQ_HD size_t size() const { return candidates.size(); }

  WARPSEQ_HD void operator()(size_t index) const {
    const Candidate own = candidates[index];
    Interval span = own.seeded;
    int before = 0, after = 0;
    for (int step = -1; step <= 1; step += 2) {
      size_t at = index + step;
      for (int looked = 0; looked < kNeighbours && at < size(); ++looked, at += step) {
        const Candidate& other = candidates[at];
        if (other.anchor.read != own.anchor.read || (other.anchor.diagonal - own.anchor.diagonal) * step > max_gap)
          break;
        if (other.score == 0 || other.anchor.stretch != own.anchor.stretch) continue;
        const int gain_before = std::min<int>(other.covered, own.seeded.begin - other.seeded.begin);
        const int gain_after = std::min<int>(other.covered, other.seeded.end - own.seeded.end);
        if (gain_before > before) {
          before = gain_before;
          span.begin = other.seeded.begin;
        }
        if (gain_after > after) {
          after = gain_after;
          span.end = other.seeded.end;
        }
      }
    }
    chains[index] = {span, static_cast<uint16_t>(own.covered + before + after), own.score};
  }
};

/// Sets `kept` to 1 or 0 for each candidate, and each read's allowance.
struct FilterChains {
  /// A runner-up that is this many matches behind no longer lowers the mapping quality.
  static constexpr int kMargin = 30;
  static constexpr int kMaxLeaders = 8;
  static constexpr uint32_t kUndecided = 2, kNone = ~0U;

  Context context;
  Span<const uint64_t> first_hits;
  Span<const uint32_t> candidate_of_hit;
  Span<const Candidate> candidates;
  Span<const Chain> chains;
  Span<uint32_t> kept;
  Span<Allowance> allowances;

  [[nodiscard]] WARPSEQ_HD size_t size() const { return context.queries.size(); }

  WARPSEQ_HD void operator()(size_t read) const {
    const uint32_t first = candidate_of_hit[first_hits[read]], last = candidate_of_hit[first_hits[read + 1]];
    uint32_t leader = kNone;
    for (uint32_t index = first; index < last; ++index) {
      kept[index] = chains[index].score > 0 ? kUndecided : 0;
      if (chains[index].score > 0 && leads(index, leader)) leader = index;
    }
    const bool on_assembly = leader != kNone && !context.is_alternate(candidates[leader].anchor.stretch);
    allowances[read] = on_assembly ? allowance(read, chains[leader].score) : kAnyLoss;
    for (int round = 1; leader != kNone; ++round) leader = decide_rivals(leader, first, last, round == kMaxLeaders);
  }

 private:
  /// Beside a leader that leaves too little of the read for a second record, only its close rivals matter. A lead is
  /// worth less in a long read, and a mate makes up for the penalty of being unpaired.
  [[nodiscard]] WARPSEQ_HD Allowance allowance(size_t read, int score) const {
    const Scoring& scoring = context.scoring;
    const int length = context.queries.infos[read].kept_length, loss = length * scoring.match - score;
    if (loss + scoring.one_error() > scoring.min_score) return kAnyLoss;
    const int margin = std::max(kMargin * scoring.match, scoring.unpaired + kMargin / 2 * scoring.match);
    return static_cast<Allowance>(loss + margin + length / 32 * scoring.match);
  }

  [[nodiscard]] WARPSEQ_HD uint32_t rank(uint32_t index) const {
    const bool primary = context.alternate_contigs.empty() || !context.is_alternate(candidates[index].anchor.stretch);
    return uint32_t{primary} << 31 | chains[index].weight << 16 | chains[index].score;
  }
  [[nodiscard]] WARPSEQ_HD bool leads(uint32_t index, uint32_t leader) const {
    return leader == kNone || rank(index) > rank(leader);
  }

  /// Returns the leader of the candidates that are still undecided.
  [[nodiscard]] WARPSEQ_HD uint32_t decide_rivals(uint32_t leader, uint32_t first, uint32_t last, bool final) const {
    const Chain top = chains[leader];
    uint32_t next_leader = kNone, runner_up = kNone;
    int runner_up_score = 0;
    for (uint32_t index = first; index < last; ++index) {
      if (kept[index] != kUndecided) continue;
      const Chain chain = chains[index];
      if (!chain.span.competes_with(top.span)) {
        if (final) kept[index] = 1;
        if (!final && leads(index, next_leader)) next_leader = index;
        continue;
      }
      const bool light =
          2 * chain.weight < top.weight && top.weight - chain.weight >= 2 * context.scoring.min_seed_length;
      const bool dropped = light && chain.score < top.score - kMargin * context.scoring.match;
      kept[index] = !dropped;
      if (dropped && chain.score > runner_up_score) {
        runner_up = index;
        runner_up_score = chain.score;
      }
    }
    if (runner_up != kNone) kept[runner_up] = 1;
    return next_leader;
  }
};

struct GatherAnchors {
  Span<const Candidate> candidates;
  Span<const uint32_t> anchor_of_candidate;  ///< the running sum of `FilterChains::kept`
  Span<Anchor> anchors;

  [[nodiscard]] WARPSEQ_HD size_t size() const { return candidates.size(); }
  WARPSEQ_HD void operator()(size_t index) const {
    const uint32_t to = anchor_of_candidate[index];
    if (anchor_of_candidate[index + 1] != to) anchors[to] = candidates[index].anchor;
  }
};

}  // namespace warpseq::align
