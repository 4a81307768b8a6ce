#include "stages/hmmscan/rounds.hpp"

#include <algorithm>
#include <tuple>

namespace warpseq::hmmscan {
namespace {

using namespace hmm;

/// Tasks are bundled only up to this size, or the workspace's budget if that is more.
constexpr size_t kBundleBytes = size_t{64} << 20;

/// Some consecutive tasks, and what they take.
struct Draft {
  Widths widths;
  size_t first = 0;
  int count = 0, depth = 0, longest = 0;
  size_t rows = 0;

  [[nodiscard]] size_t steps() const { return (longest + size_t{1}) * depth; }
  [[nodiscard]] size_t rows_size() const { return hmm::rows_size(widths, depth, count); }
  /// A GPU runs these in rounds of their own, because few of their blocks fit together.
  [[nodiscard]] bool deep() const { return widths.on_gpu && rows_size() > kUsualRowsSize; }
  [[nodiscard]] size_t cells(Needs needs) const {
    return needs.cells ? (widths.on_gpu ? rows * depth : steps() * count) * kStates * kQuad : 0;
  }
  [[nodiscard]] size_t bytes(Needs needs) const {
    return count * needs.task_bytes + (cells(needs) + (deep() ? rows_size() : 0)) * sizeof(float) +
           rows * sizeof(Flanks) * (int{needs.forward} + int{needs.backward});
  }
};

/// The longest bundles come first, so that a GPU's round does not end with them.
std::vector<Draft> draft_bundles(const Batch& batch, const std::vector<Task>& tasks, Needs needs) {
  const Widths& widths = batch.group.widths;
  std::vector<Draft> drafts;
  for (size_t first = 0; first < tasks.size(); first += drafts.back().count) {
    const Task& lead = tasks[first];
    Draft draft{widths, first, 1, batch.host_models[lead.model].quad_depth, lead.length, lead.length + size_t{1}};
    for (size_t next = first + 1;
         draft.count < widths.bundle_tasks && next < tasks.size() && tasks[next].model == lead.model; ++next) {
      Draft wider = draft;
      ++wider.count;
      wider.rows += tasks[next].length + 1;
      if (wider.deep() || wider.bytes(needs) > std::max(batch.workspace.budget(), kBundleBytes)) break;
      draft = wider;
    }
    drafts.push_back(draft);
  }
  if (widths.on_gpu) {
    std::ranges::stable_sort(drafts, std::greater(),
                             [](const Draft& draft) { return std::pair(draft.deep(), draft.steps()); });
  }
  return drafts;
}

void run_round(const Batch& batch, const std::vector<Task>& all_tasks, Span<const Draft> drafts, Needs needs,
               const std::function<void(const Round&, Span<const Task>)>& run) {
  Worker& worker = batch.worker;
  std::vector<Task> tasks;
  std::vector<Bundle> bundles;
  size_t rows = 0, cells = 0, rows_size = 0;
  for (const Draft& draft : drafts) {
    const Bundle bundle{static_cast<uint32_t>(tasks.size()), draft.count, cells};
    for (Task task : Span<const Task>(all_tasks).subspan(draft.first, draft.count)) {
      task.bundle = static_cast<uint32_t>(bundles.size());
      task.first_row = rows;
      rows += task.length + 1;
      tasks.push_back(task);
    }
    bundles.push_back(bundle);
    cells += round_up<size_t>(draft.cells(needs), 32);
    rows_size = std::max(rows_size, draft.rows_size());
  }

  const size_t row_sets = !worker.on_gpu() ? 1 : rows_fit_shared(worker.stream(), rows_size) ? 0 : bundles.size();
  const size_t forward_rows = needs.forward ? rows : 0, backward_rows = needs.backward ? rows : 0;
  const size_t bytes = cells * sizeof(float) + (forward_rows + backward_rows) * sizeof(Flanks);
  batch.workspace.lend(worker, bytes, [&](std::byte* memory) {
    auto* matrices = reinterpret_cast<float*>(memory);
    auto* flanks = reinterpret_cast<Flanks*>(matrices + cells);
    const Worker::Scratch scratch(worker);
    run({batch.group,
         batch.set,
         worker.upload(Span<const Task>(tasks)),
         worker.upload(Span<const Bundle>(bundles)),
         rows_size,
         worker.alloc<float>(row_sets * rows_size),
         worker.alloc<float>(tasks.size()),
         {flanks, forward_rows},
         {flanks + forward_rows, backward_rows},
         {matrices, cells}},
        tasks);
  });
}

}  // namespace

size_t most_bytes_of_pair(const Model& model, int length) {
  return Draft{kGpuWidths, 0, 1, model.quad_depth, length, length + size_t{1}}.bytes({true, true, true});
}

void for_each_round(const Batch& batch, std::vector<Task> tasks, Needs needs,
                    const std::function<void(const Round&, Span<const Task>)>& run) {
  std::ranges::sort(tasks, {}, [](const Task& task) { return std::tuple(task.model, -task.length, task.origin); });
  const std::vector<Draft> drafts = draft_bundles(batch, tasks, needs);
  for (size_t first = 0, end = 0; first < drafts.size(); first = end) {
    size_t bytes = drafts[end++].bytes(needs);
    const auto joins = [&](const Draft& draft) {
      return draft.deep() == drafts[first].deep() && (bytes += draft.bytes(needs)) <= batch.workspace.budget();
    };
    while (end < drafts.size() && joins(drafts[end])) ++end;
    batch.worker.stop_if_cancelled();
    run_round(batch, tasks, Span<const Draft>(drafts).subspan(first, end - first), needs, run);
  }
}

}  // namespace warpseq::hmmscan
