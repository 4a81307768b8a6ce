#include "stages/align-score/score/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "kernels/score/scan.hpp"
#include "libcore/cli/fail.hpp"
#include "stages/align-score/score/aligner.hpp"

namespace warpseq::align_score {
namespace {

/// Robinson and Robinson's frequencies (PNAS 88:8880, 1991), in thousandths.
constexpr std::string_view kAminoAcids = "ARNDCQEGHILKMFPSTWYV";
constexpr std::array kPerThousand = {78, 51, 45, 54, 19, 43, 63, 74, 22, 52, 90, 57, 22, 39, 52, 71, 59, 13, 32, 64};

constexpr double kUngappedK = 0.134;
/// However long an alignment, this share of a target counts as room for it.
constexpr double kLeastRoom = 0.05;

/// The expected number of places where an alignment of this score can start in a sequence.
double room(const Statistics& fit, double score, int length) {
  const double spare = length - (fit.length_slope * score + fit.length_offset);
  const double deviation =
      std::sqrt(std::max({fit.variance_slope * score + fit.variance_offset, 2 * fit.variance_slope / fit.lambda, 1.0}));
  const double z = spare / deviation / std::numbers::sqrt2;
  const double expected = spare * std::erfc(-z) / 2 + deviation * std::exp(-z * z) / std::sqrt(2 * std::numbers::pi);
  return std::max(expected, 1.0);
}

std::vector<uint8_t> background_codes(const ScoreTable& table) {
  std::vector<uint8_t> codes;
  for (size_t index = 0; index < kAminoAcids.size(); ++index) {
    const uint8_t code = table.code(kAminoAcids[index]);
    if (code == ScoreTable::kNoCode) {
      fail(Exit::bad_input, "matrix {} lacks the amino acid {}, which a search needs.", table.name, kAminoAcids[index]);
    }
    codes.insert(codes.end(), kPerThousand[index], code);
  }
  return codes;
}

/// The positive root of: the mean of exp(lambda * score) is 1. It is sought by halving, and stays between the bounds.
double solve_ungapped_lambda(const ScoreTable& table, const Composition& query, const Composition& target, double low,
                             double high, int steps) {
  std::array<double, 2 * score::kLargestSubstitution + 1> all_chances{};
  double* const chances = &all_chances[score::kLargestSubstitution];
  int lowest = 0, highest = 0;
  for (size_t row = 0; row < target.size(); ++row) {
    for (size_t column = 0; column < query.size(); ++column) {
      const int gain = table.score(table.code(kAminoAcids[row]), table.code(kAminoAcids[column]));
      chances[gain] += target[row] * query[column];
      lowest = std::min(lowest, gain);
      highest = std::max(highest, gain);
    }
  }
  for (int step = 0; step < steps; ++step) {
    const double middle = (low + high) / 2, base = std::exp(middle);
    double sum = 0;
    for (int gain = highest; gain >= lowest; --gain) sum = sum * base + chances[gain];
    (sum > std::exp(-middle * lowest) ? high : low) = middle;
  }
  return high;
}

Statistics simulate(Runtime& runtime, const ScoreTable& table, const std::vector<uint8_t>& background) {
  constexpr int kLength = 1000;
  constexpr uint32_t kSide = 64;
  constexpr double kCount = kSide * kSide;
  std::vector<uint8_t> codes(size_t{2} * kSide * kLength);
  for (size_t place = 0; place < codes.size(); ++place)
    codes[place] = background[mix_bits(place + 1) % background.size()];
  std::vector<std::vector<Alignment>> found(kSide);
  runtime.for_each_on_host(kSide, [&](Worker& worker, size_t query) {
    std::vector<score::Task> tasks(kSide);
    for (uint32_t target = 0; target < kSide; ++target) {
      tasks[target] = {static_cast<uint32_t>(query * kLength), (kSide + target) * kLength, kLength, kLength};
    }
    found[query] = PairAligner(worker, table, codes, codes).align(tasks, Mode::local);
  });
  const auto mean = [&](auto value_of) {
    double sum = 0;
    for (const auto& row : found) {
      for (const Alignment& alignment : row) sum += value_of(alignment.score, alignment.task.rows);
    }
    return sum / kCount;
  };
  const double score = mean([](double s, double) { return s; }), length = mean([](double, double l) { return l; });
  const double variance = mean([&](double s, double) { return (s - score) * (s - score); });
  if (length > kLength * 0.3 || variance < 0.1) {
    fail(Exit::usage, "with {}, {}, so no E-value can be given.", table.describe(),
         variance < 0.1 ? "all unrelated proteins score alike" : "unrelated proteins align from end to end");
  }
  Statistics fit;
  fit.length_slope = mean([&](double s, double l) { return (s - score) * (l - length); }) / variance;
  fit.length_offset = length - fit.length_slope * score;
  fit.variance_slope =
      mean([&](double s, double l) { return std::pow(l - fit.length_slope * s - fit.length_offset, 2); }) / score;
  // A Gumbel distribution by its moments. Whole scores add a twelfth to the variance and take a half from the mean, and
  // the tail looks steeper than it is, since higher scores have less room.
  const double steepness = std::numbers::pi / std::sqrt(6 * (variance - 1.0 / 12));
  fit.lambda = steepness - 2 * fit.length_slope / (kLength - length);
  fit.k = std::exp(fit.lambda * (score + 0.5) - std::numbers::egamma) / std::pow(kLength - length, 2);
  return fit;
}

}  // namespace

Composition composition_of(const ScoreTable& table, Span<const uint8_t> codes) {
  constexpr double kUsualResidues = 20;
  std::array<int, score::kCodes> counts{};
  for (const uint8_t code : codes) ++counts[code];
  Composition shares{};
  for (size_t index = 0; index < shares.size(); ++index) {
    shares[index] = counts[table.code(kAminoAcids[index])] + kUsualResidues * kPerThousand[index] / 1000;
  }
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  for (double& share : shares) share /= total;
  return shares;
}

double Statistics::worth(const ScoreTable& table, const Composition& query, const Composition& target) const {
  // Both were fitted to shuffled UniProt proteins. Ordinary pairs scatter down to this share of the usual lambda, and
  // below it the lambda with gaps falls faster than the one without.
  constexpr double kOrdinary = 0.97, kSteepness = 1.25;
  const double high = kOrdinary * ungapped_lambda, low = high - 0.5 / kSteepness * ungapped_lambda;
  return 1 - kSteepness * (high - solve_ungapped_lambda(table, query, target, low, high, 10)) / ungapped_lambda;
}

double Statistics::bits(double score) const { return (lambda * score - std::log(k)) / std::numbers::ln2; }

double Statistics::log_chance(double score, int query_length, int target_length) const {
  const double share = std::max(room(*this, score, target_length) / target_length, kLeastRoom);
  return std::log(k * room(*this, score, query_length) * share) - lambda * score;
}

double Statistics::least_log_chance(int score, int query_length) const {
  return std::log(k * room(*this, score, query_length) * kLeastRoom) - lambda * score;
}

int Statistics::filter_bar(int length) const {
  const double nats = std::log(std::max(length, 1)) + std::log(kUngappedK / filter_share) / 2;
  // Two bars must add up to what a byte can hold.
  return static_cast<int>(std::min(nats / ungapped_lambda, 127.0) * score::Entry::kBarScale);
}

Statistics find_statistics(Runtime& runtime, const ScoreTable& table, size_t first_records) {
  const std::vector<uint8_t> background = background_codes(table);
  const ScoreTable standard = make_score_table({}, Alphabet::protein);
  const bool is_standard =
      table.gap.open == standard.gap.open && table.gap.extend == standard.gap.extend &&
      std::ranges::all_of(kAminoAcids, [&](char a) {
        return std::ranges::all_of(kAminoAcids, [&](char b) {
          return table.score(table.code(a), table.code(b)) == standard.score(standard.code(a), standard.code(b));
        });
      });
  Statistics fit =
      is_standard ? Statistics{0.267, 0.041, 1.9, -26.6, 42.6, -903} : simulate(runtime, table, background);
  // In a small database, a larger share of the pairs are hits at E = 10.
  constexpr double kFewestPassed = 250, kLargestShare = 0.25;
  fit.filter_share = std::clamp(kFewestPassed / static_cast<double>(first_records), fit.filter_share, kLargestShare);
  const Composition usual = composition_of(table, {});
  fit.ungapped_lambda = solve_ungapped_lambda(table, usual, usual, 0, 6, 40);
  return fit;
}

void mask_low_complexity(Span<uint8_t> codes) {
  constexpr int kWindow = 12;
  constexpr double kMostBits = 2.2;
  static const auto bits_of_count = [] {
    std::array<double, kWindow + 1> bits{};
    for (int count = 1; count <= kWindow; ++count) bits[count] = std::log2(double{kWindow} / count) * count / kWindow;
    return bits;
  }();
  const std::vector<uint8_t> original(codes.begin(), codes.end());
  std::array<int, score::kCodes> counts{};
  for (size_t place = 0; place < codes.size(); ++place) {
    ++counts[original[place]];
    if (place + 1 < kWindow) continue;
    double bits = 0;
    for (const int count : counts) bits += bits_of_count[count];
    if (bits <= kMostBits) std::ranges::fill(codes.subspan(place + 1 - kWindow, kWindow), score::kPadding);
    --counts[original[place + 1 - kWindow]];
  }
}

}  // namespace warpseq::align_score
