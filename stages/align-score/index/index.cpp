#include "stages/align-score/index/index.hpp"

#include <libdeflate.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <numeric>

#include "libcore/cli/fail.hpp"
#include "libcore/io/input_file.hpp"

namespace warpseq::align_score {
namespace {

static_assert(std::endian::native == std::endian::little && sizeof(IndexHeader) == 104 && sizeof(seed::Stretch) == 32);

constexpr size_t kArrayAlignment = 256;
/// A checksum chains the CRC-32s of pieces of this size, so that threads can share the work.
constexpr size_t kPieceBytes = size_t{4} << 20;

/// `piece_at(worker, offset, size)` supplies each piece.
template <class PieceAt>
uint64_t checksum(Runtime& runtime, uint64_t bytes, PieceAt piece_at) {
  std::vector<uint32_t> sums(divide_up(bytes, kPieceBytes));
  runtime.for_each_on_host(sums.size(), [&](Worker& worker, size_t index) {
    const uint64_t offset = index * kPieceBytes;
    const Span<const uint8_t> piece = piece_at(worker, offset, std::min(kPieceBytes, bytes - offset));
    sums[index] = libdeflate_crc32(0, piece.data(), piece.size());
  });
  return std::accumulate(sums.begin(), sums.end(), bytes,
                         [](uint64_t all, uint32_t sum) { return mix_bits(all ^ sum); });
}

template <class T>
Span<uint8_t> bytes_of(Span<T> items) {
  return {reinterpret_cast<uint8_t*>(items.data()), items.size_bytes()};
}

/// Whether the layout can be worked out without overflow.
bool is_plausible(const IndexHeader& header, uint64_t file_bytes) {
  const seed::IndexShape& shape = header.shape;
  return std::max({header.contig_count, header.name_bytes, header.stretch_count, header.ambiguity_count}) <
             file_bytes &&
         shape.row_count <= seed::kRowMask && shape.section_bits <= 32 && shape.sample_shift < 16 &&
         shape.position_bits <= seed::kRowBits && shape.table_length < 16;
}

}  // namespace

Fingerprint fingerprint_of(Runtime& runtime, const std::string& path) {
  if (std::error_code error; !std::filesystem::is_regular_file(path, error)) return {};
  const InputFile file(path);
  const uint64_t bytes = file.size().value_or(0);
  return {bytes, checksum(runtime, bytes, [&](Worker& worker, uint64_t offset, size_t size) {
            const Span<uint8_t> piece = worker.alloc<uint8_t>(size);
            file.read_at(offset, piece);
            return piece;
          })};
}

IndexArrays::IndexArrays(const IndexHeader& header, std::byte* image) : shape(header.shape), bytes(kArrayAlignment) {
  const auto place = [&]<class T>(Span<T>& array, size_t count) {
    if (image != nullptr) array = {reinterpret_cast<T*>(image + bytes), count};
    bytes += round_up(count * sizeof(T), kArrayAlignment);
  };
  place(contig_begins, header.contig_count + 1);
  place(name_offsets, header.contig_count + 1);
  place(names, header.name_bytes);
  place(stretches, header.stretch_count);
  place(ambiguities, header.ambiguity_count);
  place(padded_text, shape.row_count / seed::kBasesPerWord + 1 + 2 * size_t{seed::kTextPaddingWords});
  place(blocks, shape.row_count / seed::kRowsPerBlock + 1);
  place(sections, 4 * ((shape.row_count >> shape.section_bits) + 1));
  place(samples, ((shape.row_count >> shape.sample_shift) + 1) * shape.position_bits / 64 + 1);
  place(table, size_t{1} << 2 * shape.table_length);
}

seed::Reference IndexArrays::reference() const {
  return {padded_text.data() + seed::kTextPaddingWords, static_cast<int64_t>(shape.row_count - 1), stretches,
          ambiguities};
}

seed::FmIndex IndexArrays::fm_index() const {
  return {shape, blocks.data(), sections.data(), samples.data(), table.data()};
}

Index::Index(const IndexHeader& header) : image_(Memory::host, IndexArrays(header, nullptr).bytes) {
  std::construct_at(&this->header(), header);
}

bool Index::is_index(const std::string& path) {
  if (std::error_code error; !std::filesystem::is_regular_file(path, error)) return false;
  std::string start(IndexHeader::kMagic.size(), '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start == IndexHeader::kMagic;
}

Index Index::load(Runtime& runtime, const std::string& path) {
  const InputFile file(path);
  const auto refuse = [&](std::string_view cause) {
    fail(Exit::bad_input, "the index {} {}. Build it again with 'warpseq-align-score index'.", path, cause);
  };
  if (!is_index(path)) refuse("does not start as an index does");
  IndexHeader header;
  const uint64_t bytes = file.size().value_or(0);
  if (bytes < sizeof header) refuse("is cut off");
  file.read_at(0, bytes_of(Span<IndexHeader>(&header, 1)));
  if (header.version != IndexHeader::kVersion) {
    refuse(
        fmt::format("has format version {}, and this release reads version {}", header.version, IndexHeader::kVersion));
  }
  if (!is_plausible(header, bytes) || IndexArrays(header, nullptr).bytes != bytes) refuse("is cut off or damaged");

  Index index(header);
  const uint64_t found = checksum(runtime, bytes, [&](Worker&, uint64_t offset, size_t size) {
    const Span<uint8_t> piece = bytes_of(index.image().subspan(offset, size));
    file.read_at(offset, piece);
    if (offset == 0) index.header().checksum = 0;
    return piece;
  });
  if (found != header.checksum) refuse("is damaged: its checksum is wrong");
  return index;
}

void Index::save(Runtime& runtime, OutputFile& file) {
  const Span<const uint8_t> bytes = bytes_of(image());
  const auto piece_at = [&](Worker&, uint64_t offset, size_t size) { return bytes.subspan(offset, size); };
  header().checksum = 0;
  header().checksum = checksum(runtime, bytes.size(), piece_at);
  if (!file.is_regular()) return file.write(bytes);
  const uint64_t start = file.reserve(bytes.size());
  runtime.for_each_on_host(divide_up(bytes.size(), kPieceBytes), [&](Worker&, size_t piece) {
    const size_t offset = piece * kPieceBytes;
    file.write_at(start + offset, bytes.subspan(offset, std::min(kPieceBytes, bytes.size() - offset)));
  });
}

std::string_view Index::contig_name(size_t contig) const {
  const IndexArrays all = arrays();
  return {reinterpret_cast<const char*>(&all.names[all.name_offsets[contig]]),
          all.name_offsets[contig + 1] - all.name_offsets[contig]};
}

uint64_t Index::contig_length(size_t contig) const {
  const Span<const uint64_t> begins = arrays().contig_begins;
  return begins[contig + 1] - begins[contig];
}

}  // namespace warpseq::align_score
