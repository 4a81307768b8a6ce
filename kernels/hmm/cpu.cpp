// The CPU's loops. The caller holds a `FlushToZero`.

#include <algorithm>

#include "kernels/hmm/ensemble.hpp"
#include "kernels/hmm/filters.hpp"
#include "kernels/hmm/patterns.hpp"
#include "kernels/hmm/tables.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/hmm/cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
#include "kernels/lanes/hmm_highway-inl.hpp"

#define WARPSEQ_HMM_TARGET HWY_NAMESPACE
#include "kernels/hmm/filters-inl.hpp"
#undef WARPSEQ_HMM_TARGET

#define WARPSEQ_HMM_TARGET HWY_NAMESPACE::lone
#include "kernels/hmm/passes-inl.hpp"

#include "kernels/hmm/passes_cpu-inl.hpp"

#include "kernels/hmm/accuracy_cpu-inl.hpp"
#undef WARPSEQ_HMM_TARGET

#define WARPSEQ_HMM_TARGET HWY_NAMESPACE::twin
#include "kernels/hmm/passes-inl.hpp"

#include "kernels/hmm/passes_cpu-inl.hpp"

#include "kernels/hmm/accuracy_cpu-inl.hpp"
#undef WARPSEQ_HMM_TARGET

#define WARPSEQ_HMM_TARGET HWY_NAMESPACE::full
#include "kernels/hmm/passes-inl.hpp"

#include "kernels/hmm/passes_cpu-inl.hpp"

#include "kernels/hmm/accuracy_cpu-inl.hpp"
#undef WARPSEQ_HMM_TARGET

namespace warpseq::hmm::HWY_NAMESPACE {

Widths widths() { return {StripLanes::kCount, WordLanes::count(), full::QuadLanes::kTasks, false}; }

HWY_FLATTEN void fill_strips(const FillStrips& job) {
  for (size_t model = 0; model < job.group.models.size(); ++model) fill_model(job, model, 0, 1);
}

HWY_FLATTEN void fill_tables(const FillTables& job) {
  for (size_t model = 0; model < job.group.models.size(); ++model) fill_model(job, model, 0, 1);
}

/// Bound by its two operations for each vector.
template <bool kChained>
HWY_INLINE StripLanes::Vector best_diagonals(const StripLanes& lanes, const uint8_t* codes, int length,
                                             uint16_t* boundary) {
  Diagonals diagonals;
  diagonals.start(lanes);
  for (int row = 0; row < length; row += kTargetAlignment) {
    WARPSEQ_UNROLL
    for (int step = row; step < row + kTargetAlignment; ++step) {
      diagonals.advance<kChained>(lanes, lanes.gains(codes[step]), kChained ? boundary + step : nullptr);
    }
  }
  return diagonals.highest(lanes);
}

template <bool kChained>
void scan_strip(const Ssv& job, size_t strip) {
  constexpr int kCount = StripLanes::kCount;
  const StripLanes::Tag tag;
  const StripLanes lanes{job.group.strips.data() + strip * job.group.strip_size()};
  const StripLane* owners = &job.lanes[strip * kCount];
  HWY_ALIGN int8_t values[kCount];
  for (int lane = 0; lane < kCount; ++lane) values[lane] = static_cast<int8_t>(std::min(owners[lane].floor, 255) - 128);
  const auto floors = hn::Load(tag, values);
  for (size_t index = 0; index < job.set.targets.size(); ++index) {
    const Target& target = job.set.targets[index];
    const auto best = best_diagonals<kChained>(lanes, job.set.codes_of(target), target.length,
                                               kChained ? &job.boundary[target.offset] : nullptr);
    const auto least = hn::SaturatedAdd(floors, hn::Set(tag, static_cast<int8_t>(target.msv_move_cost)));
    uint64_t reached = 0;
    hn::StoreMaskBits(tag, hn::Not(hn::Lt(best, least)), reinterpret_cast<uint8_t*>(&reached));
    hn::Store(best, tag, values);
    for (; reached != 0; reached &= reached - 1) {
      const StripLane& owner = owners[lowest_bit(reached)];
      if (owner.floor != StripLane::kUnused) job.record(owner.model, index, values[lowest_bit(reached)] + 128);
    }
  }
}

void ssv(const Ssv& job) {
  for (int strip = job.first_strip; strip < job.first_strip + job.strip_count; ++strip) {
    (job.boundary.empty() ? scan_strip<false> : scan_strip<true>)(job, strip);
  }
}

void msv(const Msv& job) {
  for (Pair& pair : job.pairs) {
    if (pair.step != Step::msv) continue;
    score_msv({}, job, pair, MemoryRow{job.scratch.data(), job.group.models[pair.model].word_depth});
  }
}

void viterbi(const Viterbi& job) {
  for (Pair& pair : job.pairs) {
    if (pair.step != Step::viterbi) continue;
    filter_viterbi({}, job, pair, {job.scratch.data(), job.group.models[pair.model].word_depth});
  }
}

template <int kTasks, class Job>
HWY_NOINLINE HWY_FLATTEN void run_in_lanes(const Job& job, const Bundle& bundle) {
  const Quads<kTasks> lanes(job.round.rows.data(), bundle.task_count);
  if constexpr (kTasks == 1) lone::run_bundle(job, bundle, lanes);
  if constexpr (kTasks == 2) twin::run_bundle(job, bundle, lanes);
  if constexpr (kTasks == 4) full::run_bundle(job, bundle, lanes);
}

template <class Job>
void run_bundles(const Job& job) {
  constexpr int kMost = full::QuadLanes::kTasks;
  for (const Bundle& bundle : job.round.bundles) {
    if (bundle.task_count == 1) run_in_lanes<1>(job, bundle);
    if (bundle.task_count == 2) run_in_lanes<std::min(2, kMost)>(job, bundle);
    if (bundle.task_count > 2) run_in_lanes<kMost>(job, bundle);
  }
}

void forward_backward(const ForwardBackward& job) { run_bundles(job); }
void decode_envelopes(const DecodeEnvelopes& job) { run_bundles(job); }

}  // namespace warpseq::hmm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpseq::hmm {

