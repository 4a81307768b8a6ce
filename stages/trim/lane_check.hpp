// Refuses lanes whose qualities would be misread, or lost.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <mutex>

#include "libcore/io/read_reader.hpp"
#include "warpseq/trim.hpp"

namespace warpseq::trim {

/// Judges each file by all of its reads, so that the verdict does not depend on batches. Throws `Exit::bad_input`.
class LaneCheck {
 public:
  /// The inputs and the reader must outlive it.
  LaneCheck(const FileOptions& options, const ReadInputs& inputs, const ReadReader& reader);

  /// Refuses at once what the run's first reads already show to be Phred+64.
  void check_sample(const ReadBatch& sample) const;
  /// From any number of workers at once, before the qualities are changed.
  void add(Worker& worker, const ReadBatch& batch);
  /// Once all batches are done.
  void finish() const;

 private:
  /// Of one file's qualities, read as Phred+33.
  struct Range {
    int lowest = UINT8_MAX, highest = 0;
    uint32_t max_length = 0;

    void add(Span<const uint64_t> letters, uint32_t length);
  };

  [[nodiscard]] const std::string& file(int lane, int mate) const;
  void refuse_phred64(const Range& range, int lane, int mate) const;

  const ReadInputs& inputs_;
  const ReadReader& reader_;
  std::string phred64_flag_;  ///< empty if none was given
  std::mutex mutex_;
  std::map<bool, int> lane_by_has_qualities_;
  std::vector<std::array<Range, 2>> ranges_;
  bool told_phred33_;
};

}  // namespace warpseq::trim
