// Gzip's CRC-32 of many byte ranges, and the arithmetic that joins CRCs.
//
// A CRC is a polynomial over GF(2) modulo P, stored reflected: bit 31 is the coefficient of x^0.
#pragma once

#include "kernels/base/stream.hpp"

namespace warpseq::crc {

inline constexpr uint32_t kPolynomial = 0xedb88320U;

/// `value` * x^8.
WARPSEQ_INLINE constexpr uint32_t shift_byte(uint32_t value) {
  for (int bit = 0; bit < 8; ++bit) value = (value >> 1) ^ (value & 1 ? kPolynomial : 0);
  return value;
}

WARPSEQ_INLINE constexpr uint32_t multiply(uint32_t left, uint32_t right) {
  uint32_t product = 0;
  for (int bit = 31; bit >= 0; --bit) {
    product ^= (left >> bit) & 1 ? right : 0;
    right = (right >> 1) ^ (right & 1 ? kPolynomial : 0);
  }
  return product;
}

/// x^(8 * bytes): the factor by which `bytes` further bytes move a CRC.
WARPSEQ_HD constexpr uint32_t shift_factor(uint64_t bytes) {
  uint32_t factor = 1U << 31;
  for (uint32_t square = 1U << 23; bytes != 0; bytes /= 2, square = multiply(square, square)) {
    if (bytes & 1) factor = multiply(factor, square);
  }
  return factor;
}

/// The CRC of two ranges, one after the other. The CRC of no bytes is 0.
WARPSEQ_HD constexpr uint32_t combine(uint32_t first, uint32_t second, uint64_t second_bytes) {
  return multiply(first, shift_factor(second_bytes)) ^ second;
}

/// The CRC of bytes on the host.
uint32_t of_host_bytes(Span<const uint8_t> bytes);

struct Range {
  uint32_t begin = 0;
  uint32_t size = 0;
};

/// A GPU gives each range one thread block, so ranges of 16 KB to 1 MB suit it best.
struct Checksum {
  Span<const uint8_t> bytes;
  Span<const Range> ranges;
  Span<uint32_t> crcs;  ///< one for each range
};

void run_cpu(const Checksum& job);
void run_gpu(Stream stream, const Checksum& job);

}  // namespace warpseq::crc
