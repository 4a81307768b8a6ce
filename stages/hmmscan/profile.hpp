#pragma once

#include <array>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/hmm/model.hpp"
#include "libcore/runtime/memory.hpp"
#include "warpseq/hmmscan.hpp"

namespace warpseq::hmmscan {

inline constexpr int kMostNodes = 100'000;

/// The distribution of a step's bit scores on random sequences.
struct Distribution {
  float location = 0, slope = 0;
};

struct ScorePair {
  float sequence = 0, domain = 0;
};

struct Profile {
  size_t index = 0;  ///< in the library
  std::string name, accession, description;
  /// A letter for each node. `reference` and `structure` are empty if the profile has no RF or CS annotation.
  std::string consensus, reference, structure;
  std::optional<ScorePair> curated;  ///< the cutoffs that the options ask for
  Distribution msv, viterbi, forward;
  Span<hmm::NodeScores> nodes;
  hmm::Model model;  ///< without its place in a group

  [[nodiscard]] int length() const { return model.length; }
  /// The log of the chance that a random sequence scores `bits` or more.
  [[nodiscard]] double log_pvalue(float bits) const {
    return bits < forward.location ? 0 : -double{forward.slope} * (double{bits} - forward.location);
  }
};

/// They keep their addresses as more are added.
using Profiles = std::deque<Profile>;

inline uint64_t count_nodes(const Profiles& profiles) {
  uint64_t nodes = 0;
  for (const Profile& profile : profiles) nodes += profile.length();
  return nodes;
}

/// Completes a profile whose nodes hold all their scores but those of entering. `chances` has the file's probabilities
/// for each node, and `first_match` is the chance that a path does not delete the first.
void configure(Profile& profile, Span<const hmm::NodeScores> chances, float first_match,
               const std::array<float, hmm::kResidues>& composition, const Options& options);

/// Adds the profiles in `text`, which holds whole ones only, with their nodes in `memory`. Throws `Exit::bad_input`,
/// naming `file`.
void parse_profiles(std::string_view text, const std::string& file, const Options& options, Arena& memory,
                    std::vector<Profile>& profiles);

}  // namespace warpseq::hmmscan
