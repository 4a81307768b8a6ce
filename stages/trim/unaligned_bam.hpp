// FASTQ text to unaligned BAM, on the host.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kernels/base/portable.hpp"

namespace warpseq::trim {

/// Which mates a file holds.
enum class Mates { single, first, second, interleaved };

struct LaneHeader {
  std::string_view file, text;
};

/// The start of a BAM file with the lanes' headers, less their references. Throws `Exit::bad_input` if two different
/// read groups have one ID.
std::string unaligned_bam_header(const std::vector<LaneHeader>& lanes, const std::string& command_line);

/// The BAM records of four-line FASTQ records. Tags after a tab in a header become tags, and any other comment a CO
/// tag. Throws `Exit::bad_input` for a name or tag that BAM cannot hold.
std::string unaligned_bam_records(std::string_view fastq, Mates mates, bool has_qualities);

}  // namespace warpseq::trim
