// What the float passes do with one cell and with a row's flanks, over a back end's lanes. Included once for each
// instruction set, after its lanes.
//
// Each task keeps HMMER's four lanes and its order of operations, so the results are HMMER's bit for bit. The loops
// over a row are in passes_cpu-inl.hpp, accuracy_cpu-inl.hpp and passes_gpu.cu.

#include "kernels/hmm/passes.hpp"

namespace warpseq::hmm::WARPSEQ_HMM_TARGET {

using Floats = QuadLanes::Vector;
using Mask = decltype(Floats() == Floats());

template <class Load, class Use>
WARPSEQ_HMM_INLINE void sweep(int count, Load load, Use use) {
  QuadLanes::sweep_while(count, load, use, [] { return true; });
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
    match_odds = round.group.match_odds(model);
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
  /// The code at a task's `row`, from 1.
  [[nodiscard]] WARPSEQ_HMM_INLINE int code_at(int task, int row) const {
    return row >= 1 && row <= view(task).length ? view(task).codes[row - 1] : kPaddingCode;
  }
  [[nodiscard]] WARPSEQ_HMM_INLINE Mask ends_at(int row) const { return length == lanes.all(static_cast<float>(row)); }
  /// The scores are logarithms.
  WARPSEQ_HMM_INLINE void multiply_scores(Floats factors) const {
    lanes.for_tasks(
        [&](int task, float factor) {
          if (factor != 1) scores[task] = static_cast<float>(scores[task] + natural_log(factor));
        },
        factors);
  }
  /// `field` of each task's item at `row` of `items`, or `beyond` after the task's end.
  template <class Item>
  [[nodiscard]] WARPSEQ_HMM_INLINE Floats read(Span<Item> items, int row, float Item::* field, float beyond) const {
    return lanes.from_tasks(
        [&](int task) { return row <= view(task).length ? items[view(task).first_row + row].*field : beyond; });
  }
};

/// The states around the model. A step also divides them by the row's scale, which it returns.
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

  /// Adds the scale to the tasks' scores too.
  WARPSEQ_HMM_INLINE Floats step_forward(const BundleState& state, Floats ends) {
    e = ends;
    n = n * state.loop;
    c = c * state.loop + e * state.exit_to_c;
    j = j * state.loop + e * state.exit_to_j;
    b = j * state.move + n * state.move;
    const Floats scale = state.lanes.select(e > state.lanes.all(1e4F), e, state.one);
    if (state.lanes.any(scale > state.one)) {
      divide(scale);
      state.multiply_scores(scale);
    }
    return scale;
  }

  /// Up to the scaling, which `scale_backward` does once the row is complete.
  WARPSEQ_HMM_INLINE void step_backward(const BundleState& state, int row, Floats begins) {
    b = begins;
    c = state.lanes.select(state.ends_at(row), state.move, c * state.loop);
    j = b * state.move + j * state.loop;
    n = b * state.move + n * state.loop;
    e = c * state.exit_to_c + j * state.exit_to_j;
  }

  /// Forward's scales serve until they let B grow too large.
  WARPSEQ_HMM_INLINE Floats scale_backward(const BundleState& state, Floats forward_scale, Floats& largest_b) {
    const QuadLanes& lanes = state.lanes;
    largest_b = lanes.max(largest_b, b);
    const Floats scale =
        lanes.select(largest_b > lanes.all(1e16F), lanes.select(b > lanes.all(1e4F), b, state.one), forward_scale);
    if (lanes.any(scale > state.one)) divide(scale);
    return scale;
  }

