#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/hmm/model.hpp"
#include "libcore/runtime/runtime.hpp"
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
  std::string name, accession, description;
  /// A letter for each node. `reference` and `structure` are empty if the profile has no RF or CS annotation.
  std::string consensus, reference, structure;
  std::optional<ScorePair> curated;  ///< the cutoffs that the options ask for
  Distribution msv, viterbi, forward;
  std::vector<hmm::NodeScores> nodes;
  hmm::Model model;  ///< without its place in a group

  [[nodiscard]] int length() const { return model.length; }
  /// The log of the chance that a random sequence scores `bits` or more.
  [[nodiscard]] double log_pvalue(float bits) const {
    return bits < forward.location ? 0 : -double{forward.slope} * (double{bits} - forward.location);
  }
};

inline uint64_t count_nodes(const std::vector<Profile>& profiles) {
  uint64_t nodes = 0;
  for (const Profile& profile : profiles) nodes += profile.length();
  return nodes;
}

/// Completes a profile whose nodes hold their match scores. `transitions` has the file's probabilities for nodes 0 to
/// M, where `kBM` is unused.
void configure(Profile& profile, const std::vector<std::array<float, hmm::kTransitions>>& transitions,
               const std::array<float, hmm::kResidues>& composition, const Options& options);

/// The profiles in `text`, which holds whole ones only. Throws `Exit::bad_input`, naming `file`.
std::vector<Profile> parse_profiles(std::string_view text, const std::string& file, const Options& options);

/// Reads `options.profiles` on all host threads.
std::vector<Profile> read_profiles(Runtime& runtime, const Options& options);

}  // namespace warpseq::hmmscan
