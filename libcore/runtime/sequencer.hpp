#pragma once

#include <condition_variable>
#include <cstdint>
#include <exception>
#include <limits>
#include <list>
#include <mutex>
#include <optional>
#include <vector>

namespace warpseq {

/// A section that batches pass one at a time, in input order. It serves one track of one runtime.
class Gate {
  friend class Sequencer;
  uint64_t next_ticket_ = 0;
};

/// Numbers the batches of a run, orders them at gates, and keeps the failure of the earliest one.
///
/// A run has a track for each independent input. Batches on different tracks never wait for each other.
class Sequencer {
 public:
  struct Turn {
    uint64_t ticket = 0;
    size_t track = 0;
  };

  void start_run(size_t tracks);
  /// The next batch of a worker whose last one was `before`, or none once the run has ended or failed. It is on the
  /// track with the fewest batches, and by preference on the worker's own.
  std::optional<Turn> begin(std::optional<Turn> before);
  /// Ends a batch; unless there is `more`, no further batch begins on its track.
  void end(uint64_t ticket, bool more);
  /// Ends a batch and cancels the later ones. Earlier ones go on, so the failure reported never depends on timing.
  void fail(uint64_t ticket, std::exception_ptr failure);
  /// Throws the run's failure, if any.
  void finish_run();

  void enter(const Gate& gate, uint64_t ticket);
  void leave(Gate& gate, uint64_t ticket);
  void stop_if_cancelled(uint64_t ticket);

 private:
  static constexpr uint64_t kNever = std::numeric_limits<uint64_t>::max();

  struct Batch {
    Turn turn;
    const Gate* awaited = nullptr;
    std::condition_variable wake;
  };

  struct Track {
    size_t running = 0;
    bool ended = false;
  };

  [[nodiscard]] std::list<Batch>::iterator find(uint64_t ticket);
  [[nodiscard]] bool may_go_on(const Gate& gate, Turn turn) const;
  void wake_waiters();

  std::mutex mutex_;
  std::list<Batch> running_;  ///< in ticket order
  std::vector<Track> tracks_;
  size_t open_tracks_ = 0;
  uint64_t next_ticket_ = 0;
  uint64_t failed_ticket_ = kNever;
  std::exception_ptr failure_;
};

}  // namespace warpseq
