#pragma once

#include <vector>

#include "libcore/runtime/runtime.hpp"

namespace warpseq::report {

/// Counters that kernels add to throughout a run: a copy in each worker's memory, summed at the end.
class Totals {
 public:
  explicit Totals(Runtime& runtime) : runtime_(runtime), buffers_(runtime.worker_count()) {}

  /// The worker's first `count` counters. They start at 0, and move when `count` grows.
  Span<uint64_t> on(Worker& worker, size_t count);
  /// Adds the CPU workers' copies into one and frees the rest, while no batch uses them.
  void merge_on_host();
  /// At least `count` sums over all workers, while no batch runs.
  [[nodiscard]] std::vector<uint64_t> sum(size_t count = 0) const;

 private:
  Runtime& runtime_;
  std::vector<Buffer> buffers_;
};

}  // namespace warpseq::report
