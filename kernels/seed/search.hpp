// Finds a read's seeds in three rounds:
//   1. the super-maximal exact matches of at least the minimum length;
//   2. within each long and rare one, the matches through its middle that occur more often than it does;
//   3. from left to right, the shortest pieces that are longer than the minimum and rare.
// All three are made of walks, which lengthen a match one base at a time. A walk to the right searches the reverse
// complement, which the text also holds. Rounds 1 and 2 probe leftwards from the least end that a seed could have, so
// that a failed probe rules out every start that it passed. A walk jumps over its first bases with the index's table,
// and once a match is unique it goes on in the text, 32 bases at a time.
//
// Each step waits for one random access, so the search is a state machine: a CPU interleaves many reads and
// prefetches for each, and the threads of a warp all stay in one loop.
#pragma once

#include "kernels/seed/fm_index.hpp"
#include "kernels/seed/queries.hpp"
#include "kernels/seed/reference.hpp"

namespace warpseq::seed {

struct SeedRules {
  int min_length = 19;
  int split_length = 28;     ///< round 2 looks into seeds at least this long
  uint32_t split_hits = 10;  ///< with at most this many hits
  uint32_t rare_hits = 20;   ///< round 3 wants fewer hits than this
  uint32_t max_hits = 500;   ///< of a seed with more hits, an even sample of this many is used
};

/// Bases `begin` to `end` of a read, which match the text exactly.
struct Seed {
  uint64_t place : 63;  ///< the position in the text if `located`, else the first row of the reverse complement
  uint64_t located : 1;
  uint32_t hits;
  uint16_t begin, end;
};

struct SeedSummary {
  uint16_t count;
  uint16_t repeat_bases;  ///< how many of the read's bases lie in seeds with too many hits
};

inline constexpr uint32_t kSeedsPerSlot = 5;

struct FindSeeds {
  FmIndex index;
  const uint64_t* text;
  SeedRules rules;
  Queries queries;
  Span<Seed> seeds;  ///< `kSeedsPerSlot` for each slot; a read's are ordered by `begin`
  Span<SeedSummary> summaries;
  Span<uint64_t> hit_counts;

  class Task;
  [[nodiscard]] WARPSEQ_HD size_t size() const { return queries.size(); }
};

class FindSeeds::Task {
 public:
  WARPSEQ_INLINE void start(const FindSeeds& job, size_t read) {
    read_ = static_cast<uint32_t>(read);
    query_ = job.queries[read];
    seeds_ = job.seeds.data() + size_t{job.queries.slots[read]} * kSeedsPerSlot;
    capacity_ = static_cast<int>(job.queries.slot_count(read) * kSeedsPerSlot);
    count_ = longest_count_ = next_split_ = 0;
    round_ = Round::longest;
    min_hits_ = 1;
    last_start_ = query_.length - job.rules.min_length;
    next_ = Next::finish;
    if (last_start_ >= 0) begin_walk(job, 0, query_.length, false);
  }

  /// Returns whether there is more to do.
  WARPSEQ_INLINE bool step(const FindSeeds& job) {
    bool walking = false;
    if (next_ == Next::base) {
      walking = add_base(job);
    } else if (next_ == Next::table) {
      walking = read_table(job);
    } else if (next_ == Next::sample) {
      walking = read_sample(job);
    } else if (next_ == Next::text) {
      follow_text(job);
    }
    if (!walking && next_ != Next::finish) end_walk(job);
    if (next_ != Next::finish) return true;
    finish(job);
    return false;
  }

 private:
  enum class Round : uint8_t { longest, split, rare };
  enum class Next : uint8_t { table, base, sample, text, nothing, finish };

  [[nodiscard]] WARPSEQ_INLINE int position() const { return leftwards_ ? origin_ - length_ : origin_ + length_; }

