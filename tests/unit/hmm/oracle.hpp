// HMMER's filters and Forward as the textbook has them: one cell at a time, with no stripes, packing or short cuts.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "stages/hmmscan/profile.hpp"

namespace warpseq::hmmscan::oracle {

using namespace hmm;
using Codes = std::vector<uint8_t>;

inline int rounded(float scale, float score, int lowest) {
  return static_cast<int>(std::max(std::round(scale * score), static_cast<float>(lowest)));
}

inline double null_score(double length) { return length * std::log(length / (length + 1)) - std::log(length + 1); }

inline double msv(const Profile& profile, const Codes& codes) {
  const int nodes = profile.length();
  float best_score = 0;
  for (const NodeScores& node : profile.nodes) best_score = std::max(best_score, std::ranges::max(node.match));
  const int bias = rounded(kByteScale, best_score, 0);
  const int entry = -rounded(kByteScale, std::log(2.0F / static_cast<float>(nodes * (nodes + 1))), -255);
  const int move = -rounded(kByteScale, std::log(3.0F / static_cast<float>(codes.size() + 3)), -255);
  // HMMER tries SSV first, which counts the empty diagonal.
  int loop = move + entry + 3 + bias < 127 ? 190 - move - entry - 3 : 0;
  std::vector<int> row(nodes + 1);
  for (const uint8_t code : codes) {
    const int begin = std::max(190, loop) - move - entry;
    for (int node = nodes; node > 0; --node) {
      const int gain = rounded(kByteScale, match_score(profile.nodes[node - 1], code), bias - 255);
      row[node] = std::max(0, std::max(row[node - 1], begin) + gain);
      if (row[node] + bias >= 255) return kInfinity;
      loop = std::max(loop, row[node] - 3);
    }
  }
  return (loop - move - 190) / double{kByteScale} - 3;
}

inline double viterbi(const Profile& profile, const Codes& codes) {
  struct Cell {
    int match = -32768, insert = -32768, deletion = -32768;
  };
  const int nodes = profile.length();
  const auto plus = [](int cell, float score, int highest = 32767) {
    return std::clamp(cell + std::min(rounded(kWordScale, score, -32768), highest), -32768, 32767);
  };
  const int move = plus(0, std::log(3.0F / static_cast<float>(codes.size() + 3)));
  int loop = -32768;
  std::vector<Cell> row(nodes);
  for (const uint8_t code : codes) {
    const std::vector<Cell> above = row;
    const int begin = std::max(loop, 12000) + move;
    for (int node = 0; node < nodes; ++node) {
      const float* own = profile.nodes[node].transition;
      int best = plus(begin, own[kBM]);
      if (node > 0) {
        const float* left = profile.nodes[node - 1].transition;
        const Cell& diagonal = above[node - 1];
        best = std::max({best, plus(diagonal.match, left[kMM]), plus(diagonal.insert, left[kIM]),
                         plus(diagonal.deletion, left[kDM])});
        row[node].deletion = std::max(plus(row[node - 1].match, left[kMD]), plus(row[node - 1].deletion, left[kDD]));
      }
      row[node].match = plus(best, match_score(profile.nodes[node], code));
      row[node].insert = std::max(plus(above[node].match, own[kMI]), plus(above[node].insert, own[kII], -1));
      if (row[node].match == 32767) return kInfinity;
      loop = std::max(loop, row[node].match - 500);
    }
  }
  return (loop + move - 12000) / double{kWordScale} - 3;
}

inline double biased_null(const Profile& profile, const Codes& codes) {
  const auto length = static_cast<long double>(codes.size());
  const long double stays = length / (length + 1), run = profile.length() / 8.0L;
  long double plain = 0.999L, biased = 0.001L;
  for (const uint8_t code : codes) {
    biased *= profile.model.composition_odds[code];
    const long double switching = plain * (1 - stays) - biased / (run + 1);
    plain -= switching;
    biased += switching;
  }
  return static_cast<double>(std::log(plain + biased)) + null_score(static_cast<double>(length));
}

/// In long doubles, whose range needs no scaling.
inline double forward(const Profile& profile, const Codes& codes) {
  struct Cell {
    long double match = 0, insert = 0, deletion = 0;
  };
  const int nodes = profile.length();
  const long double move = 3.0L / static_cast<long double>(codes.size() + 3), stay = 1 - move;
  long double before = 1, between = 0;
  std::vector<Cell> row(nodes);
  for (const uint8_t code : codes) {
    const std::vector<Cell> above = row;
    long double end = 0;
    for (int node = 0; node < nodes; ++node) {
      const auto own = [&](int which) { return std::exp(profile.nodes[node].transition[which]); };
      const auto left = [&](int which) { return std::exp(profile.nodes[node - 1].transition[which]); };
      long double sum = (before + between) * move * own(kBM);
      if (node > 0) {
        const Cell& diagonal = above[node - 1];
        sum += diagonal.match * left(kMM) + diagonal.insert * left(kIM) + diagonal.deletion * left(kDM);
        row[node].deletion = row[node - 1].match * left(kMD) + row[node - 1].deletion * left(kDD);
      }
      row[node].match = sum * std::exp(match_score(profile.nodes[node], code));
      row[node].insert = above[node].match * own(kMI) + above[node].insert * own(kII);
      end += row[node].match + row[node].deletion;
    }
    before *= stay;
    between = between * stay + end / 2;
  }
  return static_cast<double>(std::log(between * move));
}

/// How many of the MSV, bias and Viterbi filters the pair passes.
inline int filters_passed(const Profile& profile, const Codes& codes, const Options& options) {
  const auto pvalue = [](double score, double null, Distribution gumbel) {
    return -std::expm1(-std::exp(-gumbel.slope * ((score - null) / kLn2 - gumbel.location)));
  };
  const double score = msv(profile, codes), biased = biased_null(profile, codes);
  if (pvalue(score, null_score(static_cast<double>(codes.size())), profile.msv) > options.msv_pvalue) return 0;
  if (pvalue(score, biased, profile.msv) > options.msv_pvalue) return 1;
  if (pvalue(score, biased, profile.msv) <= options.viterbi_pvalue) return 3;
  return pvalue(viterbi(profile, codes), biased, profile.viterbi) > options.viterbi_pvalue ? 2 : 3;
}

}  // namespace warpseq::hmmscan::oracle
