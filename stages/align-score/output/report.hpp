#pragma once

#include <string>

#include "warpseq/align_score.hpp"

namespace warpseq::align_score {

std::string json_report(const MapResult& result, const std::string& command_line);
/// What `samtools flagstat` prints for the output, which MultiQC reads.
std::string flagstat_report(const MapResult& result);
/// For the log.
std::string summary_line(const MapResult& result, double seconds);

}  // namespace warpseq::align_score