  /// Starts a match of at most `room` bases at the gap before `origin`.
  WARPSEQ_INLINE void begin_walk(const FindSeeds& job, int origin, int room, bool leftwards) {
    origin_ = origin;
    room_ = room;
    leftwards_ = leftwards;
    length_ = 0;
    rows_ = {0, job.index.row_count};
    next_ = Next::base;
    const auto jump = static_cast<int>(job.index.table_length);
    if (room < jump || job.rules.min_length < jump) return;
    if (const uint64_t unknown = bases_from(query_.unknown, origin, leftwards) & first_bases(jump)) {
      length_ = first_marked(unknown);
      next_ = Next::nothing;
      return;
    }
    const uint64_t bases = bases_from(query_.bases, origin, leftwards);
    key_ = static_cast<uint32_t>((leftwards ? bases : ~bases) >> (64 - 2 * jump));
    next_ = Next::table;
    prefetch(job.index.table + key_);
  }

  WARPSEQ_INLINE bool read_table(const FindSeeds& job) {
    const Rows rows = job.index.table[key_].unpack();
    if (rows.count < min_hits_) {
      // An upper bound serves: a match this short is no seed, and a probe that fails late only skips less.
      length_ = static_cast<int>(job.index.table_length) - 1;
      return false;
    }
    if (rows.count != PackedRows::kUnknown) {
      rows_ = rows;
      length_ = static_cast<int>(job.index.table_length);
    }
    return plan_step(job);
  }

  WARPSEQ_INLINE bool add_base(const FindSeeds& job) {
    const int at = position() - leftwards_;
    if (base_at(query_.unknown, at) != 0) return false;
    const Rows rows = job.index.prefixed(base_at(query_.bases, at) ^ (leftwards_ ? 0 : 3), rows_);
    if (rows.count < min_hits_) return false;
    rows_ = rows;
    ++length_;
    return plan_step(job);
  }

  WARPSEQ_INLINE bool plan_step(const FindSeeds& job) {
    next_ = Next::base;
    if (length_ == room_) return false;
    if (round_ == Round::rare) {
      if (rows_.count == known_hits_ || is_rare_seed(job)) return false;
    } else if (rows_.count == 1 && length_ >= job.rules.min_length && job.index.is_sampled(rows_.first)) {
      next_ = Next::sample;
      prefetch(job.index.sample_word(rows_.first));
      return true;
    }
    prefetch(job.index.block_of(rows_.first));
    prefetch(job.index.block_of(rows_.first + rows_.count));
    return true;
  }

  /// From here on `rows_.first` is where the gap before `origin_` lies in the text.
  WARPSEQ_INLINE bool read_sample(const FindSeeds& job) {
    const uint64_t end = job.index.position(rows_.first) + length_;
    rows_.first = leftwards_ ? end : job.index.row_count - 1 - end;
    prefetch(job.text + rows_.first / kBasesPerWord);
    prefetch(job.text + rows_.first / kBasesPerWord + (leftwards_ ? -4 : 4));
    next_ = Next::text;
    return true;
  }

  WARPSEQ_INLINE void follow_text(const FindSeeds& job) {
    const auto place = static_cast<int64_t>(rows_.first);
    const int64_t text_room = leftwards_ ? place : static_cast<int64_t>(job.index.row_count) - 1 - place;
    const auto room = static_cast<int>(std::min<int64_t>(room_, text_room));
    while (length_ < room) {
      const uint64_t mismatches = query_.mismatches(job.text, place - origin_, position(), leftwards_);
      length_ += mismatches != 0 ? first_marked(mismatches) : kBasesPerWord;
      if (mismatches != 0) break;
    }
    length_ = std::min(length_, room);
  }

  [[nodiscard]] WARPSEQ_INLINE bool is_rare_seed(const FindSeeds& job) const {
    return length_ > job.rules.min_length && rows_.count < job.rules.rare_hits;
  }

  WARPSEQ_INLINE void keep_seed() {
    seeds_[count_++] = {rows_.first & kRowMask, next_ == Next::text,
                        static_cast<uint32_t>(std::min<uint64_t>(rows_.count, ~0U)), static_cast<uint16_t>(origin_),
                        static_cast<uint16_t>(position())};
  }

  /// A walk that is to come; with no room, there is none.
  struct Walk {
    int origin = 0, room = 0;
    bool leftwards = false;
  };

