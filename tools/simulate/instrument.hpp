#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "random.hpp"
#include "sequences.hpp"
#include "simulate.hpp"

namespace warpseq::simulate {

/// What a sequencer adds to a molecule: a name, qualities, and errors as frequent as the qualities say.
///
/// Qualities are a Markov chain. Its table depends on a grade, which is drawn per read and worsens along it.
class Instrument {
 public:
  Instrument(std::uint64_t seed, const ReadOptions& options);

  /// The header line of read `index`, without '@' and newline. No two indexes share a name.
  void append_header(std::string& out, std::size_t index, int mate) const;

  /// Fills `qualities`, and puts the matching errors into `bases`.
  void call_bases(std::span<char> bases, std::span<char> qualities, int mate, Random& random) const;

 private:
  static constexpr std::size_t kGrades = 12;
  static constexpr std::size_t kQualities = 51;
  using Choices = std::array<std::uint8_t, 256>;

  std::uint64_t seed_;
  Platform platform_;
  unsigned lane_;
  std::string prefix_;
  Alphabet alphabet_ = Alphabet::dna();
  std::vector<std::array<Choices, kQualities>> next_quality_;
  std::array<std::int64_t, kQualities> hazard_{};
};

}  // namespace warpseq::simulate
