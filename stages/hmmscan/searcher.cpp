#include "stages/hmmscan/searcher.hpp"

#include <algorithm>
#include <future>
#include <iterator>
#include <random>

#include "kernels/hmm/flush_to_zero.hpp"
#include "stages/hmmscan/command.hpp"

namespace warpseq::hmmscan {
namespace {

using hmm::Pair;

/// A pair's float passes are serial, and a GPU's batch would wait for its largest, which a core runs far sooner and to
/// the same bits. Moves to the front as many of those as the host can finish in that time, and returns their number.
size_t choose_giants(const Batch& batch, Span<Pair> pairs, int threads) {
  constexpr double kStepsPerRow = 16, kLeastSteps = 100'000, kCoreSpeedup = 30;
  const auto length = [&](const Pair& pair) { return batch.host_set.targets[pair.target].length; };
  const auto steps = [&](const Pair& pair) {
    return (batch.host_models[pair.model].quad_depth + kStepsPerRow) * length(pair);
  };
  const auto large =
      std::partition(pairs.begin(), pairs.end(), [&](const Pair& pair) { return steps(pair) > kLeastSteps; });
  std::ranges::sort(pairs.begin(), large, std::greater(), steps);

  // Other batches want the host's threads too.
  const double speedup = kCoreSpeedup * std::max(1.0, threads / 4.0);
  double taken = 0;
  auto next = pairs.begin();
  for (; next != large; ++next) {
    const int nodes = batch.host_models[next->model].length;
    const double matrix_bytes = 1.0 * (sizeof(float) * hmm::kStates) * nodes * std::min(nodes, length(*next));
    const bool few_fit_a_round = static_cast<double>(batch.workspace.budget()) / matrix_bytes < speedup / 2;
    taken += steps(*next);
    if (taken > speedup * steps(*next) && !few_fit_a_round) break;
  }
  return next - pairs.begin();
}

}  // namespace

Searcher::Searcher(Runtime& runtime, const Options& options, const std::vector<Profile>& profiles,
                   size_t workspace_bytes, bool keep_alignments)
    : options_(options),
      profiles_(profiles),
      keep_alignments_(keep_alignments),
      seed_(options.seed != 0 ? options.seed : std::random_device()()),
      host_(program_name(options.mode), host_threads(runtime.threads()), {}) {
  for (int worker = 0; worker < runtime.worker_count(); ++worker) workspaces_.emplace_back(workspace_bytes);
  for (int thread = 0; thread < runtime.threads(); ++thread) host_workspaces_.emplace_back(kHostWorkspace);
}

std::vector<Hit> Searcher::search(Worker& worker, const Group& group, const Chunk& chunk, const hmm::Targets& set,
                                  Span<hmm::Passed> passed) {
  const hmm::FlushToZero flushing;
  const Batch batch{worker, workspaces_[worker.index()], group.models, chunk.targets(), load_group(worker, group), set};
  std::vector<Pair> pairs = run_filters(batch, group, options_, passed);
  const auto counts_of = [&](const Pair& pair) {
    return &passed[options_.mode == Mode::scan ? pair.target : pair.model];
  };
  for (const Pair& pair : pairs) ++counts_of(pair)->viterbi;

  const Span<const Pair> giants(pairs.data(), worker.on_gpu() ? choose_giants(batch, pairs, host_.threads()) : 0);
  std::future<std::vector<Finished>> on_host;
  if (!giants.empty()) on_host = std::async(std::launch::async, [&] { return finish_on_host(group, chunk, giants); });
  Finished all = finish(batch, group, chunk, Span<const Pair>(pairs).subspan(giants.size()));
  for (Finished& part : on_host.valid() ? on_host.get() : std::vector<Finished>()) {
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
    const uint32_t profile = group.profiles[match.model];
    std::optional<Hit> hit = make_hit(match, profiles_[profile], profile, chunk, options_);
    if (hit) finished.hits.push_back(std::move(*hit));
  }
  return finished;
}

std::vector<Searcher::Finished> Searcher::finish_on_host(const Group& group, const Chunk& chunk,
                                                         Span<const Pair> pairs) {
  const hmm::Widths widths = hmm::cpu_widths();
  std::vector<Finished> parts(pairs.size());
  const std::scoped_lock lock(using_host_);
  host_.for_each_on_host(pairs.size(), [&](Worker& worker, size_t index) {
    const hmm::FlushToZero flushing;
    Pair pair = pairs[index];
    const uint32_t model = std::exchange(pair.model, 0);
    const Shelf shelf{{group.profiles[model]},
                      divide_up(hmm::strip_lanes_of(group.models[model].length), widths.strip_lanes)};
    const Group alone = make_group(profiles_, {&shelf, 1}, widths);
    const Batch batch{worker,          host_workspaces_[worker.index()], alone.models,
                      chunk.targets(), load_group(worker, alone),        chunk.targets()};
    parts[index] = finish(batch, alone, chunk, {&pair, 1});
    for (Pair& passed : parts[index].passed) passed.model = model;
  });
  return parts;
}

}  // namespace warpseq::hmmscan
