// What a run learns from its first reads.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "kernels/fastq/reads.hpp"

namespace warpseq::trim {

struct DetectedAdapters {
  std::string sequences[2];  ///< empty where there is none
  std::string kit;           ///< its name, if they are a known kit's
  /// Mates that run past each other probably do so into an adapter, even if it is none that we know.
  bool overhangs_are_adapters = true;
};

/// From what follows the overlap in pairs, else from the known kits, else from a common sequence at which reads stop
/// being diverse.
DetectedAdapters detect_adapters(const ReadBatch& sample);

/// Whether the first read's name is that of an instrument that reads no signal as G.
bool is_two_colour(const ReadBatch& sample);

bool any_header_holds(const ReadBatch& sample, std::string_view text);

using CountedSequences = std::vector<std::pair<std::string, uint64_t>>;

/// The first 50 bases that more than 0.1% of every `step`-th read start with, the commonest first.
CountedSequences common_starts(const Reads& reads, int step);

}  // namespace warpseq::trim
