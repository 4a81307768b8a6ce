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
Span<uint8_t> shrink_blocks(Span<const uint8_t> bytes, Encoding encoding, Span<uint8_t> blocks) {
  // A level means to libdeflate what it does in fastp, or for BAM in samtools.
  constexpr std::array kBamLevels = {6, 7, 8, 10, 12};
  const int level =
      encoding.content == Content::fastq ? encoding.level : kBamLevels.at(encoding.level - deflate::kBestLevel - 1);
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
      libdeflate_alloc_compressor(level), libdeflate_free_compressor);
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

Span<uint8_t> shrink_in_parallel(Worker& worker, Span<const uint8_t> bytes, Encoding encoding, Span<uint8_t> blocks) {
  const size_t share = round_up(divide_up<size_t>(bytes.size(), worker.host_threads()), deflate::kBlockBytes);
  std::vector<Span<uint8_t>> parts;
  for (size_t at = 0, from = 0; at < bytes.size(); at += share) {
    const size_t first = from;
    for (size_t done = at; done < std::min(at + share, bytes.size()); done += deflate::kBlockBytes)
      from += deflate::framed_bytes(&blocks[from]);
    parts.push_back(blocks.subspan(first, from - first));
  }
  worker.share_with_host(parts.size(), [&](Worker&, size_t part) {
    parts[part] = shrink_blocks(bytes.subspan(part * share), encoding, parts[part]);
  });
  size_t size = 0;
  for (const Span<uint8_t> shrunk : parts) {
    std::memmove(&blocks[size], shrunk.data(), shrunk.size());
    size += shrunk.size();
  }
  return blocks.first(size);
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
  return shrink_in_parallel(worker, worker.download(bytes), encoding, blocks);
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
  file_.write(encoding_.level <= deflate::kBestLevel ? blocks : shrink_blocks(bytes, encoding_, blocks));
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
