#include "stages/align-score/index/index.hpp"

#include <libdeflate.h>
#include <sys/mman.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <utility>

#include "libcore/cli/fail.hpp"
#include "libcore/io/input_file.hpp"

namespace warpseq::align_score {
namespace {

static_assert(std::endian::native == std::endian::little && sizeof(IndexHeader) == 104 && sizeof(seed::Stretch) == 32);

constexpr size_t kArrayAlignment = 256;
/// A checksum chains the CRC-32s of pieces of this size, so that threads can share the work.
constexpr size_t kPieceBytes = size_t{4} << 20;

uint64_t chain(uint64_t bytes, Span<const uint32_t> sums) {
  return std::accumulate(sums.begin(), sums.end(), bytes,
                         [](uint64_t all, uint32_t sum) { return mix_bits(all ^ sum); });
}

/// `piece_at(worker, offset, size)` supplies each piece.
template <class PieceAt>
uint64_t checksum(Runtime& runtime, uint64_t bytes, PieceAt piece_at) {
  std::vector<uint32_t> sums(divide_up(bytes, kPieceBytes));
  runtime.for_each_on_host(sums.size(), [&](Worker& worker, size_t index) {
    const uint64_t offset = index * kPieceBytes;
    const Span<const uint8_t> piece = piece_at(worker, offset, std::min(kPieceBytes, bytes - offset));
    sums[index] = libdeflate_crc32(0, piece.data(), piece.size());
  });
  return chain(bytes, sums);
}

template <class T>
Span<uint8_t> bytes_of(Span<T> items) {
  return {reinterpret_cast<uint8_t*>(items.data()), items.size_bytes()};
}

Span<const uint8_t> piece_of(const Index& index, size_t piece) {
  const Span<const uint8_t> rest = bytes_of(index.image()).subspan(piece * kPieceBytes);
  return rest.first(std::min(rest.size(), kPieceBytes));
}

/// Whether the layout can be worked out without overflow.
bool is_plausible(const IndexHeader& header, uint64_t file_bytes) {
  const seed::IndexShape& shape = header.shape;
  return std::max({header.contig_count, header.name_bytes, header.stretch_count, header.ambiguity_count}) <
             file_bytes &&
         shape.row_count <= seed::kRowMask && shape.section_bits <= 32 && shape.sample_shift < 16 &&
         shape.position_bits <= seed::kRowBits && shape.table_length < 16;
}

/// Whether the tables of contigs fit each other and the text. Only the checksum vouches for the large arrays.
bool has_consistent_contigs(const IndexArrays& arrays) {
  const auto runs_to = [](Span<const uint64_t> offsets, uint64_t end) {
    return offsets.front() == 0 && offsets.back() == end &&
           std::ranges::adjacent_find(offsets, std::greater_equal()) == offsets.end();
  };
  const Span<const uint64_t> begins = arrays.contig_begins;
  const auto lies_in_contig = [&](const seed::Stretch& stretch) {
    return stretch.contig < begins.size() - 1 && std::cmp_equal(stretch.contig_begin, begins[stretch.contig]) &&
           stretch.contig_begin <= stretch.begin && stretch.begin < stretch.end &&
           std::cmp_less_equal(stretch.end, begins[stretch.contig + 1]);
  };
  return arrays.shape.row_count % 2 == 1 && runs_to(begins, arrays.shape.row_count / 2) &&
         runs_to(arrays.name_offsets, arrays.names.size()) && !arrays.stretches.empty() &&
         std::ranges::all_of(arrays.stretches, lies_in_contig);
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
  if (!has_consistent_contigs(index.arrays())) refuse("is damaged: its list of contigs does not fit its text");
  return index;
}

void Index::clear(Span<std::byte> part) {
  constexpr size_t kHugePage = size_t{2} << 20;
  const size_t before = std::min(part.size(), -reinterpret_cast<uintptr_t>(part.data()) % kHugePage);
  size_t whole = (part.size() - before) / kHugePage * kHugePage;
  // Private pages that are given up come back as zeros.
  if (madvise(part.data() + before, whole, MADV_DONTNEED) != 0) whole = 0;
  std::ranges::fill(part.first(before), std::byte{0});
  std::ranges::fill(part.subspan(before + whole), std::byte{0});
}

void IndexWriter::sum_pieces(const Index& index, size_t first, size_t last) {
  sums_.resize(divide_up(index.image().size(), kPieceBytes));
  runtime_.for_each_on_host(last - first, [&](Worker&, size_t item) {
    const Span<const uint8_t> piece = piece_of(index, first + item);
    sums_[first + item] = libdeflate_crc32(0, piece.data(), piece.size());
  });
}

void IndexWriter::write_pieces(const Index& index, size_t first, size_t last) {
  if (file_.size() == 0) file_.reserve(index.image().size());
  for (size_t piece = first; piece < last; ++piece) file_.write_at(piece * kPieceBytes, piece_of(index, piece));
}

void IndexWriter::write_early(const Index& index, Span<const std::byte> finished) {
  const auto begin = static_cast<size_t>(finished.data() - index.image().data());
  const size_t first = std::max(last_early_, divide_up(begin, kPieceBytes));
  const size_t last = (begin + finished.size()) / kPieceBytes;
  if (!file_.is_regular() || last <= first) return;
  sum_pieces(index, first, last);
  write_pieces(index, first, last);
  first_early_ = divide_up(begin, kPieceBytes);
  last_early_ = last;
  Index::clear(index.image().subspan(first_early_ * kPieceBytes, (last_early_ - first_early_) * kPieceBytes));
}

void IndexWriter::finish(const Index& index) {
  const size_t pieces = divide_up(index.image().size(), kPieceBytes);
  index.header().checksum = 0;
  sum_pieces(index, 0, first_early_);
  sum_pieces(index, last_early_, pieces);
  index.header().checksum = chain(index.image().size(), sums_);
  if (!file_.is_regular()) return file_.write(bytes_of(index.image()));
  write_pieces(index, 0, first_early_);
  write_pieces(index, last_early_, pieces);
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
