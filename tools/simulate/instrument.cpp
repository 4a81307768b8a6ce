#include "instrument.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace warpseq::simulate {
namespace {

constexpr double kHazardUnit = 0x1p32;

/// The quality after `previous` at the chain's quantile `choice`. Higher grades are worse.
int next_quality(Platform platform, double grade, int previous, double choice) {
  const double logistic = std::log(choice / (1 - choice));
  switch (platform) {
    case Platform::novaseq: {
      const double drop = std::min(0.7, 0.009 * std::pow(1.5, grade) * (previous == 37 ? 1 : 1.6));
      return choice >= drop ? 37 : choice < drop * (0.2 + 0.03 * grade) ? 11 : 25;
    }
    case Platform::hiseq: {
      const double typical = 40.5 - 0.9 * grade;
      const double spread = (0.55 + 0.13 * grade) * (logistic < -2 ? 1.9 : 1);
      const double pulled = previous < typical - 4 ? 0.6 : 0.3;
      return std::clamp(static_cast<int>(std::lround(previous + pulled * (typical - previous) + spread * logistic)), 3,
                        41);
    }
    case Platform::nanopore:
      return std::clamp(static_cast<int>(std::lround(0.8 * previous + 0.2 * (26 - grade) + 2.6 * logistic)), 3, 50);
  }
  return previous;
}

}  // namespace

Instrument::Instrument(std::uint64_t seed, const ReadOptions& options)
    : seed_(seed),
      platform_(options.platform),
      lane_(options.lane),
      // Trimmers tell two-colour chemistry, and so poly-G, by the instrument's name.
      prefix_(fmt::format("{}00100:{}:HSYNTDSXX:", platform_ == Platform::novaseq ? 'A' : 'D', 100 + seed)),
      next_quality_(kGrades) {
  for (std::size_t previous = 0; previous < kQualities; ++previous) {
    const double error = std::pow(10, -static_cast<double>(previous) / 10) * options.error_scale;
    hazard_[previous] = std::llround(-std::log1p(-std::min(error, 0.75)) * kHazardUnit);
    for (std::size_t grade = 0; grade < kGrades; ++grade) {
      for (std::size_t choice = 0; choice < 256; ++choice) {
        next_quality_[grade][previous][choice] =
            static_cast<std::uint8_t>(next_quality(platform_, static_cast<double>(grade), static_cast<int>(previous),
                                                   (static_cast<double>(choice) + 0.5) / 256));
      }
    }
  }
}

void Instrument::append_header(std::string& out, std::size_t index, int mate) const {
  Random random(seed_, Purpose::name, index);
  std::array<char, 160> text;
  if (platform_ == Platform::nanopore) {
    const std::uint64_t high = random.bits(), low = random.bits();
    out.append(text.data(), fmt::format_to(text.data(), "{:08x}-{:04x}-4{:03x}-{:04x}-{:012x} read={} ch={}",
                                           high >> 32, (high >> 16) & 0xffff, high & 0xfff, low >> 48,
                                           low & 0xffffffffffff, index, 1 + random.below(2048)));
    return;
  }
  // Clusters come tile by tile and row by row, with x rising by uneven steps within a row.
  constexpr std::size_t kPerRow = 32, kRows = 2304, kTilesPerSwath = 78, kSwaths = 6;
  const std::size_t row = index / kPerRow, tile = row / kRows, swath = tile / kTilesPerSwath, surface = swath / kSwaths;
  const std::size_t tile_number = 1101 + surface % 2 * 1000 + swath % kSwaths * 100 + tile % kTilesPerSwath;
  const std::size_t x = 1000 + (index % kPerRow * 54 + random.below(54)) * 18 + row % 2 * 9;
  const std::size_t y = 1000 + row % kRows * 47 / 3;
  std::array<char, 18> barcodes{"GATCCTAG+TCAGAGCC"};
  if (char& base = barcodes[random.below(17)]; random.chance(0.03) && base != '+')
    base = alphabet_.other_than(base, random);
  out += prefix_;
  out.append(text.data(), fmt::format_to(text.data(), FMT_COMPILE("{}:{}:{}:{} {}:N:0:{}"), lane_ + surface / 2,
                                         tile_number, x, y, mate, std::string_view(barcodes.data(), 17)));
}

void Instrument::call_bases(std::span<char> bases, std::span<char> qualities, int mate, Random& random) const {
  const auto until_error = [&] { return static_cast<std::int64_t>(random.exponential() * kHazardUnit); };
  const double first_grade = 0.6 * (mate - 1) + 2.1 * random.exponential();
  const double decay = platform_ == Platform::nanopore ? 0 : 2.0 / static_cast<double>(bases.size());
  std::int64_t budget = until_error();
  std::uint8_t quality = platform_ == Platform::novaseq ? 37 : platform_ == Platform::hiseq ? 31 : 8;
  for (std::size_t start = 0; start < bases.size(); start += 8) {
    const auto grade = static_cast<std::size_t>(first_grade + decay * static_cast<double>(start));
    const auto& table = next_quality_[std::min(grade, kGrades - 1)];
    std::uint64_t choices = random.bits();
    for (std::size_t i = start; i < std::min(start + 8, bases.size()); ++i, choices >>= 8) {
      quality = table[quality][choices & 0xff];
      qualities[i] = static_cast<char>(33 + quality);
      if ((budget -= hazard_[quality]) >= 0) continue;
      budget = until_error();
      if (platform_ != Platform::nanopore && random.chance(0.01)) {
        bases[i] = 'N';
        qualities[i] = '#';
      } else {
        bases[i] = alphabet_.other_than(bases[i], random);
      }
    }
  }
}

}  // namespace warpseq::simulate
