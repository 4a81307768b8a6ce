// A record is spelled out twice by one piece of code: into a sink that counts its bytes, then into one that stores
// them.
#pragma once

#include "kernels/base/portable.hpp"

namespace warpseq::bam {

struct CountingSink {
  size_t size = 0;

  WARPSEQ_HD void put(uint8_t /*byte*/) { ++size; }
  template <class Function>
  WARPSEQ_HD void put_each(uint32_t count, Function /*byte_at*/) {
    size += count;
  }
  WARPSEQ_HD void rewrite_word(size_t /*at*/, uint32_t /*value*/) {}
};

struct StoringSink {
  uint8_t* bytes;
  size_t size = 0;

  WARPSEQ_INLINE void put(uint8_t byte) { bytes[size++] = byte; }
  template <class Function>
  WARPSEQ_INLINE void put_each(uint32_t count, Function byte_at) {
    uint8_t* __restrict__ const to = bytes + size;
    size += count;
    size_t index = 0;
#if WARPSEQ_ON_GPU
    // A warp's stores are scattered, and each costs the same whatever its width.
    for (; index < count && reinterpret_cast<uintptr_t>(to + index) % 8 != 0; ++index) to[index] = byte_at(index);
    for (; index + 8 <= count; index += 8) {
      uint64_t word = 0;
      for (size_t part = 0; part < 8; ++part) word |= uint64_t{static_cast<uint8_t>(byte_at(index + part))} << 8 * part;
      *reinterpret_cast<uint64_t*>(to + index) = word;
    }
#endif
    for (; index < count; ++index) to[index] = byte_at(index);
  }
  /// Fills in a count that was not known when its place was passed.
  WARPSEQ_HD void rewrite_word(size_t at, uint32_t value) const {
    for (int index = 0; index < 4; ++index) bytes[at + index] = static_cast<uint8_t>(value >> 8 * index);
  }
};

/// The low `width` bytes, the lowest first.
template <class Sink>
WARPSEQ_INLINE void put_integer(Sink& sink, int64_t value, int width) {
  for (int index = 0; index < width; ++index) sink.put(static_cast<uint8_t>(value >> 8 * index));
}

template <class Sink>
WARPSEQ_INLINE void put_bytes(Sink& sink, Span<const uint8_t> bytes) {
  sink.put_each(static_cast<uint32_t>(bytes.size()), [from = bytes.data()](size_t index) { return from[index]; });
}

template <class Sink>
WARPSEQ_INLINE void put_decimal(Sink& sink, uint32_t value) {
  uint64_t digits = 1;
  do {
    digits = digits << 4 | value % 10;
    value /= 10;
  } while (value != 0);
  for (; digits != 1; digits >>= 4) sink.put(static_cast<uint8_t>('0' + (digits & 15)));
}

template <class Sink>
WARPSEQ_INLINE void put_tag(Sink& sink, uint8_t first, uint8_t second, uint8_t type) {
  sink.put(first);
  sink.put(second);
  sink.put(type);
}

/// In the narrowest type that holds it.
template <class Sink>
WARPSEQ_INLINE void put_integer_tag(Sink& sink, uint8_t first, uint8_t second, int64_t value) {
  const int64_t size = value < 0 ? -2 * value - 1 : value;
  const int width = size < 1 << 8 ? 1 : size < 1 << 16 ? 2 : 4;
  const uint8_t type = width == 1 ? 'c' : width == 2 ? 's' : 'i';
  put_tag(sink, first, second, value < 0 ? type : type - 'a' + 'A');
  put_integer(sink, value, width);
}

}  // namespace warpseq::bam
