// The jobs of the float passes. A task is a model against a stretch of a target, and takes four lanes. A bundle is
// the tasks of one model that fill a vector or a warp together.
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
  uint64_t first_spill = 0;  ///< of its working rows, if a GPU's shared memory cannot hold them
};

enum State { kMatch, kInsert, kDelete, kStates };

/// The floats of a task's working row in one lane: an odd number, so that threads fall on different banks.
WARPSEQ_INLINE int lane_row_size(int depth) { return (kStates * depth) | 1; }
/// The shared memory for the working rows of one bundle on a GPU, in floats.
inline constexpr int kSharedRowSize = 6144;
/// How many tasks of that depth it holds.
WARPSEQ_INLINE int tasks_in_shared(int depth) { return kSharedRowSize / (kQuad * lane_row_size(depth)); }

/// A bundle's whole matrix: [row][slot][state][task][lane].
struct Matrix {
  float* cells;
  int depth;
  int width;

  [[nodiscard]] WARPSEQ_INLINE float* row(int index) const { return cells + size_t{kStates} * index * depth * width; }
  [[nodiscard]] WARPSEQ_INLINE unsigned offset(int slot, int state) const { return (slot * kStates + state) * width; }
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
  Span<float> spill;   ///< working rows
  Span<float> scores;  ///< Forward's, in nats, for each task
  Span<Flanks> forward, backward;
  Span<float> cells;

  [[nodiscard]] WARPSEQ_INLINE Matrix matrix_of(const Bundle& bundle) const {
    return {cells.data() + bundle.first_cell, group.models[tasks[bundle.first_task].model].quad_depth,
            kQuad * bundle.task_count};
  }
  /// The same, moved on so that a task's lanes come first.
  [[nodiscard]] WARPSEQ_INLINE Matrix matrix_of_task(size_t task) const {
    const Bundle& bundle = bundles[tasks[task].bundle];
    Matrix matrix = matrix_of(bundle);
    matrix.cells += kQuad * (task - bundle.first_task);
    return matrix;
  }
  [[nodiscard]] WARPSEQ_INLINE const uint8_t* codes_of(const Task& task) const {
    return set.codes_of(set.targets[task.target]) + task.start;
  }
  [[nodiscard]] WARPSEQ_INLINE LengthModel length_model(const Task& task, bool multihit) const {
    return {set.targets[task.target].length, multihit};
  }
};

/// Multihit Forward, into `scores`, and into `forward` and `cells` if the round has them. With `backward`, Backward
/// follows.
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

/// How the best alignment reaches a cell; summed, they replace the delete state in an envelope's matrix.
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