HWY_EXPORT(widths);
HWY_EXPORT(fill_strips);
HWY_EXPORT(fill_tables);
HWY_EXPORT(ssv);
HWY_EXPORT(msv);
HWY_EXPORT(viterbi);
HWY_EXPORT(forward_backward);
HWY_EXPORT(decode_envelopes);

Widths cpu_widths() { return HWY_DYNAMIC_DISPATCH(widths)(); }
void run_cpu(const FillStrips& job) { HWY_DYNAMIC_DISPATCH(fill_strips)(job); }
void run_cpu(const FillTables& job) { HWY_DYNAMIC_DISPATCH(fill_tables)(job); }
void run_cpu(const Ssv& job) { HWY_DYNAMIC_DISPATCH(ssv)(job); }
void run_cpu(const Msv& job) { HWY_DYNAMIC_DISPATCH(msv)(job); }
void run_cpu(const Viterbi& job) { HWY_DYNAMIC_DISPATCH(viterbi)(job); }
void run_cpu(const ForwardBackward& job) { HWY_DYNAMIC_DISPATCH(forward_backward)(job); }
void run_cpu(const DecodeEnvelopes& job) { HWY_DYNAMIC_DISPATCH(decode_envelopes)(job); }

void run_cpu(const Collect<SsvSurvivors>& job) { for_each_item(job); }
void run_cpu(const BiasFilter& job) { for_each_item(job); }
void run_cpu(const Collect<FilterSurvivors>& job) { for_each_item(job); }
void run_cpu(const FindRegions& job) { for_each_item(job); }
void run_cpu(const TraceEnvelopes& job) { for_each_item(job); }
void run_cpu(const SumBias& job) { for_each_item(job); }
void run_cpu(const FindPatterns& job) { for_each_item(job); }

void run_cpu(const SampleEnsembles& job) {
  LaneSums sums;
  for (size_t item = 0; item < job.round.tasks.size(); ++item) Ensemble<Alone>(job, item, sums).run();
}

}  // namespace warpseq::hmm
#endif
