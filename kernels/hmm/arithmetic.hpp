// Functions built from IEEE operations alone, so that they round alike on both back ends.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "kernels/base/portable.hpp"

namespace warpseq::hmm {

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();
inline constexpr double kLn2 = 0.69314718055994529;

template <class To, class From>
WARPSEQ_INLINE To same_bits(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

/// ln(value) to about one unit in the last place of a double, from the series of 2 atanh((m - 1) / (m + 1)).
WARPSEQ_INLINE double natural_log(float value) {
  if (value == 0) return -kInfinity;
  if (!(value < kInfinity)) return value;
  constexpr uint32_t kRootHalf = 0x3f3504f3;
  const auto bits = same_bits<uint32_t>(value);
  const int32_t exponent = static_cast<int32_t>(bits - kRootHalf) >> 23;
  const double mantissa = same_bits<float>(bits - (static_cast<uint32_t>(exponent) << 23));
  const double ratio = (mantissa - 1) / (mantissa + 1);
  const double square = ratio * ratio, fourth = square * square;
  const double even = 2.0 / 3 + fourth * (2.0 / 7 + fourth * (2.0 / 11 + fourth * (2.0 / 15 + fourth * (2.0 / 19))));
  const double odd = 2.0 / 5 + fourth * (2.0 / 9 + fourth * (2.0 / 13 + fourth * (2.0 / 17 + fourth * (2.0 / 21))));
  return exponent * kLn2 + (2 * ratio + ratio * square * (even + square * odd));
}

/// The polynomial exponential that turns HMMER's scores into the odds of its float passes.
WARPSEQ_INLINE float odds_of(float score) {
  constexpr float kVanishing = -88.3762626647949F;
  const bool vanishes = score <= kVanishing;
  score = vanishes ? 0 : score;
  const float power = floorf(score * 1.44269504088896341F + 0.5F);
  const float rest = (score - power * 0.693359375F) - power * -2.12194440e-4F;
  float sum = 1.9875691500e-4F;
  sum = sum * rest + 1.3981999507e-3F;
  sum = sum * rest + 8.3334519073e-3F;
  sum = sum * rest + 4.1665795894e-2F;
  sum = sum * rest + 1.6666665459e-1F;
  sum = sum * rest + 5.0000001201e-1F;
  return ((sum * (rest * rest) + rest) + 1) * same_bits<float>(vanishes ? 0 : static_cast<int32_t>(power + 127) << 23);
}

/// `scale` times `score`, rounded half away from zero and held within [lowest, highest].
WARPSEQ_INLINE int to_units(float score, float scale, int lowest, int highest) {
  const float scaled = std::min(std::max(scale * score, static_cast<float>(lowest)), static_cast<float>(highest));
  const auto whole = static_cast<int>(scaled);
  const float rest = scaled - static_cast<float>(whole);
  return whole + (rest >= 0.5F ? 1 : 0) - (rest <= -0.5F ? 1 : 0);
}

/// A score in nats as bits above a null model's.
WARPSEQ_INLINE float bits_over(float score, float null) { return static_cast<float>((score - null) / kLn2); }

struct KahanSum {
  float sum = 0, lost = 0;

  WARPSEQ_INLINE void add(float value) {
    const float corrected = value - lost;
    const float next = sum + corrected;
    lost = (next - sum) - corrected;
    sum = next;
  }
};

}  // namespace warpseq::hmm
