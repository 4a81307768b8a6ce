// Memory for the matrices of the float passes, which take 12 bytes for each node and residue.
#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <optional>

#include "libcore/runtime/worker.hpp"

namespace warpseq::hmmscan {

/// Gets memory that is uninitialised, aligned to 256 bytes, and valid until it returns.
using Borrower = std::function<void(std::byte*)>;

/// The host's memory for large matrices. All threads share it, so its size does not depend on their number.
class SharedWorkspace {
 public:
  explicit SharedWorkspace(size_t capacity) : capacity_(capacity) {}

  /// Waits until `bytes` are free. More than the capacity comes from a temporary file, for one borrower at a time, and
  /// throws `Exit::output` if the disk has no room.
  void lend(size_t bytes, const Borrower& use);

 private:
  /// The lowest offset from which `bytes` are free, so that pages beyond the greatest need are never touched.
  [[nodiscard]] std::optional<size_t> find_room(size_t bytes) const;

  const size_t capacity_;
  std::mutex lending_, using_file_;
  std::condition_variable returned_;
  Buffer buffer_;
  std::map<size_t, size_t> loans_;  ///< the end of each, by its start
};

/// A worker's own memory for the matrices of a round, kept from batch to batch.
class Workspace {
 public:
  /// A round takes about `budget` bytes, unless a single bundle needs more.
  Workspace(size_t budget, SharedWorkspace& shared) : budget_(budget), shared_(shared) {}

  [[nodiscard]] size_t budget() const { return budget_; }
  /// On the host, what is far over the budget comes from the shared workspace.
  void lend(Worker& worker, size_t bytes, const Borrower& use);

 private:
  size_t budget_;
  SharedWorkspace& shared_;
  Buffer buffer_;
};

}  // namespace warpseq::hmmscan
