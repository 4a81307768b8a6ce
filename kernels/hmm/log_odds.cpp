// With e = exp(x) in double precision, p is e rounded, and ln(p / background) = x + (p - e) / e - ln(background) to
// within 1e-13. Where either rounding is too close to call, which is under 1 value in 100, libm decides. So the bits
// are libm's. Bound by the exponential's polynomial.

#include "kernels/hmm/log_odds.hpp"

#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/hmm/log_odds.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace warpseq::hmm::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr size_t kNodeValues = sizeof(NodeScores) / sizeof(float), kMostLanes = 8;

double background_at(size_t index) {
  const auto place = static_cast<int>(index % kNodeValues);
  return place < kResidues ? background(place) : 1;
}

void log_odds(float* values, float* chances, size_t count) {
  // expf is within this share of the true value before it rounds.
  constexpr double kExpError = 0x1p-32, kScoreError = 2e-13;
  constexpr float kLeastNormal = -80;
  std::array<double, kNodeValues + kMostLanes> log_backgrounds{};
  for (size_t place = 0; place < log_backgrounds.size(); ++place) {
    log_backgrounds[place] = std::log(background_at(place));
  }
  const auto by_libm = [&](size_t index, float logarithm) {
    chances[index] = std::exp(logarithm);
    values[index] = score_of(chances[index], background_at(index));
  };

  const hn::CappedTag<double, kMostLanes> doubles;
  const hn::Rebind<float, decltype(doubles)> floats;
  const size_t lanes = hn::Lanes(doubles);
  size_t first = 0;
  for (; first + lanes <= count; first += lanes) {
    const auto given = hn::LoadU(floats, values + first);
    const auto logarithm = hn::PromoteTo(doubles, hn::Max(given, hn::Set(floats, kLeastNormal)));
    const auto exact = hn::Exp(doubles, logarithm);
    const auto chance = hn::DemoteTo(floats, exact * hn::Set(doubles, 1 - kExpError));
    const auto other_chance = hn::DemoteTo(floats, exact * hn::Set(doubles, 1 + kExpError));
    const auto sum = logarithm - hn::LoadU(doubles, &log_backgrounds[first % kNodeValues]) +
                     (hn::PromoteTo(doubles, chance) - exact) / exact;
    const auto score = hn::DemoteTo(floats, sum - hn::Set(doubles, kScoreError));
    const auto other_score = hn::DemoteTo(floats, sum + hn::Set(doubles, kScoreError));
    hn::StoreU(chance, floats, chances + first);
    hn::StoreU(score, floats, values + first);

    const auto sure =
        hn::And(hn::And(chance == other_chance, score == other_score), given > hn::Set(floats, kLeastNormal));
    if (hn::AllTrue(floats, sure)) continue;
    std::array<float, kMostLanes> logarithms{};
    hn::StoreU(given, floats, logarithms.data());
    uint64_t unsure = 0;
    hn::StoreMaskBits(floats, hn::Not(sure), reinterpret_cast<uint8_t*>(&unsure));
    for (; unsure != 0; unsure &= unsure - 1) by_libm(first + lowest_bit(unsure), logarithms[lowest_bit(unsure)]);
  }
  for (; first < count; ++first) by_libm(first, values[first]);
}

}  // namespace warpseq::hmm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpseq::hmm {

HWY_EXPORT(log_odds);

void take_log_odds(Span<NodeScores> nodes, Span<NodeScores> chances) {
  HWY_DYNAMIC_DISPATCH(log_odds)(reinterpret_cast<float*>(nodes.data()), reinterpret_cast<float*>(chances.data()),
                                 nodes.size_bytes() / sizeof(float));
}

}  // namespace warpseq::hmm
#endif
