// The float passes on a GPU. A block takes a bundle, and each row has two phases.
//
// The match and insert states depend only on the row before, so the block's threads share out the slots, and each
// keeps its slot's transitions in registers. The delete states and the sums must keep HMMER's serial order, so one
// warp takes those, with a thread for each lane of each task. Bound by the latency of that serial
// phase, since shared memory holds only some dozens of rows to overlap it with.

#include "kernels/hmm/bundle_block.cuh"

namespace warpseq::hmm::warp {
namespace {

constexpr unsigned kUsualThreads = 128, kDeepThreads = 512;

/// A node's match state and its two transitions into the next delete state.
struct Opening {
  float match, open, extend;
};

__device__ __forceinline__ Opening opening_at(const BundleState& state, int slot, int plane) {
  return {state.lanes.get(slot, plane), state.transition(slot, kMD), state.transition(slot, kDD)};
}

/// Writes the first `kKeptStates` states of each row into the matrices. A row is scaled as the next one reads it.
template <int kKeptStates>
__device__ __forceinline__ void run_forward(Block& block) {
  BundleState& state = block.state;
  const QuadLanes& lanes = state.lanes;
  __shared__ float scores[kMostTasks];
  state.scores = scores;
  if (threadIdx.x < kMostTasks) scores[threadIdx.x] = 0;
  block.fill_rows(0);
  FlankLanes flanks{1, 0, 0, state.move, 0};
  float scale = 1, final_c = 0;
  int code = state.code_at(0, 1);

  for (int row = 0;; ++row) {
    const int before = match_plane(row), now = match_plane(row + 1);
    if (block.is_serial) {
      block.post(row, code, flanks.b, scale > 1 ? 1 / scale : 1);
      code = state.code_at(0, row + 2);
      if (!state.round.forward.empty()) flanks.save(state, state.round.forward, row, scale);
      if (state.ends_at(row)) final_c = flanks.c;
    }
    block.spread<4>(
        row, [&](const Notice& notice) { return read_only(state.match_odds + (notice.odds + block.next_place())); },
        [&](float* planes, const Notice& notice, const Quad& emissions) {
          Quad old[kStates], matches, inserts;
          WARPSEQ_UNROLL
          for (int which = 0; which < kStates; ++which) {
            old[which] = block.cells(planes, which == kMatch ? before : which).times(notice.factor);
            if (which < kKeptStates) block.kept(notice.cells, which) = old[which];
          }
          const Quad next_emissions = block.from_next(emissions);
          WARPSEQ_UNROLL
          for (int lane = 0; lane < kQuad; ++lane) {
            const Slot slot = block.slot(lane, old[kMatch][lane], old[kInsert][lane], old[kDelete][lane]);
            matches[lane] = Leaving::of(slot).enter(notice.flank * block.next_entry(lane), next_emissions[lane]);
            inserts[lane] = forward_insert(slot);
          }
          block.next_cells(planes, now) = block.to_next(matches);
          block.cells(planes, kInsert) = inserts;
        });
    if (row == state.rows) break;
    if (!block.is_serial) continue;

    const Opening last = opening_at(state, state.depth - 1, now);
    float deletion = lanes.shift_up(last.match * last.open, 0), carry = 0, sum = 0;
    sweep(
        state.depth, [&](int slot) { return opening_at(state, slot, now); },
        [&](int slot, const Opening& node) {
          lanes.set(slot, kDelete, deletion);
          carry = deletion * node.extend;
          deletion = node.match * node.open + carry;
          sum += node.match;
        });
    sum = sum_ends(state, carry, sum);
    // A task that has ended still has its last rows here.
    scale = flanks.step_forward(state, row < state.view(0).length ? sum : 0);
  }
  if (!block.is_serial) return;
  state.multiply_scores(final_c * state.move);
  lanes.for_tasks([&](int task) { state.round.scores[block.bundle.first_task + task] = scores[task]; });
}

/// The match planes hold u. With `kMultiply`, the matrices' match and insert states become Forward times Backward.
template <bool kMultiply>
__device__ __forceinline__ void run_backward(Block& block) {
  const BundleState& state = block.state;
  const QuadLanes& lanes = state.lanes;
  const int last = state.depth - 1;
  block.fill_rows(0);
  FlankLanes flanks{0, 0, 0, 0, 0};
  float largest_b = 0;
  const auto sum_begins = [&](int plane, bool downwards) {
    float sum = 0;
    sweep(
        state.depth,
        [&](int step) {
          const int slot = downwards ? last - step : step;
          return TwoFloats{lanes.get(slot, plane), state.transition(slot, kBM)};
        },
        [&](int, const TwoFloats& loaded) { sum += loaded.first * loaded.second; });
    return lanes.task_sum(sum);
  };

  for (int row = state.rows; row > 0; --row) {
    const int after = match_plane(row + 1), now = match_plane(row);
    if (block.is_serial) {
      const int code = state.code_at(0, row);
      const float forward_scale = state.read(state.round.forward, row, &Flanks::scale, 1);
      // The spare slot gives each lane's last node the u of the next lane's first.
      if (lanes.place() < kQuad - 1) lanes.set(state.depth, after, (&lanes.row[1])[after * lanes.plane_size]);
      flanks.step_backward(state, row, sum_begins(after, true));
      const float e = flanks.e;
      backward_deletions(state, e, [&](int slot) { return lanes.get(slot + 1, after) * state.transition(slot, kDM); });
      const float scale = flanks.scale_backward(state, forward_scale, largest_b);
      block.post(row, code, e, scale > 1 ? 1 / scale : 1);
      flanks.save(state, state.round.backward, row, scale);
    }
    struct Loaded {
      Quad emissions, matches, inserts;
    };
    block.spread<kMultiply ? 2 : 4>(
        row,
        [&](const Notice& notice) {
          Loaded loaded{read_only(state.match_odds + (notice.odds + block.place()))};
          if constexpr (kMultiply) {
            loaded.matches = block.stream_in(&block.kept(notice.cells, kMatch), -1);
            loaded.inserts = block.stream_in(&block.kept(notice.cells, kInsert), -1);
          }
          return loaded;
        },
        [&](float* planes, const Notice& notice, Loaded loaded) {
          const Quad onward = block.from_next(block.next_cells(planes, after), 0);
          const Quad deletions = block.from_next(block.next_cells(planes, kDelete), 0);
          Quad inserts = block.cells(planes, kInsert);
          WARPSEQ_UNROLL
          for (int lane = 0; lane < kQuad; ++lane) {
            const Slot old = block.slot(lane, 0, inserts[lane], 0);
            const float match =
                ((backward_match(old, onward[lane]) + notice.flank) + deletions[lane] * old.transition[kMD]) *
                notice.factor;
            inserts[lane] = backward_insert(old, onward[lane]) * notice.factor;
            loaded.emissions[lane] *= match;
            loaded.matches[lane] *= match;
            loaded.inserts[lane] *= inserts[lane];
          }
          block.cells(planes, now) = loaded.emissions;
          block.cells(planes, kInsert) = inserts;
          if constexpr (kMultiply) {
            block.kept(notice.cells, kMatch) = loaded.matches;
            block.kept(notice.cells, kInsert) = loaded.inserts;
          }
        });
  }
  if (block.is_serial) flanks.end_backward(state, sum_begins(match_plane(1), false));
}

/// Leaves each cell's `Way` in place of its delete state, and each state's sum of probabilities in row 0. The delete
/// plane holds only the deletions that begin in their own lane.
__device__ __forceinline__ void fill_accuracy(Block& block, Span<RowPosteriors> posteriors, Decoded* decoded) {
  const BundleState& state = block.state;
  const QuadLanes& lanes = state.lanes;
  // A lane's deletion from the lanes below is in its spare slot. This is the last slot that it can get to.
  __shared__ int reach[kQuad];
  if (threadIdx.x < kQuad) {
    int slot = 0;
    while (slot < state.depth && state.transition(slot, kDD) > 0) ++slot;
    reach[threadIdx.x] = slot;
  }
  block.fill_rows(never());
  const auto chances_at = [&](int row) {
    return block.is_serial && row <= state.view(0).length ? posteriors[state.view(0).first_row + row] : RowPosteriors{};
  };
  RowPosteriors ahead = chances_at(1);
  float n = 0;
  Ending ending;

  for (int row = 1; row <= state.rows; ++row) {
    const int before = match_plane(row - 1), now = match_plane(row);
    const RowPosteriors chances = ahead;
    ahead = chances_at(row + 1);
    if (block.is_serial) block.post(row, 0, n, chances.factor);
    struct Loaded {
      Quad matches, inserts;
    };
    block.spread<2>(
        row,
        [&](const Notice& notice) {
          return Loaded{block.stream_in(&block.next_kept(notice.cells, kMatch), 1),
                        block.stream_in(&block.kept(notice.cells, kInsert), 1)};
        },
        [&](float* planes, const Notice& notice, const Loaded& products) {
          const Quad match_chances = products.matches.times(notice.factor);
          const Quad insert_chances = products.inserts.times(notice.factor);
          const uint32_t usage = notice.cells - row * kStates * block.places;
          add_later(block.next_kept(usage, kMatch), match_chances);
          add_later(block.kept(usage, kInsert), insert_chances);
          const Quad next_chances = block.from_next(match_chances), deletions = block.cells(planes, kDelete);
          const Quad from_below = block.spare_cells(planes, kDelete);
          Quad matches = block.cells(planes, before), inserts = block.cells(planes, kInsert), ways;
          WARPSEQ_UNROLL
          for (int lane = 0; lane < kQuad; ++lane) {
            const float arriving = block.place() <= kQuad * reach[lane] ? from_below[lane] : never();
            const Slot old = block.slot(lane, matches[lane], inserts[lane], fmaxf(deletions[lane], arriving));
            const Arrival arrival = Arrival::from(old).or_begin(notice.flank, block.next_entry(lane));
            ways[lane] = arrival.way + gap_ways(old);
            matches[lane] = arrival.best + next_chances[lane];
            inserts[lane] = best_insert(old) + insert_chances[lane];
          }
          block.kept(notice.cells, kDelete) = ways;
          block.next_cells(planes, now) = block.to_next(matches);
          block.cells(planes, kInsert) = inserts;
        });
    if (!block.is_serial) continue;

    float deletion = never(), from_below = never();
    sweep(
        state.depth, [&](int slot) { return opening_at(state, slot, now); },
        [&](int slot, const Opening& node) {
          lanes.set(slot, kDelete, deletion);
          deletion = best_deletion(node.match, node.open, deletion, node.extend);
          ending.see(slot, node.match);
        });
    for (int pass = 1; pass < kQuad; ++pass) {
      from_below =
          lanes.shift_up(reach[lanes.place()] == state.depth ? fmaxf(deletion, from_below) : deletion, never());
    }
    lanes.set(state.depth, kDelete, from_below);
    ending.end_row(state, row, chances.c);
    n += chances.n;
  }
  if (block.is_serial) ending.save(state, decoded);
}

/// The odds of each residue under the states that an envelope is expected to use. Four threads take each.
__device__ __forceinline__ void expect_composition(const Block& block, Decoded* decoded) {
  const int count = block.bundle.task_count * kResidues, lane = QuadLanes::place();
  for (int item = static_cast<int>(threadIdx.x) / kQuad; item < round_up(count, kWarpSize / kQuad);
       item += static_cast<int>(blockDim.x) / kQuad) {
    const int task = min(item, count - 1) / kResidues, residue = item % kResidues;
    const float share = 1 / static_cast<float>(block.state.tasks[task].length);
    const float* usage = block.state.round.matrix_of_task(block.bundle.first_task + task).cells + lane;
    const float* odds = block.state.match_odds + residue * block.places + lane;
    float sum = 0;
    sweep(
        block.depth,
        [&](int slot) {
          return TwoFloats{usage[slot * kQuad] * share * odds[slot * kQuad],
                           usage[block.places + slot * kQuad] * share};
        },
        [&](int, const TwoFloats& used) { sum = (sum + used.first) + used.second; });
    sum = QuadLanes{.used = kFullWarp}.task_sum(sum);
    if (item < count && lane == 0) decoded[task].odds[residue] = sum + decoded[task].flank_usage;
  }
}

__device__ __forceinline__ void run_bundle(const ForwardBackward& job, float* memory) {
  Block block(job.round, memory, true);
  if (!job.round.cells.empty()) return run_forward<kStates>(block);
  run_forward<0>(block);
  if (!job.round.backward.empty()) run_backward<false>(block);
}

__device__ __forceinline__ void run_bundle(const DecodeEnvelopes& job, float* memory) {
  Block block(job.round, memory, false);
  Decoded* decoded = &job.decoded[block.bundle.first_task];
  run_forward<kDelete>(block);
  run_backward<true>(block);
  if (block.is_serial) decode_all_flanks(block.state, job.posteriors, decoded);
  fill_accuracy(block, job.posteriors, decoded);
  expect_composition(block, decoded);
}

template <class Job, bool kShared>
__global__ void __launch_bounds__(kDeepThreads, 1) bundle_kernel(const __grid_constant__ Job job) {
  run_bundle(job, kShared ? dynamic_shared<float>() : &job.round.rows[blockIdx.x * job.round.rows_size]);
}

template <class Job>
void launch_bundles(Stream stream, const Job& job) {
  const Round& round = job.round;
  const bool shared = round.rows.empty();
  launch_kernel(stream,
                {round.bundles.size(), round.rows_size > kUsualRowsSize ? kDeepThreads : kUsualThreads,
                 shared ? round.rows_size * sizeof(float) : 0},
                shared ? bundle_kernel<Job, true> : bundle_kernel<Job, false>, job);
}

}  // namespace
}  // namespace warpseq::hmm::warp

namespace warpseq::hmm {

void run_gpu(Stream stream, const ForwardBackward& job) { warp::launch_bundles(stream, job); }
void run_gpu(Stream stream, const DecodeEnvelopes& job) { warp::launch_bundles(stream, job); }

}  // namespace warpseq::hmm
