#include "stages/hmmscan/group.hpp"

#include <algorithm>
#include <numeric>

namespace warpseq::hmmscan {

std::vector<Shelf> pack_shelves(const std::vector<Profile>& profiles, const hmm::Widths& widths) {
  std::vector<uint32_t> order(profiles.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](uint32_t profile) { return profiles[profile].length(); });

  std::vector<Shelf> shelves;
  std::vector<std::vector<size_t>> by_room(widths.strip_lanes);
  for (const uint32_t profile : order) {
    const int lanes = hmm::strip_lanes_of(profiles[profile].length());
    int room = lanes;
    while (room < widths.strip_lanes && by_room[room].empty()) ++room;
    size_t shelf = shelves.size();
    if (room < widths.strip_lanes) {
      shelf = by_room[room].back();
      by_room[room].pop_back();
    } else {
      room = round_up(lanes, widths.strip_lanes);
      shelves.push_back({{}, room / widths.strip_lanes});
    }
    shelves[shelf].profiles.push_back(profile);
    by_room[room - lanes].push_back(shelf);
  }
  return shelves;
}

Group make_group(const std::vector<Profile>& profiles, Span<const Shelf> shelves, const hmm::Widths& widths) {
  std::vector<std::pair<uint32_t, uint32_t>> first_lanes;
  uint32_t lane_count = 0;
  for (const Shelf& shelf : shelves) {
    uint32_t lane = lane_count;
    for (const uint32_t profile : shelf.profiles) {
      first_lanes.emplace_back(profile, lane);
      lane += hmm::strip_lanes_of(profiles[profile].length());
    }
    lane_count += shelf.strips * widths.strip_lanes;
  }
  std::ranges::stable_sort(first_lanes, std::greater(), [&](auto placed) { return profiles[placed.first].length(); });

  Group group{shelves, widths};
  group.lanes.resize(lane_count);
  group.scores.reserve(size_t{lane_count} * hmm::kStripDepth);
  for (const auto& [profile, first_lane] : first_lanes) {
    hmm::Model model = profiles[profile].model;
    model.word_depth = hmm::word_depth(model.length, widths);
    model.first_node = static_cast<uint32_t>(group.scores.size());
    model.first_slot = static_cast<uint32_t>(group.slots);
    model.first_strip_lane = first_lane;
    if (model.ssv_floor >= 0) {
      std::fill_n(&group.lanes[first_lane], hmm::strip_lanes_of(model.length),
                  hmm::StripLane{static_cast<uint32_t>(group.models.size()), model.ssv_floor});
    }
    group.profiles.push_back(profile);
    group.models.push_back(model);
    group.scores.insert(group.scores.end(), profiles[profile].nodes.begin(), profiles[profile].nodes.end());
    group.slots += static_cast<size_t>(model.word_depth) * widths.word_lanes;
  }
  return group;
}

hmm::Models load_group(Worker& worker, const Group& group) {
  const hmm::Models loaded{worker.upload(Span<const hmm::Model>(group.models)),
                           worker.upload(Span<const hmm::NodeScores>(group.scores)),
                           group.widths,
                           worker.alloc<int8_t>(group.lanes.size() * hmm::kStripDepth * hmm::kCodes),
                           worker.alloc<int16_t>(group.slots * hmm::kCodes),
                           worker.alloc<int16_t>(group.slots * hmm::Models::kRows),
                           worker.alloc<float>(group.slots * hmm::Models::kRows),
                           worker.alloc<float>(group.slots * hmm::kResidues)};
  worker.fill_bytes(loaded.strips, 0x80);
  worker.run(hmm::FillTables{loaded});
  return loaded;
}

}  // namespace warpseq::hmmscan
