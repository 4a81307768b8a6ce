// The jobs that are compiled once for each of the CPU's instruction sets.

#include "kernels/align/jobs.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/align/cpu_vectors.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace warpseq::align::HWY_NAMESPACE {

// clang-format off
#include "kernels/lanes/score_vectors.inl"
#include "kernels/align/affine.inl"
#include "kernels/align/extension_kernel.inl"
// clang-format on

static_assert(ScoreVectors::kCount <= ExtendWithGaps::kWidestCpuVector);

void extend(const ExtendWithGaps& job) { extend_groups<ScoreVectors>(job, 0, 1); }
void scan(const ScanWindows& job) { for_each_item(job); }

}  // namespace warpseq::align::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpseq::align {

HWY_EXPORT(extend);
HWY_EXPORT(scan);

void run_cpu(const ExtendWithGaps& job) { HWY_DYNAMIC_DISPATCH(extend)(job); }
void run_cpu(const ScanWindows& job) { HWY_DYNAMIC_DISPATCH(scan)(job); }

}  // namespace warpseq::align
#endif
