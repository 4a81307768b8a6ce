// The choices of align/banded.hpp, with a row's neighbouring cells in the lanes. F comes from a running maximum:
//   T(j) = max(H(i - 1, j - 1) + s(i, j), E(i, j))
//   F(j) = max over k <= j of (T(k) + k * extend - open) - j * extend
// The term for j itself never wins, and saves a shift. Every cell that a best path touches gets the same choice as on
// one thread. Bound by the latency of that maximum in a narrow band, and else by the vector pipes.

#include <algorithm>
#include <cstring>

#include "kernels/score/paths.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/score/paths_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace warpseq::score::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// clang-format off
#include "kernels/lanes/score_vectors.inl"
#include "kernels/lanes/score_across.inl"
// clang-format on

/// Where the parts of a task's scratch memory lie.
template <class Lanes>
struct PathLayout {
  using Score = typename Lanes::Score;

  PathBand band;
  size_t stride;    ///< cells of a row, in whole vectors
  size_t row_size;  ///< its H, its E, and a vector of E beyond the band
  size_t query, operations, choices, bytes;

  PathLayout(const Task& task, int detour)
      : band(task, detour),
        stride(round_up(band.width, Lanes::kCount)),
        row_size(2 * stride + Lanes::kCount),
        query(row_size * sizeof(Score) * std::max(1, divide_up(task.rows, band.block_rows))),
        operations(query + round_up((task.rows + stride) * sizeof(Score), 64)),
        choices(operations + band.operations * sizeof(uint32_t)),
        bytes(choices + band.block_rows * stride) {}
};

template <class Lanes>
class BandFiller {
 public:
  using Vector = typename Lanes::Vector;
  using Score = typename Lanes::Score;

  BandFiller(const TracePaths& job, const Task& task)
      : job_(job),
        task_(task),
        layout_(task, job.detour),
        cells_(reinterpret_cast<Score*>(job.scratch.data())),
        query_(reinterpret_cast<Score*>(&job.scratch[layout_.query])),
        choices_(reinterpret_cast<uint8_t*>(job.scratch.data() + layout_.choices)) {
    std::fill_n(query_, task.rows + layout_.stride, kPadding);
    std::copy_n(job.queries + task.query, task.columns, query_ - layout_.band.lowest);
  }

  /// The operations, in the scratch memory; none if the band is too narrow.
  HWY_NOINLINE Span<const uint32_t> trace(int score) {
    const PathBand band = layout_.band;
    const size_t row_size = layout_.row_size, stride = layout_.stride;
    // After the row in work lies the row above each block but the first.
    int block = 0;
    for (fill_block(0); (block + 1) * band.block_rows < task_.rows; fill_block(block)) {
      std::copy_n(cells_, row_size, cells_ + ++block * row_size);
    }
    if (cells_[task_.columns - task_.rows - band.lowest] != score) return {};
    const auto choice_at = [&](int row, int column) {
      if (row < block * band.block_rows) {
        if (--block > 0) std::copy_n(cells_ + block * row_size, row_size, cells_);
        fill_block(block);
      }
      return choices_[(row - block * band.block_rows) * stride + column - row - band.lowest];
    };
    auto* const end = reinterpret_cast<uint32_t*>(choices_);
    return {align::BandedAlignment::trace(task_.rows, task_.columns, end, choice_at), end};
  }

 private:
  static constexpr int kFloor = kLowest<Score>;

  void start() const {
    const GapCost gap = job_.scheme.gap;
    std::fill_n(cells_, layout_.row_size, kFloor);
    for (int cell = -layout_.band.lowest; cell < layout_.band.width; ++cell) {
      const int length = cell + layout_.band.lowest, h = length == 0 ? 0 : std::max(-gap.of(length), kFloor);
      cells_[cell] = static_cast<Score>(h);
      cells_[layout_.stride + cell] = static_cast<Score>(h - gap.of(1));
    }
  }

