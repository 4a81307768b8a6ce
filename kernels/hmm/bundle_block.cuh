// A block at work on a bundle: where its rows lie, and which thread does what in each phase.
#pragma once

#include "kernels/lanes/hmm_warp.cuh"

#include "kernels/hmm/passes-inl.hpp"

namespace warpseq::hmm::warp {

inline constexpr int kMostTasks = kGpuWidths.bundle_tasks;

/// The plane of a row's match states.
__device__ __forceinline__ int match_plane(int row) { return row % 2 * kStates; }

/// One slot's lanes.
struct alignas(16) Quad {
  float lanes[kQuad];

  __device__ __forceinline__ float& operator[](int lane) { return lanes[lane]; }
  __device__ __forceinline__ float operator[](int lane) const { return lanes[lane]; }
  [[nodiscard]] __device__ __forceinline__ Quad times(float factor) const {
    return {{lanes[0] * factor, lanes[1] * factor, lanes[2] * factor, lanes[3] * factor}};
  }
};

__device__ __forceinline__ Quad read_only(const float* four) {
  return same_bits<Quad>(__ldg(reinterpret_cast<const float4*>(four)));
}

/// For sums that one thread adds to: an atomic does not wait for the old value.
__device__ __forceinline__ void add_later(Quad& sums, const Quad& values) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  atomicAdd(reinterpret_cast<float4*>(&sums), same_bits<float4>(values));
#else
  for (int lane = 0; lane < kQuad; ++lane) atomicAdd(&sums[lane], values[lane]);
#endif
}

/// What the serial phase tells the parallel one of a task's row.
struct alignas(16) Notice {
  uint32_t odds, cells;  ///< where its residue's odds begin in the model's table, and its row in the bundle's matrices
  float flank, factor;
};

/// In the serial phase, the threads with `is_serial` use the lanes of `state`. In the parallel phase a thread is at one
/// slot, whose nodes lead to those of the next; the last slot's lead to the first's, one lane up.
class Block {
 public:
  __device__ __forceinline__ Block(const Round& round, float* memory, bool multihit)
      : bundle(round.bundles[blockIdx.x]),
        depth(round.matrix_of(bundle).depth),
        places(kQuad * depth),
        // Warps of the same number share a scheduler, so the blocks choose different ones.
        is_serial(threadIdx.x / kWarpSize == blockIdx.x * 0x9e3779b1U >> 30 &&
                  static_cast<int>(warp_lane()) < kQuad * bundle.task_count),
        state(round, bundle, serial_lanes(memory), multihit),
        rows_(memory + kLinks * places),
        matrices_(round.cells.data() + bundle.first_cell),
        table_(round.group.transition_odds(round.group.models[state.tasks->model])),
        first_row_(static_cast<uint32_t>(state.view(0).first_row - state.tasks->first_row)),
        teams_(max(threads() / depth, 1)),
        team_(static_cast<int>(threadIdx.x) / depth) {
    for (int place = static_cast<int>(threadIdx.x); place < places; place += threads()) {
      const float* own = table_ + place;
      reinterpret_cast<Quad*>(memory)[place] = {
          {own[kMD * places], own[kDD * places], own[kDM * places], own[kBM * places]}};
    }
    move_to(static_cast<int>(threadIdx.x) % depth);
  }

  __device__ __forceinline__ void fill_rows(float value) const {
    __syncthreads();
    for (int index = static_cast<int>(threadIdx.x); index < bundle.task_count * task_row_size(depth);
         index += threads()) {
      rows_[index] = value;
    }
    __syncthreads();
  }

  /// For the serial threads.
  __device__ __forceinline__ void post(int row, int code, float flank, float factor) const {
    if (QuadLanes::place() != 0) return;
    notices()[state.lanes.own_task] = {static_cast<uint32_t>(code * places), (first_row_ + row) * kStates * places,
                                       flank, factor};
  }

  /// The parallel phase, for the tasks that reach `row`. `load(notice)` reads global memory, for `kTogether` tasks
  /// ahead of `use(task's planes, notice, loaded)`. A shallow model's tasks are shared among teams of threads.
  template <int kTogether, class Load, class Use>
  __device__ __forceinline__ void spread(int row, Load load, Use use) {
    const int tasks = __syncthreads_count(is_serial && row <= state.view(0).length) / kQuad;
    WARPSEQ_HMM_UNROLL_BY(1)
    for (int slot = static_cast<int>(threadIdx.x) - team_ * depth; slot < depth && team_ < teams_; slot += threads()) {
      if (depth > threads()) move_to(slot);
      WARPSEQ_HMM_UNROLL_BY(1)
      for (int first = team_; first < tasks; first += kTogether * teams_) {
        decltype(load(Notice{})) loaded[kTogether] = {};
        WARPSEQ_UNROLL
        for (int index = 0, task = first; index < kTogether; ++index, task += teams_) {
          if (task < tasks) loaded[index] = load(notices()[task]);
        }
        WARPSEQ_UNROLL
        for (int index = 0, task = first; index < kTogether; ++index, task += teams_) {
          if (task < tasks) use(rows_ + task * task_row_size(depth), Notice(notices()[task]), loaded[index]);
        }
      }
    }
    __syncthreads();
  }

