#pragma once

#include "stages/align-score/output/duplicates.hpp"
#include "stages/align-score/output/pages.hpp"
#include "stages/align-score/output/record_output.hpp"

namespace warpseq::align_score {

/// Writes the records of any number of runs in order, about `batch_bytes` at a time, and flags those that `duplicates`
/// names, unless that is null. Beside the batches it holds about half a page for each run.
void merge_pages(Runtime& runtime, std::vector<Page> pages, size_t batch_bytes, const SpillStore& store,
                 const Duplicates* duplicates, RecordOutput& output);

}  // namespace warpseq::align_score
