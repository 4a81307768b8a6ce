#include "stages/align-score/score/aligner.hpp"

#include <algorithm>
#include <numeric>

#include "libcore/cli/fail.hpp"

namespace warpseq::align_score {
namespace {

using score::Bound;
using score::End;
using score::Sweep;
using score::Task;

/// A path that needs more scratch memory than this is too slow on one thread of a GPU, and is traced on the host.
constexpr size_t kLargestGpuPath = size_t{48} << 10;
constexpr size_t kGpuPathScratch = size_t{96} << 20;
/// Fewer paths than this are done sooner on the host.
constexpr size_t kFewestGpuPaths = 256;

/// Rises with the length, in four steps for each doubling.
uint32_t size_class(int length) {
  const int shift = std::max(highest_bit(length), 4) - 2;
  return 4 * shift + (length >> shift);
}

/// Tasks whose keys differ from this bit upwards go to different jobs.
constexpr int kJobShift = 24;

/// Sorts like sizes together, the largest first.
uint32_t sort_key(const Task& task, bool wide) {
  const uint32_t job =
      (wide ? 4 : 0) + (task.columns > Sweep::kLongSide ? 2 : 0) + (task.rows > Sweep::kLongSide ? 1 : 0);
  return ~(job << kJobShift | size_class(task.columns) << 17 | task.rows);
}

}  // namespace

PairAligner::PairAligner(Worker& worker, const ScoreTable& table, Span<const uint8_t> queries,
                         Span<const uint8_t> targets)
    : worker_(worker),
      here_{table.scheme(table.matrix.data()), queries.data(), targets.data()},
      there_{table.scheme(worker.upload(Span<const int8_t>(table.matrix)).data()), worker.upload(queries).data(),
             worker.upload(targets).data()} {}

std::vector<End> PairAligner::find_ends(Span<const Task> tasks, Bound start, Bound end, int direction) const {
  std::vector<uint64_t> order;
  for (size_t index = 0; index < tasks.size(); ++index) {
    const Task& task = tasks[index];
    if (task.rows == 0 || task.columns == 0) continue;
    order.push_back(uint64_t{sort_key(task, needs_wide_scores(here_.scheme, end, task))} << 32 | index);
  }
  if (!std::ranges::is_sorted(order)) std::ranges::sort(order);

  const Worker::Scratch scratch(worker_);
  const Span<Task> sorted = worker_.staging<Task>(order.size());
  for (size_t place = 0; place < order.size(); ++place) sorted[place] = tasks[static_cast<uint32_t>(order[place])];
  const Span<const Task> sorted_there = worker_.upload(sorted);
  const Span<End> sorted_ends = worker_.alloc<End>(order.size());
  for (size_t first = 0, last = 0; first < order.size(); first = last) {
    Sweep job{there_.scheme, there_.queries, there_.targets, start, end, direction};
    for (; last < order.size() && (order[last] ^ order[first]) >> (32 + kJobShift) == 0; ++last) {
      job.most_rows = std::max(job.most_rows, sorted[last].rows);
      job.most_columns = std::max(job.most_columns, sorted[last].columns);
    }
    job.tasks = sorted_there.subspan(first, last - first);
    job.wide = needs_wide_scores(here_.scheme, end, sorted[first]);
    job.ends = sorted_ends.subspan(first, last - first);
    run_with_own_scratch(worker_, job);
  }
  std::vector<End> ends(tasks.size());
  const Span<const End> found = worker_.download(sorted_ends);
  for (size_t place = 0; place < order.size(); ++place) ends[static_cast<uint32_t>(order[place])] = found[place];
  return ends;
}

std::vector<Alignment> PairAligner::align(Span<const Task> tasks, Mode mode) const {
  const Bound bound = mode == Mode::local ? Bound::anywhere : mode == Mode::global ? Bound::corner : Bound::edge;
  const std::vector<End> ends = find_ends(tasks, bound, bound);
  std::vector<End> starts = ends;
  if (mode != Mode::global) {
    std::vector<Task> backwards(tasks.size());
    for (size_t index = 0; index < tasks.size(); ++index) {
      const End& end = ends[index];
      backwards[index] = {tasks[index].query + end.columns - 1, tasks[index].target + end.rows - 1, end.columns,
                          end.rows};
    }
    // No cell before a local end has its score, so a best alignment of the reversed stretches starts at that end.
    starts = find_ends(backwards, mode == Mode::local ? Bound::anywhere : Bound::corner, bound, -1);
  }
  std::vector<Alignment> alignments(tasks.size());
  for (size_t index = 0; index < tasks.size(); ++index) {
    const End& end = ends[index];
    // The way back sees no alignment that lacks one side. Of those, the way forth picks the target's first residue.
    const End start = starts[index].score == end.score ? starts[index] : End{end.score, 0, 1};
    alignments[index] = {{tasks[index].query + end.columns - start.columns, tasks[index].target + end.rows - start.rows,
                          start.columns, start.rows},
                         end.score};
  }
  return alignments;
}

void PairAligner::trace_some(Span<const Alignment> alignments, Span<const uint32_t> chosen, int detour, bool on_gpu,
                             Paths& paths) const {
  if (chosen.empty()) return;
  const Inputs& inputs = on_gpu ? there_ : here_;
  score::TracePaths job{inputs.scheme, inputs.queries, inputs.targets, detour};
  std::vector<Alignment> tasks;
  size_t room = 0;
  for (const uint32_t index : chosen) {
    const score::PathBand band(tasks.emplace_back(alignments[index]).task, detour);
    job.bytes_per_item = std::max(job.bytes_per_item, band.bytes());
    room += band.operations;
  }
  const auto collect = [&](Span<const score::Path> found, Span<const uint32_t> operations) {
    for (size_t place = 0; place < chosen.size(); ++place) {
      paths.paths[chosen[place]] = {static_cast<uint32_t>(paths.operations.size() + found[place].first),
                                    found[place].count};
    }
    paths.operations.insert(paths.operations.end(), operations.begin(), operations.end());
  };
  if (on_gpu) {
    const Worker::Scratch scratch(worker_);
    job.tasks = worker_.upload(Span<const Alignment>(tasks));
    job.paths = worker_.alloc<score::Path>(tasks.size());
    job.operations = worker_.alloc<uint32_t>(room);
    job.operation_count = worker_.alloc_zeroed<uint32_t>(1).data();
    job.scratch =
        worker_.alloc<std::byte>(std::min(tasks.size(), kGpuPathScratch / job.bytes_per_item) * job.bytes_per_item);
    worker_.run(job);
    return collect(worker_.download(job.paths),
                   worker_.download(job.operations.first(worker_.fetch(job.operation_count))));
  }
  const Buffer scratch(Memory::host, job.bytes_per_item), operations(Memory::host, room * sizeof(uint32_t));
  std::vector<score::Path> found(tasks.size());
  uint32_t count = 0;
  job.tasks = tasks;
  job.paths = found;
  job.operations = operations.as<uint32_t>();
  job.operation_count = &count;
  job.scratch = scratch.as<std::byte>().first(job.bytes_per_item);
  run_cpu(job);
  collect(found, job.operations.first(count));
}

Paths PairAligner::trace(Span<const Alignment> alignments) const {
  Paths paths{std::vector<score::Path>(alignments.size())};
  std::vector<uint32_t> open(alignments.size());
  std::iota(open.begin(), open.end(), 0);
  for (int detour = 0;; detour = detour * 3 + 2) {
    std::erase_if(open, [&](uint32_t index) {
      return paths.paths[index].count > 0 || alignments[index].task.rows + alignments[index].task.columns == 0;
    });
    if (open.empty()) return paths;
    if (detour > 4 * score::kLongestSequence) fail(Exit::internal, "no path has the score of its alignment.");
    const auto is_small = [&](uint32_t index) {
      return worker_.on_gpu() && score::PathBand(alignments[index].task, detour).bytes() <= kLargestGpuPath;
    };
    auto small = static_cast<size_t>(std::stable_partition(open.begin(), open.end(), is_small) - open.begin());
    if (small < kFewestGpuPaths) small = 0;
    trace_some(alignments, Span<const uint32_t>(open).first(small), detour, true, paths);
    trace_some(alignments, Span<const uint32_t>(open).subspan(small), detour, false, paths);
  }
}

}  // namespace warpseq::align_score