  [[nodiscard]] __device__ __forceinline__ int place() const { return place_; }
  [[nodiscard]] __device__ __forceinline__ int next_place() const { return next_place_; }
  [[nodiscard]] __device__ __forceinline__ Slot slot(int lane, float match, float insert, float deletion) const {
    Slot whole{match, insert, deletion};
    WARPSEQ_UNROLL
    for (int which = kMM; which < kTransitions; ++which) whole.transition[which] = transitions_[which][lane];
    return whole;
  }
  [[nodiscard]] __device__ __forceinline__ float next_entry(int lane) const { return transitions_[kBM][lane]; }

  [[nodiscard]] __device__ __forceinline__ Quad& cells(float* planes, int plane) const {
    return quad(planes, plane * plane_size(depth) + place_);
  }
  [[nodiscard]] __device__ __forceinline__ Quad& next_cells(float* planes, int plane) const {
    return quad(planes, plane * plane_size(depth) + next_place_);
  }
  [[nodiscard]] __device__ __forceinline__ Quad& spare_cells(float* planes, int plane) const {
    return quad(planes, plane * plane_size(depth) + places);
  }
  /// In the matrix row that begins at `row`.
  [[nodiscard]] __device__ __forceinline__ Quad& kept(uint32_t row, int which) const {
    return quad(matrices_, row + which * places + place_);
  }
  [[nodiscard]] __device__ __forceinline__ Quad& next_kept(uint32_t row, int which) const {
    return quad(matrices_, row + which * places + next_place_);
  }
  /// Reads from a matrix, and has the row that is `rows` away brought to the cache.
  [[nodiscard]] __device__ __forceinline__ Quad stream_in(const Quad* cells, [[maybe_unused]] int rows) const {
#ifdef __CUDA_ARCH__
    asm volatile("prefetch.global.L2 [%0];" : : "l"(cells + rows * kStates * depth));
#endif
    return *cells;
  }

  /// The next slot's values, each in the lane of the node before it. The very last node gets `after_last`.
  [[nodiscard]] __device__ __forceinline__ Quad from_next(Quad next, float after_last) const {
    return next_place_ > 0 ? next : Quad{{next[1], next[2], next[3], after_last}};
  }
  /// Nothing leaves the very last node, so it can stand before the first.
  [[nodiscard]] __device__ __forceinline__ Quad from_next(Quad next) const { return from_next(next, next[0]); }
  [[nodiscard]] __device__ __forceinline__ Quad to_next(Quad own) const {
    return next_place_ > 0 ? own : Quad{{own[3], own[0], own[1], own[2]}};
  }

  const Bundle bundle;
  const int depth, places;
  const bool is_serial;
  BundleState state;

 private:
  static __device__ __forceinline__ int threads() { return static_cast<int>(blockDim.x); }
  static __device__ __forceinline__ Quad& quad(float* all, uint32_t index) {
    return *reinterpret_cast<Quad*>(all + index);
  }
  static __device__ __forceinline__ Notice* notices() {
    __shared__ Notice all[kMostTasks];
    return all;
  }

  [[nodiscard]] __device__ __forceinline__ QuadLanes serial_lanes(float* memory) const {
    const int task = min(static_cast<int>(warp_lane()) / kQuad, bundle.task_count - 1), lane = QuadLanes::place();
    return {memory + kLinks * places + task * task_row_size(depth) + lane, memory + kLinks * lane, plane_size(depth),
            task, kFullWarp >> (kWarpSize - kQuad * bundle.task_count)};
  }

  __device__ __forceinline__ void move_to(int slot) {
    place_ = kQuad * slot;
    next_place_ = slot + 1 < depth ? place_ + kQuad : 0;
    transitions_[kBM] = from_next(read_only(table_ + kBM * places + next_place_));
    WARPSEQ_UNROLL
    for (int which = kMM; which < kTransitions; ++which)
      transitions_[which] = read_only(table_ + which * places + place_);
  }

  float *const rows_, *const matrices_;
  const float* const table_;
  const uint32_t first_row_;
  const int teams_, team_;
  int place_ = 0, next_place_ = 0;
  Quad transitions_[kTransitions];  ///< with the entries of the next nodes
};

}  // namespace warpseq::hmm::warp
