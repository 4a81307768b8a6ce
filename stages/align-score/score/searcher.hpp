// The search's way through the kernels: a block of queries against a chunk of the database.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "stages/align-score/score/scans.hpp"

namespace warpseq::align_score {

struct Queries {
  std::vector<std::string> names;
  CodedSequences given, masked;
};

/// A sequence of the database that some query has hit.
struct Subject {
  uint64_t index;
  std::string name;
  std::vector<uint8_t> codes;
};

struct Hit {
  double log_chance;  ///< see `Statistics`
  double bits;
  score::End end;  ///< without rows or columns if a scan has given the score
  std::shared_ptr<const Subject> subject;
};

/// Consecutive records of the database, which the first batch to need them prepares.
struct DatabaseChunk {
  FastaBlock text;
  std::mutex preparing;
  bool prepared = false;
  CodedSequences sequences;
  ScanTargets sorted;
  std::vector<std::weak_ptr<const Subject>> subjects;
};

class Searcher {
 public:
  /// All arguments must outlive it.
  Searcher(const SearchOptions& options, const ScoreTable& table, const Statistics& statistics, const Queries& queries,
           bool on_gpu);

  [[nodiscard]] size_t block_count() const { return block_starts_.size() - 1; }
  /// Safe to call from all workers at once.
  void search(Worker& worker, DatabaseChunk& chunk, size_t block);
  /// Of the chunks so far.
  [[nodiscard]] uint64_t residues() const { return residues_; }
  /// Each query's hits, the best first. Call it once, after the last search.
  std::vector<std::vector<Hit>> finish();

 private:
  void prepare(DatabaseChunk& chunk);
  /// The highest `log_chance` of a hit. It only falls as more of the database is seen.
  [[nodiscard]] double cutoff() const;
  /// Gives each candidate its exact score, and keeps the hits.
  void judge(DatabaseChunk& chunk, const ScanQueries& queries, const PairAligner& aligner,
             Span<const score::Candidate> candidates);
  void keep(DatabaseChunk& chunk, uint32_t query, uint32_t record, Hit hit);
  void keep_best(std::vector<Hit>& hits) const;

  const SearchOptions& options_;
  const ScoreTable& table_;
  const Statistics& statistics_;
  const Queries& queries_;
  std::vector<QueryShelf> shelves_;
  std::vector<size_t> block_starts_;  ///< in `shelves_`
  std::atomic<uint64_t> residues_ = 0;
  std::mutex keeping_;
  std::vector<std::vector<Hit>> hits_;
};

}  // namespace warpseq::align_score
