// Bundles the tasks of the float passes, and runs them in rounds that fit the worker's memory.
#pragma once

#include <functional>
#include <vector>

#include "kernels/hmm/passes.hpp"
#include "stages/hmmscan/workspace.hpp"

namespace warpseq::hmmscan {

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

/// The most of a workspace that a model and a target of these lengths can need.
size_t most_bytes_of_pair(const hmm::Model& model, int length);

/// Calls `run` with each round and its tasks on the host. What `run` takes from the worker lasts until it returns.
void for_each_round(const Batch& batch, std::vector<hmm::Task> tasks, Needs needs,
                    const std::function<void(const hmm::Round&, Span<const hmm::Task>)>& run);

}  // namespace warpseq::hmmscan
