#include "stages/hmmscan/profile.hpp"

#include <fmt/core.h>
#include <hwy/targets.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "kernels/hmm/log_odds.hpp"
#include "tests/unit/support/support.hpp"

namespace warpseq::hmmscan {
namespace {

using namespace hmm;

float libm_score(float logarithm, double background) {
  return static_cast<float>(std::log(double{std::exp(logarithm)} / background));
}

TEST_CASE("probabilities and scores have libm's bits at every width") {
  std::mt19937 random(3);
  const auto draw = [&] {
    const auto kind = random() % 100;
    const auto digits = static_cast<int>(random() % (kind < 10 ? 3000 : kind < 20 ? 12'000'000 : 1'000'000));
    return kind == 99 ? -kInfinity : static_cast<float>(digits / -1e5);
  };
  std::vector<NodeScores> logarithms(20'001);
  for (NodeScores& node : logarithms) {
    std::ranges::generate(node.match, draw);
    std::ranges::generate(node.transition, draw);
  }
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    std::vector<NodeScores> scores = logarithms, chances(logarithms.size());
    take_log_odds(scores, chances);
    size_t wrong = 0;
    for (size_t node = 0; node < scores.size(); ++node) {
      for (int residue = 0; residue < kResidues; ++residue) {
        const float given = logarithms[node].match[residue];
        wrong += scores[node].match[residue] != libm_score(given, background(residue)) ? 1 : 0;
        wrong += chances[node].match[residue] != std::exp(given) ? 1 : 0;
      }
      for (int which = 0; which < kTransitions; ++which) {
        wrong += scores[node].transition[which] != libm_score(logarithms[node].transition[which], 1) ? 1 : 0;
      }
    }
    CHECK(wrong == 0);
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST_CASE("every value of five decimals is read as its nearest double, in HMMER's layout and in any other") {
  constexpr int kNodes = 100'000;
  // The first ten residues run through all values, in such a way that no node's probabilities add up to much over 1.
  const auto digits = [](int node, int residue) {
    return std::min(residue, 9) * kNodes + (residue == 0 ? node : kNodes - 1 - node);
  };
  for (const char* gap : {"  ", "\t"}) {
    std::string inserts, transitions = "\n 0.1 3 3 1 1 1 1\n";
    for (int residue = 0; residue < kResidues; ++residue) inserts += " 3";
    std::string text = fmt::format(
        "HMMER3/b\nNAME all\nLENG {}\nALPH amino\nSTATS LOCAL MSV -9 0.7\nSTATS LOCAL VITERBI -9 0.7\n"
        "STATS LOCAL FORWARD -4 0.7\nHMM\nm->m\n{}{}",
        kNodes, inserts, transitions);
    for (int node = 0; node < kNodes; ++node) {
      text += std::to_string(node + 1);
      for (int residue = 0; residue < kResidues; ++residue) {
        text += fmt::format("{}{}.{:05}", gap, digits(node, residue) / 100'000, digits(node, residue) % 100'000);
      }
      text.append(" - - -\n").append(inserts).append(transitions);
    }
    Arena memory(Memory::host);
    std::vector<Profile> profiles;
    parse_profiles(text + "//\n", "all.hmm", {}, memory, profiles);
    size_t wrong = 0;
    for (int node = 0; node < kNodes; ++node) {
      for (int residue = 0; residue < kResidues; ++residue) {
        const float expected = libm_score(static_cast<float>(digits(node, residue) / -1e5), background(residue));
        wrong += profiles.at(0).nodes[node].match[residue] != expected ? 1 : 0;
      }
    }
    CHECK(wrong == 0);
  }
}

}  // namespace
}  // namespace warpseq::hmmscan
