#include "stages/align-score/map/inserts.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace warpseq::align_score {
namespace {

constexpr size_t kMinPairs = 10;
/// An orientation with less than this share of the commonest one's pairs is noise.
constexpr double kMinShare = 0.05;

InsertSize fit(std::vector<int>& distances) {
  std::ranges::sort(distances);
  const int lower = distances[distances.size() / 4], upper = distances[distances.size() * 3 / 4],
            spread = upper - lower;
  std::erase_if(distances,
                [&](int distance) { return distance < lower - 2 * spread || distance > upper + 2 * spread; });
  const auto count = static_cast<double>(distances.size());
  const double mean = std::accumulate(distances.begin(), distances.end(), 0.0) / count;
  double squares = 0;
  for (const int distance : distances) squares += (distance - mean) * (distance - mean);
  // The inserts of one amplicon are all alike, but a pair with a small indel is still proper.
  const double deviation = std::max(std::sqrt(squares / count), 2.0);
  const int low = std::min(lower - 3 * spread, static_cast<int>(std::lround(mean - 4 * deviation)));
  const int high = std::max(upper + 3 * spread, static_cast<int>(std::lround(mean + 4 * deviation)));
  return {mean, deviation, std::max(low, 1), high};
}

}  // namespace

Inserts fit_inserts(Span<const align::Insert> observed) {
  std::vector<int> distances[align::kOrientations];
  size_t most = 0;
  for (const align::Insert insert : observed) {
    if (insert.orientation == align::kOrientations || insert.distance == 0) continue;
    distances[insert.orientation].push_back(insert.distance);
    most = std::max(most, distances[insert.orientation].size());
  }
  Inserts inserts;
  for (int orientation = 0; orientation < align::kOrientations; ++orientation) {
    const size_t count = distances[orientation].size();
    if (count < kMinPairs || static_cast<double>(count) < kMinShare * static_cast<double>(most)) continue;
    inserts.sizes[orientation] = fit(distances[orientation]);
  }
  return inserts;
}

InsertTable::InsertTable(const Inserts& inserts, int match_score) {
  for (int orientation = 0; orientation < align::kOrientations; ++orientation) {
    const std::optional<InsertSize>& size = inserts.sizes[orientation];
    if (!size) continue;
    model.ranges[orientation] = {size->low, size->high, static_cast<uint32_t>(bonuses.size())};
    for (int distance = size->low; distance <= size->high; ++distance) {
      // A match is worth a factor of four.
      const double tail = 2 * std::erfc(std::abs(distance - size->mean) / size->deviation / std::numbers::sqrt2);
      const double bonus = std::log(tail) / std::log(4) * match_score * align::InsertModel::kBonusScale;
      bonuses.push_back(static_cast<int16_t>(std::lround(std::max<double>(bonus, INT16_MIN))));
    }
  }
}

}  // namespace warpseq::align_score
