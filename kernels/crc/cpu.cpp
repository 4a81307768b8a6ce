#include <isa-l/crc.h>

#include "kernels/crc/crc.hpp"

namespace warpseq::crc {

uint32_t of_host_bytes(Span<const uint8_t> bytes) { return crc32_gzip_refl(0, bytes.data(), bytes.size()); }

void run_cpu(const Checksum& job) {
  for (size_t index = 0; index < job.ranges.size(); ++index) {
    job.crcs[index] = of_host_bytes(job.bytes.subspan(job.ranges[index].begin, job.ranges[index].size));
  }
}

}  // namespace warpseq::crc
