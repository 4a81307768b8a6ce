// Turns seeds into hits: one for each place where a seed matches, keyed by read and diagonal.
#pragma once

#include "kernels/seed/search.hpp"

namespace warpseq::seed {

/// Packs a read and a place in the text into a number that sorts by both. The place may lie a read's length outside.
struct PlaceKey {
  int place_bits = 0;

  [[nodiscard]] WARPSEQ_HD uint64_t operator()(uint64_t read, int64_t place) const {
    return read << place_bits | static_cast<uint64_t>(place + kMaxReadLength);
  }
  [[nodiscard]] WARPSEQ_HD uint32_t read(uint64_t key) const { return static_cast<uint32_t>(key >> place_bits); }
  [[nodiscard]] WARPSEQ_HD int64_t place(uint64_t key) const {
    return static_cast<int64_t>(key & ((1ULL << place_bits) - 1)) - kMaxReadLength;
  }
};

struct Hits {
  PlaceKey key;
  Span<uint64_t> keys;  ///< the place is the diagonal: where the read's first base would lie
  Span<uint32_t> seed_indices;
  Span<const Seed> seeds;

  [[nodiscard]] WARPSEQ_HD size_t size() const { return keys.size(); }
  [[nodiscard]] WARPSEQ_HD const Seed& seed(size_t hit) const { return seeds[seed_indices[hit]]; }
};

/// Lists each read's hits, with the seed's `place` where the diagonal will be.
struct ListHits {
  Queries queries;
  Span<const SeedSummary> summaries;
  Span<const uint64_t> first_hits;
  uint32_t max_hits;
  Hits hits;

  [[nodiscard]] WARPSEQ_HD size_t size() const { return queries.size(); }

  WARPSEQ_HD void operator()(size_t read) const {
    uint64_t hit = first_hits[read];
    const uint32_t first_seed = queries.slots[read] * kSeedsPerSlot;
    for (uint32_t index = first_seed; index < first_seed + summaries[read].count; ++index) {
      const Seed seed = hits.seeds[index];
      const uint32_t count = std::min(seed.hits, max_hits), stride = seed.hits / count;
      auto place = static_cast<int64_t>(seed.place) + queries.infos[read].hash % (seed.hits - (count - 1) * stride);
      for (uint32_t taken = 0; taken < count; ++taken, ++hit, place += stride) {
        hits.keys[hit] = hits.key(read, place);
        hits.seed_indices[hit] = index;
      }
    }
  }
};

/// Gives each listed hit its diagonal, by stepping back through the text until a row's position is stored.
struct LocateHits {
  FmIndex index;
  Hits hits;

  class Task;
  [[nodiscard]] WARPSEQ_HD size_t size() const { return hits.size(); }
};

class LocateHits::Task {
 public:
  WARPSEQ_INLINE void start(const LocateHits& job, size_t hit) {
    hit_ = hit;
    steps_ = 0;
    go_to(job, job.hits.key.place(job.hits.keys[hit]));
  }

  WARPSEQ_INLINE bool step(const LocateHits& job) {
    const Seed& seed = job.hits.seed(hit_);
    auto position = static_cast<int64_t>(row_);
    if (!seed.located) {
      const bool at_start = row_ == job.index.start_row;
      if (!at_start && !job.index.is_sampled(row_)) {
        go_to(job, job.index.previous(row_));
        ++steps_;
        return true;
      }
      const int64_t complement = (at_start ? 0 : job.index.position(row_)) + steps_;
      position = static_cast<int64_t>(job.index.row_count) - 1 - complement - (seed.end - seed.begin);
    }
    job.hits.keys[hit_] = job.hits.key(job.hits.key.read(job.hits.keys[hit_]), position - seed.begin);
    return false;
  }

 private:
  WARPSEQ_INLINE void go_to(const LocateHits& job, uint64_t row) {
    row_ = row;
    prefetch(job.index.is_sampled(row) ? static_cast<const void*>(job.index.sample_word(row))
                                       : job.index.block_of(row));
  }

  size_t hit_;
  uint64_t row_;
  int steps_;
};

}  // namespace warpseq::seed
