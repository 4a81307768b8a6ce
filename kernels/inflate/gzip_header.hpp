// The fields around a gzip member (RFC 1952).
#pragma once

#include <cstring>

#include "kernels/base/portable.hpp"

namespace warpseq::gzip {

inline constexpr uint32_t kTrailerBytes = 8;
inline constexpr uint32_t kBgzfHeaderBytes = 18;

WARPSEQ_INLINE uint32_t little_endian16(const uint8_t* bytes) { return bytes[0] | uint32_t{bytes[1]} << 8; }
WARPSEQ_INLINE uint32_t little_endian32(const uint8_t* bytes) {
  return little_endian16(bytes) | little_endian16(bytes + 2) << 16;
}

/// The size of the header that `bytes` start with; 0 if there is none, it is not all there, or it has a checksum.
WARPSEQ_HD inline uint32_t gzip_header_size(Span<const uint8_t> bytes) {
  constexpr uint8_t kText = 1, kExtra = 4, kName = 8, kComment = 16;
  if (bytes.size() < 12 || bytes[0] != 0x1f || bytes[1] != 0x8b || bytes[2] != 8) return 0;
  const uint8_t flags = bytes[3];
  if ((flags & ~(kText | kExtra | kName | kComment)) != 0) return 0;
  size_t size = (flags & kExtra) != 0 ? 12 + little_endian16(&bytes[10]) : 10;
  for (int strings = count_ones(flags & (kName | kComment)); strings > 0; --strings, ++size) {
    while (size < bytes.size() && bytes[size] != 0) ++size;
  }
  return size <= bytes.size() ? static_cast<uint32_t>(size) : 0;
}

inline bool is_bgzf_header(Span<const uint8_t> bytes) {
  return bytes.size() >= kBgzfHeaderBytes && std::memcmp(bytes.data(), "\x1f\x8b\x08\x04", 4) == 0 &&
         std::memcmp(&bytes[10], "\x06\0BC\x02\0", 6) == 0;
}

}  // namespace warpseq::gzip
