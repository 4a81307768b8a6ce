// An envelope's posterior decoding on a CPU. Included after passes_cpu-inl.hpp.

namespace warpseq::hmm::WARPSEQ_HMM_TARGET {

/// Leaves each cell's `Way` in place of its delete state, and each state's sum of probabilities in row 0. Bound by the
/// matrix's memory.
HWY_INLINE void fill_accuracy(const BundleState& state, const Matrix& matrix, Span<RowPosteriors> posteriors,
                              Decoded* decoded) {
  const QuadLanes& lanes = state.lanes;
  Floats n = state.zero;
  Ending ending;
  float* usage = lanes.own_cells(matrix.row(0));
  fill_row(state, never());

  for (int row = 1; row <= state.rows; ++row) {
    const Floats factor = state.read(posteriors, row, &RowPosteriors::factor, 0);
    float* cells = lanes.own_cells(matrix.row(row));
    Arrival arrival = Arrival::from(load_slot(state, state.depth - 1));
    arrival = {lanes.shift_up(arrival.best, never()), lanes.shift_up(arrival.way, state.zero)};
    Floats deletion = never();
    for (int slot = 0; slot < state.depth; ++slot) {
      const Slot old = load_slot(state, slot);
      const unsigned of_match = matrix.offset(slot, kMatch), of_insert = matrix.offset(slot, kInsert);
      const TwoFloats chances{lanes.load(cells + of_match) * factor, lanes.load(cells + of_insert) * factor};
      const TwoFloats used{lanes.load(usage + of_match), lanes.load(usage + of_insert)};
      lanes.store(used.first + chances.first, usage + of_match);
      lanes.store(used.second + chances.second, usage + of_insert);

      arrival = arrival.or_begin(n, old.transition[kBM]);
      const Floats match = arrival.best + chances.first;
      lanes.store(arrival.way + gap_ways(old), cells + matrix.offset(slot, kDelete));
      arrival = Arrival::from(old);
      lanes.set(slot, kMatch, match);
      lanes.set(slot, kInsert, best_insert(old) + chances.second);
      lanes.set(slot, kDelete, deletion);
      deletion = best_deletion(match, old.transition[kMD], deletion, old.transition[kDD]);
      ending.see(slot, match);
    }
    for (int pass = 1; pass < kQuad; ++pass) {
      deletion = lanes.shift_up(deletion, never());
      if (!lanes.any(deletion > lanes.get(0, kDelete))) break;
      for (int slot = 0; slot < state.depth; ++slot) {
        lanes.set(slot, kDelete, lanes.max(lanes.get(slot, kDelete), deletion));
        deletion = through(deletion, state.transition(slot, kDD));
      }
    }
    ending.end_row(state, row, state.read(posteriors, row, &RowPosteriors::c, 0));
    n = n + state.read(posteriors, row, &RowPosteriors::n, 0);
  }
  ending.save(state, decoded);
}

/// The odds of each residue under the states that the envelope is expected to use.
HWY_INLINE void expect_composition(const BundleState& state, const Matrix& matrix, Decoded* decoded) {
  const QuadLanes& lanes = state.lanes;
  const Floats share = state.one / state.length;
  for (int slot = 0; slot < state.depth; ++slot) {
    lanes.set(slot, kMatch, lanes.load(lanes.own_cells(matrix.row(0)) + matrix.offset(slot, kMatch)) * share);
    lanes.set(slot, kInsert, lanes.load(lanes.own_cells(matrix.row(0)) + matrix.offset(slot, kInsert)) * share);
  }
  for (int residue = 0; residue < kResidues; ++residue) {
    const float* odds = state.match_odds + residue * state.depth * kQuad;
    Floats sum = state.zero;
    for (int slot = 0; slot < state.depth; ++slot) {
      sum = (sum + lanes.get(slot, kMatch) * lanes.table(odds + slot * kQuad)) + lanes.get(slot, kInsert);
    }
    lanes.for_tasks([&](int task, float total) { decoded[task].odds[residue] = total + decoded[task].flank_usage; },
                    lanes.task_sum(sum));
  }
}

HWY_INLINE void run_bundle(const DecodeEnvelopes& job, const Bundle& bundle, const QuadLanes& lanes) {
  const Round& round = job.round;
  const BundleState state(round, bundle, lanes, false);
  const Matrix matrix = round.matrix_of(bundle);
  Decoded* decoded = &job.decoded[bundle.first_task];
  run_forward(state, matrix, kDelete);
  run_backward(state, matrix, true);
  decode_all_flanks(state, job.posteriors, decoded);
  fill_accuracy(state, matrix, job.posteriors, decoded);
  expect_composition(state, matrix, decoded);
}

}  // namespace warpseq::hmm::WARPSEQ_HMM_TARGET
