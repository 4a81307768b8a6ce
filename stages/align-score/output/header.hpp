#pragma once

#include <string>
#include <vector>

#include "stages/align-score/index/index.hpp"
#include "warpseq/align_score.hpp"

namespace warpseq::align_score {

struct ReadGroup {
  std::string id;
  uint32_t library = 0;     ///< groups with one LB share a number
  bool from_input = false;  ///< the lane's reads name groups of their own, and `id` is for those that do not
};

/// The read group of each lane, and the header lines that declare them.
class ReadGroups {
 public:
  /// `input_header` is that of a lane in SAM, BAM or CRAM, or null. Throws `Exit::usage` for a wrong @RG line.
  void add(const Lane& lane, const std::string* input_header);

  [[nodiscard]] const ReadGroup& operator[](size_t lane) const { return groups_[lane]; }
  [[nodiscard]] const std::vector<std::string>& lines() const { return lines_; }

 private:
  /// Returns false if another line has that ID.
  bool declare(const std::string& line);
  void use(const std::string& line, bool from_input);

  std::vector<ReadGroup> groups_;
  std::vector<std::string> lines_, libraries_;
  std::string default_sample_;
};

std::string make_header(const Index& index, Span<const uint8_t> alternate_contigs, const ReadGroups& groups,
                        bool sorted, std::string command_line);

}  // namespace warpseq::align_score
