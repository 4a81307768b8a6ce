#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>

namespace warpseq::simulate {

/// What a generator is for. Two purposes never share numbers, whatever their indexes.
enum class Purpose : std::uint64_t { name, duplicate, fragment, sequencing, family, genome, protein, example };

/// SplitMix64. It is cheap to seed, so each read has its own, and no output depends on the threads.
class Random {
 public:
  Random(std::uint64_t seed, Purpose purpose, std::uint64_t index = 0)
      : state_(mix(mix(mix(seed + kStep) + static_cast<std::uint64_t>(purpose)) + index)) {}

  std::uint64_t bits() { return mix(state_ += kStep); }

  /// In (0, 1).
  double uniform() { return (static_cast<double>(bits() >> 12) + 0.5) * 0x1p-52; }

  /// In [0, bound).
  std::size_t below(std::size_t bound) { return static_cast<std::size_t>(uniform() * static_cast<double>(bound)); }

  /// In [low, high].
  std::size_t between(std::size_t low, std::size_t high) { return low + below(high - low + 1); }

  bool chance(double probability) { return uniform() < probability; }

  double exponential() { return -std::log(uniform()); }

  double normal() {
    const double radius = std::sqrt(2 * exponential());
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

  /// How many trials fail before one of this probability succeeds. Capped, so that sums do not wrap.
  std::size_t gap(double probability) {
    constexpr double kNever = 0x1p60;
    if (probability >= 1) return 0;
    return static_cast<std::size_t>(probability > 0 ? std::fmin(exponential() / -std::log1p(-probability), kNever)
                                                    : kNever);
  }

 private:
  static constexpr std::uint64_t kStep = 0x9e3779b97f4a7c15;

  static std::uint64_t mix(std::uint64_t value) {
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
    value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
    return value ^ (value >> 31);
  }

  std::uint64_t state_;
};

}  // namespace warpseq::simulate
