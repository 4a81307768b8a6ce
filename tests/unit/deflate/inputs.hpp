// Seeded inputs that between them take every path of the encoder.
#pragma once

#include <string>
#include <vector>

namespace warpseq::test {

struct NamedInput {
  std::string name;
  std::string bytes;
};

const std::vector<NamedInput>& encoder_inputs();

/// Short reads. Each quality differs from the one before it with the chance `noise`.
std::string short_reads(size_t size, double noise, unsigned seed);

/// A patchwork of noise, runs, bases, pieces of FASTQ and copies of itself.
std::string patchwork(size_t size, unsigned seed);

}  // namespace warpseq::test
