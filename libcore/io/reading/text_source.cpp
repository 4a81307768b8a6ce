#include "libcore/io/reading/text_source.hpp"

#include <algorithm>
#include <atomic>
#include <utility>

#include "libcore/io/reading/gzip_source.hpp"
#include "libcore/io/serial_inflater.hpp"

namespace warpseq {
namespace {

/// Uncompressed text: every batch reads its own range.
class PlainSource final : public TextSource {
 public:
  explicit PlainSource(const InputFile& file) : file_(file) {}

  Claim claim(size_t text_bytes) override { return {next_.fetch_add(text_bytes), text_bytes, text_bytes}; }
  Chunk load(Worker& worker, const Claim& claim) override {
    const size_t bytes = file_.available(claim.offset, claim.file_bytes);
    const Span<uint8_t> text = load_range(worker, file_, claim.offset, bytes);
    if (!file_.size()) worker.in_order(gate_, [&] { file_.discard_before(claim.offset + bytes); });
    return {text, bytes < claim.file_bytes};
  }
  [[nodiscard]] uint64_t position() const override { return next_; }

 private:
  const InputFile& file_;
  std::atomic<uint64_t> next_ = 0;
  Gate gate_;
};

/// Gzip with too few threads to share it out: the batches take turns.
class SerialSource final : public TextSource {
 public:
  explicit SerialSource(const InputFile& file) : inflater_(file) {}

  Chunk load(Worker& worker, const Claim& claim) override {
    const Span<uint8_t> text = alloc_text(worker, claim.text_bytes);
    const Span<uint8_t> room = worker.on_gpu() ? worker.staging<uint8_t>(text.size()) : text;
    size_t bytes = 0;
    worker.in_order(gate_, [&] { bytes = inflater_.read(room); });
    worker.copy(text, room.first(bytes));
    return {text.first(bytes), bytes < room.size()};
  }
  [[nodiscard]] uint64_t position() const override { return inflater_.position(); }

 private:
  SerialInflater inflater_;
  Gate gate_;
};

}  // namespace

Span<uint8_t> load_range(Worker& worker, const InputFile& file, uint64_t offset, size_t bytes) {
  const Span<uint8_t> loaded = alloc_text(worker, bytes);
  if (!worker.on_gpu()) {
    file.read_at(offset, loaded);
    return loaded;
  }
  // A small window stays in the cache and needs little pinned memory; its copy takes a fraction of its read.
  constexpr size_t kWindowBytes = size_t{4} << 20;
  for (size_t done = 0; done < bytes; done += kWindowBytes) {
    const Worker::Scratch scratch(worker);
    const Span<uint8_t> window = worker.staging<uint8_t>(std::min(kWindowBytes, bytes - done));
    file.read_at(offset + done, window);
    worker.copy(loaded.subspan(done), window);
  }
  return loaded;
}

std::unique_ptr<TextSource> open_text_source(const InputFile& file, bool guess) {
  if (file.compression() == InputFile::Compression::none) return std::make_unique<PlainSource>(file);
  if (guess || file.compression() == InputFile::Compression::bgzf) return std::make_unique<GzipSource>(file);
  return std::make_unique<SerialSource>(file);
}

}  // namespace warpseq
