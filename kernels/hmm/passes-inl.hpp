// Forward and Backward over a back end's lanes. Included once for each instruction set, after its lanes.
//
// Each task keeps HMMER's four lanes and its order of operations, so the results are HMMER's bit for bit; the width
// comes from the tasks of a bundle. A task that is shorter than its bundle sees padding, against which all cells are
// 0. The working row is in L1 or shared memory, and the loads of it and of the parameters are the bound.

#include "kernels/hmm/passes.hpp"

namespace warpseq::hmm::WARPSEQ_HMM_TARGET {

using Floats = QuadLanes::Vector;

/// Calls `use(step, load(step))` for steps `first` to `count` - 1. The loads of `kAhead` steps are issued together,
/// because a GPU has too few of these warps to hide their latency otherwise. False if `go_on` said no after some of
/// them.
template <int kAhead, class Load, class Use, class GoOn>
WARPSEQ_HMM_INLINE bool sweep_while(int first, int count, Load load, Use use, GoOn go_on) {
  WARPSEQ_HMM_UNROLL_BY(1)
  for (; first + kAhead <= count; first += kAhead) {
    decltype(load(0)) loaded[kAhead];
    WARPSEQ_HMM_UNROLL
    for (int step = 0; step < kAhead; ++step) loaded[step] = load(first + step);
    WARPSEQ_HMM_UNROLL
    for (int step = 0; step < kAhead; ++step) use(first + step, loaded[step]);
    if (!go_on()) return false;
  }
  if constexpr (kAhead > 1) return sweep_while<kAhead / 2>(first, count, load, use, go_on);
  return true;
}

template <class Load, class Use>
WARPSEQ_HMM_INLINE void sweep(int count, Load load, Use use) {
  sweep_while<QuadLanes::kLoadsAhead>(0, count, load, use, [] { return true; });
}

struct TwoFloats {
  Floats first, second;
};

/// One slot of the working row, with its parameters.
struct Slot {
  Floats match, insert, deletion;
  Floats transition[kTransitions];
};

/// A bundle at work.
struct BundleState {
  /// What each row needs of a task.
  struct View {
    const uint8_t* codes;
    uint64_t first_row;
    int length;
  };

  View views[QuadLanes::kTasks];
  const Round& round;
  QuadLanes lanes;
  const Task* tasks;
  float* scores;
  const float* transitions;
  const float* match_odds;
  int depth, rows;
  bool stops_early;  ///< HMMER ends its passes over the delete states early for models of 100 nodes or more
  Floats zero, one, length, move, loop, exit_to_c, exit_to_j;

  WARPSEQ_HMM_INLINE BundleState(const Round& whole, const Bundle& bundle, const QuadLanes& its_lanes, bool multihit)
      : round(whole), lanes(its_lanes), tasks(&whole.tasks[bundle.first_task]) {
    const Model& model = round.group.models[tasks->model];
    scores = &round.scores[bundle.first_task];
    transitions = lanes.own_transitions(round.group.transition_odds(model));
    match_odds = lanes.own_odds(round.group.match_odds(model));
    depth = model.quad_depth;
    rows = tasks->length;
    stops_early = model.length >= 100;
    for (int index = 0; index < QuadLanes::kTasks; ++index) {
      const Task& task = tasks[lanes.task_at(index)];
      views[index] = {round.codes_of(task), task.first_row, task.length};
    }
    zero = lanes.all(0);
    one = lanes.all(1);
    length = lanes.from_tasks([&](int task) { return static_cast<float>(tasks[task].length); });
    move = lanes.from_tasks([&](int task) { return round.length_model(tasks[task], multihit).move; });
    loop = one - move;
    exit_to_c = lanes.all(LengthModel(1, multihit).exit_to_c);
    exit_to_j = one - exit_to_c;
  }

