#include "stages/align-score/score/aligner.hpp"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <mutex>
#include <numeric>

#include "kernels/score/byte_stripes.hpp"
#include "libcore/cli/fail.hpp"
#include "stages/align-score/score/bands.hpp"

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

/// A GPU gives a long pair one warp, which is slower than a core. So a few of them are left to the host.
size_t most_host_sweeps(const Worker& worker) { return std::min(2 * worker.host_threads(), 32); }

/// Rises with the length, in four steps for each doubling.
uint32_t size_class(int length) {
  const int shift = highest_bit(length | 16) - 2;
  return 4 * shift + (length >> shift);
}

/// Tasks whose keys differ from this bit upwards go to different jobs.
constexpr int kJobShift = 28;

/// Sorts like sizes together, the largest first.
uint32_t sort_key(const Task& task, bool wide, bool on_gpu) {
  const bool long_query = task.columns > Sweep::kLongSide;
  const uint32_t job = (wide ? 4 : 0) + (long_query ? 2 : 0) + (task.rows > Sweep::kLongSide ? 1 : 0);
  const uint32_t columns =
      on_gpu && !long_query ? divide_up(task.columns, Sweep::kTeamColumns) : size_class(task.columns);
  const uint32_t rows = std::min(task.rows, 2048) + (task.rows >> 8);
  static_assert(2048 + (score::kLongestProtein >> 8) < 1 << 13);
  return ~(job << kJobShift | columns << 20 | size_class(std::min(task.band, task.rows)) << 13 | rows);
}

/// The part of a backward task in which a local alignment of this score most likely starts, or else all of it. The part
/// has every column that its rows can reach with that score, so a start that is found there is the right one.
Task likely_part(const score::Scheme& scheme, Task task, int score) {
  const int64_t rows = scheme.match != 0 ? score * 2 / scheme.match + 4 : score * 2 + 32;
  if (2 * rows > task.rows) return task;
  task.rows = static_cast<int>(rows);
  if (scheme.gap.extend == 0) return task;
  const int64_t longest_gap = std::max<int64_t>(rows * scheme.highest - score - scheme.gap.open, 0) / scheme.gap.extend;
  task.columns = static_cast<int>(std::min<int64_t>(task.columns, rows + longest_gap));
  return task;
}

/// Whether a path is sought in this band. Which of several best paths is found depends on the band, so this must not
/// depend on the device.
bool is_worth_trying(const Alignment& alignment, score::GapCost gap, int detour) {
  const auto& [task, score] = alignment;
  if (detour >= std::min(task.rows, task.columns)) return true;
  const bool mostly_gaps = 2 * score < -gap.of(task.rows) - gap.of(task.columns);
  return detour == 0 ? task.rows == task.columns : !mostly_gaps;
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
  order.reserve(tasks.size());
  for (size_t index = 0; index < tasks.size(); ++index) {
    const Task& task = tasks[index];
    if (task.rows == 0 || task.columns == 0) continue;
    order.push_back(uint64_t{sort_key(task, needs_wide_scores(here_.scheme, end, task), worker_.on_gpu())} << 32 |
                    index);
  }
  std::vector<End> ends(tasks.size());
  if (order.empty()) return ends;
  hwy::Sorter()(order.data(), order.size(), hwy::SortAscending());

  const Worker::Scratch scratch(worker_);
  const Span<Task> sorted = worker_.staging<Task>(order.size());
  for (size_t place = 0; place < order.size(); ++place) sorted[place] = tasks[static_cast<uint32_t>(order[place])];
  const Span<const Task> sorted_there = worker_.upload(sorted);
  const Span<End> sorted_ends = worker_.alloc_zeroed<End>(order.size());
  std::vector<Sweep> for_host;
  for (size_t first = 0, last = 0; first < order.size(); first = last) {
    Sweep job{there_.scheme, there_.queries, there_.targets, start, end, direction};
    for (; last < order.size() && (order[last] ^ order[first]) >> (32 + kJobShift) == 0; ++last) {
      job.most_rows = std::max(job.most_rows, sorted[last].rows);
      job.most_columns = std::max(job.most_columns, sorted[last].columns);
    }
    job.wide = needs_wide_scores(here_.scheme, end, sorted[first]);
    if (worker_.on_gpu() && std::min(job.most_rows, job.most_columns) > Sweep::kLongSide &&
        last - first <= most_host_sweeps(worker_)) {
      for (size_t place = first; place < last; ++place) {
        for_host.push_back({here_.scheme, here_.queries, here_.targets, start, end, direction, sorted.subspan(place, 1),
                            job.wide, sorted[place].rows, sorted[place].columns});
      }
      continue;
    }
    job.tasks = sorted_there.subspan(first, last - first);
    job.ends = sorted_ends.subspan(first, last - first);
    run_with_own_scratch(worker_, job);
  }
  const Span<End> found = worker_.start_download(sorted_ends);
  std::vector<End> from_host(for_host.size());
  worker_.share_with_host(for_host.size(), [&](Worker& host, size_t job) {
    for_host[job].ends = {&from_host[job], 1};
    run_with_own_scratch(host, for_host[job]);
  });
  worker_.synchronize();
  for (const Sweep& job : for_host) found[job.tasks.data() - sorted.data()] = job.ends[0];
  for (size_t place = 0; place < order.size(); ++place) ends[static_cast<uint32_t>(order[place])] = found[place];
  return ends;
}

