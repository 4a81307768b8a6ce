// How hmmscan's profiles and search's queries are packed into the strips of the ungapped filter, and run there.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "kernels/hmm/filters.hpp"
#include "libcore/runtime/worker.hpp"

namespace warpseq {

/// Items that share a strip, each in the lanes after the one before. Only the first can be so long that it needs
/// several strips.
template <class Item>
struct ShelfOf {
  std::vector<Item> items;
  int strips = 1;
};

/// Packs the items, the longest first, each where it leaves the least room.
template <class Item, class LengthOf>
std::vector<ShelfOf<Item>> pack_shelves(std::vector<Item> items, LengthOf length_of, int strip_lanes) {
  std::ranges::stable_sort(items, std::greater(), length_of);
  std::vector<ShelfOf<Item>> shelves;
  std::vector<std::vector<size_t>> by_room(strip_lanes);
  for (const Item& item : items) {
    const int lanes = hmm::strip_lanes_of(std::invoke(length_of, item));
    int room = lanes;
    while (room < strip_lanes && by_room[room].empty()) ++room;
    size_t shelf = shelves.size();
    if (room < strip_lanes) {
      shelf = by_room[room].back();
      by_room[room].pop_back();
    } else {
      room = round_up(lanes, strip_lanes);
      shelves.push_back({{}, room / strip_lanes});
    }
    shelves[shelf].items.push_back(item);
    by_room[room - lanes].push_back(shelf);
  }
  return shelves;
}

/// Runs `job` over consecutive shelves of a packing, whose strips start at `job.first_strip`.
template <class Item>
void run_shelves(Worker& worker, hmm::Ssv job, Span<const ShelfOf<Item>> shelves) {
  // Shelves of several strips come first, and their strips run one after the other.
  for (; !shelves.empty() && shelves.front().strips > 1; shelves = shelves.subspan(1)) {
    if (job.boundary.empty()) job.boundary = worker.alloc<uint16_t>(job.set.codes.size());
    worker.fill_bytes(job.boundary, 0);
    job.strip_count = 1;
    for (int strip = 0; strip < shelves.front().strips; ++strip, ++job.first_strip) worker.run(job);
  }
  job.boundary = {};
  job.strip_count = static_cast<int>(shelves.size());
  worker.run(job);
}

}  // namespace warpseq
