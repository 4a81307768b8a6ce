#include <algorithm>
#include <array>
#include <bit>
#include <future>

#include "stages/align-score/index/index.hpp"
#include "stages/align-score/index/suffix_sorter.hpp"

namespace warpseq::align_score {
namespace {

using seed::Suffix;

/// Calls `visit(begin, end)` on the host's threads, for pieces of [first, last) that are cut at multiples of 2^20.
template <class Visit>
void for_pieces(Runtime& runtime, uint64_t first, uint64_t last, Visit visit) {
  constexpr uint64_t kPiece = uint64_t{1} << 20;
  runtime.for_each_on_host(divide_up(last, kPiece) - first / kPiece, [&](Worker&, size_t piece) {
    const uint64_t begin = (first / kPiece + piece) * kPiece;
    visit(std::max(begin, first), std::min(begin + kPiece, last));
  });
}

void copy_genome(Runtime& runtime, const Genome& genome, const IndexArrays& arrays) {
  std::ranges::copy(genome.contig_begins, arrays.contig_begins.begin());
  std::ranges::copy(genome.name_offsets, arrays.name_offsets.begin());
  std::ranges::copy(genome.names, arrays.names.begin());
  std::ranges::copy(genome.stretches, arrays.stretches.begin());
  std::ranges::copy(genome.ambiguities, arrays.ambiguities.begin());

  uint64_t* const text = arrays.padded_text.data() + seed::kTextPaddingWords;
  const uint64_t length = genome.length();
  for_pieces(runtime, 0, genome.bases.size(), [&](uint64_t begin, uint64_t end) {
    std::copy(genome.bases.data() + begin, genome.bases.data() + end, text + begin);
  });
  // The 32 bases of the reverse strand that start `done` bases into it.
  const auto reversed = [&](uint64_t done) {
    const auto left = static_cast<int64_t>(length - done);
    return ~seed::bases_from(text, left, true) &
           seed::first_bases(static_cast<int>(std::min<int64_t>(left, seed::kBasesPerWord)));
  };
  const uint64_t shared = length % seed::kBasesPerWord;
  if (shared != 0) text[length / seed::kBasesPerWord] |= reversed(0) >> 2 * shared;
  for_pieces(runtime, genome.bases.size(), divide_up(2 * length, seed::kBasesPerWord),
             [&](uint64_t begin, uint64_t end) {
               for (uint64_t word = begin; word < end; ++word)
                 text[word] = reversed(word * seed::kBasesPerWord - length);
             });
}

/// Adds the rows from `row` on to the BWT and the samples. Returns that of the whole text, or else 0.
uint64_t store_rows(const IndexArrays& arrays, uint64_t row, Span<const uint64_t> suffixes) {
  const uint64_t shift = arrays.shape.sample_shift, width = arrays.shape.position_bits;
  uint64_t start_row = 0;
  for (size_t index = 0; index < suffixes.size();) {
    const uint64_t first_bit = (row + index) % seed::kRowsPerBlock;
    seed::BwtBlock& block = arrays.blocks[(row + index) / seed::kRowsPerBlock];
    const Span<const uint64_t> own =
        suffixes.subspan(index, std::min(seed::kRowsPerBlock - first_bit, suffixes.size() - index));
    uint64_t low_bits = 0, high_bits = 0;
    for (size_t at = own.size(); at-- > 0;) {
      low_bits = 2 * low_bits + (Suffix::base_before(own[at]) & 1);
      high_bits = 2 * high_bits + (Suffix::base_before(own[at]) >> 1);
      if (Suffix::position(own[at]) == 0) [[unlikely]]
        start_row = row + index + at;
    }
    block.low_bits |= low_bits << first_bit;
    block.high_bits |= high_bits << first_bit;
    index += own.size();
  }

  const uint64_t first_sample = divide_up(row, uint64_t{1} << shift);
  uint64_t* word = &arrays.samples[first_sample * width / 64];
  uint64_t filled = first_sample * width % 64, bits = 0;
  for (size_t index = (first_sample << shift) - row; index < suffixes.size(); index += size_t{1} << shift) {
    const uint64_t position = Suffix::position(suffixes[index]);
    bits |= position << filled;
    filled += width;
    if (filled < 64) continue;
    *word++ |= bits;
    filled -= 64;
    bits = position >> (width - filled);
  }
  if (bits != 0) *word |= bits;
  return start_row;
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
  copy_genome(runtime, std::exchange(genome, {}), arrays);

  std::future<void> writing;
  const auto write_early = [&](Span<const std::byte> finished, bool spent) {
    if (writing.valid()) writing.get();
    if (writer != nullptr) writing = std::async([=, &index] { writer->write_early(index, finished, spent); });
  };
  write_early(std::as_bytes(arrays.padded_text), false);

  const seed::Reference reference = arrays.reference();
  store_rows(arrays, 0, std::array{Suffix::at(reference.text, reference.length)});
  uint64_t done = 1;
  sort_suffixes(runtime, reference.text, reference.length, block_size, [&](Span<const uint64_t> suffixes) {
    for_pieces(runtime, done, done + suffixes.size(), [&](uint64_t begin, uint64_t end) {
      const uint64_t start_row = store_rows(arrays, begin, suffixes.subspan(begin - done, end - begin));
      if (start_row != 0) index.header().shape.start_row = start_row;
    });
    done += suffixes.size();
    write_early(std::as_bytes(arrays.samples.first((done >> shape.sample_shift) * shape.position_bits / 64)), true);
    runtime.log().progress(done - 1, "suffixes", static_cast<double>(done) / static_cast<double>(shape.row_count));
  });
  count_bases(arrays);
  write_early(std::as_bytes(arrays.blocks), false);
  fill_table(runtime, index.arrays());
  if (writing.valid()) writing.get();
  return index;
}

}  // namespace warpseq::align_score
