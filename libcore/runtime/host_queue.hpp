#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <future>
#include <thread>

#include "libcore/runtime/runtime.hpp"

namespace warpseq {

/// The host's cores, for work that batches hand over. Items start in the order given, each when a core is idle.
class HostQueue {
 public:
  explicit HostQueue(int threads);

  [[nodiscard]] int threads() const { return runtime_.threads(); }
  [[nodiscard]] int idle_cores() const { return idle_cores_; }
  /// Waits for an idle core, and keeps the items off it during `work`.
  void with_core(const std::function<void()>& work);
  /// Runs items 0 to `count` - 1 on the host's workers while the caller runs `meanwhile`. Returns, or throws what one
  /// of them threw, only when all have ended.
  void for_each_during(const std::function<void()>& meanwhile, size_t count,
                       const std::function<void(Worker&, size_t)>& item);

 private:
  bool run_next(Worker& worker, const std::stop_token& closing);

  Runtime runtime_;
  std::mutex mutex_;
  std::atomic<int> idle_cores_;
  std::condition_variable core_freed_;
  std::condition_variable_any added_;
  std::deque<std::packaged_task<void(Worker&)>> waiting_;
  std::jthread server_;
};

}  // namespace warpseq
