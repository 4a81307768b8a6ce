#include "libcore/io/reading/stored_read.hpp"

#include <htslib/sam.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>

#include "libcore/io/reading/record_queue.hpp"
#include "libcore/io/reading/text_source.hpp"

namespace warpseq {
namespace {

using LetterPairs = std::array<std::array<char, 2>, 256>;

constexpr LetterPairs pairs_of(std::string_view letters) {
  LetterPairs pairs{};
  for (size_t byte = 0; byte < pairs.size(); ++byte) pairs[byte] = {letters[byte / 16], letters[byte % 16]};
  return pairs;
}

constexpr LetterPairs kBases = pairs_of("NACMGRSVTWYHKDBN"), kComplements = pairs_of("NTGKCYSBAWRDMHVN");

/// The most text that a byte of the tags turns into: ",-128" in an array.
constexpr size_t kTextPerTagByte = 5;

uint8_t* put_tags(const StoredRead& read, const std::string& file, kstring_t& formatted, uint8_t* text) {
  const uint8_t* const end = std::to_address(read.tags().end());
  for (const uint8_t* tag = read.tags().data(); end - tag >= 4;) {
    // CG is the CIGAR of a very long alignment, which HTSlib's own reader takes out of the tags too.
    const bool is_cigar = std::memcmp(tag, "CGB", 3) == 0;
    tag = sam_format_aux1(tag, tag[2], tag + 3, end, ks_clear(&formatted));
    if (tag == nullptr) read.refuse(file, "a tag is damaged.");
    if (is_cigar) continue;
    *text++ = '\t';
    text = std::copy_n(formatted.s, formatted.l, text);
  }
  return text;
}

/// Writes one byte too many for an odd length.
void put_bases(const StoredRead& read, const LetterPairs& pairs, uint8_t* text) {
  for (const uint8_t byte : read.rest.first(read.packed_bytes())) {
    std::memcpy(text, pairs[byte].data(), 2);
    text += 2;
  }
}

}  // namespace

bool StoredRead::is_primary() const { return (flag & (BAM_FSECONDARY | BAM_FSUPPLEMENTARY)) == 0; }

void StoredRead::refuse(const std::string& file, const char* cause) const {
  fail_at_record(file, number - 1, name, cause);
}

Span<uint8_t> as_fastq(Worker& worker, Span<const StoredRead> reads, const std::string& file, bool without_qualities) {
  size_t most = 0;
  for (const StoredRead& read : reads)
    most += read.name.size() + kTextPerTagByte * read.tags().size() + 2 * size_t{read.length} + 6;
  const Span<uint8_t> room = worker.on_gpu() ? worker.staging<uint8_t>(most) : alloc_text(worker, most);
  kstring_t formatted{};
  const std::unique_ptr<kstring_t, void (*)(kstring_t*)> owner(&formatted, ks_free);

  uint8_t* text = room.data();
  for (const StoredRead& read : reads) {
    *text++ = '@';
    text = put_tags(read, file, formatted, std::ranges::copy(read.name, text).out);
    *text++ = '\n';
    const Span<uint8_t> bases(text, read.length), qualities(text + read.length + 3, read.length);
    const bool reverse = (read.flag & BAM_FREVERSE) != 0;
    put_bases(read, reverse ? kComplements : kBases, text);
    std::memcpy(text + read.length, "\n+\n", 3);
    if (read.lacks_qualities()) {
      // Among reads that have qualities, one without gets Q1, as in samtools fastq.
      std::ranges::fill(qualities, without_qualities ? 'I' : '"');
    } else if (without_qualities && read.length > 0) {
      read.refuse(file, "it has qualities, but the file's first read has none.");
    } else {
      std::ranges::transform(read.qualities(), qualities.begin(),
                             [](uint8_t score) -> uint8_t { return '!' + std::min<uint8_t>(score, 93); });
    }
    if (reverse) {
      std::ranges::reverse(bases);
      std::ranges::reverse(qualities);
    }
    text = std::to_address(qualities.end());
    *text++ = '\n';
  }
  const Span<uint8_t> written = room.first(text - room.data());
  if (!worker.on_gpu()) return written;
  const Span<uint8_t> loaded = alloc_text(worker, written.size());
  worker.copy(loaded, written);
  return loaded;
}

}  // namespace warpseq
