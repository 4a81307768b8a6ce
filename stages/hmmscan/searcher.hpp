#pragma once

#include <vector>

#include "libcore/runtime/host_queue.hpp"
#include "stages/hmmscan/hits.hpp"

namespace warpseq::hmmscan {

/// Takes a group of profiles and a chunk of sequences to their hits. All workers may call it at once.
class Searcher {
 public:
  /// `workspace_bytes` is each of the runtime's workers' budget for matrices.
  Searcher(Runtime& runtime, const Options& options, size_t workspace_bytes, bool keep_alignments);

  /// `set` is the chunk's targets in the worker's memory. `passed` has an item for each target in a scan, and for each
  /// model in a search.
  std::vector<Hit> search(Worker& worker, const Group& group, const Chunk& chunk, const hmm::Targets& set,
                          Span<hmm::Passed> passed);

 private:
  /// What the float passes make of some pairs.
  struct Finished {
    std::vector<hmm::Pair> passed;
    std::vector<Hit> hits;
  };

  Finished finish(const Batch& batch, const Group& group, const Chunk& chunk, Span<const hmm::Pair> pairs) const;
  /// For pairs of one model.
  Finished finish_on_host(Worker& worker, const Group& group, const Chunk& chunk, Span<const hmm::Pair> pairs);

  const Options& options_;
  const bool keep_alignments_;
  const uint32_t seed_;
  SharedWorkspace shared_workspace_;
  std::vector<Workspace> workspaces_, host_workspaces_;
  HostQueue& host_;
};

/// A CPU worker's budget for matrices, which stays near its cache.
inline constexpr size_t kHostWorkspace = size_t{2} << 20;

}  // namespace warpseq::hmmscan
