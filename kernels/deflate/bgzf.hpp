// A BGZF block: a gzip member of at most 64 KiB whose header states its size (SAM specification, section 4.1).
#pragma once

#include "kernels/base/portable.hpp"

namespace warpseq::deflate {

/// The input of one block. Stored as it is, it still fits.
inline constexpr uint32_t kBlockBytes = 0xff00;
inline constexpr uint32_t kHeaderBytes = 18;
inline constexpr uint32_t kFrameBytes = kHeaderBytes + 8;
inline constexpr uint32_t kStoredHeaderBytes = 5;
inline constexpr uint32_t kStoredOverhead = kFrameBytes + kStoredHeaderBytes;

/// The input of block number `block`.
WARPSEQ_INLINE Span<const uint8_t> block_input(Span<const uint8_t> bytes, size_t block) {
  const size_t left = bytes.size() - block * kBlockBytes;
  return {bytes.data() + block * kBlockBytes, left < kBlockBytes ? left : kBlockBytes};
}

WARPSEQ_INLINE void put_little_endian(uint8_t* to, uint64_t value, int bytes) {
  for (int byte = 0; byte < bytes; ++byte) to[byte] = static_cast<uint8_t>(value >> (8 * byte));
}

/// Writes the header and trailer around a deflate stream of `payload_bytes` at `block + kHeaderBytes`.
WARPSEQ_INLINE void write_frame(uint8_t* block, uint32_t payload_bytes, uint32_t crc, uint32_t input_bytes) {
  put_little_endian(block, 0x04'08'8b'1f, 8);                // gzip, deflate, an extra field, no time
  put_little_endian(block + 8, 0x0002'43'42'0006'ff'00, 8);  // any system; the field, of 6 bytes, is "BC", of 2
  put_little_endian(block + 16, payload_bytes + kFrameBytes - 1, 2);
  put_little_endian(block + kHeaderBytes + payload_bytes, crc | uint64_t{input_bytes} << 32, 8);
}

/// The size of a whole block, from its header.
WARPSEQ_INLINE uint32_t framed_bytes(const uint8_t* block) { return (block[16] | block[17] << 8) + 1; }

WARPSEQ_INLINE bool is_better_stored(uint32_t coded_bytes, uint32_t input_bytes) {
  return coded_bytes >= input_bytes + kStoredHeaderBytes;
}

WARPSEQ_INLINE void write_stored_header(uint8_t* payload, uint32_t input_bytes) {
  put_little_endian(payload, 1 | input_bytes << 8 | uint64_t{~input_bytes} << 24, kStoredHeaderBytes);
}

}  // namespace warpseq::deflate
