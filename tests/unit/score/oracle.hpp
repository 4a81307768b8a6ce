// Gotoh's algorithm as the textbooks give it, and sequences to try it on.
#pragma once

#include <hwy/targets.h>

#include <algorithm>
#include <random>
#include <vector>

#include "kernels/score/sweep.hpp"
#include "stages/align-score/score/sequences.hpp"
#include "tests/unit/support/support.hpp"

namespace warpseq::align_score::oracle {

using Codes = std::vector<uint8_t>;

/// The best score, and the first cell that has it.
inline score::End best_end(const ScoreTable& table, Span<const uint8_t> query, Span<const uint8_t> target, Mode mode) {
  constexpr int kNever = -1'000'000'000;
  const int columns = static_cast<int>(query.size()), rows = static_cast<int>(target.size());
  const auto border = [&](int length) { return mode == Mode::global && length > 0 ? -table.gap.of(length) : 0; };
  std::vector<int> above(columns + 1), here(columns + 1), deleted(columns + 1, kNever);
  for (int j = 0; j <= columns; ++j) above[j] = border(j);
  score::End best{mode == Mode::local ? 0 : kNever};
  for (int i = 1; i <= rows; ++i, above.swap(here)) {
    here[0] = border(i);
    for (int j = 1, inserted = kNever; j <= columns; ++j) {
      inserted = std::max(inserted, here[j - 1] - table.gap.open) - table.gap.extend;
      deleted[j] = std::max(deleted[j], above[j] - table.gap.open) - table.gap.extend;
      here[j] = std::max(above[j - 1] + table.score(target[i - 1], query[j - 1]), std::max(inserted, deleted[j]));
      if (mode == Mode::local) here[j] = std::max(here[j], 0);
      const bool may_end =
          mode == Mode::local || (mode == Mode::global ? i == rows && j == columns : i == rows || j == columns);
      if (may_end && here[j] > best.score) best = {here[j], j, i};
    }
  }
  return best;
}

/// Calls `check` for each of the CPU's instruction sets, and for the GPU.
inline void on_each_target(const std::function<void(Worker&)>& check) {
  test::on_each_back_end([&](Worker& worker) {
    if (worker.on_gpu()) return check(worker);
    hwy::SetSupportedTargetsForTest(0);
    for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
      INFO(hwy::TargetName(target));
      hwy::SetSupportedTargetsForTest(target);
      check(worker);
    }
    hwy::SetSupportedTargetsForTest(0);
  });
}

inline Codes random_codes(std::mt19937& random, size_t letters, size_t length) {
  Codes codes(length);
  for (uint8_t& code : codes) code = static_cast<uint8_t>(random() % letters);
  return codes;
}

/// A copy in which about one residue in `period` is replaced, or starts a gap.
inline Codes mutated(std::mt19937& random, size_t letters, const Codes& original, unsigned period) {
  Codes copy{original.front()};
  for (size_t place = 1; place < original.size(); ++place) {
    const size_t change = random() % period == 0 ? 1 + random() % 4 : 0;
    if (change == 1) place += random() % 6;
    const Codes added =
        change == 0 ? Codes{original[place]} : random_codes(random, letters, change == 2 ? random() % 7 : 1);
    copy.insert(copy.end(), added.begin(), added.end());
  }
  return copy;
}

}  // namespace warpseq::align_score::oracle
