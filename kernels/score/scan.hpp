// The jobs that score many queries against many targets, locally, up to a ceiling.
#pragma once

#include <vector>

#include "kernels/base/stream.hpp"
#include "kernels/score/scheme.hpp"

namespace warpseq::score {

/// A scan's scores are exact below this.
inline constexpr int scan_ceiling(bool on_gpu) { return on_gpu ? 2048 : 255; }
/// The most that opening a gap of one residue may cost in a scan.
inline constexpr int kLargestScanGap = 127;
/// A GPU reads this many of a target's codes at a time.
inline constexpr int kScanWord = 4;

struct Entry {
  static constexpr int kBarScale = 16;

  uint32_t start = 0;
  int length = 0;
  int bar = 0;    ///< this sequence's share, times `kBarScale`, of the ungapped score that lets a pair pass
  int floor = 1;  ///< of a query: no lower score matters. It is at most 255

  [[nodiscard]] WARPSEQ_HD bool passes(const Entry& other, uint32_t ungapped) const {
    return ungapped > 0 && static_cast<int>(ungapped) * kBarScale >= bar + other.bar;
  }
};

/// The columns that half of a GPU thread's register holds.
struct ScanSlot {
  static constexpr uint32_t kNoQuery = ~0U;

  uint32_t query = kNoQuery;
  int first_column = 0;
};

/// For a GPU, the targets lie in their order in whole words, each after one code of `scheme.letters`, and that code
/// fills the rest of its last word.
struct Scan {
  Scheme scheme;
  const uint8_t *query_codes = nullptr, *target_codes = nullptr;
  Span<const Entry> queries, targets;  ///< the longest target first
  Span<uint32_t> scores;               ///< [query][target], zeroed; one below its query's floor may stay 0
  /// On a CPU alone: `scores` holds ungapped ones, and only the pairs that pass get a score.
  bool only_passed = false;
  int longest_query = 0;
  size_t target_words = 0;
  Span<const ScanSlot> slots;  ///< for a GPU, from `plan_slots`
  Span<std::byte> scratch;

  [[nodiscard]] WARPSEQ_HD uint32_t& score(size_t query, size_t target) const {
    return scores[query * targets.size() + target];
  }
};

struct Candidate {
  uint32_t query, target;
  int score;  ///< 0 if it is not known
};

/// Lists the pairs that reach their query's floor, or whose ungapped scores pass, in any order. It counts those that do
/// not fit, too.
struct FindCandidates {
  Span<const Entry> queries, targets;
  Span<const uint32_t> scores;
  bool ungapped = false;
  int ceiling = 0;
  Span<Candidate> candidates;
  uint32_t* count = nullptr;  ///< zeroed

  [[nodiscard]] WARPSEQ_HD size_t size() const { return scores.size(); }

  WARPSEQ_HD void operator()(size_t pair) const {
    const auto score = static_cast<int>(scores[pair]);
    if (score == 0) return;
    const auto index = static_cast<uint32_t>(pair), target_count = static_cast<uint32_t>(targets.size());
    const uint32_t query = index / target_count, target = index % target_count;
    if (ungapped ? !queries[query].passes(targets[target], score) : score < queries[query].floor) return;
    const uint32_t place = atomic_add(count, 1);
    if (place < candidates.size()) candidates[place] = {query, target, ungapped || score >= ceiling ? 0 : score};
  }
};

/// `queries` are on the host, and pack best if the longest come first.
std::vector<ScanSlot> plan_slots(Stream stream, const Scheme& scheme, Span<const Entry> queries);
size_t cpu_scratch_bytes(const Scan& job);
size_t gpu_scratch_bytes(Stream stream, const Scan& job);
void run_cpu(const Scan& job);
void run_gpu(Stream stream, const Scan& job);
inline void run_cpu(const FindCandidates& job) { for_each_item(job); }
void run_gpu(Stream stream, const FindCandidates& job);

}  // namespace warpseq::score