  WARPSEQ_INLINE void end_walk(const FindSeeds& job) {
    Walk walk;
    int rare_start = 0;
    if (round_ == Round::rare) {
      const bool found = is_rare_seed(job);
      if (found) keep_seed();
      rare_start = origin_ + std::max(length_ + !found, job.rules.min_length + 1);
    } else {
      walk = next_in_round(job);
      if (walk.room == 0) walk = next_split(job);
    }
    if (walk.room == 0) walk = next_rare_piece(job, rare_start);
    next_ = Next::finish;
    if (walk.room != 0 && count_ < capacity_) begin_walk(job, walk.origin, walk.room, walk.leftwards);
  }

  WARPSEQ_INLINE Walk next_in_round(const FindSeeds& job) {
    const bool long_enough = length_ >= job.rules.min_length;
    if (long_enough && !leftwards_) keep_seed();
    const int start = leftwards_ ? position() : origin_ + 1;
    if (start > last_start_) return {};
    if (leftwards_ && long_enough) return {start, query_.length - start, false};
    // A tandem repeat has a maximal match at every period. Once they fill a third of the list the search hops, which
    // bounds its time and leaves room for the seeds beyond the repeat.
    const bool crowded = round_ == Round::longest ? 3 * count_ >= capacity_ : 3 * count_ >= 2 * capacity_;
    const int hop = crowded && long_enough ? std::min(length_ / 2, query_.length - position()) : 0;
    const int end = std::max(start + job.rules.min_length, leftwards_ ? 0 : position() + std::max(hop, 1));
    return end > query_.length ? Walk{} : Walk{end, end - start, true};
  }

  WARPSEQ_INLINE Walk next_split(const FindSeeds& job) {
    if (round_ == Round::longest) longest_count_ = count_;
    round_ = Round::split;
    while (next_split_ < longest_count_) {
      const Seed seed = seeds_[next_split_++];
      if (seed.end - seed.begin < job.rules.split_length || seed.hits > job.rules.split_hits) continue;
      const int middle = (seed.begin + seed.end) / 2;
      min_hits_ = seed.hits + 1;
      last_start_ = std::min(middle, query_.length - job.rules.min_length);
      return {middle + 1, middle + 1, true};
    }
    return {};
  }

  /// A piece that lies in no seed of round 1 does not occur, and one with just that seed's hits tells nothing new.
  WARPSEQ_INLINE Walk next_rare_piece(const FindSeeds& job, int start) {
    round_ = Round::rare;
    min_hits_ = 1;
    const int least = job.rules.min_length + 1;
    for (; start + least <= query_.length; start += least) {
      uint32_t hits = 0;
      for (int index = 0; index < longest_count_; ++index) {
        if (seeds_[index].begin <= start && seeds_[index].end >= start + least)
          hits = std::max(hits, seeds_[index].hits);
      }
      if (hits == 0) continue;
      known_hits_ = hits < job.rules.rare_hits ? hits : 0;
      return {start, query_.length - start, false};
    }
    return {};
  }

  WARPSEQ_INLINE void finish(const FindSeeds& job) {
    for (int sorted = 1; sorted < count_; ++sorted) {
      const Seed seed = seeds_[sorted];
      int to = sorted;
      for (; to > 0 && seeds_[to - 1].begin > seed.begin; --to) seeds_[to] = seeds_[to - 1];
      seeds_[to] = seed;
    }
    uint64_t hits = 0;
    int repeat_bases = 0, repeat_end = 0;
    for (int index = 0; index < count_; ++index) {
      const Seed seed = seeds_[index];
      hits += std::min(seed.hits, job.rules.max_hits);
      if (seed.hits <= job.rules.max_hits || seed.end <= repeat_end) continue;
      repeat_bases += seed.end - std::max<int>(seed.begin, repeat_end);
      repeat_end = seed.end;
    }
    job.summaries[read_] = {static_cast<uint16_t>(count_), static_cast<uint16_t>(repeat_bases)};
    job.hit_counts[read_] = hits;
  }

  Query query_;
  Seed* seeds_;
  Rows rows_;
  uint32_t read_, key_, min_hits_, known_hits_;
  int count_, capacity_, longest_count_, next_split_, last_start_;
  int origin_, room_, length_;
  bool leftwards_;
  Round round_;
  Next next_;
};

}  // namespace warpseq::seed
