#include "kernels/format/fastq.hpp"

namespace warpseq::format {
namespace {

struct ThreadBytes {
  template <class Make>
  static void generate(uint8_t* text, uint32_t offset, uint32_t count, Make make) {
    for (uint32_t at = 0; at < count; ++at) text[size_t{offset} + at] = make(at);
  }
  static void copy(uint8_t* text, uint32_t offset, Text from) {
    if (!from.empty()) std::memcpy(text + offset, from.data(), from.size());
  }
};

}  // namespace

void run_cpu(const MeasureFastq& job) { for_each_item(job); }

void run_cpu(const WriteFastq& job) {
  for (size_t read = 0; read < job.count; ++read) job.write<ThreadBytes>(read);
}

}  // namespace warpseq::format
