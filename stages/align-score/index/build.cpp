#include <algorithm>
#include <array>
#include <bit>

#include "stages/align-score/index/index.hpp"
#include "stages/align-score/index/suffix_sorter.hpp"

namespace warpseq::align_score {
namespace {

/// Calls `visit(begin, end)` on the host's threads, for pieces of [first, last) that are cut at multiples of 2^20.
template <class Visit>
void for_pieces(Runtime& runtime, uint64_t first, uint64_t last, Visit visit) {
  constexpr uint64_t kPiece = uint64_t{1} << 20;
  runtime.for_each_on_host(divide_up(last, kPiece) - first / kPiece, [&](Worker&, size_t piece) {
    const uint64_t begin = (first / kPiece + piece) * kPiece;
    visit(std::max(begin, first), std::min(begin + kPiece, last));
  });
}

void copy_genome(const Genome& genome, const IndexArrays& arrays) {
  std::ranges::copy(genome.contig_begins, arrays.contig_begins.begin());
  std::ranges::copy(genome.name_offsets, arrays.name_offsets.begin());
  std::ranges::copy(genome.names, arrays.names.begin());
  std::ranges::copy(genome.stretches, arrays.stretches.begin());
  std::ranges::copy(genome.ambiguities, arrays.ambiguities.begin());

  uint64_t* const text = arrays.padded_text.data() + seed::kTextPaddingWords;
  std::ranges::copy(genome.bases, text);
  const auto length = static_cast<int64_t>(genome.length());
  const int shift = 2 * static_cast<int>(length % seed::kBasesPerWord);
  uint64_t* word = text + length / seed::kBasesPerWord;
  for (int64_t left = length; left > 0; left -= seed::kBasesPerWord, ++word) {
    const uint64_t bases = ~seed::bases_from(text, left, true) &
                           seed::first_bases(static_cast<int>(std::min<int64_t>(left, seed::kBasesPerWord)));
    word[0] |= bases >> shift;
    word[1] |= bases << 1 << (63 - shift);
  }
}

void store_row(const IndexArrays& arrays, uint64_t row, uint64_t base, uint64_t position) {
  seed::BwtBlock& block = arrays.blocks[row / seed::kRowsPerBlock];
  block.low_bits |= (base & 1) << row % seed::kRowsPerBlock;
  block.high_bits |= (base >> 1) << row % seed::kRowsPerBlock;
  if (row >> arrays.shape.sample_shift << arrays.shape.sample_shift != row) return;
  const uint64_t bit = (row >> arrays.shape.sample_shift) * arrays.shape.position_bits;
  arrays.samples[bit / 64] |= position << bit % 64;
  if (bit % 64 + arrays.shape.position_bits > 64) arrays.samples[bit / 64 + 1] |= position >> (64 - bit % 64);
}

void count_bases(const IndexArrays& arrays) {
  const seed::IndexShape& shape = arrays.shape;
  std::array<uint64_t, 4> counts{};
  for (uint64_t row = 0; row <= shape.row_count; row += seed::kRowsPerBlock) {
    const Span<uint64_t> section = arrays.sections.subspan(4 * (row >> shape.section_bits), 4);
    if (row % (uint64_t{1} << shape.section_bits) == 0) std::ranges::copy(counts, section.begin());
    seed::BwtBlock& block = arrays.blocks[row / seed::kRowsPerBlock];
    for (int base = 0; base < 4; ++base) {
      block.before[base] = static_cast<uint32_t>(counts[base] - section[base]);
      counts[base] += count_ones(((base & 1) != 0 ? block.low_bits : ~block.low_bits) &
                                 (base > 1 ? block.high_bits : ~block.high_bits));
    }
  }
  // The count of A includes the padding, so the first rows are worked out from the end.
  uint64_t first_row = shape.row_count;
  for (int base = 3; base >= 0; --base) {
    first_row = base == 0 ? 1 : first_row - counts[base];
    for (size_t section = base; section < arrays.sections.size(); section += 4) arrays.sections[section] += first_row;
  }
}

/// Fills the entries of all patterns that extend the one with this key and these rows.
void fill_table(const IndexArrays& arrays, const seed::FmIndex& index, uint32_t length, size_t key, seed::Rows rows) {
  if (rows.count == 0) return;
  if (length == index.table_length) {
    arrays.table[key] = {std::min(rows.count, seed::PackedRows::kUnknown) << seed::kRowBits | rows.first};
    return;
  }
  for (uint32_t base = 0; base < 4; ++base)
    fill_table(arrays, index, length + 1, 4 * key + base, index.prefixed(base, rows));
}

void fill_table(Runtime& runtime, const IndexArrays& arrays) {
  const seed::FmIndex index = arrays.fm_index();
  const uint32_t shared = std::min(index.table_length, 4U);
  runtime.for_each_on_host(size_t{1} << 2 * shared, [&](Worker&, size_t key) {
    seed::Rows rows{0, index.row_count};
    for (uint32_t left = shared; left > 0; --left) rows = index.prefixed(key >> 2 * (left - 1) & 3, rows);
    fill_table(arrays, index, shared, key, rows);
  });
}

}  // namespace

seed::IndexShape shape_for(uint64_t bases) {
  const uint64_t rows = 2 * bases + 1;
  const auto bits = static_cast<uint32_t>(std::bit_width(rows));
  // Small references can afford every position. A human one must leave room on a 16 GB card.
  const uint32_t sample_shift = bits <= 28 ? 0 : bits <= 31 ? 1 : bits <= 33 ? 2 : 3;
  return {rows, 0, 31, sample_shift, bits, std::clamp((bits - 1) / 2, 2U, 14U) - 1};
}

Index build_index(Runtime& runtime, Genome genome, seed::IndexShape shape, uint64_t block_size, IndexWriter* writer) {
  if (block_size == 0) block_size = std::max(shape.row_count / 24, uint64_t{1} << 24);
  IndexHeader header;
  std::ranges::copy(IndexHeader::kMagic, header.magic);
  header.contig_count = genome.contig_begins.size() - 1;
  header.name_bytes = genome.names.size();
  header.stretch_count = genome.stretches.size();
  header.ambiguity_count = genome.ambiguities.size();
  header.shape = shape;
  Index index(header);
  Index::clear(index.image().subspan(sizeof header));
  const IndexArrays arrays = index.arrays();
  copy_genome(std::exchange(genome, {}), arrays);

  const seed::Reference reference = arrays.reference();
  store_row(arrays, 0, seed::base_at(reference.text, reference.length - 1), reference.length);
  uint64_t done = 1;
  sort_suffixes(runtime, reference.text, reference.length, block_size, [&](Span<const uint64_t> suffixes) {
    for_pieces(runtime, done, done + suffixes.size(), [&](uint64_t begin, uint64_t end) {
      for (uint64_t row = begin; row < end; ++row) {
        const uint64_t suffix = suffixes[row - done];
        if (Suffix::position(suffix) == 0) index.header().shape.start_row = row;
        store_row(arrays, row, Suffix::base_before(suffix), Suffix::position(suffix));
      }
    });
    done += suffixes.size();
    if (writer != nullptr) {
      const size_t finished_words = (done >> shape.sample_shift) * shape.position_bits / 64;
      writer->write_early(index, std::as_bytes(arrays.samples.first(finished_words)));
    }
    runtime.log().progress(done - 1, "suffixes", static_cast<double>(done) / static_cast<double>(shape.row_count));
  });
  count_bases(arrays);
  fill_table(runtime, index.arrays());
  return index;
}

}  // namespace warpseq::align_score
