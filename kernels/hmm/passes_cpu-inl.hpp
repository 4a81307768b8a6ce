// Forward and Backward on a CPU. Included after passes-inl.hpp.
//
// The width comes from the tasks of a bundle. A task that is shorter than its bundle sees padding, against which all
// cells are 0. The working row is in L1, and the loads of it and of the parameters are the bound.

namespace warpseq::hmm::WARPSEQ_HMM_TARGET {

HWY_INLINE Slot load_slot(const BundleState& state, int slot) {
  Slot loaded{state.lanes.get(slot, kMatch), state.lanes.get(slot, kInsert), state.lanes.get(slot, kDelete), {}};
  WARPSEQ_UNROLL
  for (int which = 0; which < kTransitions; ++which) loaded.transition[which] = state.transition(slot, which);
  return loaded;
}

/// The match odds of each task's residue at `row`, from 1.
HWY_INLINE QuadLanes::Rows odds_at(const BundleState& state, int row) {
  return state.lanes.rows([&](int task) { return state.match_odds + state.code_at(task, row) * state.depth * kQuad; });
}

HWY_INLINE void fill_row(const BundleState& state, Floats value) {
  for (int slot = 0; slot < state.depth; ++slot) {
    for (int which = 0; which < kStates; ++which) state.lanes.set(slot, which, value);
  }
}

HWY_INLINE void divide_row(const BundleState& state, Floats scale) {
  if (!state.lanes.any(scale > state.one)) return;
  const Floats factor = state.one / scale;
  for (int slot = 0; slot < state.depth; ++slot) {
    for (int which = 0; which < kStates; ++which) state.lanes.set(slot, which, state.lanes.get(slot, which) * factor);
  }
}

/// Writes the first `kept_states` states of each row into `matrix`.
HWY_INLINE void run_forward(const BundleState& state, const Matrix& matrix, int kept_states) {
  const QuadLanes& lanes = state.lanes;
  const Span<Flanks> saved = state.round.forward;
  const int last = state.depth - 1;
  FlankLanes flanks{state.one, state.zero, state.zero, state.move, state.zero};
  Floats scale = state.one, final_c = state.zero;
  fill_row(state, state.zero);
  lanes.for_tasks([&](int task) { state.scores[task] = 0; });

  for (int row = 0;; ++row) {
    if (!saved.empty()) flanks.save(state, saved, row, scale);
    if (kept_states > 0) {
      float* cells = lanes.own_cells(matrix.row(row));
      for (int slot = 0; slot <= last; ++slot) {
        lanes.store(lanes.get(slot, kMatch), cells + matrix.offset(slot, kMatch));
        lanes.store(lanes.get(slot, kInsert), cells + matrix.offset(slot, kInsert));
        if (kept_states > kDelete) lanes.store(lanes.get(slot, kDelete), cells + matrix.offset(slot, kDelete));
      }
    }
    final_c = lanes.select(state.ends_at(row), flanks.c, final_c);
    if (row == state.rows) break;

    // A lane's deletions start from the last match of the lane below, so that is worked out ahead.
    const auto odds = odds_at(state, row + 1);
    const Slot last_slot = load_slot(state, last);
    const Floats last_match =
        Leaving::of(load_slot(state, last - 1)).enter(flanks.b * last_slot.transition[kBM], lanes.table(odds, last));
    Floats deletion = lanes.shift_up(last_match * last_slot.transition[kMD], state.zero);
    Leaving leaving = Leaving::of(last_slot);
    leaving = {lanes.shift_up(leaving.match, state.zero), lanes.shift_up(leaving.insert, state.zero),
               lanes.shift_up(leaving.deletion, state.zero)};
    Floats sum = state.zero, carry = state.zero;
    for (int slot = 0; slot <= last; ++slot) {
      const Slot old = load_slot(state, slot);
      const Floats match = leaving.enter(flanks.b * old.transition[kBM], lanes.table(odds, slot));
      leaving = Leaving::of(old);
      lanes.set(slot, kMatch, match);
      lanes.set(slot, kInsert, forward_insert(old));
      lanes.set(slot, kDelete, deletion);
      carry = deletion * old.transition[kDD];
      deletion = match * old.transition[kMD] + carry;
      sum = sum + match;
    }
    scale = flanks.step_forward(state, sum_ends(state, carry, sum));
    divide_row(state, scale);
  }
  state.multiply_scores(final_c * state.move);
}

/// With `multiply`, the match and insert states of `matrix` become Forward times Backward.
HWY_INLINE void run_backward(const BundleState& state, const Matrix& matrix, bool multiply) {
  const QuadLanes& lanes = state.lanes;
  const int last = state.depth - 1;
  FlankLanes flanks{state.zero, state.zero, state.zero, state.zero, state.zero};
  Floats largest_b = state.zero;
  fill_row(state, state.zero);

  for (int row = state.rows; row > 0; --row) {
    const auto odds = odds_at(state, row + 1);
    Floats onward = lanes.shift_down(lanes.get(0, kMatch) * lanes.table(odds, 0)), sum = state.zero;
    for (int slot = last; slot >= 0; --slot) {
      const Slot old = load_slot(state, slot);
      lanes.set(slot, kInsert, backward_insert(old, onward));
      lanes.set(slot, kDelete, onward * old.transition[kDM]);
      lanes.set(slot, kMatch, backward_match(old, onward));
      onward = old.match * lanes.table(odds, slot);
      sum = sum + onward * old.transition[kBM];
    }
    flanks.step_backward(state, row, lanes.task_sum(sum));
    backward_deletions(state, flanks.e, [&](int slot) { return lanes.get(slot, kDelete); });
    Floats deletion = lanes.shift_down(lanes.get(0, kDelete));
    for (int slot = last; slot >= 0; --slot) {
      lanes.set(slot, kMatch, (lanes.get(slot, kMatch) + flanks.e) + deletion * state.transition(slot, kMD));
      deletion = lanes.get(slot, kDelete);
    }
    const Floats scale =
        flanks.scale_backward(state, state.read(state.round.forward, row, &Flanks::scale, 1), largest_b);
    divide_row(state, scale);
    flanks.save(state, state.round.backward, row, scale);
    if (!multiply) continue;
    float* cells = lanes.own_cells(matrix.row(row));
    for (int slot = 0; slot <= last; ++slot) {
      float *match = cells + matrix.offset(slot, kMatch), *insert = cells + matrix.offset(slot, kInsert);
      const TwoFloats products{lanes.load(match) * lanes.get(slot, kMatch),
                               lanes.load(insert) * lanes.get(slot, kInsert)};
      lanes.store(products.first, match);
      lanes.store(products.second, insert);
    }
  }

  const auto odds = odds_at(state, 1);
  Floats sum = state.zero;
  for (int slot = 0; slot <= last; ++slot) {
    sum = sum + lanes.get(slot, kMatch) * lanes.table(odds, slot) * state.transition(slot, kBM);
  }
  flanks.end_backward(state, lanes.task_sum(sum));
}

HWY_INLINE void run_bundle(const ForwardBackward& job, const Bundle& bundle, const QuadLanes& lanes) {
  const BundleState state(job.round, bundle, lanes, true);
  const Matrix matrix = job.round.matrix_of(bundle);
  run_forward(state, matrix, job.round.cells.empty() ? 0 : kStates);
  if (!job.round.backward.empty()) run_backward(state, matrix, false);
}

}  // namespace warpseq::hmm::WARPSEQ_HMM_TARGET
