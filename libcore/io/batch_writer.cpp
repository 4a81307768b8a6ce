#include "libcore/io/batch_writer.hpp"

#include <htslib/bgzf.h>
#include <strings.h>

#include <algorithm>
#include <vector>

#include "libcore/cli/fail.hpp"

namespace warpseq {
namespace {

std::vector<uint8_t> compress(Span<const uint8_t> bytes, int level) {
  std::vector<uint8_t> blocks;
  for (size_t start = 0; start < bytes.size(); start += BGZF_BLOCK_SIZE) {
    const size_t used = blocks.size();
    size_t size = BGZF_MAX_BLOCK_SIZE;
    blocks.resize(used + size);
    if (bgzf_compress(&blocks[used], &size, &bytes[start], std::min<size_t>(BGZF_BLOCK_SIZE, bytes.size() - start),
                      level) != 0) {
      fail(Exit::internal, "a block could not be compressed.");
    }
    blocks.resize(used + size);
  }
  return blocks;
}

}  // namespace

bool has_bgzf_extension(std::string_view path) {
  const std::string extension(path.substr(std::min(path.rfind('.'), path.size())));
  return std::ranges::any_of(std::initializer_list<const char*>{".gz", ".bgz", ".bam"},
                             [&](const char* known) { return strcasecmp(extension.c_str(), known) == 0; });
}

BatchWriter::BatchWriter(OutputFile& file, Encoding encoding) : file_(file), encoding_(encoding) {
  if (encoding.bgzf) file.set_trailer({"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0\x1b\0\x03\0\0\0\0\0\0\0\0\0", 28});
}

void BatchWriter::write_now(Span<const uint8_t> bytes) {
  if (!encoding_.bgzf) return file_.write(bytes);
  file_.write(compress(bytes, encoding_.level));
}

void BatchWriter::write(Worker& worker, Span<const uint8_t> bytes) {
  bytes = worker.download(bytes);
  std::vector<uint8_t> blocks;
  if (encoding_.bgzf) bytes = blocks = compress(bytes, encoding_.level);
  worker.in_order(gate_, [&] { file_.write(bytes); });
}

}  // namespace warpseq