  WARPSEQ_HMM_INLINE void end_backward(const BundleState& state, Floats begins) const {
    FlankLanes{begins * state.move + n * state.loop, state.zero, state.zero, begins, state.zero}.save(
        state, state.round.backward, 0, state.one);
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
    const bool still_counts = QuadLanes::sweep_while(
        state.depth,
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

// Forward, with primes for the row before and transitions indexed by the node that they leave:
//   M(k) = (B' BM + M'(k-1) MM + I'(k-1) IM + D'(k-1) DM) odds(k, x)     I(k) = M'(k) MI + I'(k) II
//   D(k) = M(k-1) MD + D(k-1) DD                                         E = sum of all M and D

/// What a slot of the row before hands to the next node's match state.
struct Leaving {
  Floats match, insert, deletion;

  static WARPSEQ_HMM_INLINE Leaving of(const Slot& old) {
    return {old.match * old.transition[kMM], old.insert * old.transition[kIM], old.deletion * old.transition[kDM]};
  }
  [[nodiscard]] WARPSEQ_HMM_INLINE Floats enter(Floats begun, Floats emission) const {
    return (((begun + match) + insert) + deletion) * emission;
  }
};

WARPSEQ_HMM_INLINE Floats forward_insert(const Slot& old) {
  return old.match * old.transition[kMI] + old.insert * old.transition[kII];
}

/// Completes the delete states, given what left each lane, and adds them to the lanes' sums of match states.
WARPSEQ_HMM_INLINE Floats sum_ends(const BundleState& state, Floats carry, Floats sum) {
  carry_deletions<true>(state, carry);
  sweep(
      state.depth, [&](int slot) { return state.lanes.get(slot, kDelete); },
      [&](int, Floats cell) { sum = sum + cell; });
  return state.lanes.task_sum(sum);
}

// Backward, with primes for the row after and u(k) = M'(k) odds(k, x'):
//   I(k) = I'(k) II + u(k+1) IM        D(k) = u(k+1) DM + D(k+1) DD + E
//   M(k) = I'(k) MI + u(k+1) MM + E + D(k+1) MD        B = sum of u(k) BM

WARPSEQ_HMM_INLINE Floats backward_insert(const Slot& old, Floats onward) {
  return old.insert * old.transition[kII] + onward * old.transition[kIM];
}
/// The first two terms.
WARPSEQ_HMM_INLINE Floats backward_match(const Slot& old, Floats onward) {
  return old.insert * old.transition[kMI] + onward * old.transition[kMM];
}

/// Sets the delete states, from the last slot down. `first_term(slot)` is u(k+1) DM.
template <class FirstTerm>
WARPSEQ_HMM_INLINE void backward_deletions(const BundleState& state, Floats e, FirstTerm first_term) {
  const int last = state.depth - 1;
  Floats deletion = state.lanes.shift_down(first_term(0) + e), carry = state.zero;
  sweep(
      state.depth, [&](int step) { return TwoFloats{first_term(last - step), state.transition(last - step, kDD)}; },
      [&](int step, const TwoFloats& loaded) {
        carry = deletion * loaded.second;
        deletion = loaded.first + (carry + e);
        state.lanes.set(last - step, kDelete, deletion);
      });
  carry_deletions<false>(state, carry);
}

/// Turns the flanks of each task's envelope into probabilities.
WARPSEQ_HMM_INLINE void decode_all_flanks(const BundleState& state, Span<RowPosteriors> posteriors, Decoded* decoded) {
  state.lanes.for_tasks([&](int index) {
    const Task& task = state.tasks[index];
    decode_flanks(&state.round.forward[task.first_row], &state.round.backward[task.first_row], task.length,
                  state.round.length_model(task, false).loop, &posteriors[task.first_row], decoded[index]);
  });
}

// The alignment with the greatest sum of posterior probabilities p, with primes for the row before:
//   M(k) = max(B', M'(k-1), I'(k-1), D'(k-1)) + pM(k)      I(k) = max(M'(k), I'(k)) + pI(k)
//   D(k) = max(M(k-1), D(k-1))                             C = max(C' + pC, max of all M)
// An impossible transition counts as 0 in these sums, but is never chosen as a cell's `Way`.

WARPSEQ_HMM_INLINE Floats never() { return QuadLanes::all(-kInfinity); }
WARPSEQ_HMM_INLINE Floats number(int value) { return QuadLanes::all(static_cast<float>(value)); }
WARPSEQ_HMM_INLINE Floats through(Floats value, Floats transition, Floats otherwise = number(0)) {
  return QuadLanes::select(transition > number(0), value, otherwise);
}

/// The best way from a slot of the row before to the next node's match state.
struct Arrival {
  Floats best, way;

  static WARPSEQ_HMM_INLINE Arrival from(const Slot& old) {
    const Floats match = through(old.match, old.transition[kMM], never());
    const Floats insert = through(old.insert, old.transition[kIM], never());
    const Floats deletion = through(old.deletion, old.transition[kDM], never());
    const Floats emitting = QuadLanes::max(match, insert);
    return {QuadLanes::max(emitting, deletion),
            QuadLanes::select(deletion > emitting, number(kFromDelete),
                              QuadLanes::select(insert > match, number(kFromInsert), number(kFromMatch)))};
  }
  /// B is never below 0, so it also stands for the 0 of the impossible ways into a match.
  [[nodiscard]] WARPSEQ_HMM_INLINE Arrival or_begin(Floats b, Floats entry) const {
    return {QuadLanes::max(through(b, entry), best),
            QuadLanes::select(through(b, entry, never()) > best, number(kFromBegin), way)};
  }
};

WARPSEQ_HMM_INLINE Floats best_insert(const Slot& old) {
  return QuadLanes::max(through(old.match, old.transition[kMI]), through(old.insert, old.transition[kII]));
}
WARPSEQ_HMM_INLINE Floats best_deletion(Floats match, Floats open, Floats deletion, Floats extend) {
  return QuadLanes::max(through(match, open), through(deletion, extend));
}
/// The bits of a `Way` that say whether gaps extend.
WARPSEQ_HMM_INLINE Floats gap_ways(const Slot& old) {
  const auto extends = [&](Floats gap, int extend, int open, int bit) {
    return QuadLanes::select(
        through(gap, old.transition[extend], never()) > through(old.match, old.transition[open], never()), number(bit),
        number(0));
  };
  return extends(old.insert, kII, kMI, kInsertExtends) + extends(old.deletion, kDD, kMD, kDeleteAboveExtends);
}

/// Where the best alignment ends. Of equal ends the last wins: in rows, then in slots, then in lanes.
struct Ending {
  Floats c, last_row, last_place;
  Floats best, best_slot;  ///< of the present row

  WARPSEQ_HMM_INLINE Ending() : c(never()), last_row(number(0)), last_place(last_row), best(c), best_slot(last_row) {}

  WARPSEQ_HMM_INLINE void see(int slot, Floats match) {
    best_slot = QuadLanes::select(best > match, best_slot, number(slot));
    best = QuadLanes::max(best, match);
  }
  WARPSEQ_HMM_INLINE void end_row(const BundleState& state, int row, Floats c_chance) {
    const QuadLanes& lanes = state.lanes;
    const Floats end = lanes.task_max(best);
    const Floats place =
        lanes.task_max(lanes.select(best == end, best_slot * number(kQuad) + lanes.lane(), state.zero));
    const Floats ending = lanes.select(number(row) > state.length, never(), end);
    c = c + c_chance;
    last_row = lanes.select(c > ending, last_row, number(row));
    last_place = lanes.select(c > ending, last_place, place);
    c = lanes.max(c, ending);
    best = never();
  }
  WARPSEQ_HMM_INLINE void save(const BundleState& state, Decoded* decoded) const {
    state.lanes.for_tasks(
        [&](int task, float accuracy, float row, float place) {
          decoded[task].accuracy = accuracy;
          decoded[task].last_row = static_cast<int>(row);
          decoded[task].last_node = static_cast<int>(place) % kQuad * state.depth + static_cast<int>(place) / kQuad;
        },
        c, last_row, last_place);
  }
};

}  // namespace warpseq::hmm::WARPSEQ_HMM_TARGET
