// Suffixes are dealt into buckets by their first bases, a block of buckets at a time, and each bucket is sorted by
// keys of 13 further bases until no ties are left. Long repeats would make that quadratic, so a sample of the suffixes
// is ranked first (Karkkainen's difference cover): any two suffixes reach sampled ones after the same number of bases,
// fewer than `kPeriod`, and there the ranks decide.

#include "stages/align-score/index/suffix_sorter.hpp"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <bit>
#include <vector>

namespace warpseq::align_score {
namespace {

using seed::window_at;

// The sample is the positions whose remainder by kPeriod is below kRoot, or a multiple of it.
constexpr uint64_t kRoot = 32, kPeriod = kRoot * kRoot, kSamplesPerPeriod = 2 * kRoot - 1;

bool is_sample(uint64_t position) { return position % kPeriod < kRoot || position % kRoot == 0; }

uint64_t sample_index(uint64_t position) {
  const uint64_t rest = position % kPeriod;
  return position / kPeriod * kSamplesPerPeriod + (rest < kRoot ? rest : kRoot - 1 + rest / kRoot);
}

/// After how many bases both positions are in the sample.
uint64_t distance_to_samples(uint64_t first, uint64_t second) { return ((first - second) % kRoot - first) % kPeriod; }

class SuffixSorter {
 public:
  SuffixSorter(Runtime& runtime, const uint64_t* text, uint64_t length)
      : runtime_(runtime),
        text_(text),
        length_(length),
        bucket_bases_(std::clamp((static_cast<int>(std::bit_width(length)) - 12) / 2, 1, 8)),
        bucket_count_(size_t{1} << 2 * bucket_bases_),
        part_count_(std::min<size_t>(2 * static_cast<size_t>(runtime.threads()), 128)),
        part_length_(round_up(divide_up<uint64_t>(length, part_count_), kPeriod)) {}

  void sort(uint64_t block_size, const std::function<void(Span<const uint64_t>)>& take) {
    rank_sample();
    count_buckets(false);
    Buffer block;
    for (size_t first = 0, last = 0; first < bucket_count_; first = last) {
      while (last < bucket_count_ && (last == first || starts_[last + 1] - starts_[first] <= block_size)) ++last;
      const uint64_t size = starts_[last] - starts_[first];
      if (size > block.as<uint64_t>().size()) {
        block = Buffer();
        block = Buffer(Memory::host, std::max(size, std::min(block_size, length_)) * sizeof(uint64_t));
      }
      const Span<uint64_t> suffixes = block.as<uint64_t>().first(size);
      sort_buckets(first, last, false, suffixes);
      take(suffixes);
    }
  }

 private:
  static constexpr int kKeyBases = (64 - Suffix::kKeyShift) / 2;

  /// Places in the sorted sample whose suffixes are still tied.
  struct Tie {
    uint32_t begin, end;
  };

  /// The lower bit of each base of `bases` that may start a suffix of the buckets `first` to `last`. Four positions at
  /// a time are held against the range by their first 15 bits, so that a pass over the text costs little.
  [[nodiscard]] uint64_t marks_in(uint64_t bases, uint64_t next, size_t first, size_t last) const {
    constexpr uint64_t kLanes = 0x0001000100010001ULL, kTops = kLanes << 15;
    const int spare_bits = 16 - 2 * bucket_bases_;
    const uint64_t lowest = (first << spare_bits >> 1) * kLanes, highest = (((last << spare_bits) - 1) >> 1) * kLanes;
    uint64_t marks = 0;
    for (int shift = 0; shift < 16; shift += 2) {
      const uint64_t keys = (bases << shift | next >> 1 >> (63 - shift)) >> 1 & ~kTops;
      marks |= (((keys | kTops) - lowest) & ((highest | kTops) - keys) & kTops) >> (shift + 1);
    }
    return marks;
  }

  /// Calls `visit(position, bases, bucket)` for a part's positions in the buckets `first` to `last`.
  template <class Visit>
  void for_positions(size_t part, bool sample_only, size_t first, size_t last, Visit visit) const {
    const uint64_t end = std::min(length_, (part + 1) * part_length_);
    for (uint64_t word = part * part_length_; word < end; word += seed::kBasesPerWord) {
      const uint64_t count =
          sample_only && !is_sample(word + 1) ? 1 : std::min<uint64_t>(seed::kBasesPerWord, end - word);
      const uint64_t own = text_[word / seed::kBasesPerWord], next = text_[word / seed::kBasesPerWord + 1];
      uint64_t marks = marks_in(own, next, first, last) & seed::first_bases(static_cast<int>(count));
      for (; marks != 0; marks &= marks - 1) {
        const int shift = 62 - std::countr_zero(marks);
        const uint64_t bases = own << shift | next >> 1 >> (63 - shift);
        const size_t bucket = bases >> (64 - 2 * bucket_bases_);
        if (bucket - first < last - first) visit(word + shift / 2, bases, bucket);
      }
    }
  }

