// A batch of reads: FASTQ text and offsets into it.
#pragma once

#include "kernels/base/portable.hpp"

namespace warpseq {

/// Where one read's parts lie in its batch's text.
struct alignas(4) ReadRecord {
  uint32_t header;         ///< the byte after '@'
  uint32_t header_length;  ///< name and comment, without the line's end. A BAM record's tags follow tabs, as in SAM
  uint32_t bases;
  uint32_t qualities;
  uint32_t length;
};

/// One mate's reads. Bases are letters or '.', upper case unless the reader was told to keep their case, and qualities
/// lie in '!' to '~'. Kernels may change the text in place, and may read 64 bytes beyond either end of it.
struct Reads {
  Span<uint8_t> text;
  Span<const ReadRecord> records;

  [[nodiscard]] WARPSEQ_HD size_t size() const { return records.size(); }
  [[nodiscard]] WARPSEQ_HD Span<uint8_t> header(size_t read) const {
    return {text.data() + records[read].header, records[read].header_length};
  }
  [[nodiscard]] WARPSEQ_HD Span<uint8_t> bases(size_t read) const {
    return {text.data() + records[read].bases, records[read].length};
  }
  [[nodiscard]] WARPSEQ_HD Span<uint8_t> qualities(size_t read) const {
    return {text.data() + records[read].qualities, records[read].length};
  }
};

/// Single reads, or pairs in which read i of one mate belongs to read i of the other. The mates of an interleaved
/// file share one text.
struct ReadBatch {
  Reads mates[2];
  int mate_count = 1;
  int lane = 0;               ///< which of the reader's files the batch comes from
  uint64_t first_index = 0;   ///< how many reads or pairs came before, in all lanes
  uint32_t max_length = 0;    ///< of the longest read
  bool has_qualities = true;  ///< false for FASTA, whose qualities are all 'I'

  /// The number of reads or pairs.
  [[nodiscard]] WARPSEQ_HD size_t size() const { return mates[0].size(); }
};

/// The length of the name in `header`: up to the first space or tab.
WARPSEQ_INLINE uint32_t name_length(Span<const uint8_t> header) {
  uint32_t length = 0;
  while (length < header.size() && header[length] != ' ' && header[length] != '\t') ++length;
  return length;
}

/// The length of the name that two mates share: without a closing /1 or /2, nor a .1 and .2 in which they differ.
WARPSEQ_INLINE uint32_t pair_name_length(Span<const uint8_t> first, Span<const uint8_t> second) {
  const uint32_t length = name_length(first);
  if (length < 3 || length > second.size()) return length;
  const uint8_t mark = first[length - 2], digit = first[length - 1], other = second[length - 1];
  // Where the UMI or an index is read 2, the second mate is read 3 or 4.
  const bool numbered = digit >= '1' && digit <= '4' && other >= '1' && other <= '4' && second[length - 2] == mark;
  return numbered && (mark == '/' || ((mark == '.' || mark == '_') && digit == '1' && other == '2')) ? length - 2
                                                                                                     : length;
}

}  // namespace warpseq