  [[nodiscard]] WARPSEQ_HMM_INLINE const View& view(int task) const { return views[QuadLanes::kTasks > 1 ? task : 0]; }
  [[nodiscard]] WARPSEQ_HMM_INLINE Floats transition(int slot, int which) const {
    return lanes.transition(transitions, slot, which);
  }
  [[nodiscard]] WARPSEQ_HMM_INLINE Slot load_slot(int slot) const {
    Slot loaded{lanes.get(slot, kMatch), lanes.get(slot, kInsert), lanes.get(slot, kDelete), {}};
    lanes.load_transitions(transitions, slot, loaded.transition);
    return loaded;
  }
  /// The match odds of each task's residue at `row`, from 1.
  [[nodiscard]] WARPSEQ_HMM_INLINE QuadLanes::Rows odds_at(int row) const {
    return lanes.rows([&](int task) {
      const bool inside = row >= 1 && row <= view(task).length;
      return match_odds + (inside ? view(task).codes[row - 1] : kPaddingCode) * depth * kQuad;
    });
  }
  /// `field` of each task's item at `row` of `items`, or `beyond` after the task's end.
  template <class Item>
  [[nodiscard]] WARPSEQ_HMM_INLINE Floats read(Span<Item> items, int row, float Item::* field, float beyond) const {
    return lanes.from_tasks(
        [&](int task) { return row <= view(task).length ? items[view(task).first_row + row].*field : beyond; });
  }
  WARPSEQ_HMM_INLINE void fill_row(Floats value) const {
    for (int slot = 0; slot < depth; ++slot) {
      for (int state = 0; state < kStates; ++state) lanes.set(slot, state, value);
    }
  }
  WARPSEQ_HMM_INLINE void scale_row(Floats factor) const {
    sweep(
        depth, [&](int slot) { return load_slot(slot); },
        [&](int slot, const Slot& old) {
          lanes.set(slot, kMatch, old.match * factor);
          lanes.set(slot, kInsert, old.insert * factor);
          lanes.set(slot, kDelete, old.deletion * factor);
        });
  }
};

struct FlankLanes {
  Floats n, j, c, b, e;

  WARPSEQ_HMM_INLINE void divide(Floats scale) { *this = {n / scale, j / scale, c / scale, b / scale, e / scale}; }

