#include "stages/hmmscan/searcher.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <iterator>
#include <random>

#include "kernels/hmm/flush_to_zero.hpp"
#include "kernels/hmm/tables.hpp"

namespace warpseq::hmmscan {
namespace {

using hmm::Pair;

/// Half of the 4 GB that a run may take, or less in a small job. Some schedulers count addresses, used or not.
size_t shared_workspace_bytes() {
  rlimit addresses{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &addresses);
  return std::min<uint64_t>({2'000'000'000, available_memory() / 2, addresses.rlim_cur / 4});
}

/// How long a pair's float passes take, which are serial.
double steps_of(const Batch& batch, const Pair& pair) {
  constexpr double kStepsPerRow = 16;
  return (batch.host_models[pair.model].quad_depth + kStepsPerRow) * batch.host_set.targets[pair.target].length;
}

/// A few giants can be most of a run on the CPU, and its other threads should share them. Moves to the front those that
/// repay making their tables again, and returns their number.
size_t choose_cpu_giants(const Batch& batch, Span<Pair> pairs, int threads) {
  constexpr double kLeastSteps = 1'000'000;
  const auto is_giant = [&](const Pair& pair) { return threads > 1 && steps_of(batch, pair) > kLeastSteps; };
  return std::partition(pairs.begin(), pairs.end(), is_giant) - pairs.begin();
}

/// A GPU's batch would wait for its largest pair, which a core runs far sooner and to the same bits. Its giants are as
/// many of those as the host can finish in that time, and all that might not fit its workspace.
size_t choose_gpu_giants(const Batch& batch, Span<Pair> pairs, int threads) {
  constexpr double kLeastSteps = 600'000, kCoreSpeedup = 5;
  const auto length = [&](const Pair& pair) { return batch.host_set.targets[pair.target].length; };
  const auto steps = [&](const Pair& pair) { return steps_of(batch, pair); };
  auto next = std::partition(pairs.begin(), pairs.end(), [&](const Pair& pair) {
    return most_bytes_of_pair(batch.host_models[pair.model], length(pair)) > batch.workspace.budget();
  });
  const auto large = std::partition(next, pairs.end(), [&](const Pair& pair) { return steps(pair) > kLeastSteps; });
  std::ranges::sort(next, large, std::greater(), steps);

  // Other batches want the host's threads too.
  const double speedup = kCoreSpeedup * std::max(1.0, threads / 4.0);
  double taken = 0;
  for (const Pair& pair : Span<const Pair>(pairs.begin(), next)) taken += steps(pair);
  for (; next != large; ++next) {
    const int nodes = batch.host_models[next->model].length;
    const double matrix_bytes = 1.0 * (sizeof(float) * hmm::kStates) * nodes * std::min(nodes, length(*next));
    const bool few_fit_a_round = static_cast<double>(batch.workspace.budget()) / matrix_bytes < speedup / 2;
    taken += steps(*next);
    if (taken > speedup * steps(*next) && !few_fit_a_round) break;
  }
  return next - pairs.begin();
}

/// Shares pairs out, in bundles of one model where there are more than enough for the idle cores.
std::vector<Span<const Pair>> bundle_giants(Span<Pair> pairs, int idle_cores) {
  // The models are in order of falling length, and so are the targets.
  std::ranges::sort(pairs, {}, [](const Pair& pair) { return std::pair(pair.model, pair.target); });
  const size_t most =
      std::min<size_t>(hmm::cpu_widths().bundle_tasks, divide_up<size_t>(pairs.size(), std::max(idle_cores, 1)));
  std::vector<Span<const Pair>> bundles;
  for (size_t first = 0, end = 0; first < pairs.size(); first = end) {
    while (end < pairs.size() && end - first < most && pairs[end].model == pairs[first].model) ++end;
    bundles.emplace_back(pairs.subspan(first, end - first));
  }
  return bundles;
}

}  // namespace

Searcher::Searcher(Runtime& runtime, const Options& options, size_t workspace_bytes, bool keep_alignments)
    : options_(options),
      keep_alignments_(keep_alignments),
      seed_(options.seed != 0 ? options.seed : std::random_device()()),
      shared_workspace_(shared_workspace_bytes()),
      host_(runtime.host_queue()) {
  for (int worker = 0; worker < runtime.worker_count(); ++worker) {
    workspaces_.emplace_back(workspace_bytes, shared_workspace_);
  }
  for (int thread = 0; thread < runtime.threads(); ++thread) {
    host_workspaces_.emplace_back(kHostWorkspace, shared_workspace_);
  }
}

std::vector<Hit> Searcher::search(Worker& worker, const Group& group, const Chunk& chunk, const hmm::Targets& set,
                                  Span<hmm::Passed> passed) {
  const hmm::FlushToZero flushing;
  Batch batch{worker, workspaces_[worker.index()], group.models, chunk.targets(), {}, set};
  const auto on_own_worker = [&](const std::function<void()>& work) {
    worker.on_gpu() ? work() : host_.with_core(work);
  };
  std::vector<Pair> pairs;
  on_own_worker([&] {
    batch.group = load_group(worker, group);
    pairs = run_filters(batch, group, options_, passed);
  });
  const auto counts_of = [&](const Pair& pair) {
    return &passed[options_.mode == Mode::scan ? pair.target : pair.model];
  };
  for (const Pair& pair : pairs) ++counts_of(pair)->viterbi;

  const size_t giants = (worker.on_gpu() ? choose_gpu_giants : choose_cpu_giants)(batch, pairs, host_.threads());
  const std::vector bundles = bundle_giants(Span<Pair>(pairs).first(giants), host_.idle_cores());
  std::vector<Finished> parts(bundles.size());
  Finished all;
  const auto finish_rest = [&] { all = finish(batch, group, chunk, Span<const Pair>(pairs).subspan(giants)); };
  host_.for_each_during(
      [&] { on_own_worker(finish_rest); }, bundles.size(),
      [&](Worker& host, size_t index) { parts[index] = finish_on_host(host, group, chunk, bundles[index]); });
  for (Finished& part : parts) {
    std::ranges::copy(part.passed, std::back_inserter(all.passed));
    std::ranges::move(part.hits, std::back_inserter(all.hits));
  }
  for (const Pair& pair : all.passed) ++counts_of(pair)->forward;
  return std::move(all.hits);
}

Searcher::Finished Searcher::finish(const Batch& batch, const Group& group, const Chunk& chunk,
                                    Span<const Pair> pairs) const {
  std::vector<Match> matches = run_forward(batch, pairs, true);
  define_domains(batch, matches, seed_, keep_alignments_);
  Finished finished;
  for (Match& match : matches) {
    finished.passed.push_back({match.model, match.target});
    std::optional<Hit> hit = make_hit(match, *group.profiles[match.model], chunk, options_);
    if (hit) finished.hits.push_back(std::move(*hit));
  }
  return finished;
}

Searcher::Finished Searcher::finish_on_host(Worker& worker, const Group& group, const Chunk& chunk,
                                            Span<const Pair> pairs) {
  const hmm::FlushToZero flushing;
  const hmm::Widths widths = hmm::cpu_widths();
  const uint32_t model = pairs.front().model;
  const Shelf shelf{{group.profiles[model]},
                    divide_up(hmm::strip_lanes_of(group.models[model].length), widths.strip_lanes)};
  const Group alone = make_group({&shelf, 1}, widths);
  const Batch batch{worker,          host_workspaces_[worker.index()], alone.models,
                    chunk.targets(), load_group(worker, alone),        chunk.targets()};
  std::vector<Pair> renumbered(pairs.begin(), pairs.end());
  for (Pair& pair : renumbered) pair.model = 0;
  worker.run(hmm::FillTables{batch.group, renumbered});
  Finished finished = finish(batch, alone, chunk, renumbered);
  for (Pair& passed : finished.passed) passed.model = model;
  return finished;
}

}  // namespace warpseq::hmmscan
