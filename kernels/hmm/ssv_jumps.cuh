// SSV's rows as threaded code, for a warp that keeps the gains of the commonest residues in registers.
//
// Code cannot index registers, but a warp's residue is the same in all its threads, so it can jump to a row that was
// compiled for that residue. Each case ends in a jump of its own, whose address is fetched during the arithmetic. C++
// cannot say that, so for Hopper and later `Diagonals::advance` stands here again in PTX.
#pragma once

#include "kernels/hmm/model.hpp"

namespace warpseq::hmm::jumps {

/// How many residues have their gains in registers. More would leave too few warps.
inline constexpr int kHeld = 5;
/// A step is a row of a held residue, or a row whose gains are in shared memory, or one of each. Its lowest byte is the
/// held residue's rank, or `kHeld` for none, plus `kLoads` with the other row. The next byte is that row's place.
/// Longer steps would overflow the instruction cache.
inline constexpr int kLoads = kHeld + 1;
/// The step of no rows ends a walk.
inline constexpr int kEnd = kHeld;
inline constexpr int kRowBytes = 2048;
static_assert(kStripDepth == 16);

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900

// clang-format off
#define SSV_EACH_HELD(each, with) each(0, with) each(1, with) each(2, with) each(3, with) each(4, with)

#define SSV_TWO_SLOTS(gain, best, high, low, lower)                                                    \
  "add.sat.f16x2 cell" #high ", cell" #low ", " gain #high "; add.sat.f16x2 cell" #low ", " #lower ", " gain #low ";" \
  "max.s16x2 " #best ", " #best ", cell" #high "; max.s16x2 " #best ", " #best ", cell" #low ";"
#define SSV_ROW(gain, exchange)                                                                        \
  "shfl.sync.idx.b32 entering, cell15, below, 31, -1; prmt.b32 entering, entering, cell15, 0x5432;" exchange \
  SSV_TWO_SLOTS(gain, best, 15, 14, cell13) SSV_TWO_SLOTS(gain, best_too, 13, 12, cell11)              \
  SSV_TWO_SLOTS(gain, best, 11, 10, cell9) SSV_TWO_SLOTS(gain, best_too, 9, 8, cell7)                  \
  SSV_TWO_SLOTS(gain, best, 7, 6, cell5) SSV_TWO_SLOTS(gain, best_too, 5, 4, cell3)                    \
  SSV_TWO_SLOTS(gain, best, 3, 2, cell1) SSV_TWO_SLOTS(gain, best_too, 1, 0, entering)
#define SSV_LOADED_ROW(exchange)                                                                       \
  "prmt.b32 place, step, 0, 0x4441; mad.lo.u32 place, place, 2048, others;"                            \
  "ld.shared.v4.b32 {loaded12, loaded13, loaded14, loaded15}, [place + 1536];"                         \
  "ld.shared.v4.b32 {loaded8, loaded9, loaded10, loaded11}, [place + 1024];"                           \
  "ld.shared.v4.b32 {loaded4, loaded5, loaded6, loaded7}, [place + 512];"                              \
  "ld.shared.v4.b32 {loaded0, loaded1, loaded2, loaded3}, [place];" SSV_ROW("loaded", exchange)
#define SSV_EXCHANGE                                                                                   \
  "shfl.sync.idx.b32 incoming, boundaries, row, 31, -1; @leads st.global.b16 [outgoing], entering;"    \
  "@leads prmt.b32 entering, entering, incoming, 0x3254; add.u64 outgoing, outgoing, 2; add.u32 row, row, 1;"

#define SSV_FETCH(rows) "mov.b32 step, next; add.u32 lane, lane, " #rows "; shfl.sync.idx.b32 next, steps, lane, 31, -1;"
#define SSV_JUMP "and.b32 which, next, 255; brx.idx.uni which, cases;\n"
#define SSV_LABEL(held, kind) kind #held ","
#define SSV_CASES(held, exchange)                                                                      \
  "alone" #held ":" SSV_FETCH(1) SSV_ROW("held" #held "_", exchange) SSV_JUMP                          \
  "both" #held ":" SSV_FETCH(2) SSV_ROW("held" #held "_", exchange) SSV_LOADED_ROW(exchange) SSV_JUMP
#define SSV_WALK(exchange)                                                                             \
  "{ .reg .b32 steps, step, next, which, lane, row, below, others, place, entering, boundaries, incoming, loaded<16>;" \
  ".reg .b64 outgoing; .reg .pred leads;"                                                              \
  "cases: .branchtargets " SSV_EACH_HELD(SSV_LABEL, "alone") "end," SSV_EACH_HELD(SSV_LABEL, "both") "load;" \
  "mov.b32 steps, %0; mov.b32 below, %1; mov.b32 others, %2; mov.b32 boundaries, %3; mov.b64 outgoing, %4;" \
  "setp.eq.u32 leads, below, 31; mov.b32 lane, 0; mov.b32 row, 0; shfl.sync.idx.b32 next, steps, 0, 31, -1;" SSV_JUMP \
  SSV_EACH_HELD(SSV_CASES, exchange) "load:" SSV_FETCH(1) SSV_LOADED_ROW(exchange) SSV_JUMP "end: }"
#define SSV_DECLARE(held, unused) ".reg .b32 held" #held "_<16>;"
// clang-format on

/// Its state is in PTX registers of the kernel's scope, so a kernel has one.
template <bool kChained>
class Walker {
 public:
  /// `gains(rank, part)` gives this thread's gains, and `others` has those from rank `kHeld` on.
  template <class Gains>
  __device__ __forceinline__ Walker(Gains gains, const uint4* others)
      : others_(static_cast<uint32_t>(__cvta_generic_to_shared(others))) {
    asm volatile(".reg .b32 cell<16>, best, best_too;" SSV_EACH_HELD(SSV_DECLARE, ));
    hold(gains);
  }