  WARPSEQ_HMM_INLINE void save(const BundleState& state, Span<Flanks> to, int row, Floats scale) const {
    state.lanes.for_tasks(
        [&](int task, auto... values) {
          if (row <= state.view(task).length) to[state.view(task).first_row + row] = Flanks{values...};
        },
        n, j, c, b, e, scale);
  }
};

/// Takes the deletions that left each lane through the up to three lanes beyond it. Once the carry is under 2^-27 of
/// its cell everywhere, no later sum can change, because the cells shrink no faster than the carry does.
template <bool kForward>
WARPSEQ_HMM_INLINE void carry_deletions(const BundleState& state, Floats carry) {
  const QuadLanes& lanes = state.lanes;
  const auto slot_at = [&](int step) { return kForward ? step : state.depth - 1 - step; };
  WARPSEQ_HMM_UNROLL_BY(1)
  for (int pass = 1; pass < kQuad; ++pass) {
    carry = kForward ? lanes.shift_up(carry, state.zero) : lanes.shift_down(carry);
    Floats growth = state.zero, added = state.zero, cell = state.zero;
    const bool still_counts = sweep_while<8>(
        0, state.depth,
        [&](int step) { return TwoFloats{lanes.get(slot_at(step), kDelete), state.transition(slot_at(step), kDD)}; },
        [&](int step, const TwoFloats& loaded) {
          added = kForward ? carry : carry * loaded.second;
          carry = carry * loaded.second;
          cell = loaded.first + added;
          lanes.set(slot_at(step), kDelete, cell);
          if constexpr (kForward) growth = lanes.select(cell > loaded.first, state.one, growth);
        },
        [&] { return lanes.any(added * lanes.all(0x1p27F) > cell); });
    if (!still_counts) return;
    if (kForward && state.stops_early) carry = carry * lanes.task_max(growth);
  }
}

/// Forward, with primes for the row before and transitions indexed by the node that they leave:
///   M(k) = (B' BM + M'(k-1) MM + I'(k-1) IM + D'(k-1) DM) odds(k, x)     I(k) = M'(k) MI + I'(k) II
///   D(k) = M(k-1) MD + D(k-1) DD                                         E = sum of all M and D
/// Writes the first `kept_states` states of each row into `matrix`.
WARPSEQ_HMM_INLINE void run_forward(const BundleState& state, const Matrix& matrix, int kept_states) {
  const QuadLanes& lanes = state.lanes;
  const Span<Flanks> saved = state.round.forward;
  const int last = state.depth - 1;
  FlankLanes flanks{state.one, state.zero, state.zero, state.move, state.zero};
  Floats scale = state.one, final_c = state.zero;
  auto next_odds = state.odds_at(1);
  state.fill_row(state.zero);
  lanes.for_tasks([&](int task) { state.scores[task] = 0; });

  for (int row = 0;; ++row) {
    if (!saved.empty()) flanks.save(state, saved, row, scale);
    if (kept_states > 0) {
      float* cells = lanes.own_cells(matrix.row(row));
      sweep(
          state.depth, [&](int slot) { return state.load_slot(slot); },
          [&](int slot, const Slot& loaded) {
            lanes.store(loaded.match, cells + matrix.offset(slot, kMatch));
            lanes.store(loaded.insert, cells + matrix.offset(slot, kInsert));
            if (kept_states > kDelete) lanes.store(loaded.deletion, cells + matrix.offset(slot, kDelete));
          });
    }
    final_c = lanes.select(state.length == lanes.all(static_cast<float>(row)), flanks.c, final_c);
    if (row == state.rows) break;

    const auto odds = next_odds;
    next_odds = state.odds_at(row + 2);
    Floats from_match, from_insert, from_delete;
    const auto leave = [&](const Slot& slot) {
      from_match = slot.match * slot.transition[kMM];
      from_insert = slot.insert * slot.transition[kIM];
      from_delete = slot.deletion * slot.transition[kDM];
    };
    const auto enter = [&](const Slot& slot, Floats emission) {
      return (((flanks.b * slot.transition[kBM] + from_match) + from_insert) + from_delete) * emission;
    };
    // A lane's deletions start from the last match of the lane below, so that is worked out ahead.
    const Slot last_slot = state.load_slot(last);
    leave(state.load_slot(last - 1));
    Floats deletion = lanes.shift_up(enter(last_slot, lanes.table(odds, last)) * last_slot.transition[kMD], state.zero);
    leave(last_slot);
    from_match = lanes.shift_up(from_match, state.zero);
    from_insert = lanes.shift_up(from_insert, state.zero);
    from_delete = lanes.shift_up(from_delete, state.zero);

    struct Loaded {
      Slot slot;
      Floats emission;
    };
    Floats sum = state.zero, carry = state.zero;
    sweep(
        state.depth, [&](int slot) { return Loaded{state.load_slot(slot), lanes.table(odds, slot)}; },
        [&](int slot, const Loaded& loaded) {
          const Slot& old = loaded.slot;
          const Floats match = enter(old, loaded.emission);
          leave(old);
          lanes.set(slot, kMatch, match);
          lanes.set(slot, kInsert, old.match * old.transition[kMI] + old.insert * old.transition[kII]);
          lanes.set(slot, kDelete, deletion);
          carry = deletion * old.transition[kDD];
          deletion = match * old.transition[kMD] + carry;
          sum = sum + match;
        });
    carry_deletions<true>(state, carry);
    sweep(state.depth, [&](int slot) { return lanes.get(slot, kDelete); }, [&](int, Floats cell) { sum = sum + cell; });

    flanks.e = lanes.task_sum(sum);
    flanks.n = flanks.n * state.loop;
    flanks.c = flanks.c * state.loop + flanks.e * state.exit_to_c;
    flanks.j = flanks.j * state.loop + flanks.e * state.exit_to_j;
    flanks.b = flanks.j * state.move + flanks.n * state.move;
    scale = lanes.select(flanks.e > lanes.all(1e4F), flanks.e, state.one);
    if (lanes.any(scale > state.one)) {
      flanks.divide(scale);
      state.scale_row(state.one / scale);
      lanes.for_tasks(
          [&](int task, float factor) {
            if (factor > 1) state.scores[task] = static_cast<float>(state.scores[task] + natural_log(factor));
          },
          scale);
    }
  }
  lanes.for_tasks(
      [&](int task, float rest) { state.scores[task] = static_cast<float>(state.scores[task] + natural_log(rest)); },
      final_c * state.move);
}

/// Backward, with primes for the row after and u(k) = M'(k) odds(k, x'):
///   I(k) = I'(k) II + u(k+1) IM        D(k) = u(k+1) DM + D(k+1) DD + E
///   M(k) = I'(k) MI + u(k+1) MM + E + D(k+1) MD        B = sum of u(k) BM
/// With `multiply`, the match and insert states of `matrix` become Forward times Backward.
WARPSEQ_HMM_INLINE void run_backward(const BundleState& state, const Matrix& matrix, bool multiply) {
  const QuadLanes& lanes = state.lanes;
  const int last = state.depth - 1;
  FlankLanes flanks{state.zero, state.zero, state.zero, state.zero, state.zero};
  Floats largest_b = state.zero;
  auto odds = state.odds_at(state.rows + 1);
  state.fill_row(state.zero);

  for (int row = state.rows; row > 0; --row) {
    const auto next_odds = state.odds_at(row);
    const Floats forward_scale = state.read(state.round.forward, row, &Flanks::scale, 1);
    struct Loaded {
      Slot slot;
      Floats emission;
    };
    Floats onward = lanes.shift_down(lanes.get(0, kMatch) * lanes.table(odds, 0)), sum = state.zero;
    sweep(
        state.depth, [&](int step) { return Loaded{state.load_slot(last - step), lanes.table(odds, last - step)}; },
        [&](int step, const Loaded& loaded) {
          const Slot& old = loaded.slot;
          lanes.set(last - step, kInsert, old.insert * old.transition[kII] + onward * old.transition[kIM]);
          lanes.set(last - step, kDelete, onward * old.transition[kDM]);
          lanes.set(last - step, kMatch, old.insert * old.transition[kMI] + onward * old.transition[kMM]);
          onward = old.match * loaded.emission;
          sum = sum + onward * old.transition[kBM];
        });
    odds = next_odds;

    flanks.b = lanes.task_sum(sum);
    flanks.c = lanes.select(state.length == lanes.all(static_cast<float>(row)), state.move, flanks.c * state.loop);
    flanks.j = flanks.b * state.move + flanks.j * state.loop;
    flanks.n = flanks.b * state.move + flanks.n * state.loop;
    flanks.e = flanks.c * state.exit_to_c + flanks.j * state.exit_to_j;

    Floats deletion = lanes.shift_down(lanes.get(0, kDelete) + flanks.e), carry = state.zero;
    sweep(
        state.depth,
        [&](int step) { return TwoFloats{lanes.get(last - step, kDelete), state.transition(last - step, kDD)}; },
        [&](int step, const TwoFloats& loaded) {
          carry = deletion * loaded.second;
          deletion = loaded.first + (carry + flanks.e);
          lanes.set(last - step, kDelete, deletion);
        });
    carry_deletions<false>(state, carry);
    deletion = lanes.shift_down(lanes.get(0, kDelete));
    sweep(
        state.depth, [&](int step) { return state.load_slot(last - step); },
        [&](int step, const Slot& slot) {
          lanes.set(last - step, kMatch, (slot.match + flanks.e) + deletion * slot.transition[kMD]);
          deletion = slot.deletion;
        });

    // Forward's scales serve until they let B grow too large.
    largest_b = lanes.max(largest_b, flanks.b);
    const Floats scale = lanes.select(largest_b > lanes.all(1e16F),
                                      lanes.select(flanks.b > lanes.all(1e4F), flanks.b, state.one), forward_scale);
    if (lanes.any(scale > state.one)) {
      flanks.divide(scale);
      state.scale_row(state.one / scale);
    }
    flanks.save(state, state.round.backward, row, scale);
    if (multiply) {
      float* cells = lanes.own_cells(matrix.row(row));
      sweep(
          state.depth,
          [&](int slot) {
            return TwoFloats{lanes.load(cells + matrix.offset(slot, kMatch)) * lanes.get(slot, kMatch),
                             lanes.load(cells + matrix.offset(slot, kInsert)) * lanes.get(slot, kInsert)};
          },
          [&](int slot, const TwoFloats& products) {
            lanes.store(products.first, cells + matrix.offset(slot, kMatch));
            lanes.store(products.second, cells + matrix.offset(slot, kInsert));
          });
    }
  }

  Floats sum = state.zero;
  for (int slot = 0; slot < state.depth; ++slot) {
    sum = sum + lanes.get(slot, kMatch) * lanes.table(odds, slot) * state.transition(slot, kBM);
  }
  const Floats b = lanes.task_sum(sum);
  FlankLanes{b * state.move + flanks.n * state.loop, state.zero, state.zero, b, state.zero}.save(
      state, state.round.backward, 0, state.one);
}

WARPSEQ_HMM_INLINE void run_bundle(const ForwardBackward& job, const Bundle& bundle, const QuadLanes& lanes) {
  const BundleState state(job.round, bundle, lanes, true);
  const Matrix matrix = job.round.matrix_of(bundle);
  run_forward(state, matrix, job.round.cells.empty() ? 0 : kStates);
  if (!job.round.backward.empty()) run_backward(state, matrix, false);
}

}  // namespace warpseq::hmm::WARPSEQ_HMM_TARGET
