// Extension along one diagonal, 32 bases at a time. It settles most reads, and bounds what gaps can gain for the rest.
#pragma once

#include "kernels/align/regions.hpp"

namespace warpseq::align {

/// How far an alignment may fall short of a perfect one and still bear on where its read is placed, or how surely.
using Allowance = int16_t;
inline constexpr Allowance kAnyLoss = INT16_MAX;

/// What lies on one side of an anchor.
struct Flank {
  int64_t text_position = 0;  ///< of the gap at the anchor's edge
  int16_t read_position = 0;
  int16_t length = 0;     ///< the bases from there to the read's end
  int16_t text_room = 0;  ///< and those of the stretch that may be used
  bool leftwards = false;
};

/// How an alignment of a flank can end.
struct Reach {
  int16_t best_score = 0, best_length = 0, best_text_length = 0;
  int16_t full_score = kFloorScore, full_text_length = 0;  ///< of the best that reaches the read's end
};

WARPSEQ_INLINE Flank flank_of(const Context& context, const Anchor& anchor, bool leftwards) {
  const int edge = leftwards ? anchor.span.begin : anchor.span.end;
  const int length = leftwards ? edge : context.queries.infos[anchor.read].kept_length - edge;
  const Range bounds =
      context.reference.bounds(anchor.stretch, context.reference.is_reverse(anchor.diagonal + anchor.span.begin));
  const int64_t position = anchor.diagonal + edge;
  const int64_t room =
      std::min<int64_t>(leftwards ? position - bounds.begin : bounds.end - position, length + context.scoring.max_gap);
  return {position, static_cast<int16_t>(edge), static_cast<int16_t>(length), static_cast<int16_t>(room), leftwards};
}

WARPSEQ_INLINE Reach reach_without_gaps(const Context& context, const Query& query, const Flank& flank) {
  const Scoring& scoring = context.scoring;
  const int length = std::min(flank.length, flank.text_room);
  int loss = 0, best_score = 0, best_length = 0;
  const auto consider = [&](int end) {
    const int score = end * scoring.match - loss;
    best_length = score > best_score ? end : best_length;
    best_score = std::max(score, best_score);
  };
  // Once matches to the very end would not make up for the loss, the rest cannot change the result.
  const int hope = length * scoring.match + scoring.clip[flank.leftwards ? 0 : 1];
  for (int done = 0; done < length && hope - loss > best_score; done += seed::kBasesPerWord) {
    const int position = flank.read_position + (flank.leftwards ? -done : done);
    const uint64_t unknown = seed::bases_from(query.unknown, position, flank.leftwards);
    uint64_t mismatches =
        query.mismatches(context.reference.text, flank.text_position - flank.read_position, position, flank.leftwards) &
        seed::first_bases(length - done);
    while (mismatches != 0) {
      const int index = seed::first_marked(mismatches);
      consider(done + index);
      loss += scoring.match + ((unknown & seed::mark_of(index)) != 0 ? kUnknownPenalty : scoring.mismatch);
      mismatches ^= seed::mark_of(index);
    }
  }
  consider(length);
  const bool reaches_end = length == flank.length && hope - loss > best_score;
  const int full_score = reaches_end ? length * scoring.match - loss : kFloorScore;
  return {static_cast<int16_t>(best_score), static_cast<int16_t>(best_length), static_cast<int16_t>(best_length),
          static_cast<int16_t>(full_score), static_cast<int16_t>(length)};
}

/// The best score of an alignment through the anchor without gaps.
WARPSEQ_INLINE int score_without_gaps(const Context& context, const Anchor& anchor) {
  const Query query = context.queries[anchor.read];
  return anchor.span.length() * context.scoring.match +
         reach_without_gaps(context, query, flank_of(context, anchor, true)).best_score +
         reach_without_gaps(context, query, flank_of(context, anchor, false)).best_score;
}

}  // namespace warpseq::align
