// A batch on the CPU: a survey of one block picks the parser, and then each block is parsed, coded and framed while it
// is in the core's cache.

#include "kernels/deflate/cpu.hpp"

#include <algorithm>
#include <cstring>
#include <new>
#include <optional>

#include "kernels/crc/crc.hpp"
#include "kernels/deflate/deflate.hpp"

namespace warpseq::deflate {
namespace {

struct Workspace {
  alignas(64) std::array<uint8_t, kBlockBytes + 2 * kMargin> padded;
  alignas(64) std::array<Token, kBlockBytes + kMargin> tokens;
  SearchTables tables;
  Coder coder;
};

/// Block number `index` with a readable margin, which near an end of the input takes a copy.
Span<const uint8_t> readable_block(Span<const uint8_t> bytes, size_t index, Workspace& workspace) {
  const Span<const uint8_t> block = block_input(bytes, index);
  if (index > 0 && (index + 1) * kBlockBytes + kMargin <= bytes.size()) return block;
  uint8_t* copy = workspace.padded.data() + kMargin;
  std::memset(copy - kMargin, 'A', kMargin);
  std::memcpy(copy, block.data(), block.size());
  std::memset(copy + block.size(), 'A', kMargin);
  return {copy, block.size()};
}

/// The search that the input needs, or none if the parser of lines will do.
std::optional<Search> choose_search(const Compress& job, Workspace& workspace) {
  const int lookahead = std::max(1, job.level - 1);
  // Sorted BAM holds overlapping reads, which a second pass tells from the many records that start alike.
  if (!job.is_fastq) return Search{false, lookahead, job.level == kBestLevel};
  if (job.level == 1) return std::nullopt;

  const size_t middle = job.bytes.size() / kBlockBytes / 2;
  const Survey survey = survey_fastq(readable_block(job.bytes, middle, workspace), workspace.tokens.data());
  // Against a search, the parser of lines loses size where noisy qualities share the literals' code with the bases, and
  // where reads repeat, as amplicons and adapters do. The weights estimate that loss; they are fitted to real reads.
  const double noise = survey.has_long_reads ? 0 : survey.quality_tokens_per_base;
  if (0.3 * noise + 0.7 * survey.repeated_share < 0.1) return std::nullopt;
  // Short keys suit noise, but in place of a long repeat they find a nearer match by chance.
  return Search{noise < 0.3 + survey.repeated_share, lookahead};
}

}  // namespace

size_t cpu_scratch_bytes() { return sizeof(Workspace); }

void run_cpu(const Compress& job) {
  *job.output_size = 0;
  if (job.bytes.empty()) return;
  Workspace& workspace = *new (job.scratch.data()) Workspace;
  workspace.coder.reset();
  const std::optional<Search> search = choose_search(job, workspace);
  if (search) workspace.tables.last_position = {};

  for (size_t index = 0; index * kBlockBytes < job.bytes.size(); ++index) {
    const Span<const uint8_t> block = readable_block(job.bytes, index, workspace);
    const uint32_t checksum = crc::of_host_bytes(block);
    std::array<Part, kMaxSegments> all_parts;
    const Span<Part> parts(all_parts.data(), find_parts(block, all_parts));
    if (search) {
      parse_by_search(block, *search, workspace.tables, parts, workspace.tokens.data());
    } else {
      parse_lines(block.data(), parts, workspace.tokens.data());
    }

    uint8_t* output = job.output.data() + *job.output_size;
    uint8_t* payload = output + kHeaderBytes;
    uint32_t payload_bytes = encode_parts(workspace.coder, parts, workspace.tokens.data(), payload);
    if (is_better_stored(payload_bytes, block.size())) {
      write_stored_header(payload, block.size());
      std::memcpy(payload + kStoredHeaderBytes, block.data(), block.size());
      payload_bytes = kStoredHeaderBytes + block.size();
    }
    write_frame(output, payload_bytes, checksum, block.size());
    *job.output_size += payload_bytes + kFrameBytes;
  }
}

}  // namespace warpseq::deflate
