// The Viterbi filter's recurrence in the form that suits a GPU, which has no saturating sum of 16-bit pairs.
//
// Scores count from a floor below every fresh entry, and a cell stops at that floor, where it can never matter. So no
// sum of a cell and a transition can wrap. The insert state holds its way onward, and the next node's entry with it:
//   M(i,k) = max(onward(i-1,k-1) + match(k, x_i), 0)           D(i,k+1) = max(M + MD, D + DD, 0)
//   onward(i,k) = max(M + MM, I, D + DM)                       I(i+1,k) = max(M + MI + IM, I + II, B + BM(k+1))
// The row and its transitions are in registers. Bound by the integer pipe, at 6.5 maxima for two cells.
#pragma once

#include "kernels/hmm/filters.hpp"
#include "kernels/lanes/hmm_warp.cuh"

namespace warpseq::hmm::warp {

template <int kDepth>
class QuickViterbi {
 public:
  /// Leaves the pair waiting if its scores do not fit this range, which is rare.
  __device__ __forceinline__ void run(const Viterbi& job, Pair& pair) {
    const Model& model = job.group.models[pair.model];
    if (model.lowest_entry < -kFloorBelowBegin) return;
    const Target& target = job.set.targets[pair.target];
    const int floor = kWordBase + target.viterbi_move - kFloorBelowBegin;
    load(Lanes::own(job.group.transition_words(model)));
    const int16_t* match_words = Lanes::own(job.group.match_words(model));
    const uint8_t *codes = job.set.codes_of(target), *end = codes + target.length;
    int to_beat = kWordBase + kWordExitCost - floor;
    Vector best = 0, bar = Lanes::all(to_beat),
           delete_floor = Lanes::all(kFloorBelowBegin + min(model.delete_floor, 0));
    // Scores are fetched a row ahead, and codes two.
    const auto scores_of = [&](uint32_t code) { return match_words + code * (kDepth * Lanes::count()); };
    const int16_t* first_scores = scores_of(__ldg(codes));
    WARPSEQ_UNROLL
    for (int index = 0; index < kDepth; ++index)
      slots_[index].score = Lanes::table(first_scores + index * Lanes::count());
    for (uint32_t code = __ldg(codes + 1); codes != end;) {
      const int16_t* next_scores = scores_of(code);
      code = __ldg(++codes + 1);
      advance(next_scores, best, delete_floor);
      if (!Lanes::any_greater(best, bar)) continue;
      const int highest = Lanes::highest(best);
      if (step_after_viterbi(model, target, pair, highest + floor) == Step::forward) break;
      if (highest > kWordHighest - kHighestMatch) return;
      raise_begin(Lanes::all(highest - to_beat), delete_floor);
      bar = Lanes::all(to_beat = highest);
    }
    const int highest = Lanes::highest(best);
    if (Lanes::leads() && highest > 0) pair.step = step_after_viterbi(model, target, pair, highest + floor);
  }

 private:
  using Lanes = WordLanes;
  using Vector = Lanes::Vector;

  static constexpr int kFloorBelowBegin = 16'000;
  /// Above the score of a chance of 1.5 for the rarest residue.
  static constexpr int kHighestMatch = 4'000;

  struct Slot {
    Vector match_match, match_insert, insert_insert, match_delete, delete_delete, delete_match;
    Vector next_entry;
    Vector from_below;  ///< of a deletion that enters the lane, through this slot and onward
    Vector onward, insert, score;
  };

  __device__ __forceinline__ void load(const int16_t* words) {
    const auto word = [&](int slot, int which) {
      return Lanes::table(words + (slot * kTransitions + which) * Lanes::count());
    };
    const auto entry = [&](int slot) { return __viaddmax_s16x2(word(slot, kBM), Lanes::all(kFloorBelowBegin), 0); };
    through_lane_ = 0;
    WARPSEQ_UNROLL
    for (int index = 0; index < kDepth; ++index) {
      // Nothing leaves the last slot of all, so it can hold the first node's entry.
      const Vector next_entry = index + 1 < kDepth ? entry(index + 1) : Lanes::rotate_down(entry(0));
      slots_[index] = {word(index, kMM), Lanes::add(word(index, kMI), word(index, kIM)),
                       word(index, kII), word(index, kMD),
                       word(index, kDD), word(index, kDM),
                       next_entry,       Lanes::add(through_lane_, word(index, kDM)),
                       next_entry,       next_entry};
      through_lane_ = Lanes::add(through_lane_, word(index, kDD));
    }
  }

  /// Deletions are carried on from lane to lane only while they could better a fresh entry.
  __device__ __forceinline__ void advance(const int16_t* next_scores, Vector& best, Vector delete_floor) {
    Vector diagonal = Lanes::rotate_up(slots_[kDepth - 1].onward), deletion = 0;
    WARPSEQ_UNROLL
    for (int index = 0; index < kDepth; ++index) {
      Slot& slot = slots_[index];
      const Vector match = __viaddmax_s16x2(diagonal, slot.score, 0);
      slot.score = Lanes::table(next_scores + index * Lanes::count());
      const Vector opened = __vadd2(match, slot.match_delete);
      best = Lanes::max(best, match);
      diagonal = slot.onward;
      slot.onward = __viaddmax_s16x2(match, slot.match_match, slot.insert);
      slot.insert =
          __vimax3_s16x2(__vadd2(match, slot.match_insert), __vadd2(slot.insert, slot.insert_insert), slot.next_entry);
      if (index > 0) slot.onward = __viaddmax_s16x2(deletion, slot.delete_match, slot.onward);
      deletion = index > 0 ? __viaddmax_s16x2_relu(deletion, slot.delete_delete, opened) : Lanes::max(opened, 0);
    }
    Vector entering = Lanes::rotate_up(deletion);
    deletion = Lanes::max(deletion, delete_floor);
    for (Vector further;
         __any_sync(kFullWarp, (further = __viaddmax_s16x2(entering, through_lane_, deletion)) != deletion);) {
      deletion = further;
      entering = Lanes::rotate_up(deletion);
    }
    WARPSEQ_UNROLL
    for (Slot& slot : slots_) slot.onward = __viaddmax_s16x2(entering, slot.from_below, slot.onward);
  }

  __device__ __forceinline__ void raise_begin(Vector rise, Vector& delete_floor) {
    delete_floor = __vadd2(delete_floor, rise);
    WARPSEQ_UNROLL
    for (Slot& slot : slots_) {
      slot.next_entry = __vadd2(slot.next_entry, rise);
      slot.onward = Lanes::max(slot.onward, slot.next_entry);
      slot.insert = Lanes::max(slot.insert, slot.next_entry);
    }
  }

  Slot slots_[kDepth];
  Vector through_lane_;
};

}  // namespace warpseq::hmm::warp
