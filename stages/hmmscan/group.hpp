// How a library is shared out: profiles are packed into SSV strips, and a batch takes a group of strips.
#pragma once

#include <vector>

#include "libcore/runtime/shelves.hpp"
#include "stages/hmmscan/profile.hpp"

namespace warpseq::hmmscan {

using Shelf = ShelfOf<const Profile*>;

inline std::vector<Shelf> pack_profiles(std::vector<const Profile*> profiles, const hmm::Widths& widths) {
  return pack_shelves(std::move(profiles), &Profile::length, widths.strip_lanes);
}

/// The profiles of one batch, on the host.
struct Group {
  Span<const Shelf> shelves;
  hmm::Widths widths;
  std::vector<const Profile*> profiles;  ///< of each model
  std::vector<hmm::Model> models;
  std::vector<hmm::StripLane> lanes;
  size_t nodes = 0, slots = 0;
};

Group make_group(Span<const Shelf> shelves, const hmm::Widths& widths);

/// The group's models in the worker's memory, with room for their tables.
hmm::Models load_group(Worker& worker, const Group& group);

}  // namespace warpseq::hmmscan
