// From FASTQ text to checked records: find the line ends, see whether they fall into records of four lines, and check
// each record's letters. Every step streams through the text once, so memory bandwidth bounds it.
#pragma once

#include "kernels/base/stream.hpp"
#include "kernels/fastq/lone_return.hpp"
#include "kernels/fastq/reads.hpp"

namespace warpseq::fastq {

inline constexpr size_t kTileBytes = 4096;
inline constexpr uint32_t kLinesPerRecord = 4;

/// Counts the line feeds in each tile of `text`, which is aligned to 16 bytes.
struct CountLines {
  Span<const uint8_t> text;
  Span<uint32_t> counts;
};

/// Lists the offset after each line feed. `lines_before` has the sum of the counts before each tile.
struct FindLines {
  Span<const uint8_t> text;
  Span<const uint32_t> lines_before;
  Span<uint32_t> line_ends;
};

WARPSEQ_INLINE bool is_blank(uint8_t letter) { return letter == ' ' || letter == '\t' || letter == '\r'; }

/// A piece of a file can start anywhere in a record, and only the pieces before it tell where. So this tries all four
/// ways: bit k of `irregular` is set unless every line whose number is k modulo 4 starts a plain four-line record.
/// Line 0, which may be incomplete, is left out.
struct CheckLayout {
  Span<const uint8_t> text;
  Span<const uint32_t> line_ends;
  uint32_t* irregular;

  [[nodiscard]] WARPSEQ_HD size_t size() const {
    return line_ends.size() > kLinesPerRecord ? line_ends.size() - kLinesPerRecord : 0;
  }
  [[nodiscard]] WARPSEQ_INLINE bool ends_in_blank(uint32_t line_end) const {
    return is_blank(text[line_end - (text[line_end - 2] == '\r' ? 3 : 2)]);
  }
  [[nodiscard]] WARPSEQ_INLINE bool is_padded_plus(uint32_t start, uint32_t line_end) const {
    return is_blank(text[start + 1]) && (text[start + 1] != '\r' || line_end > start + 3);
  }
  WARPSEQ_INLINE void operator()(size_t line_before) const {
    const uint32_t bit = 1U << ((line_before + 1) % kLinesPerRecord);
    if ((*irregular & bit) != 0) return;
    const uint32_t* start = &line_ends[line_before];
    if (text[start[0]] != '@' || text[start[2]] != '+' || start[2] - start[1] != start[4] - start[3] ||
        ends_in_blank(start[2]) || ends_in_blank(start[4]) || is_padded_plus(start[2], start[3])) {
      atomic_or(irregular, bit);
    }
  }
};

/// Copies line ends for text that moved by `shift` bytes, modulo 2^32.
struct ShiftLines {
  Span<const uint32_t> from;
  uint32_t shift;
  Span<uint32_t> to;

  [[nodiscard]] WARPSEQ_HD size_t size() const { return from.size(); }
  WARPSEQ_INLINE void operator()(size_t line) const { to[line] = from[line] + shift; }
};

enum class Fault : uint8_t { base, quality, repeated_name, too_long, mate_name, bare_cr, nul };

struct Findings {
  static constexpr uint64_t kNoFault = ~uint64_t{0};

  uint64_t first_fault = kNoFault;  ///< the record's number in the text, times 256, plus the `Fault`
  uint32_t max_length = 0;

  WARPSEQ_INLINE void report(size_t record, Fault fault) {
    atomic_min(&first_fault, uint64_t{record} << 8 | static_cast<uint8_t>(fault));
  }
};

WARPSEQ_INLINE bool is_base(uint8_t letter) {
  return static_cast<uint8_t>((letter | 0x20) - 'a') < 26 || letter == '.';
}
WARPSEQ_INLINE bool is_quality(uint8_t letter) { return letter >= '!' && letter <= '~'; }

WARPSEQ_INLINE bool same_bytes(const uint8_t* one, const uint8_t* other, size_t count) {
#if WARPSEQ_ON_GPU
  for (size_t index = 0; index < count; ++index) {
    if (one[index] != other[index]) return false;
  }
  return true;
#else
  return __builtin_memcmp(one, other, count) == 0;
#endif
}

/// Makes and checks the records of a text that holds nothing but four-line records.
struct ParseRecords {
  Span<uint8_t> text;
  Span<const uint32_t> line_ends;
  Span<ReadRecord> records;  ///< if `interleaved`, all first mates and then all second mates
  Findings* findings;
  uint32_t length_limit;
  bool interleaved;
  bool keep_case;