  template <int kSlot = 0>
  __device__ __forceinline__ void start() {
    asm volatile("mov.b32 cell%0, 0;" : : "n"(kSlot));
    if constexpr (kSlot == 0) asm volatile("mov.b32 best, 0; mov.b32 best_too, 0;");
    if constexpr (kSlot + 1 < kStripDepth) start<kSlot + 1>();
  }

  /// Each thread gives the step that would start at its row, and the diagonal that enters the strip there.
  __device__ __forceinline__ void walk(uint32_t steps, uint32_t boundaries, uint16_t* outgoing) {
    const uint32_t below = (warp_lane() - 1) % kWarpSize;
    __syncwarp();
    if constexpr (kChained) {
      asm volatile(SSV_WALK(SSV_EXCHANGE)::"r"(steps), "r"(below), "r"(others_), "r"(boundaries),
                   "l"(__cvta_generic_to_global(outgoing))
                   : "memory");
    } else {
      asm volatile(SSV_WALK("")::"r"(steps), "r"(below), "r"(others_), "n"(0), "n"(0));
    }
  }

  __device__ __forceinline__ uint32_t highest() {
    uint32_t best;
    asm volatile("max.s16x2 %0, best, best_too;" : "=r"(best));
    return best;
  }

 private:
  template <int kRank = 0, int kSlot = 0, class Gains>
  __device__ __forceinline__ void hold(Gains gains) {
    const uint4 four = gains(kRank, kSlot / 4);
    asm volatile("mov.b32 held%4_%5, %0; mov.b32 held%4_%6, %1; mov.b32 held%4_%7, %2; mov.b32 held%4_%8, %3;"
                 :
                 : "r"(four.x), "r"(four.y), "r"(four.z), "r"(four.w), "n"(kRank), "n"(kSlot), "n"(kSlot + 1),
                   "n"(kSlot + 2), "n"(kSlot + 3));
    if constexpr (kSlot + 4 < kStripDepth) {
      hold<kRank, kSlot + 4>(gains);
    } else if constexpr (kRank + 1 < kHeld) {
      hold<kRank + 1>(gains);
    }
  }

  uint32_t others_;
};

#endif

}  // namespace warpseq::hmm::jumps
