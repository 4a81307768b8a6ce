#include "libcore/io/batch_writer.hpp"

#include <libdeflate.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <vector>

#include "kernels/deflate/deflate.hpp"

namespace warpseq {
namespace {

static_assert(Encoding::kDefaultLevel == deflate::kBestLevel);

deflate::Compress make_job(Span<const uint8_t> bytes, Encoding encoding, Span<std::byte> scratch, Span<uint8_t> output,
                           uint64_t* output_size) {
  const int level = std::min(encoding.level, deflate::kBestLevel);
  return {bytes, level, encoding.content == Content::fastq, scratch, output, output_size};
}

/// Replaces each of the `blocks` of `bytes` that libdeflate can make smaller, and returns them packed again.
Span<uint8_t> shrink_blocks(Span<const uint8_t> bytes, int level, Span<uint8_t> blocks) {
  constexpr std::array kLibraryLevels = {6, 7, 9, 10, 12};
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
      libdeflate_alloc_compressor(kLibraryLevels.at(level - deflate::kBestLevel - 1)), libdeflate_free_compressor);
  if (!compressor) throw std::bad_alloc();
  std::vector<uint8_t> trial(deflate::kBlockBytes + deflate::kStoredHeaderBytes);

  uint8_t* to = blocks.data();
  for (size_t index = 0, from = 0; from < blocks.size(); ++index) {
    const Span<const uint8_t> input = deflate::block_input(bytes, index);
    Span<const uint8_t> payload =
        blocks.subspan(from + deflate::kHeaderBytes, deflate::framed_bytes(&blocks[from]) - deflate::kFrameBytes);
    from += payload.size() + deflate::kFrameBytes;
    uint32_t crc = 0;
    std::memcpy(&crc, payload.data() + payload.size(), sizeof(crc));
    const size_t smaller =
        libdeflate_deflate_compress(compressor.get(), input.data(), input.size(), trial.data(), payload.size());
    if (smaller != 0) payload = {trial.data(), smaller};
    std::memmove(to + deflate::kHeaderBytes, payload.data(), payload.size());
    deflate::write_frame(to, payload.size(), crc, input.size());
    to += payload.size() + deflate::kFrameBytes;
  }
  return {blocks.data(), to};
}

}  // namespace

Span<const uint8_t> compress(Worker& worker, Span<const uint8_t> bytes, Encoding encoding) {
  if (bytes.empty()) return {};
  const deflate::Compress job =
      make_job(bytes, encoding, worker.alloc<std::byte>(deflate::scratch_bytes(worker.stream(), bytes.size())),
               worker.alloc<uint8_t>(deflate::output_bytes(bytes.size())), worker.alloc<uint64_t>(1).data());
  worker.run(job);
  const Span<uint8_t> blocks = worker.download(job.output.first(worker.fetch(job.output_size)));
  if (encoding.level <= deflate::kBestLevel) return blocks;
  return shrink_blocks(worker.download(bytes), encoding.level, blocks);
}

BatchWriter::BatchWriter(OutputFile& file, Encoding encoding) : file_(file), encoding_(encoding) {
  if (encoding.bgzf) file.set_trailer(kBgzfEnd);
}

void BatchWriter::write_now(Span<const uint8_t> bytes) {
  if (!encoding_.bgzf) return file_.write(bytes);
  const Buffer scratch(Memory::host, deflate::cpu_scratch_bytes());
  const Buffer output(Memory::host, deflate::output_bytes(bytes.size()));
  uint64_t size = 0;
  deflate::run_cpu(make_job(bytes, encoding_, scratch.as<std::byte>(), output.as<uint8_t>(), &size));
  const Span<uint8_t> blocks = output.as<uint8_t>().first(size);
  file_.write(encoding_.level <= deflate::kBestLevel ? blocks : shrink_blocks(bytes, encoding_.level, blocks));
}

void BatchWriter::write(Worker& worker, Span<const uint8_t> bytes, const Observer& placed) {
  const Worker::Scratch scratch(worker);
  bytes = encoding_.bgzf ? compress(worker, bytes, encoding_) : worker.download(bytes);
  // In a regular file only the place is settled in order, so a slow write holds up no later batch.
  uint64_t offset = 0;
  worker.in_order(gate_, [&] {
    if (placed) placed(file_.size(), bytes);
    if (file_.is_regular()) {
      offset = file_.reserve(bytes.size());
    } else {
      file_.write(bytes);
    }
  });
  if (file_.is_regular()) file_.write_at(offset, bytes);
}

}  // namespace warpseq