  [[nodiscard]] WARPSEQ_INLINE ReadRecord& slot(size_t record) const {
    return records[interleaved ? record % 2 * (records.size() / 2) + record / 2 : record];
  }

  /// Fills the record's slot from its line ends, and checks all but its letters.
  WARPSEQ_INLINE void locate(size_t record) const {
    const uint32_t* end = &line_ends[record * kLinesPerRecord];
    const uint32_t header = (record == 0 ? 0 : end[-1]) + 1;
    const auto content = [&](uint32_t start, uint32_t stop) { return stop - start - (text[stop - 2] == '\r' ? 2 : 1); };
    const uint32_t bases = content(end[0], end[1]), qualities = content(end[2], end[3]);
    const ReadRecord read{header, content(header, end[0]), end[0], end[2], bases > qualities ? bases : qualities};
    slot(record) = read;

    if (read.length > length_limit) findings->report(record, Fault::too_long);
    if (read.length > findings->max_length) atomic_max(&findings->max_length, read.length);
    const uint32_t repeated = content(end[1] + 1, end[2]);
    if (repeated == 0) return;
    const bool whole = repeated == read.header_length || repeated == name_length({&text[header], read.header_length});
    if (!whole || !same_bytes(&text[header], &text[end[1] + 1], repeated))
      findings->report(record, Fault::repeated_name);
  }

  /// Either byte means that reads are hidden in the header or lost from it: by old line ends, or by a zeroed disk
  /// block.
  WARPSEQ_INLINE void check_header_byte(size_t record, const ReadRecord& read, uint32_t at) const {
    const char* header = reinterpret_cast<const char*>(&text[read.header]);
    if (header[at] == 0) findings->report(record, Fault::nul);
    if (is_lone_return(header, read.header_length, at)) findings->report(record, Fault::bare_cr);
  }

  /// Checks one base and its quality, and raises the base to upper case.
  WARPSEQ_INLINE void check_cycle(size_t record, const ReadRecord& read, uint32_t cycle) const {
    const uint8_t base = text[read.bases + cycle];
    if (!is_base(base) && !(keep_case && base >= '0' && base <= '9')) {
      findings->report(record, Fault::base);
    } else if (base >= 'a' && !keep_case) {
      text[read.bases + cycle] = base - ('a' - 'A');
    }
    if (!is_quality(text[read.qualities + cycle])) findings->report(record, Fault::quality);
  }
};

/// Reports the first pair whose mates have different names.
struct CheckMates {
  Reads first, second;
  Findings* findings;

  [[nodiscard]] WARPSEQ_HD size_t size() const { return first.size(); }
  WARPSEQ_INLINE void operator()(size_t pair) const {
    const Span<const uint8_t> one = first.header(pair), other = second.header(pair);
    const uint32_t length = name_length(one);
    const bool equally_long = other.size() >= length && name_length(other.subspan(length)) == 0;
    if (equally_long && same_bytes(one.data(), other.data(), length)) return;
    if (equally_long && same_bytes(one.data(), other.data(), pair_name_length(one, other))) return;
    findings->report(pair, Fault::mate_name);
  }
};

void run_cpu(const CountLines& job);
void run_cpu(const FindLines& job);
void run_cpu(const CheckLayout& job);
void run_cpu(const ShiftLines& job);
void run_cpu(const ParseRecords& job);
void run_cpu(const CheckMates& job);
void run_gpu(Stream stream, const CountLines& job);
void run_gpu(Stream stream, const FindLines& job);
void run_gpu(Stream stream, const CheckLayout& job);
void run_gpu(Stream stream, const ShiftLines& job);
void run_gpu(Stream stream, const ParseRecords& job);
void run_gpu(Stream stream, const CheckMates& job);

}  // namespace warpseq::fastq
