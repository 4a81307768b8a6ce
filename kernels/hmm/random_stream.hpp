#pragma once

#include "kernels/hmm/arithmetic.hpp"

namespace warpseq::hmm {

/// HMMER's linear congruential generator, seeded through Jenkins' 96-bit mix.
class RandomStream {
 public:
  WARPSEQ_HD explicit RandomStream(uint32_t seed) {
    uint32_t a = seed, b = 87654321, c = 12345678;
    constexpr int kShifts[3][3] = {{13, 8, 13}, {12, 16, 5}, {3, 10, 15}};
    for (const auto& shift : kShifts) {
      a = (a - b - c) ^ (c >> shift[0]);
      b = (b - c - a) ^ (a << shift[1]);
      c = (c - a - b) ^ (b >> shift[2]);
    }
    state_ = c != 0 ? c : 42;
  }

  /// Takes the stream on by some steps at once.
  struct Leap {
    uint32_t factor = 1, addend = 0;

    WARPSEQ_INLINE explicit Leap(int steps) {
      for (; steps > 0; --steps) factor *= kFactor, addend = kFactor * addend + 1;
    }
  };

  WARPSEQ_INLINE void leap(Leap by) { state_ = by.factor * state_ + by.addend; }
  WARPSEQ_INLINE uint32_t& state() { return state_; }
  WARPSEQ_INLINE double draw() { return step() * 0x1p-32; }

  /// Picks an index in proportion to its weight.
  template <int kCount>
  WARPSEQ_INLINE int choose(const float (&weights)[kCount]) {
    const int choice = choose_quickly(weights);
    return choice >= 0 ? choice : choose_again(weights);
  }

  /// The same, or -1 where rounding could matter, which is only when the draw is next to a boundary.
  template <int kCount>
  WARPSEQ_INLINE int choose_quickly(const float (&weights)[kCount]) {
    float bounds[kCount], total = 0;
    for (int index = 0; index < kCount; ++index) bounds[index] = total += weights[index];
    const float point = static_cast<float>(step()) * 0x1p-32F * total, margin = total * 0x1p-19F;
    int surely_past = 0, maybe_past = 0;
    for (int index = 0; index < kCount - 1; ++index) {
      surely_past += point > bounds[index] + margin ? 1 : 0;
      maybe_past += point >= bounds[index] - margin ? 1 : 0;
    }
    return surely_past == maybe_past && total > 0x1p-90F ? surely_past : -1;
  }

  /// With the last draw, in HMMER's long way.
  template <int kCount>
  [[nodiscard]] WARPSEQ_INLINE int choose_again(const float (&weights)[kCount]) const {
    KahanSum sum;
    for (const float weight : weights) sum.add(weight);
    double exact_bounds[kCount], exact_total = 0;
    for (int index = 0; index < kCount; ++index) {
      exact_bounds[index] = exact_total += sum.sum != 0 ? weights[index] / sum.sum : 1.0F / kCount;
    }
    int past = 0;
    for (int index = 0; index < kCount - 1; ++index)
      past += state_ * 0x1p-32 < exact_bounds[index] / exact_total ? 0 : 1;
    return past;
  }

 private:
  static constexpr uint32_t kFactor = 69069;

  WARPSEQ_INLINE uint32_t step() { return state_ = kFactor * state_ + 1; }

  uint32_t state_;
};

}  // namespace warpseq::hmm
