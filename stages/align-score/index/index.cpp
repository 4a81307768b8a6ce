#include "stages/align-score/index/index.hpp"

#include <fcntl.h>
#include <libdeflate.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <utility>

#include "kernels/crc/crc.hpp"
#include "libcore/cli/fail.hpp"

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

/// The CRC-32 of an image's piece, in which the header's checksum counts as zero.
uint32_t sum_of(Span<const uint8_t> bytes, size_t piece) {
  if (piece > 0) return crc::of_host_bytes(bytes);
  constexpr size_t kBefore = offsetof(IndexHeader, checksum);
  constexpr uint64_t kZero = 0;
  const Span<const uint8_t> after = bytes.subspan(kBefore + sizeof kZero);
  const uint32_t start = libdeflate_crc32(libdeflate_crc32(0, bytes.data(), kBefore), &kZero, sizeof kZero);
  return libdeflate_crc32(start, after.data(), after.size());
}

/// The checksum of `bytes`, from `sum_at(worker, piece)` on the host's threads.
template <class SumAt>
uint64_t checksum(Runtime& runtime, uint64_t bytes, SumAt sum_at) {
  std::vector<uint32_t> sums(divide_up(bytes, kPieceBytes));
  runtime.for_each_on_host(sums.size(), [&](Worker& worker, size_t piece) { sums[piece] = sum_at(worker, piece); });
  return chain(bytes, sums);
}

template <class T>
Span<uint8_t> bytes_of(Span<T> items) {
  return {reinterpret_cast<uint8_t*>(items.data()), items.size_bytes()};
}

size_t size_of_piece(uint64_t bytes, size_t piece) { return std::min(kPieceBytes, bytes - piece * kPieceBytes); }

Span<uint8_t> piece_of(const Index& index, size_t piece) {
  return bytes_of(index.image()).subspan(piece * kPieceBytes, size_of_piece(index.image().size(), piece));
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
  return {bytes, checksum(runtime, bytes, [&](Worker& worker, size_t piece) {
            const Span<uint8_t> copy = worker.alloc<uint8_t>(size_of_piece(bytes, piece));
            file.read_at(piece * kPieceBytes, copy);
            return crc::of_host_bytes(copy);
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

Index::Index(const IndexHeader& header)
    : memory_(Memory::host, IndexArrays(header, nullptr).bytes), image_(memory_.as<std::byte>()) {
  std::construct_at(&this->header(), header);
}

Index::Index(const std::string& path, size_t bytes) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  void* const start = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, descriptor, 0);
  close(descriptor);
  if (start == MAP_FAILED) return;
  mapping_ = {start, [bytes](void* mapped) { munmap(mapped, bytes); }};
  image_ = {static_cast<std::byte*>(start), bytes};
}

bool Index::is_index(const std::string& path) {
  if (std::error_code error; !std::filesystem::is_regular_file(path, error)) return false;
  std::string start(IndexHeader::kMagic.size(), '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start == IndexHeader::kMagic;
}

Index Index::load(Runtime& runtime, const std::string& path, double cpu_seconds) {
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

  // A copy takes about a second of a core for each gigabyte, and saves a tenth or more of the time of mapping reads.
  const bool worth_copying = cpu_seconds / 10 > static_cast<double>(bytes) * 1e-9;
  Index index = runtime.on_gpu() || worth_copying ? Index(header) : Index(path, bytes);
  if (index.image().empty()) index = Index(header);
  const uint64_t found = runtime.on_gpu() ? index.load_to_cards(runtime, file) : index.load_to_host(runtime, file);
  if (found != header.checksum) refuse("is damaged: its checksum is wrong");
  if (!has_consistent_contigs(index.arrays())) refuse("is damaged: its list of contigs does not fit its text");
  return index;
}

uint64_t Index::load_to_host(Runtime& runtime, const InputFile& file) {
  return checksum(runtime, image_.size(), [&](Worker&, size_t piece) {
    if (!mapping_) file.read_at(piece * kPieceBytes, piece_of(*this, piece));
    return sum_of(piece_of(*this, piece), piece);
  });
}

uint64_t Index::load_to_cards(Runtime& runtime, const InputFile& file) {
  constexpr size_t kPiecesAtOnce = 4;
  runtime.visit_workers([&](Worker& worker) {
    if (!on_cards_.contains(worker.card())) on_cards_.emplace(worker.card(), worker.make_buffer(image_.size()));
  });
  const auto table_bytes = static_cast<size_t>(std::as_bytes(arrays().padded_text).data() - image_.data());
  std::vector<uint32_t> sums(divide_up(image_.size(), kPieceBytes));
  runtime.for_each(divide_up(sums.size(), kPiecesAtOnce), [&](Worker& worker, size_t item) {
    for (size_t piece = item * kPiecesAtOnce; piece < std::min((item + 1) * kPiecesAtOnce, sums.size()); ++piece) {
      const size_t offset = piece * kPieceBytes;
      const Span<uint8_t> bytes = worker.staging<uint8_t>(size_of_piece(image_.size(), piece));
      file.read_at(offset, bytes);
      for (const auto& [card, copy] : on_cards_) worker.copy(copy.as<uint8_t>().subspan(offset), bytes);
      if (offset < table_bytes) std::ranges::copy(bytes, piece_of(*this, piece).begin());
      sums[piece] = sum_of(bytes, piece);
    }
  });
  return chain(image_.size(), sums);
}

std::byte* Index::image_on(const Worker& worker) const {
  const auto copy = on_cards_.find(worker.card());
  return copy == on_cards_.end() ? nullptr : copy->second.data();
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

void IndexWriter::prepare(const Index& index) {
  sums_.resize(divide_up(index.image().size(), kPieceBytes));
  written_.resize(sums_.size());
  if (file_.is_regular() && file_.size() == 0) file_.reserve(index.image().size());
}

void IndexWriter::write_early(const Index& index, Span<const std::byte> finished, bool spent) {
  if (!file_.is_regular()) return;
  prepare(index);
  const auto begin = static_cast<size_t>(finished.data() - index.image().data());
  const size_t first = divide_up(begin, kPieceBytes), last = (begin + finished.size()) / kPieceBytes;
  for (size_t piece = first; piece < last; ++piece) {
    if (written_[piece]) continue;
    sums_[piece] = sum_of(piece_of(index, piece), piece);
    file_.write_at(piece * kPieceBytes, piece_of(index, piece));
    written_[piece] = true;
  }
  if (spent && first < last) Index::clear(index.image().subspan(first * kPieceBytes, (last - first) * kPieceBytes));
}

void IndexWriter::finish(const Index& index) {
  prepare(index);
  runtime_.for_each_on_host(sums_.size(), [&](Worker&, size_t piece) {
    if (!written_[piece]) sums_[piece] = sum_of(piece_of(index, piece), piece);
  });
  index.header().checksum = chain(index.image().size(), sums_);
  if (!file_.is_regular()) return file_.write(bytes_of(index.image()));
  for (size_t piece = 0; piece < sums_.size(); ++piece) {
    if (!written_[piece]) file_.write_at(piece * kPieceBytes, piece_of(index, piece));
  }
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