  /// Fills `starts_` for each bucket, and `cursors_` for each part of the text within it.
  void count_buckets(bool sample_only) {
    cursors_.assign(part_count_ * bucket_count_, 0);
    runtime_.for_each_on_host(part_count_, [&](Worker&, size_t part) {
      uint64_t* counts = &cursors_[part * bucket_count_];
      for_positions(part, sample_only, 0, bucket_count_,
                    [counts](uint64_t, uint64_t, size_t bucket) { ++counts[bucket]; });
    });
    starts_.assign(1, 0);
    for (size_t bucket = 0; bucket < bucket_count_; ++bucket) {
      uint64_t next = starts_.back();
      for (size_t part = 0; part < part_count_; ++part)
        next += std::exchange(cursors_[part * bucket_count_ + bucket], next);
      starts_.push_back(next);
    }
  }

  static uint64_t with_key(uint64_t suffix, uint64_t bases) {
    constexpr uint64_t kRest = (1ULL << Suffix::kKeyShift) - 1;
    return (bases & ~kRest) | (suffix & kRest);
  }

  void sort_buckets(size_t first, size_t last, bool sample_only, Span<uint64_t> suffixes) {
    const uint64_t origin = starts_[first];
    runtime_.for_each_on_host(part_count_, [&](Worker&, size_t part) {
      uint64_t* cursors = &cursors_[part * bucket_count_];
      for_positions(part, sample_only, first, last, [=, this](uint64_t position, uint64_t bases, size_t bucket) {
        const uint64_t before = seed::base_at(text_, static_cast<int64_t>(position) - 1);
        suffixes[cursors[bucket]++ - origin] =
            with_key(before << seed::kRowBits | position, bases << 2 * bucket_bases_);
      });
    });
    for_ranges(last - first, [&](size_t, size_t begin, size_t end) {
      const hwy::Sorter sorter;
      for (size_t bucket = first + begin; bucket < first + end; ++bucket) {
        sort_by_keys(sorter, suffixes.subspan(starts_[bucket] - origin, starts_[bucket + 1] - starts_[bucket]),
                     bucket_bases_);
      }
    });
  }

  /// The suffixes share `depth` bases, and their keys hold the next ones.
  void sort_by_keys(const hwy::Sorter& sorter, Span<uint64_t> suffixes, uint64_t depth) const {
    constexpr size_t kFew = 4, kAhead = 12;
    sorter(suffixes.data(), suffixes.size(), hwy::SortAscending());
    depth += kKeyBases;
    const auto tied = [&](size_t a, size_t b) { return (suffixes[a] ^ suffixes[b]) >> Suffix::kKeyShift == 0; };
    const auto fetch = [&](size_t index) {
      seed::prefetch(text_ + (Suffix::position(suffixes[index]) + depth) / seed::kBasesPerWord);
    };
    for (size_t begin = 0, end = 0; begin < suffixes.size(); begin = end) {
      for (; end < suffixes.size() && tied(begin, end); ++end) {
        if (end + kAhead + 1 >= suffixes.size() || !tied(end + kAhead, end + kAhead + 1)) continue;
        fetch(end + kAhead);
        fetch(end + kAhead + 1);
      }
      if (end - begin == 1) continue;
      const Span<uint64_t> tie = suffixes.subspan(begin, end - begin);
      if (tie.size() <= kFew || depth >= kPeriod) {
        std::ranges::sort(tie, [&](uint64_t a, uint64_t b) { return is_less(a, b, depth); }, Suffix::position);
        continue;
      }
      for (uint64_t& suffix : tie) suffix = with_key(suffix, bases_at(Suffix::position(suffix) + depth));
      sort_by_keys(sorter, tie, depth);
    }
  }

  [[nodiscard]] uint64_t bases_at(uint64_t position) const { return window_at(text_, static_cast<int64_t>(position)); }

