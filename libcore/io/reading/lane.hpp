#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <optional>
#include <vector>

#include "libcore/io/read_reader.hpp"
#include "libcore/io/reading/parse_batch.hpp"

namespace warpseq {

/// One lane's file, or its two files kept in step.
///
/// The mates' records differ in size and their blocks never line up, so each batch asks each file for the bytes that
/// should bring both to the same record. What one file has too many waits in its queue and lowers its next request.
class Lane {
 public:
  struct Amount {
    size_t units = 0;  ///< reads or pairs
    size_t bases = 0;
  };

  Lane(const ReadInputs& inputs, size_t index);

  /// `threads` is the lane's share of the runtime's.
  void start(Runtime& runtime, double threads);
  [[nodiscard]] bool paired() const { return streams_.size() == 2 || rules_.interleaved; }
  [[nodiscard]] const ParseRules& rules() const { return rules_; }
  [[nodiscard]] const std::deque<RecordStream>& streams() const { return streams_; }
  /// The records of each file that make one read or pair.
  [[nodiscard]] size_t records_per_unit() const { return rules_.interleaved ? 2 : 1; }
  /// The reads or pairs that batches have taken.
  [[nodiscard]] uint64_t taken() const { return taken_; }
  /// The share of the first file that is used up; negative for a pipe.
  [[nodiscard]] double fraction_done() const;

  /// One batch's work: about `bytes` of text as checked reads, perhaps none. No batch at all after the lane's end.
  std::optional<ReadBatch> next(Worker& worker, size_t bytes);
  /// The same, but the reads stay queued. False once there are `units` reads or pairs, or `bases`, or all of them.
  bool queue_more(Worker& worker, size_t bytes, size_t units, size_t bases);
  /// The first queued reads that reach the amount which `queue_more` was asked for.
  [[nodiscard]] Amount sampled() const { return sampled_; }

 private:
  /// What the next requests of one file depend on.
  struct Flow {
    double bytes = 1, records = 1;  ///< recently joined; older batches count for less
    size_t queued_bytes = 0;
    size_t requested_bytes = 0;  ///< by the batches that have not joined yet
    bool starved = false;        ///< the queue lacks a whole read or pair
  };
  struct Load {
    Claim claim;
    Piece piece;
  };

  std::vector<Load> load(Worker& worker, size_t bytes, bool keeping);
  size_t join(Worker& worker, std::vector<Load>& loads);
  void take(Worker& worker, std::vector<Load>& loads, size_t units);
  [[nodiscard]] double unit_bytes() const;
  [[nodiscard]] bool ended() const;
  void check_counts() const;

  std::deque<RecordStream> streams_;
  ParseRules rules_;
  bool started_ = false;
  Gate claim_gate_, join_gate_;
  std::atomic<uint64_t> taken_ = 0;
  Amount sampled_;
  std::mutex flow_mutex_;
  Flow flows_[2];
  size_t pending_batches_ = 0;
};

}  // namespace warpseq
