#include "stages/hmmscan/group.hpp"

#include <algorithm>

namespace warpseq::hmmscan {
namespace {

/// Gathers the nodes through a small window, which stays in the cache and needs little pinned memory.
Span<const hmm::NodeScores> load_scores(Worker& worker, const Group& group) {
  constexpr size_t kWindowNodes = 32'768;
  const Span<hmm::NodeScores> scores = worker.alloc<hmm::NodeScores>(group.nodes);
  for (size_t next = 0, done = 0; done < scores.size();) {
    const Worker::Scratch scratch(worker);
    const Span<hmm::NodeScores> window =
        worker.on_gpu() ? worker.staging<hmm::NodeScores>(std::max(kWindowNodes, group.profiles[next]->nodes.size()))
                        : scores;
    size_t filled = 0;
    for (; next < group.profiles.size() && filled + group.profiles[next]->nodes.size() <= window.size(); ++next) {
      std::ranges::copy(group.profiles[next]->nodes, &window[filled]);
      filled += group.profiles[next]->nodes.size();
    }
    worker.copy(scores.subspan(std::exchange(done, done + filled)), window.first(filled));
  }
  return scores;
}

}  // namespace

Group make_group(Span<const Shelf> shelves, const hmm::Widths& widths) {
  std::vector<std::pair<const Profile*, uint32_t>> first_lanes;
  uint32_t lane_count = 0;
  for (const Shelf& shelf : shelves) {
    uint32_t lane = lane_count;
    for (const Profile* profile : shelf.items) {
      first_lanes.emplace_back(profile, lane);
      lane += hmm::strip_lanes_of(profile->length());
    }
    lane_count += shelf.strips * widths.strip_lanes;
  }
  std::ranges::stable_sort(first_lanes, std::greater(), [](auto placed) { return placed.first->length(); });

  Group group{shelves, widths};
  group.lanes.resize(lane_count);
  for (const auto& [profile, first_lane] : first_lanes) {
    hmm::Model model = profile->model;
    model.word_depth = hmm::word_depth(model.length, widths);
    model.first_node = static_cast<uint32_t>(group.nodes);
    model.first_slot = static_cast<uint32_t>(group.slots);
    model.first_strip_lane = first_lane;
    if (model.ssv_floor >= 0) {
      std::fill_n(&group.lanes[first_lane], hmm::strip_lanes_of(model.length),
                  hmm::StripLane{static_cast<uint32_t>(group.models.size()), model.ssv_floor});
    }
    group.profiles.push_back(profile);
    group.models.push_back(model);
    group.nodes += model.length;
    group.slots += static_cast<size_t>(model.word_depth) * widths.word_lanes;
  }
  return group;
}

hmm::Models load_group(Worker& worker, const Group& group) {
  return {worker.upload(Span<const hmm::Model>(group.models)),
          load_scores(worker, group),
          group.widths,
          worker.alloc<int8_t>(group.lanes.size() * hmm::kStripDepth * hmm::kCodes),
          worker.alloc<int16_t>(group.slots * hmm::kCodes),
          worker.alloc<int16_t>(group.slots * hmm::Models::kRows),
          worker.alloc<float>(group.slots * hmm::Models::kRows),
          worker.alloc<float>(group.slots * hmm::kResidues)};
}

}  // namespace warpseq::hmmscan
