#pragma once

#include <vector>

#include "kernels/score/paths.hpp"
#include "libcore/runtime/worker.hpp"
#include "stages/align-score/score/scoring.hpp"

namespace warpseq::align_score {

/// The aligned stretches of a pair, and their score. A local alignment of score 0 has two empty stretches.
using Alignment = score::PathTask;

struct Paths {
  std::vector<score::Path> paths;
  std::vector<uint32_t> operations;

  [[nodiscard]] Span<const uint32_t> operator[](size_t index) const {
    return Span<const uint32_t>(operations).subspan(paths[index].first, paths[index].count);
  }
};

/// Runs a `Sweep` or a `Scan` with the scratch memory that it asks for.
template <class Job>
void run_with_own_scratch(Worker& worker, Job job) {
  const Worker::Scratch scratch(worker);
  size_t bytes = cpu_scratch_bytes(job);
  if constexpr (kHasGpuBackEnd) {
    if (worker.on_gpu()) bytes = gpu_scratch_bytes(worker.stream(), job);
  }
  job.scratch = worker.alloc<std::byte>(bytes);
  worker.run(job);
}

/// Aligns stretches of two arrays of codes on one worker, within one batch. Everything given and returned is on the
/// host, and results come in the order of their tasks.
class PairAligner {
 public:
  struct Inputs {
    score::Scheme scheme;
    const uint8_t *queries, *targets;
  };

  PairAligner(Worker& worker, const ScoreTable& table, Span<const uint8_t> queries, Span<const uint8_t> targets);

  /// In the worker's memory.
  [[nodiscard]] const Inputs& there() const { return there_; }
  /// A task without rows or columns gets an end of zeros.
  [[nodiscard]] std::vector<score::End> find_ends(Span<const score::Task> tasks, score::Bound start, score::Bound end,
                                                  int direction = 1) const;
  /// Sweeps forwards for the ends, and back from those for the starts.
  [[nodiscard]] std::vector<Alignment> align(Span<const score::Task> tasks, Mode mode) const;
  [[nodiscard]] std::vector<Alignment> align_from(Span<const score::Task> tasks, const std::vector<score::End>& ends,
                                                  Mode mode) const;
  [[nodiscard]] Paths trace(Span<const Alignment> alignments) const;

 private:
  /// A long pair is first swept close to its diagonal. That score tells how far from there a better one could lie.
  [[nodiscard]] std::vector<score::End> find_ends_in_bands(Span<const score::Task> tasks, score::Bound bound) const;
  /// Tries bytes first.
  [[nodiscard]] std::vector<score::End> find_local_ends_on_host(Span<const score::Task> tasks) const;
  /// As the ends of the reversed stretches.
  [[nodiscard]] std::vector<score::End> find_starts(Span<const score::Task> tasks, Span<const score::End> ends,
                                                    Mode mode) const;
  /// On this aligner's worker, or on one of the host's.
  [[nodiscard]] Paths trace_some(Worker& worker, Span<const Alignment> alignments, Span<const uint32_t> chosen,
                                 int detour) const;

  Worker& worker_;
  Inputs here_, there_;
};

}  // namespace warpseq::align_score