  HWY_NOINLINE void fill_block(int block) const {
    static const AcrossLanes<Lanes> shared;
    const AcrossLanes<Lanes> across = shared;
    const typename Lanes::Tag tag;
    const hn::Rebind<uint8_t, typename Lanes::Tag> bytes;
    const GapCost gap = job_.scheme.gap;
    const Vector open = Lanes::splat(-gap.open), extend = Lanes::splat(-gap.extend), floor = Lanes::splat(kFloor);
    const Vector ramp = hn::Mul(hn::Iota(tag, 0), Lanes::splat(gap.extend)), opening = Lanes::add(ramp, open);
    const Vector crossing = Lanes::splat(-gap.extend * Lanes::kCount);
    const auto flag = [](typename Lanes::Mask mask, int value)
                          HWY_ATTR { return hn::IfThenElseZero(mask, Lanes::splat(value)); };
    const PathBand band = layout_.band;
    const int stride = static_cast<int>(layout_.stride), columns = task_.columns;
    const auto beyond = hn::Not(hn::FirstN(tag, band.width - (stride - Lanes::kCount)));
    const int8_t* const matrix = job_.scheme.matrix;
    const uint8_t* const target = job_.targets + task_.target;
    Score *const h_row = cells_, *const e_row = cells_ + stride;
    const Score* const query = query_;
    uint8_t* choices = choices_;
    if (block == 0) start();

    const int end_row = std::min((block + 1) * band.block_rows, task_.rows);
    for (int row = block * band.block_rows; row < end_row; ++row, choices += stride) {
      // The border before the first column is a deletion from the corner, and is filled like any cell.
      const int offset = row + band.lowest, first = std::max(0, -offset - 1) & -Lanes::kCount;
      const int last = std::min(band.width, columns - offset);
      // A copy, which no store can change, stays in a register.
      int8_t gains[kCodes];
      std::memcpy(gains, matrix + ptrdiff_t{target[row]} * kCodes, kCodes);
      Vector brought = floor;
      for (int cell = first; cell < last; cell += Lanes::kCount) {
        const Vector matched =
            Lanes::add(hn::Load(tag, h_row + cell), across.look_up(gains, hn::LoadU(tag, query + row + cell)));
        const Vector deleted = hn::LoadU(tag, e_row + cell + 1), t = Lanes::max3(matched, deleted, floor);
        const Vector leaving = Lanes::max(across.running_max(Lanes::add(t, opening)), brought);
        const Vector inserted = hn::Sub(leaving, ramp);
        const Vector h = Lanes::max(t, inserted), opened = Lanes::add(h, open);
        brought = Lanes::add(across.last(leaving), crossing);
        Vector e = Lanes::add(Lanes::max(deleted, opened), extend);
        if (cell + Lanes::kCount == stride) e = Lanes::select(beyond, floor, e);
        hn::Store(h, tag, h_row + cell);
        hn::Store(e, tag, e_row + cell);
        const Vector gap_code =
            Lanes::select(Lanes::equal(h, deleted), Lanes::splat(align::kDeletion), Lanes::splat(align::kInsertion));
        const Vector goes_on = hn::Or(flag(Lanes::greater(deleted, opened), align::BandedAlignment::kDeletionGoesOn),
                                      flag(Lanes::greater(inserted, opened), align::BandedAlignment::kInsertionGoesOn));
        const Vector choice = hn::Or(hn::IfThenZeroElse(Lanes::equal(h, matched), gap_code), goes_on);
        hn::StoreU(hn::DemoteTo(bytes, choice), bytes, choices + cell);
      }
    }
  }

  const TracePaths& job_;
  Task task_;
  PathLayout<Lanes> layout_;
  Score *cells_, *query_;  ///< cell c of row i has the code `query_[i + c]`
  uint8_t* choices_;
};

using WideVectors = VectorsOf<int32_t>;

/// Scores that fall to the floor are raised to it, which does no harm if no path from there can reach the score.
bool fits_16_bits(const Scheme& scheme, const PathTask& path) {
  constexpr int kRoom = 32'767 + kLowest<int16_t>;
  const int most_gain = std::min(path.task.rows, path.task.columns) * std::max(scheme.highest, 0);
  return scheme.gap.of(2 * ScoreVectors::kCount + 1) < kRoom && most_gain < -kLowest<int16_t> &&
         kLowest<int16_t> + most_gain + scheme.gap.open < path.score;
}

int diagonal_score(const TracePaths& job, const Task& task) {
  const uint8_t *const query = job.queries + task.query, *const target = job.targets + task.target;
  int sum = 0;
  for (int place = 0; place < task.rows; ++place) sum += job.scheme.matrix[target[place] * kCodes + query[place]];
  return sum;
}

void trace_all(const TracePaths& job) {
  for (size_t index = 0; index < job.tasks.size(); ++index) {
    const auto& [task, score] = job.tasks[index];
    const uint32_t all_matched = static_cast<uint32_t>(task.rows) << 4 | align::kMatch;
    Span<const uint32_t> found;
    if (job.detour == 0 && task.rows == task.columns) {
      if (diagonal_score(job, task) == score) found = {&all_matched, 1};
    } else {
      found = fits_16_bits(job.scheme, job.tasks[index]) ? BandFiller<ScoreVectors>(job, task).trace(score)
                                                         : BandFiller<WideVectors>(job, task).trace(score);
    }
    const auto count = static_cast<uint32_t>(found.size());
    job.paths[index] = {atomic_add(job.operation_count, count), count};
    std::ranges::copy(found, job.operations.data() + job.paths[index].first);
  }
}

size_t band_bytes(const TracePaths& job) {
  size_t bytes = 0;
  for (const PathTask& path : job.tasks) {
    bytes = std::max(bytes, fits_16_bits(job.scheme, path) ? PathLayout<ScoreVectors>(path.task, job.detour).bytes
                                                           : PathLayout<WideVectors>(path.task, job.detour).bytes);
  }
  return bytes;
}

}  // namespace warpseq::score::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpseq::score {

HWY_EXPORT(trace_all);
HWY_EXPORT(band_bytes);

size_t cpu_scratch_bytes(const TracePaths& job) { return HWY_DYNAMIC_DISPATCH(band_bytes)(job); }
void run_cpu(const TracePaths& job) { HWY_DYNAMIC_DISPATCH(trace_all)(job); }

}  // namespace warpseq::score
#endif