std::vector<End> PairAligner::find_starts(Span<const Task> tasks, Span<const End> ends, Mode mode) const {
  const auto backwards = [&](size_t index) {
    const End& end = ends[index];
    return Task{tasks[index].query + end.columns - 1, tasks[index].target + end.rows - 1, end.columns, end.rows};
  };
  const BandFinder bands(here_.scheme, here_.queries, here_.targets);
  std::vector<Task> parts(tasks.size());
  for (size_t index = 0; index < tasks.size(); ++index) {
    const int score = ends[index].score;
    const Task whole = backwards(index);
    parts[index] = bands.backwards(mode == Mode::local ? likely_part(here_.scheme, whole, score) : whole, score);
  }
  if (mode == Mode::semiglobal) return find_ends(parts, Bound::corner, Bound::edge, -1);

  // No cell before a local end has its score, so a best alignment of the reversed stretches starts at that end.
  std::vector<End> starts = find_ends(parts, Bound::anywhere, Bound::anywhere, -1);
  std::vector<size_t> missed;
  parts.clear();
  for (size_t index = 0; index < tasks.size(); ++index) {
    if (starts[index].score == ends[index].score) continue;
    missed.push_back(index);
    parts.push_back(bands.backwards(backwards(index), ends[index].score));
  }
  const std::vector<End> rest = find_ends(parts, Bound::anywhere, Bound::anywhere, -1);
  for (size_t place = 0; place < missed.size(); ++place) starts[missed[place]] = rest[place];
  return starts;
}

std::vector<End> PairAligner::find_ends_in_bands(Span<const Task> tasks, Bound bound) const {
  std::vector<Task> pending(tasks.begin(), tasks.end());
  for (Task& task : pending) task.band = trial_band(task, worker_.on_gpu());
  std::vector<End> ends = find_ends(pending, bound, bound);

  const BandFinder bands(here_.scheme, here_.queries, here_.targets);
  std::vector<size_t> wider;
  for (size_t index = 0; index < tasks.size(); ++index) {
    const int tried = pending[index].band;
    if (tried == kNoBand) continue;
    const Task task = bands.forwards(tasks[index], bound, ends[index].score);
    if (task.band <= tried) continue;
    pending[wider.size()] = task;
    wider.push_back(index);
  }
  const std::vector<End> rest = find_ends(Span<const Task>(pending).first(wider.size()), bound, bound);
  for (size_t place = 0; place < wider.size(); ++place) ends[wider[place]] = rest[place];
  return ends;
}

std::vector<End> PairAligner::find_local_ends_on_host(Span<const Task> tasks) const {
  std::vector<Task> rest(tasks.begin(), tasks.end());
  std::vector<std::pair<size_t, End>> found;
  // Where most pairs are related, few are tried.
  for (size_t index = 0, failures = 0; index < tasks.size(); ++index) {
    const Task& task = tasks[index];
    if (failures > 2 * found.size() + index / 64 + 1 || !suits_bytes(here_.scheme, task)) continue;
    const Worker::Scratch scratch(worker_);
    const std::optional<End> end =
        try_in_bytes(here_.scheme, Span<const uint8_t>(here_.queries + task.query, task.columns),
                     Span<const uint8_t>(here_.targets + task.target, task.rows),
                     worker_.alloc<std::byte>(score::byte_stripes_scratch_bytes(task.columns)));
    if (end) {
      found.emplace_back(index, *end);
      rest[index] = {};
    } else {
      ++failures;
    }
  }
  std::vector<End> ends = find_ends_in_bands(rest, Bound::anywhere);
  for (const auto& [index, end] : found) ends[index] = end;
  return ends;
}

