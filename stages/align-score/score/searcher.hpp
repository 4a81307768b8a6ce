// The search's way through the kernels: a block of queries against a chunk of the database.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "kernels/score/scan.hpp"
#include "kernels/score/sweep.hpp"
#include "stages/align-score/score/sequences.hpp"
#include "stages/align-score/score/statistics.hpp"

namespace warpseq::align_score {

/// Sequences in the order that a scan wants.
struct SortedEntries {
  std::vector<score::Entry> entries;
  std::vector<uint32_t> indices;  ///< of each entry's sequence

  SortedEntries() = default;
  /// Leaves out the empty ones.
  SortedEntries(const CodedSequences& sequences, const Statistics& statistics);
};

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
  SortedEntries sorted;
  std::vector<std::weak_ptr<const Subject>> subjects;
};

/// Fills `scores`, a row for each query, in the worker's memory. `job` lacks only its entries and its memory.
void scan_all(Worker& worker, score::Scan job, Span<const score::Entry> queries, Span<const score::Entry> targets,
              bool exhaustive, Span<uint8_t> scores);

class Searcher {
 public:
  /// All arguments must outlive it. A block has about `block_residues`.
  Searcher(const SearchOptions& options, const ScoreTable& table, const Statistics& statistics, const Queries& queries,
           size_t block_residues);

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
  void keep(DatabaseChunk& chunk, uint32_t query, uint32_t record, Hit hit);
  void keep_best(std::vector<Hit>& hits) const;

  const SearchOptions& options_;
  const ScoreTable& table_;
  const Statistics& statistics_;
  const Queries& queries_;
  SortedEntries sorted_;
  std::vector<size_t> block_starts_;
  std::atomic<uint64_t> residues_ = 0;
  std::mutex keeping_;
  std::vector<std::vector<Hit>> hits_;
};

}  // namespace warpseq::align_score
