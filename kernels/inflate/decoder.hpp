// The deflate decoder of both back ends. It is one serial chain, bits to table entry to the next bit position, so the
// latency of those two loads bounds it. The speed comes from running many at once.
#pragma once

#include "kernels/inflate/block_starts.hpp"
#include "kernels/inflate/gzip_header.hpp"
#include "kernels/inflate/jobs.hpp"

namespace warpseq::gzip {

struct Tables {
  static constexpr uint32_t kLiteralBits = 10;

  Table<LiteralsAndLengths, kLiteralSymbols, kLiteralBits> literals;
  Table<Distances, kDistanceSymbols, 8> distances;
  CodeLengths lengths;
};

/// Decodes one segment into a sink, which has `literal(byte)`, `match(length, distance)`, the `size` of all that it was
/// given, and `has_room()` for `kBurst` more of them.
class Decoder {
 public:
  static constexpr uint32_t kBurst = 4;

  /// With a `job`, the decoder goes on through members, which it records there; without, it stops after the first.
  WARPSEQ_HD Decoder(Span<const uint8_t> input, const Segment& segment, const InflateSegments* job, uint32_t index)
      : bytes_(input.data()),
        position_(segment.first_bit),
        stop_(segment.stop_bit),
        limit_(segment.stop_bit),
        job_(job),
        index_(index),
        outcome_{segment.first_bit, 0, false} {
    const size_t reach = size_t{stop_} / 8 + kOverrunBytes;
    if (job != nullptr) limit_ = 8 * static_cast<uint32_t>(reach < input.size() ? reach : input.size());
  }

  /// Decodes until the sink is full, or returns false at the segment's end.
  template <class Sink>
  WARPSEQ_INLINE bool run(Tables& tables, Sink& sink) {
    while (state_ != State::done && sink.has_room()) {
      if (state_ == State::block_start) {
        state_ = start_block(tables);
      } else if (state_ == State::coded) {
        state_ = decode_codes(tables, sink);
      } else if (state_ == State::stored) {
        state_ = copy_stored(sink);
      } else {
        state_ = end_block(sink.size);
      }
    }
    return state_ != State::done;
  }

  [[nodiscard]] WARPSEQ_HD const Outcome& outcome() const { return outcome_; }

 private:
  enum class State { block_start, coded, stored, block_end, done };

  WARPSEQ_INLINE State start_block(Tables& tables) {
    const uint32_t header = low_bits(peek(bytes_, position_), 3), type = header >> 1;
    final_block_ = (header & 1) != 0;
    position_ += 3;
    if (type == 0) {
      position_ = round_up(position_, 8) + 32;
      const auto sizes = static_cast<uint32_t>(peek(bytes_, position_ - 32));
      stored_end_ = position_ + 8 * (sizes & 0xffff);
      return (sizes & 0xffff) == ~sizes >> 16 && stored_end_ <= limit_ ? State::stored : State::done;
    }
    if (type == 1) {
      tables.lengths.set_fixed();
    } else if (type == 3 || !tables.lengths.read(bytes_, position_, limit_, false)) {
      return State::done;
    }
    if (!tables.lengths.build(tables.literals.code, tables.distances.code)) return State::done;
    tables.literals.fill();
    tables.distances.fill();
    return State::coded;
  }

  template <class Sink>
  WARPSEQ_INLINE State copy_stored(Sink& sink) {
    for (; position_ < stored_end_ && sink.has_room(); position_ += 8) sink.literal(bytes_[position_ / 8]);
    return position_ < stored_end_ ? State::stored : State::block_end;
  }

  template <class Sink>
  WARPSEQ_INLINE State decode_codes(const Tables& tables, Sink& sink) {
    while (sink.has_room()) {
      if (position_ > limit_) return State::done;
      uint64_t stream = peek(bytes_, position_);
      Entry entry = tables.literals.look_up(stream);
      if (entry.has(Entry::kLiteral)) {
        for (uint32_t count = 0; count < kBurst && entry.has(Entry::kLiteral); ++count) {
          sink.literal(entry.base());
          position_ += entry.bits();
          stream >>= entry.bits();
          entry = tables.literals.look_up(stream);
        }
        continue;
      }
      if (entry.has(Entry::kUnusual)) [[unlikely]] {
        entry = tables.literals.look_up_slowly(stream);
        if (entry.has(Entry::kLiteral | Entry::kUnusual)) position_ += entry.bits();
        if (entry.has(Entry::kUnusual)) return entry.has(Entry::kEnd) ? State::block_end : State::done;
        if (entry.has(Entry::kLiteral)) {
          sink.literal(entry.base());
          continue;
        }
      }
      const uint32_t length = entry.value(stream);
      stream >>= entry.bits();
      Entry distance = tables.distances.look_up(stream);
      if (distance.has(Entry::kUnusual)) [[unlikely]] {
        distance = tables.distances.look_up_slowly(stream);
        if (distance.has(Entry::kUnusual)) return State::done;
      }
      position_ += entry.bits() + distance.bits();
      sink.match(length, distance.value(stream));
    }
    return State::coded;
  }

  WARPSEQ_INLINE State end_block(uint32_t size) {
    if (position_ > limit_) return State::done;
    if (final_block_) {
      position_ = round_up(position_, 8);
      if (job_ != nullptr && !pass_trailer(size)) return State::done;
      outcome_ = {position_, size, true};
      const uint32_t header = gzip_header_size({bytes_ + position_ / 8, (limit_ - position_) / 8});
      if (job_ == nullptr || header == 0) return State::done;
      position_ += 8 * header;
    }
    outcome_ = {position_, size, false};
    const bool next_segment_starts = position_ >= stop_ && first_start(bytes_, position_, limit_, 1) == position_;
    return next_segment_starts ? State::done : State::block_start;
  }

  WARPSEQ_INLINE bool pass_trailer(uint32_t size) {
    const uint8_t* const trailer = bytes_ + position_ / 8;
    position_ += 8 * kTrailerBytes;
    if (position_ > limit_) return false;
    const uint32_t slot = atomic_add(job_->member_count, 1);
    if (slot >= job_->member_ends.size()) return false;
    job_->member_ends[slot] = {index_, position_, size, little_endian32(trailer), little_endian32(trailer + 4)};
    return true;
  }

  const uint8_t* bytes_;
  uint32_t position_, stop_, limit_;
  const InflateSegments* job_;
  uint32_t index_;
  Outcome outcome_;
  State state_ = State::block_start;
  bool final_block_ = false;
  uint32_t stored_end_ = 0;
};

}  // namespace warpseq::gzip
