#include "stages/trim/lane_check.hpp"

#include "kernels/trim/jobs.hpp"
#include "libcore/cli/fail.hpp"
#include "libcore/report/cycle_table.hpp"

namespace warpseq::trim {
namespace {

/// Solexa's scale has the offset 64 too, but runs from -5 to 40.
constexpr int kSolexaDepth = 5, kLowestSolexa = ';' - kPhredOffset, kHighestSolexa = 'h' - kPhredOffset;

bool has_offset_64(int lowest, int highest, uint32_t max_length) {
  return report::is_phred64(highest <= kHighestSolexa ? lowest + kSolexaDepth : lowest, highest, max_length);
}

}  // namespace

void LaneCheck::Range::add(Span<const uint64_t> letters, uint32_t length) {
  max_length = std::max(max_length, length);
  for (int quality = 0; quality < stats::kQualityLevels; ++quality) {
    if (letters[quality] > 0) lowest = std::min(lowest, quality);
    if (letters[stats::kQualityLevels + quality] > 0) highest = std::max(highest, quality);
  }
}

LaneCheck::LaneCheck(const FileOptions& options, const ReadInputs& inputs, const ReadReader& reader)
    : inputs_(inputs), reader_(reader), ranges_(inputs.first.size()), told_phred33_(options.quality_base == 33) {
  if (options.quality_base == 64) phred64_flag_ = "--quality-base";
  if (options.phred64) phred64_flag_ = "--phred64";
}

const std::string& LaneCheck::file(int lane, int mate) const {
  return (mate == 0 || inputs_.second.empty() ? inputs_.first : inputs_.second)[lane];
}

void LaneCheck::refuse_phred64(const Range& range, int lane, int mate) const {
  if (told_phred33_ || !phred64_flag_.empty() || !has_offset_64(range.lowest, range.highest, range.max_length)) return;
  // BAM's qualities have no offset.
  if (reader_.sam_header(lane) != nullptr) return;
  fail(Exit::bad_input, "the qualities of {} look like Phred+64, from '{:c}' to '{:c}'. {} --phred64 to convert them.",
       file(lane, mate), range.lowest + kPhredOffset, range.highest + kPhredOffset,
       ranges_.size() == 1 ? "Add" : "Trim that lane with");
}

void LaneCheck::check_sample(const ReadBatch& sample) const {
  // A sample of several lanes does not say whose reads it holds.
  if (ranges_.size() > 1) return;
  std::vector<uint64_t> letters(FindQualityRanges::kCounters);
  run_cpu(FindQualityRanges{sample.mates[0], sample.max_length, letters});
  Range range;
  range.add(letters, sample.max_length);
  refuse_phred64(range, 0, 0);
}

void LaneCheck::add(Worker& worker, const ReadBatch& batch) {
  std::unique_lock lock(mutex_);
  lane_by_has_qualities_.try_emplace(batch.has_qualities, batch.lane);
  if (lane_by_has_qualities_.size() > 1) {
    fail(Exit::bad_input, "{} has qualities and {} has none, so they cannot be lanes of one sample.",
         file(lane_by_has_qualities_[true], 0), file(lane_by_has_qualities_[false], 0));
  }
  for (int mate = 0; mate < batch.mate_count && batch.has_qualities; ++mate) {
    Range& range = ranges_[batch.lane][mate];
    // Nearly every file shows in its first batch that it cannot be Phred+64, however high its qualities go.
    if (phred64_flag_.empty() && !has_offset_64(range.lowest, kHighestSolexa, range.max_length)) continue;
    lock.unlock();
    const Span<uint64_t> there = worker.alloc_zeroed<uint64_t>(FindQualityRanges::kCounters);
    worker.run(FindQualityRanges{batch.mates[mate], batch.max_length, there});
    const Span<const uint64_t> letters = worker.download(there);
    lock.lock();
    range.add(letters, batch.max_length);
    if (!phred64_flag_.empty() && range.lowest < kLowestSolexa) {
      fail(Exit::bad_input, "the qualities of {} are not Phred+64, since they go down to '{:c}'. Leave {} out.",
           file(batch.lane, mate), range.lowest + kPhredOffset, phred64_flag_);
    }
  }
}

void LaneCheck::finish() const {
  for (int lane = 0; lane < std::ssize(ranges_); ++lane) {
    for (int mate = 0; mate < 2; ++mate) refuse_phred64(ranges_[lane][mate], lane, mate);
  }
}

}  // namespace warpseq::trim
