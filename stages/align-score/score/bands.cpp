#include "stages/align-score/score/bands.hpp"

#include <algorithm>
#include <cmath>

namespace warpseq::align_score {

using score::Task;

int trial_band(const Task& task, bool on_gpu) {
  constexpr int kSmallPart = 8, kCpuTileCost = 24;
  const int shorter = std::min(task.rows, task.columns);
  // A sweep takes whole tiles of columns, so it goes that much beyond the band.
  const int tile = !on_gpu ? kCpuTileCost : score::Sweep::kTeamColumns * (shorter > score::Sweep::kLongSide ? 4 : 1);
  if (kSmallPart * tile > shorter) return kNoBand;
  const int band = std::abs(task.rows - task.columns) + static_cast<int>(std::sqrt(shorter)) / 2 + 4;
  return kSmallPart * (2 * band + tile) <= shorter ? band : kNoBand;
}

BandFinder::BandFinder(const score::Scheme& scheme, const uint8_t* queries, const uint8_t* targets)
    : scheme_(scheme), queries_(queries), targets_(targets) {
  for (int target = 0; target < scheme.letters; ++target) {
    for (int query = 0; query < scheme.letters; ++query) {
      const int8_t gain = scheme.matrix[target * score::kCodes + query];
      best_[query] = std::max(best_[query], gain);
      best_[target] = std::max(best_[target], gain);
    }
  }
}

Task BandFinder::forwards(Task task, score::Bound bound, int score) const {
  const auto of_side = [&](const uint8_t* first, int length, int surplus) {
    const Span<const uint8_t> codes(first, length);
    if (bound != score::Bound::corner) return most_unmatched(codes, score, 0);
    // The way back to the far corner is a second gap, shorter by this side's surplus.
    const auto [open, extend] = scheme_.gap;
    return most_unmatched(codes, int64_t{score} + open - int64_t{surplus} * extend, 2 * extend);
  };
  task.band = std::max(of_side(queries_ + task.query, task.columns, task.columns - task.rows),
                       of_side(targets_ + task.target, task.rows, task.rows - task.columns));
  return task;
}

Task BandFinder::backwards(Task task, int score) const {
  const auto of_side = [&](const uint8_t* last, int length) {
    return most_unmatched({last + 1 - length, last + 1}, int64_t{score} + scheme_.gap.open, scheme_.gap.extend);
  };
  task.band = std::max(of_side(queries_ + task.query, task.columns), of_side(targets_ + task.target, task.rows));
  return task;
}

int BandFinder::most_unmatched(Span<const uint8_t> codes, int64_t needed, int extra) const {
  const auto length = static_cast<int64_t>(codes.size());
  int64_t perfect = length * scheme_.match;
  int least = scheme_.match;
  if (scheme_.match == 0) {
    least = scheme_.highest;
    for (const uint8_t code : codes) {
      perfect += best_[code];
      least = std::min<int>(least, best_[code]);
    }
  }
  const int cost = std::max(least, 0) + extra;
  return static_cast<int>(cost == 0 ? length : std::clamp<int64_t>((perfect - needed) / cost, 0, length));
}

}  // namespace warpseq::align_score
