// The range's aligned words form rows of one word per thread, with the last row full. Down each column,
//   column = column * x^(8 * row bytes) + word
// and the CRC is the sum of the columns, each moved to the end of the row. Bound by the table look-ups in shared
// memory, one for each byte.

#include "kernels/base/threads.cuh"
#include "kernels/crc/crc.hpp"

namespace warpseq::crc {
namespace {

constexpr unsigned kThreads = 256;

struct Factors {
  uint32_t next_row[4][256];  ///< each value of each byte of a word, times x^(8 * row bytes)
  uint32_t row_end[kThreads];
};

constexpr Factors make_factors() {
  Factors factors{};
  const uint32_t row = shift_factor(4 * kThreads);
  for (unsigned byte = 0; byte < 4; ++byte) {
    uint32_t* products = factors.next_row[byte];
    for (uint32_t bit = 1; bit < 256; bit *= 2) {
      const uint32_t product = multiply(bit << (8 * byte), row);
      for (uint32_t lower = 0; lower < bit; ++lower) products[bit + lower] = products[lower] ^ product;
    }
  }
  uint32_t factor = shift_factor(0);
  for (unsigned column = kThreads; column-- > 0;) {
    for (int byte = 0; byte < 4; ++byte) factor = shift_byte(factor);
    factors.row_end[column] = factor;
  }
  return factors;
}

__device__ const Factors kFactors = make_factors();

__global__ void __launch_bounds__(kThreads) checksum_kernel(const Checksum job) {
  __shared__ uint32_t next_row[4][256];
  __shared__ uint32_t sum;
  for (unsigned byte = 0; byte < 4; ++byte) next_row[byte][threadIdx.x] = kFactors.next_row[byte][threadIdx.x];
  if (threadIdx.x == 0) sum = 0;
  __syncthreads();

  const Range range = job.ranges[blockIdx.x];
  const uint8_t* bytes = job.bytes.data() + range.begin;
  const uint32_t misaligned = (0U - static_cast<uint32_t>(reinterpret_cast<uintptr_t>(bytes))) % 4;
  const uint32_t head = misaligned < range.size ? misaligned : range.size;
  const uint32_t word_count = (range.size - head) / 4;
  const uint32_t* words = reinterpret_cast<const uint32_t*>(bytes + head);

  uint32_t state = ~0U;
  for (uint32_t at = 0; at < head; ++at) state = shift_byte(state ^ bytes[at]);

  uint32_t word = (word_count + threadIdx.x) % kThreads;
  uint32_t column = word < word_count ? words[word] ^ (word == 0 ? state : 0) : 0;
#pragma unroll 8
  for (word += kThreads; word < word_count; word += kThreads) {
    column = next_row[0][column & 255] ^ next_row[1][(column >> 8) & 255] ^ next_row[2][(column >> 16) & 255] ^
             next_row[3][column >> 24] ^ words[word];
  }
  column = multiply(column, kFactors.row_end[threadIdx.x]);
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
    column ^= __shfl_xor_sync(kFullWarp, column, distance);
  }
  if (warp_lane() == 0) atomicXor(&sum, column);
  __syncthreads();

  if (threadIdx.x != 0) return;
  if (word_count > 0) state = sum;
  for (uint32_t at = head + 4 * word_count; at < range.size; ++at) state = shift_byte(state ^ bytes[at]);
  job.crcs[blockIdx.x] = ~state;
}

}  // namespace

void run_gpu(Stream stream, const Checksum& job) {
  launch_kernel(stream, {job.ranges.size(), kThreads}, checksum_kernel, job);
}

}  // namespace warpseq::crc
