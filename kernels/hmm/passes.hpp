// The jobs of the float passes. A task is a model against a stretch of a target, and takes four lanes. A bundle is
// the tasks of one model that fill a vector or a block together.
#pragma once

#include "kernels/hmm/model.hpp"

namespace warpseq::hmm {

struct Task {
  uint32_t model = 0, target = 0;
  int start = 0;  ///< how many residues of the target come before the stretch
  int length = 0;
  uint32_t origin = 0;  ///< the caller's number for it
  uint32_t bundle = 0;
  uint64_t first_row = 0;   ///< in the arrays that have `length` + 1 rows for each task
  uint64_t first_bias = 0;  ///< where the composition scores of its whole target begin
};

struct Bundle {
  uint32_t first_task = 0;
  int task_count = 0;  ///< the first is the longest
  uint64_t first_cell = 0;
};

enum State { kMatch, kInsert, kDelete, kStates };

/// A GPU's working row has a plane for each state, and a second one for the match states.
inline constexpr int kPlanes = kStates + 1;
/// How many of each node's transitions a GPU keeps beside the working rows.
inline constexpr int kLinks = 4;
/// In floats. A plane ends in a slot that stands for the node after the last.
WARPSEQ_INLINE int plane_size(int depth) { return kQuad * (depth + 1); }
/// The same, such that the tasks' lanes fall on different banks.
WARPSEQ_INLINE int task_row_size(int depth) { return round_up(kPlanes * plane_size(depth), 32) + kQuad; }
/// The floats of a bundle's working rows.
inline size_t rows_size(const Widths& widths, int depth, int tasks) {
  if (!widths.on_gpu) return size_t{kStates} * kQuad * depth * widths.bundle_tasks;
  return size_t{kLinks} * kQuad * depth + static_cast<size_t>(tasks) * task_row_size(depth);
}
/// Four blocks of this size share one of Hopper's multiprocessors.
inline constexpr size_t kUsualRowsSize = 13'800;
inline bool rows_fit_shared(Stream stream, size_t size) {
  return size * sizeof(float) + 1024 <= stream.max_shared_bytes;
}

/// On a CPU a bundle's whole matrix, [row][slot][state][task][lane]. On a GPU a task's, [row][state][slot][lane].
struct Matrix {
  float* cells;
  int depth;
  int width;

  [[nodiscard]] WARPSEQ_INLINE float* row(int index) const { return cells + size_t{kStates} * index * depth * width; }
  [[nodiscard]] WARPSEQ_INLINE unsigned offset(int slot, int state) const {
    return WARPSEQ_ON_GPU ? (state * depth + slot) * kQuad : (slot * kStates + state) * width;
  }
};

/// The states around the model at one row, and the factor by which that row was scaled down.
struct Flanks {
  float n, j, c, b, e, scale;
};

/// The chances of the flanking states' transitions, which depend on the whole target's length.
struct LengthModel {
  float move, loop, exit_to_c, exit_to_j;

  WARPSEQ_INLINE LengthModel(int length, bool multihit) {
    const float ways = multihit ? 3.0F : 2.0F;
    move = ways / (static_cast<float>(length) + ways);
    loop = 1 - move;
    exit_to_c = multihit ? 0.5F : 1.0F;
    exit_to_j = 1 - exit_to_c;
  }
};

/// Some bundles and their memory. Each job says which of the arrays it needs.
struct Round {
  Models group;
  Targets set;
  Span<const Task> tasks;
  Span<const Bundle> bundles;
  size_t rows_size = 0;  ///< the greatest among the bundles
  Span<float> rows;      ///< working rows: one bundle's on a CPU, and on a GPU each one's unless they fit shared memory
  Span<float> scores;    ///< Forward's, in nats, for each task
  Span<Flanks> forward, backward;
  Span<float> cells;

  [[nodiscard]] WARPSEQ_INLINE Matrix matrix_of(const Bundle& bundle) const {
    return {cells.data() + bundle.first_cell, group.models[tasks[bundle.first_task].model].quad_depth,
            kQuad * bundle.task_count};
  }
  /// A task's part of it.
  [[nodiscard]] WARPSEQ_INLINE Matrix matrix_of_task(size_t task) const {
    const Bundle& bundle = bundles[tasks[task].bundle];
    const Matrix whole = matrix_of(bundle);
    if (!WARPSEQ_ON_GPU) return {whole.cells + kQuad * (task - bundle.first_task), whole.depth, whole.width};
    const auto rows_before = static_cast<int>(tasks[task].first_row - tasks[bundle.first_task].first_row);
    return {Matrix{whole.cells, whole.depth, kQuad}.row(rows_before), whole.depth, kQuad};
  }
  [[nodiscard]] WARPSEQ_INLINE const uint8_t* codes_of(const Task& task) const {
    return set.codes_of(set.targets[task.target]) + task.start;
  }
  [[nodiscard]] WARPSEQ_INLINE LengthModel length_model(const Task& task, bool multihit) const {
    return {set.targets[task.target].length, multihit};
  }
};

/// Multihit Forward, into `scores`, and into `forward` and `cells` if the round has them. With `backward` instead
/// of `cells`, Backward follows.
struct ForwardBackward {
  Round round;
};

/// Posterior probabilities at one row of an envelope.
struct RowPosteriors {
  float factor;  ///< turns Forward times Backward into a probability
  float n, c;
};

/// What `DecodeEnvelopes` finds for a task.
struct Decoded {
  bool valid;  ///< false if the probabilities overflowed
  float flank_usage;
  float accuracy;  ///< the expected number of residues that the alignment places correctly
  int last_row, last_node;
  float odds[kResidues];  ///< of the envelope's own composition
};

/// How the best alignment reaches a cell; summed, they replace the delete state in an envelope's matrix. A
/// GPU keeps the way into a match state with the node before it.
enum Way { kFromMatch, kFromInsert, kFromDelete, kFromBegin, kInsertExtends = 4, kDeleteAboveExtends = 8 };

/// Unihit Forward and Backward, posterior decoding, composition, and the fill of the optimal-accuracy alignment.
struct DecodeEnvelopes {
  Round round;
  Span<RowPosteriors> posteriors;
  Span<Decoded> decoded;
};

/// Fills `rows` from an envelope's flanks, and returns the first fields of its result.
WARPSEQ_HD inline void decode_flanks(const Flanks* forward, const Flanks* backward, int length, float loop,
                                     RowPosteriors* rows, Decoded& decoded) {
  float inverse = 1 / backward[0].n, n_usage = 0, c_usage = 0;
  for (int row = 1; row <= length; ++row) {
    const RowPosteriors here{inverse * forward[row].scale, forward[row - 1].n * backward[row].n * loop * inverse,
                             forward[row - 1].c * backward[row].c * loop * inverse};
    inverse *= forward[row].scale / backward[row].scale;
    rows[row] = here;
    n_usage += here.n;
    c_usage += here.c;
  }
  const float share = 1 / static_cast<float>(length);
  decoded.valid = inverse < kInfinity;
  decoded.flank_usage = n_usage * share + c_usage * share;
}

void run_cpu(const ForwardBackward& job);
void run_gpu(Stream stream, const ForwardBackward& job);
void run_cpu(const DecodeEnvelopes& job);
void run_gpu(Stream stream, const DecodeEnvelopes& job);

}  // namespace warpseq::hmm
