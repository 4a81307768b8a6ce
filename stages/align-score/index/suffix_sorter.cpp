// Suffixes are sorted a block of buckets at a time, a bucket being those with the same first bases. A GPU takes a block
// as a whole. The host deals it into its buckets, and sorts each by keys of 13 further bases until few ties are left.
// The sample that `SuffixOrder` needs is sorted first, in the same way.

#include "stages/align-score/index/suffix_sorter.hpp"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <bit>
#include <optional>
#include <vector>

#include "kernels/seed/reference.hpp"
#include "libcore/runtime/resident.hpp"
#include "stages/align-score/index/device_sort.hpp"

namespace warpseq::align_score {
namespace {

using seed::Suffix;
using seed::SuffixOrder;

constexpr uint64_t kPeriod = SuffixOrder::kPeriod;

/// How many suffixes the GPU sorts at once; 0 without one.
uint64_t device_block_size(Runtime& runtime, uint64_t length) {
  const uint64_t bytes = runtime.bytes_per_gpu_worker();
  return std::min((bytes - std::min(bytes, length / 32)) / kDeviceBytesPerSuffix, uint64_t{1} << 26);
}

class SuffixSorter {
 public:
  SuffixSorter(Runtime& runtime, const uint64_t* text, uint64_t length)
      : runtime_(runtime),
        order_{text, length},
        resident_text_({text - seed::kTextPaddingWords, length / seed::kBasesPerWord + 2 * seed::kTextPaddingWords}),
        device_block_size_(device_block_size(runtime, length)),
        bucket_bases_(std::clamp((static_cast<int>(std::bit_width(length)) - 12) / 2, 1, 8)),
        bucket_count_(size_t{1} << 2 * bucket_bases_),
        part_count_(std::min<size_t>(2 * static_cast<size_t>(runtime.threads()), 128)),
        part_length_(round_up(divide_up<uint64_t>(length, part_count_), kPeriod)) {}

  void sort(uint64_t block_size, const std::function<void(Span<const uint64_t>)>& take) {
    if (device_block_size_ > 0) block_size = std::min({block_size, device_block_size_, order_.length / 8 + 1});
    rank_sample(block_size);
    count_buckets(false);
    for_blocks(block_size, false, take);
  }

 private:
  /// How many suffixes ahead memory is fetched.
  static constexpr size_t kAhead = 12;

  /// Places in the sorted sample whose suffixes are still tied.
  struct Tie {
    uint32_t begin, end;
  };

  template <class Visit>
  void for_suffixes(size_t part, seed::Buckets buckets, Visit visit) const {
    buckets.for_suffixes(order_.text, part * part_length_, std::min(order_.length, (part + 1) * part_length_), visit);
  }

  void for_blocks(uint64_t block_size, bool sample_only, const std::function<void(Span<const uint64_t>)>& take) {
    for (size_t first = 0, last = 0; first < bucket_count_; first = last) {
      while (last < bucket_count_ && (last == first || starts_[last + 1] - starts_[first] <= block_size)) ++last;
      const uint64_t size = starts_[last] - starts_[first];
      if (size == 0) continue;
      if (size > block_.as<uint64_t>().size()) {
        block_ = Buffer();
        block_ = Buffer(runtime_.on_gpu() ? Memory::pinned : Memory::host,
                        std::max(size, std::min(block_size, order_.length)) * sizeof(uint64_t));
      }
      const Span<uint64_t> suffixes = block_.as<uint64_t>().first(size);
      const seed::Buckets buckets{bucket_bases_, first, last, sample_only};
      if (size <= device_block_size_) {
        sort_on_gpu(buckets, suffixes);
      } else {
        sort_on_host(buckets, suffixes);
      }
      take(suffixes);
    }
  }

  void sort_on_gpu(seed::Buckets buckets, Span<uint64_t> suffixes) {
    runtime_.for_each(1, [&](Worker& worker, size_t) {
      const SuffixOrder there{resident_text_.on(worker).data() + seed::kTextPaddingWords, order_.length,
                              resident_ranks_ ? resident_ranks_->on(worker).data() : nullptr};
      worker.copy(suffixes, sort_on_device(worker, there, buckets, suffixes.size()));
    });
  }

