// The integer recurrences, over a back end's lanes. Included once for each instruction set, after its lanes.

#include "kernels/hmm/filters.hpp"

namespace warpseq::hmm::WARPSEQ_HMM_TARGET {

/// SSV, the best ungapped diagonal in each lane:
///   h(i,k) = max(0, h(i-1,k-1) + gain(k, x_i))
/// A strip packs several models side by side, 16 nodes to a lane, and a row stays in registers. The last slot of a
/// model always holds 0, so a row can be rotated by one lane without masks.
struct Diagonals {
  using Vector = StripLanes::Vector;

  Vector cell[kStripDepth], best, best_too;

  WARPSEQ_HMM_INLINE void start(const StripLanes& lanes) {
    best = best_too = lanes.zero();
    WARPSEQ_UNROLL
    for (Vector& each : cell) each = lanes.zero();
  }
  /// With `kChained`, `boundary` brings the diagonal from the strip before, and takes the one that leaves this strip.
  template <bool kChained, class Gains>
  WARPSEQ_HMM_INLINE void advance(const StripLanes& lanes, const Gains& gains, [[maybe_unused]] uint16_t* boundary) {
    Vector entering = lanes.rotate(cell[kStripDepth - 1]);
    if constexpr (kChained) entering = lanes.exchange_first(entering, *boundary);
    WARPSEQ_UNROLL
    for (int slot = kStripDepth - 1; slot >= 0; --slot) {
      cell[slot] = lanes.extend(slot > 0 ? cell[slot - 1] : entering, gains, slot);
      if (slot % 4 == 0) best = lanes.max(best, cell[slot], cell[slot + 1]);
      if (slot % 4 == 2) best_too = lanes.max(best_too, cell[slot], cell[slot + 1]);
    }
  }
  [[nodiscard]] WARPSEQ_HMM_INLINE Vector highest(const StripLanes& lanes) const {
    return lanes.max(best, best_too, best_too);
  }
};

/// A filter's row in memory, with two states in each slot.
struct MemoryRow {
  static constexpr int kUnrolled = 4;

  int16_t* cells;  ///< from `WordLanes::own`
  int depth;