  /// Until the sample is ranked, suffixes that share `kPeriod` bases count as equal.
  [[nodiscard]] bool is_less(uint64_t first, uint64_t second, uint64_t depth) const {
    const uint64_t distance = ranked_ ? distance_to_samples(first, second) : kPeriod;
    for (; depth < distance; depth += seed::kBasesPerWord) {
      const uint64_t one = bases_at(first + depth), other = bases_at(second + depth);
      if (one != other) return one < other;
    }
    if (!ranked_) return false;
    if (std::max(first, second) + distance >= length_) return first > second;
    return rank(first + distance) < rank(second + distance);
  }

  [[nodiscard]] uint32_t& rank(uint64_t position) const { return ranks_.as<uint32_t>()[sample_index(position)]; }

  /// Calls `visit(piece, begin, end)` on the host's threads, for pieces that cover 0 to `count`.
  template <class Visit>
  void for_ranges(size_t count, Visit visit) const {
    const size_t pieces = std::min(count, piece_count());
    runtime_.for_each_on_host(
        pieces, [&](Worker&, size_t piece) { visit(piece, count * piece / pieces, count * (piece + 1) / pieces); });
  }
  [[nodiscard]] size_t piece_count() const { return 16 * part_count_; }

  /// A rank is where the suffix's tie begins. Ties are split by the ranks further on, at a distance that doubles.
  void rank_sample() {
    count_buckets(true);
    const Buffer buffer(Memory::host, starts_.back() * sizeof(uint64_t));
    const Span<uint64_t> sample = buffer.as<uint64_t>();
    sort_buckets(0, bucket_count_, true, sample);
    ranks_ = Buffer(Memory::host, sample.size() * sizeof(uint32_t));

    std::vector<Tie> ties;
    for (size_t bucket = 0; bucket < bucket_count_; ++bucket) {
      ties.push_back({static_cast<uint32_t>(starts_[bucket]), static_cast<uint32_t>(starts_[bucket + 1])});
    }
    ties = split(ties, sample, [&](uint32_t index) {
      return is_less(Suffix::position(sample[index - 1]), Suffix::position(sample[index]), 0);
    });
    std::vector<uint8_t> differs(ties.empty() ? 0 : sample.size());
    for (uint64_t distance = kPeriod; !ties.empty(); distance *= 2) {
      // A suffix that ends within the distance comes before those that go on, the shortest first.
      const auto key = [&](uint64_t suffix) {
        const uint64_t ahead = Suffix::position(suffix) + distance;
        return ahead >= length_ ? -static_cast<int64_t>(ahead) : int64_t{rank(ahead)};
      };
      for_ranges(ties.size(), [&](size_t, size_t begin, size_t end) {
        for (const Tie tie : Span<const Tie>(ties).subspan(begin, end - begin)) {
          std::ranges::sort(sample.subspan(tie.begin, tie.end - tie.begin), {}, key);
          for (uint32_t at = tie.begin + 1; at < tie.end; ++at) differs[at] = key(sample[at - 1]) != key(sample[at]);
        }
      });
      ties = split(ties, sample, [&](uint32_t index) { return differs[index] != 0; });
    }
    ranked_ = true;
  }

  /// Cuts ties before each index that `differs`, updates their ranks, and returns what is still tied.
  template <class Differs>
  std::vector<Tie> split(const std::vector<Tie>& ties, Span<const uint64_t> sample, Differs differs) const {
    std::vector<std::vector<Tie>> found(piece_count());
    for_ranges(ties.size(), [&](size_t piece, size_t begin, size_t end) {
      for (const Tie tie : Span<const Tie>(ties).subspan(begin, end - begin)) {
        for (uint32_t first = tie.begin, at = tie.begin; at < tie.end;) {
          rank(Suffix::position(sample[at])) = first;
          if (++at < tie.end && !differs(at)) continue;
          if (at - first > 1) found[piece].push_back({first, at});
          first = at;
        }
      }
    });
    std::vector<Tie> left;
    for (const std::vector<Tie>& some : found) left.insert(left.end(), some.begin(), some.end());
    return left;
  }

  Runtime& runtime_;
  const uint64_t* text_;
  uint64_t length_;
  int bucket_bases_;
  size_t bucket_count_, part_count_;
  uint64_t part_length_;
  std::vector<uint64_t> starts_, cursors_;
  Buffer ranks_;
  bool ranked_ = false;
};

}  // namespace

void sort_suffixes(Runtime& runtime, const uint64_t* text, uint64_t length, uint64_t block_size,
                   const std::function<void(Span<const uint64_t>)>& take) {
  SuffixSorter(runtime, text, length).sort(block_size, take);
}

}  // namespace warpseq::align_score
