// The jobs that take a batch from hits to placements.
#pragma once

#include "kernels/align/chaining.hpp"
#include "kernels/align/extension.hpp"
#include "kernels/align/rescue.hpp"
#include "kernels/align/traceback.hpp"
#include "kernels/base/stream.hpp"

/// The jobs that both back ends run as a plain loop over items.
#define WARPSEQ_ALIGN_ITEM_JOBS(APPLY) \
  APPLY(MarkDiagonals)                 \
  APPLY(MakeCandidates)                \
  APPLY(WeighChains)                   \
  APPLY(FilterChains)                  \
  APPLY(GatherAnchors)                 \
  APPLY(PlanExtensions)                \
  APPLY(JoinExtensions)                \
  APPLY(KeyRegions)                    \
  APPLY(FindFirstRegions)              \
  APPLY(GatherRegions)                 \
  APPLY(MeasureInserts)                \
  APPLY(FindRescues)                   \
  APPLY(PlaceReads)                    \
  APPLY(PlanPaths)                     \
  APPLY(TracePaths)

namespace warpseq::align {

#define WARPSEQ_DECLARE(Job)    \
  void run_cpu(const Job& job); \
  void run_gpu(Stream stream, const Job& job);
WARPSEQ_ALIGN_ITEM_JOBS(WARPSEQ_DECLARE)
WARPSEQ_DECLARE(ExtendWithGaps)
WARPSEQ_DECLARE(ScanWindows)
#undef WARPSEQ_DECLARE

}  // namespace warpseq::align