  [[nodiscard]] WARPSEQ_HMM_INLINE WordLanes::Vector get(ptrdiff_t slot, int state) const {
    return WordLanes::load(cells + (state * depth + slot) * WordLanes::count());
  }
  WARPSEQ_HMM_INLINE void set(ptrdiff_t slot, int state, WordLanes::Vector value) const {
    WordLanes::store(value, cells + (state * depth + slot) * WordLanes::count());
  }
};

/// MSV, any number of ungapped segments:
///   V(i,k) = max(V(i-1,k-1), B) + gain(k, x_i)      B = max(base, best V so far - exit) - move - entry
/// One pair at a time, striped over all lanes. It sees about 1 pair in 300.
template <class Row>
WARPSEQ_HMM_INLINE void score_msv(const WordLanes& lanes, const Msv& job, Pair& pair, Row row) {
  const Model& model = job.group.models[pair.model];
  const Target target = job.set.targets[pair.target];
  const uint8_t* codes = job.set.codes_of(target);
  const int16_t* all_gains = lanes.own(job.group.gains_of(model));
  const int way_in = target.msv_move_cost + model.msv_entry_cost, overflow = 255 - model.msv_bias;
  WARPSEQ_HMM_UNROLL_BY(Row::kUnrolled)
  for (int slot = 0; slot < row.depth; ++slot) row.set(slot, 0, lanes.all(0));
  int begin = kByteBase > way_in ? kByteBase - way_in : 0, to_beat = kByteBase + kByteExitCost;
  // Where SSV would have answered, the empty diagonal counts.
  auto best = lanes.all(ssv_applies(model, target) ? begin : 0), last = lanes.all(0);
  int next_code = codes[0];
  for (int position = 0; position < target.length && to_beat < overflow; ++position) {
    const int16_t* gains = all_gains + next_code * row.depth * lanes.count();
    next_code = codes[position + 1];
    auto diagonal = lanes.shift_up(last);
    WARPSEQ_HMM_UNROLL_BY(Row::kUnrolled)
    for (int slot = 0; slot < row.depth; ++slot) {
      last = lanes.add_in_range(lanes.max(diagonal, lanes.all(begin)),
                                lanes.table(gains + ptrdiff_t{slot} * lanes.count()));
      best = lanes.max(best, last);
      diagonal = row.get(slot, 0);
      row.set(slot, 0, last);
    }
    if (lanes.any_greater(best, lanes.all(to_beat))) {
      to_beat = lanes.highest(best);
      begin = to_beat - kByteExitCost - way_in;
    }
  }
  const float score = msv_score(model, target, lanes.highest(best));
  if (lanes.leads()) pair.score = score;
}

/// The Viterbi filter. A cell keeps only what the next row needs, its best way onward and its next insert:
///   M(i,k) = max(B + BM, onward(i-1,k-1)) + match(k, x_i)      D(i,k+1) = max(M + MD, D + DD)
///   onward(i,k) = max(M + MM, I + IM, D + DM)                  I(i+1,k) = max(M + MI, I + II)
/// Deletions that leave a lane are carried on afterwards, and only while they could better a fresh entry. Bound by
/// its integer operations.
WARPSEQ_HMM_INLINE void filter_viterbi(const WordLanes& lanes, const Viterbi& job, Pair& pair, MemoryRow row) {
  enum { kOnward, kInsert };
  const Model& model = job.group.models[pair.model];
  const Target target = job.set.targets[pair.target];
  const uint8_t* codes = job.set.codes_of(target);
  const int16_t* match_words = job.group.match_words(model);
  const auto transition = [&, own = lanes.own(job.group.transition_words(model))](ptrdiff_t slot, int which) {
    return lanes.table(own + (slot * kTransitions + which) * lanes.count());
  };
  const int delete_floor = model.delete_floor;
  const auto nothing = lanes.all(kWordLowest);
  WARPSEQ_HMM_UNROLL_BY(MemoryRow::kUnrolled)
  for (int slot = 0; slot < row.depth; ++slot) {
    row.set(slot, kOnward, nothing);
    row.set(slot, kInsert, nothing);
  }
  int to_beat = kWordBase + kWordExitCost;
  auto begin = lanes.all(kWordBase + target.viterbi_move), best = nothing;
  int next_code = codes[0];
  for (int position = 0; position < target.length; ++position) {
    const int16_t* scores = lanes.own(match_words + next_code * row.depth * lanes.count());
    next_code = codes[position + 1];
    auto diagonal = lanes.shift_up(row.get(row.depth - 1, kOnward)), deletion = nothing;
    WARPSEQ_HMM_UNROLL_BY(MemoryRow::kUnrolled)
    for (int slot = 0; slot < row.depth; ++slot) {
      const auto match = lanes.add(lanes.add_max(begin, transition(slot, kBM), diagonal),
                                   lanes.table(scores + ptrdiff_t{slot} * lanes.count()));
      const auto insert = row.get(slot, kInsert);
      best = lanes.max(best, match);
      diagonal = row.get(slot, kOnward);
      const auto ungapped = lanes.add_max(match, transition(slot, kMM), lanes.add(insert, transition(slot, kIM)));
      row.set(slot, kOnward, lanes.add_max(deletion, transition(slot, kDM), ungapped));
      row.set(slot, kInsert, lanes.add_max(match, transition(slot, kMI), lanes.add(insert, transition(slot, kII))));
      deletion = lanes.add_max(deletion, transition(slot, kDD), lanes.add(match, transition(slot, kMD)));
    }
    if (lanes.any_greater(best, lanes.all(to_beat))) {
      to_beat = lanes.highest(best);
      if (step_after_viterbi(model, target, pair, to_beat) == Step::forward) break;
      begin = lanes.all(to_beat - kWordExitCost + target.viterbi_move);
    }
    auto delivered = lanes.add(begin, lanes.all(delete_floor));
    while (lanes.any_greater(deletion = lanes.shift_up(deletion), delivered)) {
      delivered = lanes.max(delivered, deletion);
      WARPSEQ_HMM_UNROLL_BY(MemoryRow::kUnrolled)
      for (int slot = 0; slot < row.depth; ++slot) {
        row.set(slot, kOnward, lanes.add_max(deletion, transition(slot, kDM), row.get(slot, kOnward)));
        deletion = lanes.add(deletion, transition(slot, kDD));
      }
    }
  }
  const int highest = lanes.highest(best);
  if (lanes.leads()) pair.step = step_after_viterbi(model, target, pair, highest);
}

}  // namespace warpseq::hmm::WARPSEQ_HMM_TARGET
