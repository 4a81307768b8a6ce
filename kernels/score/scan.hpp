// The jobs that score many queries against many targets, locally, up to `kSaturated`.
#pragma once

#include "kernels/base/stream.hpp"
#include "kernels/score/scheme.hpp"

namespace warpseq::score {

/// Stands for this score and all higher ones.
inline constexpr int kSaturated = 255;
/// The most that opening a gap of one residue may cost in a scan.
inline constexpr int kLargestScanGap = 127;

struct Entry {
  static constexpr int kBarScale = 16;

  uint32_t start = 0;
  int length = 0;
  int bar = 0;  ///< this sequence's share, times `kBarScale`, of the ungapped score that lets a pair pass

  [[nodiscard]] WARPSEQ_HD bool passes(const Entry& other, int score) const {
    return score == kSaturated || score * kBarScale >= bar + other.bar;
  }
};

enum class ScanKind {
  ungapped,
  gapped,
  gapped_if_passed,  ///< replaces ungapped scores: by the gapped one where they pass, and elsewhere by 0
};

struct Scan {
  Scheme scheme;
  ScanKind kind = ScanKind::gapped;
  const uint8_t *query_codes = nullptr, *target_codes = nullptr;
  Span<const Entry> queries, targets;  ///< the longest first
  int longest_query = 0, longest_target = 0;
  uint8_t* scores = nullptr;  ///< [query][target], with rows `stride` apart
  size_t stride = 0;
  Span<std::byte> scratch;

  [[nodiscard]] WARPSEQ_HD uint8_t& score(size_t query, size_t target) const { return scores[query * stride + target]; }
};

struct Candidate {
  uint32_t query, target;
  int score;
};

/// Lists the pairs that reach their query's floor, in any order. It counts those that do not fit, too.
struct FindCandidates {
  Span<const uint8_t> scores;
  uint32_t target_count = 0;
  Span<const uint8_t> floors;
  Span<Candidate> candidates;
  uint32_t* count = nullptr;  ///< zeroed

  [[nodiscard]] WARPSEQ_HD size_t size() const { return scores.size(); }

  WARPSEQ_HD void operator()(size_t pair) const {
    if (scores[pair] == 0) return;
    const uint32_t query = static_cast<uint32_t>(pair) / target_count;
    if (scores[pair] < floors[query]) return;
    const uint32_t place = atomic_add(count, 1);
    if (place < candidates.size())
      candidates[place] = {query, static_cast<uint32_t>(pair) % target_count, scores[pair]};
  }
};

size_t cpu_scratch_bytes(const Scan& job);
size_t gpu_scratch_bytes(Stream stream, const Scan& job);
void run_cpu(const Scan& job);
void run_gpu(Stream stream, const Scan& job);
inline void run_cpu(const FindCandidates& job) { for_each_item(job); }
void run_gpu(Stream stream, const FindCandidates& job);

}  // namespace warpseq::score
