#include <algorithm>

#include "kernels/hmm/tables.hpp"
#include "libcore/runtime/algorithms.hpp"
#include "stages/hmmscan/pipeline.hpp"

namespace warpseq::hmmscan {
namespace {

using namespace hmm;

template <class Source>
Span<Pair> collect(Worker& worker, const Source& source) {
  Collect<Source> job{source, {}, {}};
  job.starts = worker.alloc_zeroed<uint32_t>(job.size() + 1);
  worker.run(job);
  exclusive_sum(worker, job.starts);
  job.kept = worker.alloc<Pair>(worker.fetch(&job.starts.back()));
  if (!job.kept.empty()) worker.run(job);
  return job.kept;
}

Span<Pair> run_ssv(const Batch& batch, const Group& group) {
  Worker& worker = batch.worker;
  worker.fill_bytes(batch.group.strips, 0x80);
  worker.run(FillStrips{batch.group});
  Ssv job{batch.group, batch.set, worker.upload(Span<const StripLane>(group.lanes))};
  job.diagonals = worker.alloc_zeroed<uint32_t>(group.models.size() * batch.set.targets.size());
  run_shelves(worker, job, group.shelves);
  return collect(worker, SsvSurvivors{batch.group.models, batch.set.targets, job.diagonals});
}

Span<const Pair> run_word_filters(const Batch& batch, Span<Pair> pairs, const Options& options, Span<Passed> passed) {
  constexpr size_t kMostScratch = size_t{16} << 20;
  Worker& worker = batch.worker;
  WordFilter job{batch.group, batch.set, pairs, batch.host_models.front().word_depth, {}};
  const size_t warps = std::min(size_t{24} * worker.stream().multiprocessors, pairs.size());
  job.scratch =
      worker.alloc<int16_t>(job.row_size() * std::max<size_t>(std::min(warps, kMostScratch / job.row_size()), 1));
  job.taken = worker.alloc_zeroed<uint32_t>(WordFilter::kQueues);
  const Span<Passed> counts = worker.alloc_zeroed<Passed>(passed.size());

  worker.run(FillTables{batch.group, pairs});
  worker.run(Msv{job});
  worker.run(BiasFilter{batch.group.models, batch.set, pairs, options.bias_filter, options.mode == Mode::scan, counts});
  worker.run(Viterbi{job});
  const Span<const Pair> survivors = worker.start_download(collect(worker, FilterSurvivors{pairs}));
  std::ranges::copy(worker.download(counts), passed.begin());
  return survivors;
}

}  // namespace

std::vector<Pair> run_filters(const Batch& batch, const Group& group, const Options& options, Span<Passed> passed) {
  const Worker::Scratch scratch(batch.worker);
  const Span<const Pair> pairs = run_word_filters(batch, run_ssv(batch, group), options, passed);
  return {pairs.begin(), pairs.end()};
}

std::vector<Match> run_forward(const Batch& batch, Span<const Pair> pairs, bool trust_msv) {
  std::vector<Match> matches;
  std::vector<Task> tasks;
  for (uint32_t index = 0; index < pairs.size(); ++index) {
    const Pair& pair = pairs[index];
    if (trust_msv && bits_over(pair.score, pair.null) >= batch.host_models[pair.model].cutoffs.forward) {
      matches.push_back({pair.model, pair.target, pair.null});
    } else {
      tasks.push_back({pair.model, pair.target, 0, batch.host_set.targets[pair.target].length, index});
    }
  }
  for_each_round(batch, std::move(tasks), {}, [&](const Round& round, Span<const Task> running) {
    batch.worker.run(ForwardBackward{round});
    const Span<const float> scores = batch.worker.download(round.scores);
    for (size_t task = 0; task < running.size(); ++task) {
      const Pair& pair = pairs[running[task].origin];
      const Match match{pair.model, pair.target, pair.null, scores[task]};
      if (passes_forward(batch, match)) matches.push_back(match);
    }
  });
  std::ranges::sort(matches, {}, [](const Match& match) { return std::pair(match.model, match.target); });
  return matches;
}

}  // namespace warpseq::hmmscan
