// An envelope's posterior decoding, over a back end's lanes. Included after passes-inl.hpp.

namespace warpseq::hmm::WARPSEQ_HMM_TARGET {

/// The alignment with the greatest sum of posterior probabilities p, with primes for the row before:
///   M(k) = max(B', M'(k-1), I'(k-1), D'(k-1)) + pM(k)      I(k) = max(M'(k), I'(k)) + pI(k)
///   D(k) = max(M(k-1), D(k-1))                             C = max(C' + pC, max of all M)
/// An impossible transition counts as 0 in these sums, but is never chosen as a cell's `Way`. The same pass sums each
/// state's probabilities into row 0 of the matrix. Bound by the matrix's memory.
WARPSEQ_HMM_INLINE void fill_accuracy(const BundleState& state, const Matrix& matrix, Span<RowPosteriors> posteriors,
                                      Decoded* decoded) {
  const QuadLanes& lanes = state.lanes;
  const Floats zero = state.zero, never = lanes.all(-kInfinity);
  const auto through = [&](Floats value, Floats transition, Floats otherwise) {
    return lanes.select(transition > zero, value, otherwise);
  };
  const auto way = [&](int which) { return lanes.all(static_cast<float>(which)); };
  struct Arrival {
    Floats best, way;
  };
  const auto leave = [&](const Slot& slot) {
    const Floats match = through(slot.match, slot.transition[kMM], never);
    const Floats insert = through(slot.insert, slot.transition[kIM], never);
    const Floats deletion = through(slot.deletion, slot.transition[kDM], never);
    const Floats emitting = lanes.max(match, insert);
    return Arrival{lanes.max(emitting, deletion), lanes.select(deletion > emitting, way(kFromDelete),
                                                               lanes.select(insert > match, way(kFromInsert), zero))};
  };
  Floats n = zero, c = never, last_row = zero, last_place = zero;
  float* usage = lanes.own_cells(matrix.row(0));
  state.fill_row(never);

  for (int row = 1; row <= state.rows; ++row) {
    const Floats factor = state.read(posteriors, row, &RowPosteriors::factor, 0);
    float* cells = lanes.own_cells(matrix.row(row));
    Arrival arrival = leave(state.load_slot(state.depth - 1));
    arrival.best = lanes.shift_up(arrival.best, never);
    arrival.way = lanes.shift_up(arrival.way, zero);
    Floats deletion = never, best = never, best_slot = zero;
    struct Loaded {
      Slot slot;
      Floats match, insert, match_usage, insert_usage;
    };
    sweep(
        state.depth,
        [&](int slot) {
          const unsigned match = matrix.offset(slot, kMatch), insert = matrix.offset(slot, kInsert);
          return Loaded{state.load_slot(slot), lanes.load(cells + match), lanes.load(cells + insert),
                        lanes.load(usage + match), lanes.load(usage + insert)};
        },
        [&](int slot, const Loaded& loaded) {
          const Slot& old = loaded.slot;
          const Floats match_chance = loaded.match * factor, insert_chance = loaded.insert * factor;
          lanes.store(loaded.match_usage + match_chance, usage + matrix.offset(slot, kMatch));
          lanes.store(loaded.insert_usage + insert_chance, usage + matrix.offset(slot, kInsert));

          // B is never below 0, so it also stands for the 0 of the impossible ways into a match.
          const Floats match = lanes.max(through(n, old.transition[kBM], zero), arrival.best) + match_chance;
          const Floats insert =
              lanes.max(through(old.match, old.transition[kMI], zero), through(old.insert, old.transition[kII], zero));
          const auto extends = [&](Floats gap, int extend, int open, int bit) {
            return lanes.select(
                through(gap, old.transition[extend], never) > through(old.match, old.transition[open], never), way(bit),
                zero);
          };
          lanes.store(
              lanes.select(through(n, old.transition[kBM], never) > arrival.best, way(kFromBegin), arrival.way) +
                  extends(old.insert, kII, kMI, kInsertExtends) + extends(old.deletion, kDD, kMD, kDeleteAboveExtends),
              cells + matrix.offset(slot, kDelete));
          arrival = leave(old);
          lanes.set(slot, kMatch, match);
          lanes.set(slot, kInsert, insert + insert_chance);
          lanes.set(slot, kDelete, deletion);
          deletion = lanes.max(through(match, old.transition[kMD], zero), through(deletion, old.transition[kDD], zero));
          best_slot = lanes.select(best > match, best_slot, way(slot));
          best = lanes.max(best, match);
        });
    for (int pass = 1; pass < kQuad; ++pass) {
      deletion = lanes.shift_up(deletion, never);
      if (!lanes.any(deletion > lanes.get(0, kDelete))) break;
      sweep(
          state.depth, [&](int slot) { return TwoFloats{lanes.get(slot, kDelete), state.transition(slot, kDD)}; },
          [&](int slot, const TwoFloats& loaded) {
            lanes.set(slot, kDelete, lanes.max(loaded.first, deletion));
            deletion = through(deletion, loaded.second, zero);
          });
    }

    // Of equal ends the last wins: in rows, then in slots, then in lanes.
    const Floats here = way(row), end = lanes.task_max(best);
    const Floats place = lanes.task_max(lanes.select(best == end, best_slot * way(kQuad) + lanes.lane(), zero));
    const Floats ending = lanes.select(here > state.length, never, end);
    c = c + state.read(posteriors, row, &RowPosteriors::c, 0);
    last_row = lanes.select(c > ending, last_row, here);
    last_place = lanes.select(c > ending, last_place, place);
    c = lanes.max(c, ending);
    n = n + state.read(posteriors, row, &RowPosteriors::n, 0);
  }
  lanes.for_tasks(
      [&](int task, float accuracy, float row, float place) {
        decoded[task].accuracy = accuracy;
        decoded[task].last_row = static_cast<int>(row);
        decoded[task].last_node = static_cast<int>(place) % kQuad * state.depth + static_cast<int>(place) / kQuad;
      },
      c, last_row, last_place);
}

/// The odds of each residue under the states that the envelope is expected to use.
WARPSEQ_HMM_INLINE void expect_composition(const BundleState& state, const Matrix& matrix, Decoded* decoded) {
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

WARPSEQ_HMM_INLINE void run_bundle(const DecodeEnvelopes& job, const Bundle& bundle, const QuadLanes& lanes) {
  const Round& round = job.round;
  const BundleState state(round, bundle, lanes, false);
  const Matrix matrix = round.matrix_of(bundle);
  Decoded* decoded = &job.decoded[bundle.first_task];
  run_forward(state, matrix, kDelete);
  run_backward(state, matrix, true);
  lanes.for_tasks([&](int index) {
    const Task& task = state.tasks[index];
    decode_flanks(&round.forward[task.first_row], &round.backward[task.first_row], task.length,
                  round.length_model(task, false).loop, &job.posteriors[task.first_row], decoded[index]);
  });
  fill_accuracy(state, matrix, job.posteriors, decoded);
  expect_composition(state, matrix, decoded);
}

}  // namespace warpseq::hmm::WARPSEQ_HMM_TARGET
