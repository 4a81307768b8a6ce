#pragma once

#include <condition_variable>
#include <cstdint>
#include <exception>
#include <limits>
#include <list>
#include <mutex>
#include <optional>

namespace warpseq {

/// A section that batches pass one at a time, in input order. It serves one runtime.
class Gate {
  friend class Sequencer;
  uint64_t next_ticket_ = 0;
};

/// Numbers the batches of a run, orders them at gates, and keeps the failure of the earliest one.
class Sequencer {
 public:
  /// The next batch's ticket, or none once the run has ended or failed. Waits while `most_busy` batches are at work;
  /// one that waits at a gate is not.
  std::optional<uint64_t> begin(size_t most_busy);
  /// Ends a batch; unless there is `more`, no further batch begins.
  void end(uint64_t ticket, bool more);
  /// Ends a batch and cancels the later ones. Earlier ones go on, so the failure reported never depends on timing.
  void fail(uint64_t ticket, std::exception_ptr failure);
  /// Readies the sequencer for another run, and throws this one's failure, if any.
  void finish_run();

  void enter(const Gate& gate, uint64_t ticket);
  void leave(Gate& gate, uint64_t ticket);
  void stop_if_cancelled(uint64_t ticket);

 private:
  static constexpr uint64_t kNever = std::numeric_limits<uint64_t>::max();

  struct Batch {
    uint64_t ticket = 0;
    const Gate* awaited = nullptr;
    std::condition_variable wake;
  };

  [[nodiscard]] bool may_enter(const Gate& gate, uint64_t ticket) const;
  void wake_waiters();

  std::mutex mutex_;
  std::list<Batch> running_;  ///< in ticket order
  size_t waiting_ = 0;
  std::condition_variable may_begin_;
  uint64_t next_ticket_ = 0;
  uint64_t failed_ticket_ = kNever;
  std::exception_ptr failure_;
  bool ended_ = false;
};

}  // namespace warpseq
