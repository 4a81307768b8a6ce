// A search's first step: from all pairs of some queries and targets to the few that may be hits.
#pragma once

#include "kernels/score/scan.hpp"
#include "libcore/runtime/shelves.hpp"
#include "stages/align-score/score/aligner.hpp"
#include "stages/align-score/score/sequences.hpp"
#include "stages/align-score/score/statistics.hpp"

namespace warpseq::align_score {

/// The table with its letters in the order that the ungapped filter wants. Throws `Exit::bad_input` if it has
/// too many.
ScoreTable in_filter_order(const ScoreTable& table);

/// Sequences in the order and the layout that scans want, without the empty ones.
struct ScanTargets {
  std::vector<uint8_t> codes;
  std::vector<score::Entry> entries;
  std::vector<uint32_t> indices;  ///< of each entry's sequence

  void assign(const CodedSequences& sequences, const ScoreTable& table, const Statistics& statistics, bool exhaustive);
};

/// The indices of queries that are best scanned together.
using QueryShelf = ShelfOf<uint32_t>;

/// Leaves out the empty queries.
std::vector<QueryShelf> shelve_queries(const CodedSequences& queries, bool exhaustive, bool on_gpu);

/// The queries of consecutive shelves, in their order.
struct ScanQueries {
  Span<const QueryShelf> shelves;
  CodedSequences sequences;
  std::vector<score::Entry> entries;
  std::vector<uint32_t> indices;

  ScanQueries(const CodedSequences& all, Span<const QueryShelf> chosen, const Statistics& statistics);
};

/// Scans one set of queries against one set of targets, within a batch. All arguments must outlive it.
class Scanner {
 public:
  Scanner(Worker& worker, const ScoreTable& table, const ScanQueries& queries, const ScanTargets& targets);

  /// For the same codes.
  [[nodiscard]] const PairAligner& aligner() const { return aligner_; }
  /// Among `count` targets from `first`: the pairs that reach their query's floor, and some whose score is not known.
  /// Unless `exhaustive`, only pairs that pass the ungapped filter.
  [[nodiscard]] std::vector<score::Candidate> find_candidates(size_t first, size_t count, bool exhaustive) const;

 private:
  void scan_ungapped(Span<const score::Entry> targets, Span<uint32_t> scores) const;
  void scan_gapped(score::Scan job, Span<const score::Entry> targets) const;

  Worker& worker_;
  const ScoreTable& table_;
  const ScanQueries& queries_;
  const ScanTargets& targets_;
  PairAligner aligner_;
};

}  // namespace warpseq::align_score
