// Each byte of a vector has a target of its own. A tile holds a few of the targets' positions, with their scores
// against every letter, and the queries' residues are its rows. Bound by the vector pipes: 9 operations a cell.

#include <algorithm>
#include <numeric>
#include <utility>

#include "kernels/score/scan.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/score/scan_cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace warpseq::score::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// clang-format off
#include "kernels/lanes/score_vectors.inl"
#include "kernels/align/affine.inl"
#include "kernels/score/scan_tile.inl"
// clang-format on

using Lanes = ByteVectors;
using Vector = Lanes::Vector;

/// The queries that share a tile's profile have at most this many residues, unless there is only one.
constexpr int kSharedRows = 2048;
constexpr size_t kSharedQueries = 64;

class Scanner {
 public:
  explicit Scanner(const Scan& job) : job_(job) {
    for (int query = 0; query < kCodes; ++query) {
      for (int target = 0; target < kCodes; ++target)
        by_query_[query][target] = job.scheme.matrix[target * kCodes + query];
    }
  }

  void scan_all() const {
    for (size_t first = 0, last = 0; first < job_.queries.size(); first = last) {
      int rows = job_.queries[last++].length;
      while (last < std::min(job_.queries.size(), first + kSharedQueries) &&
             rows + job_.queries[last].length <= kSharedRows) {
        rows += job_.queries[last++].length;
      }
      for (size_t target = 0; target < job_.targets.size(); target += Lanes::kCount) {
        size_t targets[Lanes::kCount];
        std::iota(targets, targets + Lanes::kCount, target);
        scan(first, last - first, {targets, std::min<size_t>(Lanes::kCount, job_.targets.size() - target)});
      }
    }
  }

  void scan_passed() const {
    for (size_t query = 0; query < job_.queries.size(); ++query) {
      size_t targets[Lanes::kCount], count = 0;
      for (size_t target = 0; target < job_.targets.size(); ++target) {
        uint32_t& score = job_.score(query, target);
        if (job_.queries[query].passes(job_.targets[target], score)) targets[count++] = target;
        score = 0;
        if (count == Lanes::kCount || (count > 0 && target + 1 == job_.targets.size())) {
          scan(query, 1, {targets, std::exchange(count, 0)});
        }
      }
    }
  }

 private:
  static HWY_INLINE Vector floor() { return Lanes::splat(Lanes::kFloor); }

  template <int kColumns>
  HWY_INLINE void make_profile(Span<const size_t> targets, int first_column,
                               Vector (&profile)[kCodes][kColumns]) const {
    const Lanes::Tag tag;
    HWY_ALIGN int8_t codes[kColumns][Lanes::kCount];
    std::fill_n(&codes[0][0], sizeof(codes), kPadding);
    for (size_t lane = 0; lane < targets.size(); ++lane) {
      const Entry target = job_.targets[targets[lane]];
      const uint8_t* const residues = job_.target_codes + target.start;
      for (int j = 0; j < std::min(kColumns, target.length - first_column); ++j) {
        codes[j][lane] = static_cast<int8_t>(residues[first_column + j]);
      }
    }
    for (int j = 0; j < kColumns; ++j) {
      const Vector code = hn::Load(tag, codes[j]), place = hn::And(code, Lanes::splat(15));
      const Lanes::Mask upper = Lanes::greater(code, Lanes::splat(15));
      for (int letter = 0; letter < job_.scheme.letters; ++letter) {
        profile[letter][j] =
            Lanes::select(upper, hn::TableLookupBytes(hn::LoadDup128(tag, by_query_[letter] + 16), place),
                          hn::TableLookupBytes(hn::LoadDup128(tag, by_query_[letter]), place));
      }
      profile[kPadding][j] = Lanes::splat(-1);
    }
  }

  /// The first of `targets` is the longest.
  HWY_NOINLINE void scan(size_t first_query, size_t query_count, Span<const size_t> targets) const {
    constexpr int kRegisters = HWY_TARGET <= HWY_AVX3 ? 32 : 16;
    constexpr int kColumns = kRegisters / 4, kPerRow = 2;
    const AffineRecurrence<Lanes> recurrence(job_.scheme.gap, job_.scheme.gap, Lanes::kFloor);
    const Span<const Entry> queries = job_.queries.subspan(first_query, query_count);
    Vector profile[kCodes][kColumns], bests[kSharedQueries];
    auto* const boundaries = reinterpret_cast<Vector*>(job_.scratch.data());
    size_t rows = 0;
    for (const Entry& query : queries) rows += query.length;
    for (size_t place = 0; place < rows * kPerRow; ++place) boundaries[place] = floor();
    for (size_t query = 0; query < query_count; ++query) bests[query] = floor();

    for (int column = 0; column < job_.targets[targets[0]].length; column += kColumns) {
      make_profile(targets, column, profile);
      Vector* boundary = boundaries;
      for (size_t query = 0; query < query_count; ++query) {
        ScanTile<Lanes, kColumns> tile(recurrence);
        Vector best = bests[query];
        for (const uint8_t code : Span<const uint8_t>(job_.query_codes + queries[query].start, queries[query].length)) {
          Vector f = boundary[1];
          const Vector* const gains = profile[code];
          tile.advance([gains](int j) { return gains[j]; }, boundary[0], f, best);
          boundary[0] = tile.h[kColumns - 1];
          boundary[1] = f;
          boundary += kPerRow;
        }
        bests[query] = best;
      }
    }
    for (size_t query = 0; query < query_count; ++query) {
      int8_t scores[Lanes::kCount];
      Lanes::store(bests[query], scores);
      for (size_t lane = 0; lane < targets.size(); ++lane) {
        job_.score(first_query + query, targets[lane]) = scores[lane] - Lanes::kFloor;
      }
    }
  }

  const Scan& job_;
  HWY_ALIGN int8_t by_query_[kCodes][kCodes];
};

void scan(const Scan& job) {
  const Scanner scanner(job);
  job.only_passed ? scanner.scan_passed() : scanner.scan_all();
}

size_t boundary_bytes(const Scan& job) { return 2 * sizeof(Vector) * std::max(job.longest_query, kSharedRows); }

}  // namespace warpseq::score::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpseq::score {

HWY_EXPORT(scan);
HWY_EXPORT(boundary_bytes);

size_t cpu_scratch_bytes(const Scan& job) { return HWY_DYNAMIC_DISPATCH(boundary_bytes)(job); }
void run_cpu(const Scan& job) { HWY_DYNAMIC_DISPATCH(scan)(job); }

}  // namespace warpseq::score
#endif
