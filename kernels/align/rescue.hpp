// Mate rescue. Where one of a read's best regions has no partner, the mate is sought in the window that the insert
// model allows. Every diagonal of the window is scored, 64 bases at a time, by its runs of six matches, and the longest
// matches on the two best become anchors like any other. Bound by integer throughput.
#pragma once

#include "kernels/align/pairing.hpp"
#include "kernels/align/ungapped.hpp"

namespace warpseq::align {

struct Rescue {
  Range diagonals;
  uint32_t read, stretch;
  bool reverse;
};

/// Counts each read's rescues of its mate into `firsts` or, given `rescues` and the running sum, lists them.
struct FindRescues {
  static constexpr int kMaxRegions = 50;
  /// A mate whose first bases are clipped lies on a diagonal outside its window.
  static constexpr int kSlack = 24;

  Context context;
  InsertModel model;
  Regions regions;
  Span<uint32_t> firsts;
  Span<Rescue> rescues;

  [[nodiscard]] WARPSEQ_HD size_t size() const { return context.queries.size(); }

  WARPSEQ_HD void operator()(size_t read) const {
    if (!rescues.empty() && firsts[read] == firsts[read + 1]) return;
    const Span<const Region> own = regions.of(read);
    int best = 0;
    for (const Region& region : own) best = std::max<int>(best, region.score);
    const bool mate_can_align = context.queries.infos[read ^ 1].kept_length >= context.scoring.min_seed_length;
    // The best regions go first, and the hash spreads the choice among equals.
    const int lowest = best - context.scoring.unpaired;
    uint32_t count = 0;
    int tried = 0;
    for (int score = best; mate_can_align && !own.empty() && score >= lowest && score > 0 && tried < kMaxRegions;) {
      int next_score = 0;
      size_t index = context.queries.infos[read].hash % static_cast<uint32_t>(own.size());
      for (size_t left = own.size(); left > 0 && tried < kMaxRegions; --left) {
        const Region& region = own[index];
        index = index + 1 == own.size() ? 0 : index + 1;
        if (region.redundant || region.score > score) continue;
        if (region.score < score) {
          next_score = std::max<int>(next_score, region.score);
        } else {
          count = add_rescues(region, count);
          ++tried;
        }
      }
      score = next_score;
    }
    if (rescues.empty()) firsts[read] = count;
  }

 private:
  [[nodiscard]] WARPSEQ_HD uint32_t add_rescues(const Region& region, uint32_t count) const {
    const uint32_t mate = region.read ^ 1;
    for (int orientation = 0; orientation < kOrientations; ++orientation) {
      const InsertRange range = model.range(orientation, region.read % 2);
      if (!range.exists()) continue;
      const MateWindow window(context.reference, region.position, orientation, range);
      bool found = false;
      for_each_partner(context, region, window, regions.of(mate), [&](uint32_t, int) { found = true; });
      if (found) continue;
      const bool reverse = context.reference.is_reverse(window.origin);
      const Range bounds = context.reference.bounds(region.stretch, reverse);
      const Range diagonals{std::max(window.places.begin - kSlack, bounds.begin - context.queries[mate].length),
                            std::min(window.places.end + kSlack, bounds.end)};
      if (diagonals.end <= diagonals.begin) continue;
      if (!rescues.empty()) rescues[firsts[region.read] + count] = {diagonals, mate, region.stretch, reverse};
      ++count;
    }
    return count;
  }
};

/// Makes anchors 2r and 2r + 1 for rescue r.
struct ScanWindows {
  static constexpr int kAnchorsPerRescue = 2;

  Context context;
  Span<const Rescue> rescues;
  Span<Anchor> anchors;

  [[nodiscard]] WARPSEQ_HD size_t size() const { return rescues.size(); }

  WARPSEQ_INLINE void operator()(size_t index) const {
    const Rescue rescue = rescues[index];
    const Query query = context.queries[rescue.read];
    // A diagonal's runs, above its offset.
    uint32_t best = 0, second = 0;
    const auto width = static_cast<uint32_t>(rescue.diagonals.end - rescue.diagonals.begin);
    for (uint32_t block = 0; block < width; block += kBlock) {
      uint32_t runs[kBlock] = {};
      count_runs(query, rescue.diagonals.begin + block, runs);
      for (uint32_t shift = 0; shift < kBlock; ++shift) {
        const uint32_t key = block + shift < width ? runs[shift] << kOffsetBits | (block + shift) : 0;
        second = std::max(second, std::min(key, best));
        best = std::max(best, key);
      }
    }
    anchors[kAnchorsPerRescue * index] = anchor_on(rescue, query, best);
    anchors[kAnchorsPerRescue * index + 1] = anchor_on(rescue, query, second);
  }