std::vector<Alignment> PairAligner::align(Span<const Task> tasks, Mode mode) const {
  if (mode == Mode::local && !worker_.on_gpu()) return align_from(tasks, find_local_ends_on_host(tasks), mode);
  const Bound bound = mode == Mode::local ? Bound::anywhere : mode == Mode::global ? Bound::corner : Bound::edge;
  return align_from(tasks, find_ends_in_bands(tasks, bound), mode);
}

std::vector<Alignment> PairAligner::align_from(Span<const Task> tasks, const std::vector<End>& ends, Mode mode) const {
  const std::vector<End> starts = mode == Mode::global ? ends : find_starts(tasks, ends, mode);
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

Paths PairAligner::trace_some(Worker& worker, Span<const Alignment> alignments, Span<const uint32_t> chosen,
                              int detour) const {
  const Inputs& inputs = worker.on_gpu() ? there_ : here_;
  score::TracePaths job{inputs.scheme, inputs.queries, inputs.targets, detour};
  std::vector<Alignment> tasks;
  tasks.reserve(chosen.size());
  size_t room = 0;
  for (const uint32_t index : chosen) {
    const Task& task = tasks.emplace_back(alignments[index]).task;
    if (worker.on_gpu()) job.bytes_per_item = std::max(job.bytes_per_item, score::PathBand(task, detour).bytes());
    room += score::PathBand::most_operations(task);
  }
  const Worker::Scratch scratch(worker);
  job.tasks = worker.upload(Span<const Alignment>(tasks));
  job.paths = worker.alloc<score::Path>(tasks.size());
  job.operations = worker.alloc<uint32_t>(room);
  job.operation_count = worker.alloc_zeroed<uint32_t>(1).data();
  job.scratch = worker.alloc<std::byte>(worker.on_gpu() ? std::min(tasks.size(), kGpuPathScratch / job.bytes_per_item) *
                                                              job.bytes_per_item
                                                        : cpu_scratch_bytes(job));
  worker.run(job);
  const Span<const score::Path> paths = worker.start_download(job.paths);
  const Span<const uint32_t> operations = worker.download(job.operations.first(worker.fetch(job.operation_count)));
  return {{paths.begin(), paths.end()}, {operations.begin(), operations.end()}};
}

Paths PairAligner::trace(Span<const Alignment> alignments) const {
  Paths paths{std::vector<score::Path>(alignments.size())};
  std::vector<uint32_t> open(alignments.size());
  std::iota(open.begin(), open.end(), 0);
  std::mutex keeping;
  for (int detour = 0;; detour = detour == 0 ? 6 : detour * 4 + 4) {
    std::erase_if(open, [&](uint32_t index) {
      return paths.paths[index].count > 0 || alignments[index].task.rows + alignments[index].task.columns == 0;
    });
    if (open.empty()) return paths;
    if (detour > 5 * score::kLongestProtein) fail(Exit::internal, "no path has the score of its alignment.");
    std::vector<uint32_t> small, large;
    for (const uint32_t index : open) {
      if (!is_worth_trying(alignments[index], here_.scheme.gap, detour)) continue;
      const bool is_small =
          worker_.on_gpu() && score::PathBand(alignments[index].task, detour).bytes() <= kLargestGpuPath;
      (is_small ? small : large).push_back(index);
    }
    const auto trace_on = [&](Worker& worker, Span<const uint32_t> chosen) {
      const Paths found = trace_some(worker, alignments, chosen, detour);
      const std::scoped_lock lock(keeping);
      const auto before = static_cast<uint32_t>(paths.operations.size());
      for (size_t place = 0; place < chosen.size(); ++place) {
        paths.paths[chosen[place]] = {before + found.paths[place].first, found.paths[place].count};
      }
      paths.operations.insert(paths.operations.end(), found.operations.begin(), found.operations.end());
    };
    if (small.size() >= kFewestGpuPaths) {
      trace_on(worker_, small);
    } else {
      large.insert(large.end(), small.begin(), small.end());
    }
    const size_t parts = std::min<size_t>(large.size(), worker_.host_threads());
    worker_.share_with_host(parts, [&](Worker& host, size_t part) {
      const size_t first = large.size() * part / parts, last = large.size() * (part + 1) / parts;
      trace_on(host, Span<const uint32_t>(large).subspan(first, last - first));
    });
  }
}

}  // namespace warpseq::align_score