  /// Fills `starts_` for each bucket, and `cursors_` for each part of the text within it.
  void count_buckets(bool sample_only) {
    cursors_.assign(part_count_ * bucket_count_, 0);
    runtime_.for_each_on_host(part_count_, [&](Worker&, size_t part) {
      uint64_t* counts = &cursors_[part * bucket_count_];
      for_suffixes(part, {bucket_bases_, 0, bucket_count_, sample_only},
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

  void sort_on_host(seed::Buckets buckets, Span<uint64_t> suffixes) {
    const size_t first = buckets.first;
    const uint64_t origin = starts_[first];
    runtime_.for_each_on_host(part_count_, [&](Worker&, size_t part) {
      uint64_t* cursors = &cursors_[part * bucket_count_];
      for_suffixes(part, buckets, [=, text = order_.text](uint64_t position, uint64_t bases, size_t bucket) {
        suffixes[cursors[bucket]++ - origin] = Suffix::with_key(Suffix::at(text, position), bases << 2 * buckets.bases);
      });
    });
    for_ranges(buckets.last - first, [&](size_t, size_t begin, size_t end) {
      const hwy::Sorter sorter;
      for (size_t bucket = first + begin; bucket < first + end; ++bucket) {
        sort_by_keys(sorter, suffixes.subspan(starts_[bucket] - origin, starts_[bucket + 1] - starts_[bucket]),
                     bucket_bases_);
      }
    });
  }

  /// The suffixes share `depth` bases, and their keys hold the next ones.
  void sort_by_keys(const hwy::Sorter& sorter, Span<uint64_t> suffixes, uint64_t depth) const {
    constexpr size_t kFew = 4;
    sorter(suffixes.data(), suffixes.size(), hwy::SortAscending());
    depth += Suffix::kKeyBases;
    const auto tied = [&](size_t a, size_t b) { return Suffix::same_key(suffixes[a], suffixes[b]); };
    const auto fetch = [&](size_t index) {
      seed::prefetch(order_.text + (Suffix::position(suffixes[index]) + depth) / seed::kBasesPerWord);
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
        std::ranges::sort(tie, [&](uint64_t a, uint64_t b) { return order_.is_less(a, b, depth); }, Suffix::position);
        continue;
      }
      for (uint64_t& suffix : tie) suffix = Suffix::with_key(suffix, order_.bases_at(Suffix::position(suffix) + depth));
      sort_by_keys(sorter, tie, depth);
    }
  }

  [[nodiscard]] uint32_t& rank(uint64_t position) const {
    return ranks_.as<uint32_t>()[SuffixOrder::sample_index(position)];
  }

  /// Calls `visit(piece, begin, end)` on the host's threads, for pieces that cover 0 to `count`.
  template <class Visit>
  void for_ranges(size_t count, Visit visit) const {
    const size_t pieces = std::min(count, piece_count());
    runtime_.for_each_on_host(
        pieces, [&](Worker&, size_t piece) { visit(piece, count * piece / pieces, count * (piece + 1) / pieces); });
  }
  [[nodiscard]] size_t piece_count() const { return 16 * part_count_; }

  void sort_sample(uint64_t block_size, Span<uint64_t> sample) {
    if (device_block_size_ == 0) return sort_on_host({bucket_bases_, 0, bucket_count_, true}, sample);
    for_blocks(block_size, true, [&](Span<const uint64_t> block) {
      for_ranges(block.size(), [&](size_t, size_t begin, size_t end) {
        std::ranges::copy(block.subspan(begin, end - begin), &sample[begin]);
      });
      sample = sample.subspan(block.size());
    });
  }

  /// A rank is where the suffix's tie begins. Ties are split by the ranks further on, at a distance that doubles.
  void rank_sample(uint64_t block_size) {
    count_buckets(true);
    const Buffer buffer(Memory::host, starts_.back() * sizeof(uint64_t));
    const Span<uint64_t> sample = buffer.as<uint64_t>();
    sort_sample(block_size, sample);
    ranks_ = Buffer(Memory::host, sample.size() * sizeof(uint32_t));

    std::vector<Tie> ties;
    for (size_t bucket = 0; bucket < bucket_count_; ++bucket) {
      ties.push_back({static_cast<uint32_t>(starts_[bucket]), static_cast<uint32_t>(starts_[bucket + 1])});
    }
    ties = split(ties, sample, [&](uint32_t index) {
      return !Suffix::same_key(sample[index - 1], sample[index]) ||
             order_.is_less(Suffix::position(sample[index - 1]), Suffix::position(sample[index]), 0);
    });
    std::vector<uint8_t> differs(ties.empty() ? 0 : sample.size());
    for (uint64_t distance = kPeriod; !ties.empty(); distance *= 2) {
      // A suffix that ends within the distance comes before those that go on, the shortest first.
      const auto key = [&](uint64_t suffix) {
        const uint64_t ahead = Suffix::position(suffix) + distance;
        return ahead >= order_.length ? -static_cast<int64_t>(ahead) : int64_t{rank(ahead)};
      };
      for_ranges(ties.size(), [&](size_t, size_t begin, size_t end) {
        for (const Tie tie : Span<const Tie>(ties).subspan(begin, end - begin)) {
          std::ranges::sort(sample.subspan(tie.begin, tie.end - tie.begin), {}, key);
          for (uint32_t at = tie.begin + 1; at < tie.end; ++at) differs[at] = key(sample[at - 1]) != key(sample[at]);
        }
      });
      ties = split(ties, sample, [&](uint32_t index) { return differs[index] != 0; });
    }
    order_.ranks = ranks_.as<uint32_t>().data();
    resident_ranks_.emplace(ranks_.as<uint32_t>());
  }

  /// Cuts ties before each index that `differs`, updates their ranks, and returns what is still tied.
  template <class Differs>
  std::vector<Tie> split(const std::vector<Tie>& ties, Span<const uint64_t> sample, Differs differs) const {
    std::vector<std::vector<Tie>> found(piece_count());
    for_ranges(ties.size(), [&](size_t piece, size_t begin, size_t end) {
      for (const Tie tie : Span<const Tie>(ties).subspan(begin, end - begin)) {
        for (uint32_t first = tie.begin, at = tie.begin; at < tie.end;) {
          if (at + kAhead < tie.end) seed::prefetch(&rank(Suffix::position(sample[at + kAhead])));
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
  SuffixOrder order_;
  Resident<uint64_t> resident_text_;
  uint64_t device_block_size_;
  int bucket_bases_;
  size_t bucket_count_, part_count_;
  uint64_t part_length_;
  std::vector<uint64_t> starts_, cursors_;
  Buffer ranks_, block_;
  std::optional<Resident<uint32_t>> resident_ranks_;
};

}  // namespace

void sort_suffixes(Runtime& runtime, const uint64_t* text, uint64_t length, uint64_t block_size,
                   const std::function<void(Span<const uint64_t>)>& take) {
  SuffixSorter(runtime, text, length).sort(block_size, take);
}

}  // namespace warpseq::align_score