 private:
  static constexpr int kBlock = seed::kBasesPerWord;
  static constexpr int kOffsetBits = 20;
  static constexpr uint32_t kMinRuns = 4;

  /// The low bits of 32 bases in one half of a word, and the high bits in the other.
  static WARPSEQ_INLINE uint64_t split_bits(uint64_t bases) {
    const auto swap = [&bases](uint64_t mask, int distance) {
      const uint64_t change = (bases ^ bases >> distance) & mask;
      bases ^= change | change << distance;
    };
    swap(0x2222222222222222ULL, 1);
    swap(0x0c0c0c0c0c0c0c0cULL, 2);
    swap(0x00f000f000f000f0ULL, 4);
    swap(0x0000ff000000ff00ULL, 8);
    swap(0x00000000ffff0000ULL, 16);
    return bases;
  }

  /// In 32-bit halves and free of branches, so that a CPU's compiler makes vectors of the 32 diagonals.
  WARPSEQ_INLINE void count_runs(const Query& query, int64_t diagonal, uint32_t (&runs)[kBlock]) const {
    uint64_t near = split_bits(seed::window_at(context.reference.text, diagonal));
    for (int position = 0; position < query.length; position += kBlock) {
      const uint64_t far = split_bits(seed::window_at(context.reference.text, diagonal + position + kBlock));
      const uint64_t read = split_bits(query.bases[position / kBlock]);
      const uint64_t known = ~query.unknown[position / kBlock] & seed::first_bases(query.length - position);
      const auto usable = static_cast<uint32_t>(split_bits(known));
      const auto near_low = static_cast<uint32_t>(near), near_high = static_cast<uint32_t>(near >> 32);
      const auto far_low = static_cast<uint32_t>(far) >> 1, far_high = static_cast<uint32_t>(far >> 33);
      const auto read_low = static_cast<uint32_t>(read), read_high = static_cast<uint32_t>(read >> 32);
      for (uint32_t shift = 0; shift < kBlock; ++shift) {
        const uint32_t low = near_low << shift | far_low >> (31 - shift);
        const uint32_t high = near_high << shift | far_high >> (31 - shift);
        const uint32_t ones = ~((low ^ read_low) | (high ^ read_high)) & usable;
        const uint32_t twos = ones & ones << 1;
        runs[shift] += count_bits(twos & twos << 2 & twos << 4);
      }
      near = far;
    }
  }

  static WARPSEQ_INLINE uint32_t count_bits(uint32_t bits) {
#ifdef __CUDA_ARCH__
    return __popc(bits);
#else
    bits -= bits >> 1 & 0x55555555;
    bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
    bits = (bits + (bits >> 4)) & 0x0f0f0f0f;
    bits += bits >> 8;
    return (bits + (bits >> 16)) & 0x3f;
#endif
  }

  [[nodiscard]] WARPSEQ_INLINE Anchor anchor_on(const Rescue& rescue, const Query& query, uint32_t key) const {
    Anchor anchor{rescue.diagonals.begin + (key & ((1U << kOffsetBits) - 1)), rescue.read, rescue.stretch, {}};
    if (key >> kOffsetBits < kMinRuns) return anchor;
    const Range bounds = context.reference.bounds(rescue.stretch, rescue.reverse);
    const auto end = static_cast<int>(std::min<int64_t>(query.length, bounds.end - anchor.diagonal));
    for (auto begin = static_cast<int>(std::max<int64_t>(0, bounds.begin - anchor.diagonal)), at = begin; at < end;) {
      const uint64_t mismatches = query.mismatches(context.reference.text, anchor.diagonal, at, false);
      at = std::min(end, at + (mismatches != 0 ? seed::first_marked(mismatches) : seed::kBasesPerWord));
      if (at - begin > anchor.span.length()) anchor.span = Interval::of(begin, at);
      if (mismatches != 0) begin = ++at;
    }
    // What scores less than two thirds of a seed without gaps is chance.
    if (anchor.span.length() > 0 && 3 * score_without_gaps(context, anchor) < 2 * context.scoring.seed_score()) {
      anchor.span = {};
    }
    return anchor;
  }
};

}  // namespace warpseq::align
