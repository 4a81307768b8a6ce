// Bundles the tasks of the float passes, and runs them in rounds that fit the worker's memory.
#pragma once

#include <functional>
#include <vector>

#include "kernels/hmm/passes.hpp"
#include "libcore/runtime/worker.hpp"

namespace warpseq::hmmscan {

/// A worker's memory for the matrices of a round, kept from batch to batch.
class Workspace {
 public:
  /// A round takes about `budget` bytes, unless a single task needs more.
  explicit Workspace(size_t budget) : budget_(budget) {}

  [[nodiscard]] size_t budget() const { return budget_; }
  std::byte* take(Worker& worker, size_t bytes);

 private:
  size_t budget_;
  Buffer buffer_;
};

/// Which of a round's arrays its jobs need.
struct Needs {
  bool forward = false, backward = false, cells = false;
  size_t task_bytes = 0;  ///< what the caller takes besides, for each task
};

/// A batch's profiles and proteins.
struct Batch {
  Worker& worker;
  Workspace& workspace;
  Span<const hmm::Model> host_models;
  hmm::Targets host_set;
  hmm::Models group;  ///< in the worker's memory, like `set`
  hmm::Targets set;
};

/// Calls `run` with each round and its tasks on the host. What `run` takes from the worker lasts until it returns.
void for_each_round(const Batch& batch, std::vector<hmm::Task> tasks, Needs needs,
                    const std::function<void(const hmm::Round&, Span<const hmm::Task>)>& run);

}  // namespace warpseq::hmmscan
