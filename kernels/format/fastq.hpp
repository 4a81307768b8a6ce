// Reads to FASTQ or FASTA text. One function lays a record out; it runs once to measure, and after a scan of the sizes
// once more to write. Bound by the copy.
#pragma once

#include "kernels/base/stream.hpp"
#include "kernels/format/tags.hpp"

namespace warpseq::format {

/// The reads of a batch that go to one output, in order and mate after mate.
struct Selection {
  ReadBatch batch;
  Span<const Cut> cuts[2];     ///< for each mate. Without them, its reads are whole
  uint8_t output = 0;          ///< the `Cut::output` to take
  int mates = 0b11;            ///< a bit for each mate to take
  Span<const uint8_t> chosen;  ///< for each read or pair, 0 to leave it out; may be empty
  Style style;
  /// The input's reads are dealt out to this many parts in turn, and the text holds one part after another.
  uint32_t parts = 1;

  [[nodiscard]] WARPSEQ_HD size_t slots_per_part() const { return divide_up<size_t>(batch.size(), parts); }
  [[nodiscard]] WARPSEQ_HD size_t slots() const { return slots_per_part() * parts; }
  [[nodiscard]] WARPSEQ_HD size_t slot(size_t read) const {
    return parts == 1 ? read : (batch.first_index + read) % parts * slots_per_part() + read / parts;
  }
};

/// Takes a record's pieces, and has `Bytes` move them.
template <class Bytes>
struct Sink {
  uint8_t* text = nullptr;
  uint32_t size = 0;

  template <class Make>
  WARPSEQ_INLINE void generate(size_t count, Make make) {
    Bytes::generate(text, size, static_cast<uint32_t>(count), make);
    size += static_cast<uint32_t>(count);
  }
  WARPSEQ_INLINE void copy(Text from) {
    Bytes::copy(text, size, from);
    size += static_cast<uint32_t>(from.size());
  }
  WARPSEQ_INLINE void put(uint8_t letter) {
    generate(1, [=](uint32_t) { return letter; });
  }
  template <size_t kSize>
  WARPSEQ_INLINE void put(const char (&words)[kSize]) {
    generate(kSize - 1, [&](uint32_t at) { return static_cast<uint8_t>(words[at]); });
  }
  WARPSEQ_INLINE void number(uint32_t value) {
    uint32_t unit = 1;
    while (value / unit >= 10) unit *= 10;
    for (; unit > 0; unit /= 10) put(static_cast<uint8_t>('0' + value / unit % 10));
  }
};

struct Unwritten {
  template <class Make>
  WARPSEQ_INLINE static void generate(uint8_t*, uint32_t, uint32_t, Make) {}
  WARPSEQ_INLINE static void copy(uint8_t*, uint32_t, Text) {}
};

template <class Sink>
WARPSEQ_INLINE void write_umi(Sink& sink, const Selection& selection, size_t read) {
  const Style& style = selection.style;
  const UmiPlace place = style.umi_place;
  const bool from_both = place == UmiPlace::per_index || place == UmiPlace::per_read;
  const bool from_index = place == UmiPlace::index1 || place == UmiPlace::index2 || place == UmiPlace::per_index;
  const int first = place == UmiPlace::index2 || place == UmiPlace::read2 ? 1 : 0;
  for (int mate = first; mate < (from_both ? selection.batch.mate_count : first + 1); ++mate) {
    const Reads& reads = selection.batch.mates[mate];
    const Text umi = from_index ? barcode(reads.header(read), mate)
                                : reads.bases(read).first(std::min<size_t>(style.umi_length, reads.bases(read).size()));
    if (umi.empty() && !from_both) return;
    if (mate == first) {
      sink.generate(style.umi_lead_length, [&](uint32_t at) { return style.umi_lead[at]; });
    } else {
      sink.put('_');
    }
    sink.copy(umi);
  }
}

template <class Sink>
WARPSEQ_INLINE void write_note(Sink& sink, Note note) {
  if (note == Note::mate_failed) sink.put(" paired_read_is_failing");
  if (note == Note::too_many_n) sink.put(" failed_too_many_n_bases");
  if (note == Note::too_short) sink.put(" failed_too_short");
  if (note == Note::too_long) sink.put(" failed_too_long");
  if (note == Note::low_quality) sink.put(" failed_quality_filter");
  if (note == Note::low_complexity) sink.put(" failed_low_complexity");
  if (note == Note::adapter) sink.put(" failed_adapter_filter");
}

/// Writes the edited name, and returns the rest of the header.
template <class Sink>
WARPSEQ_INLINE Text write_name(Sink& sink, const Selection& selection, int mate, size_t read, bool marked) {
  const ReadBatch& batch = selection.batch;
  const Text header = batch.mates[mate].header(read);
  const Style& style = selection.style;
  if (!marked && !style.detach_mate_number && style.umi_place == UmiPlace::none) return header;
  size_t length = 0;
  for (uint64_t gaps = 0; gaps == 0 && length < header.size(); length += gaps == 0 ? 8 : lowest_bit(gaps) / 8) {
    gaps = bytes_equal_to(load_word(&header[length]), ' ') | bytes_equal_to(load_word(&header[length]), '\t');
  }
  length = std::min(length, header.size());
  size_t stem = length;
  if (marked || style.detach_mate_number) {
    stem = std::min<size_t>(
        length, pair_name_length(batch.mates[0].header(read), batch.mates[batch.mate_count - 1].header(read)));
  }
  const bool detach = style.detach_mate_number && length == header.size() && stem < length;
  sink.copy(header.first(stem));
  if (marked) sink.put("_trimmed");
  if (!detach) sink.copy(header.subspan(stem, length - stem));
  if (style.umi_place != UmiPlace::none) write_umi(sink, selection, read);
  if (detach) sink.put(' ');
  return header.subspan(detach ? stem : length);
}

/// A record that is more than a copy of its header and of the kept bases.
template <class Sink>
WARPSEQ_INLINE void write_edited(Sink& sink, const Selection& selection, int mate, size_t read, const Cut& cut) {
  const Style& style = selection.style;
  const Reads& reads = selection.batch.mates[mate];
  const Text bases = reads.bases(read);
  const Crop crop = cut.merged ? Crop::trim : style.crop;
  const int begin = crop == Crop::trim ? cut.begin : cut.outer_begin,
            end = crop == Crop::trim ? cut.end : cut.outer_end;
  const Cut rest = cut.merged ? selection.cuts[1][read] : Cut{};

  sink.put(style.fasta ? '>' : '@');
  const Text comment = write_name(sink, selection, mate, read, style.mark_trimmed && cut.marked);
  const size_t tags = style.has_tags ? find_letter(comment, 0, '\t') : comment.size();
  sink.copy(comment.first(tags));
  if (cut.merged) {
    sink.put(" merged_");
    sink.number(end - begin);
    sink.put('_');
    sink.number(rest.end - rest.begin);
  }
  write_note(sink, cut.note);
  if (style.has_tags && static_cast<size_t>(end - begin) != bases.size()) {
    // A copy, so that the sink itself can stay in registers.
    Sink copy = sink;
    write_cut_tags(copy, comment.subspan(tags), bases, begin, end);
    sink = copy;
  } else {
    sink.copy(comment.subspan(tags));
  }
  if (crop == Crop::softclip && (begin != cut.begin || end != cut.end)) {
    sink.put("\tXK:B:I,");
    sink.number(cut.begin - begin);
    sink.put(',');
    sink.number(cut.end - begin);
  }
  sink.put('\n');

  const auto write_adapter = [&](int from, int to) {
    sink.generate(to - from, [=](uint32_t at) -> uint8_t {
      return crop == Crop::mask ? 'N' : crop == Crop::none ? bases[from + at] : bases[from + at] | 0x20;
    });
  };
  const Reads& second = selection.batch.mates[selection.batch.mate_count - 1];
  const Text second_bases = second.bases(read), second_qualities = second.qualities(read);
  write_adapter(begin, cut.begin);
  sink.copy(bases.subspan(cut.begin, cut.end - cut.begin));
  write_adapter(cut.end, end);
  sink.generate(rest.end - rest.begin, [=](uint32_t at) { return complement(second_bases[rest.end - 1 - at]); });
  if (!style.fasta) {
    sink.put("\n+\n");
    sink.copy(reads.qualities(read).subspan(begin, end - begin));
    sink.generate(rest.end - rest.begin, [=](uint32_t at) { return second_qualities[rest.end - 1 - at]; });
  }
  sink.put('\n');
}

/// Lays out what the selection takes of one read or pair at `text`, and returns its size.
template <class Bytes>
WARPSEQ_INLINE uint32_t write_records(uint8_t* text, const Selection& selection, size_t read) {
  if (!selection.chosen.empty() && !selection.chosen[read]) return 0;
  const Style& style = selection.style;
  const bool plain = !style.fasta && !style.mark_trimmed && !style.detach_mate_number && !style.has_tags &&
                     style.crop == Crop::trim && style.umi_place == UmiPlace::none;
  Sink<Bytes> sink{text};
  for (int mate = 0; mate < selection.batch.mate_count; ++mate) {
    if (!(selection.mates >> mate & 1)) continue;
    const Reads& reads = selection.batch.mates[mate];
    const int length = static_cast<int>(reads.records[read].length);
    const Cut cut =
        selection.cuts[mate].empty() ? Cut{0, length, 0, length, selection.output} : selection.cuts[mate][read];
    if (cut.output != selection.output) continue;
    if (!plain || cut.merged || cut.note != Note::none) {
      write_edited(sink, selection, mate, read, cut);
      continue;
    }
    const Text header = reads.header(read), bases = reads.bases(read).subspan(cut.begin, cut.end - cut.begin),
               qualities = reads.qualities(read).subspan(cut.begin, cut.end - cut.begin);
    sink.put('@');
    sink.copy(header);
    sink.put('\n');
    sink.copy(bases);
    sink.put("\n+\n");
    sink.copy(qualities);
    sink.put('\n');
  }
  return sink.size;
}

struct MeasureFastq {
  const Selection* selection;  ///< in the worker's memory
  size_t count;
  Span<uint32_t> sizes;  ///< for each slot

  [[nodiscard]] WARPSEQ_HD size_t size() const { return count; }
  WARPSEQ_INLINE void operator()(size_t read) const {
    sizes[selection->slot(read)] = write_records<Unwritten>(nullptr, *selection, read);
  }
};

struct WriteFastq {
  const Selection* selection;
  size_t count;
  Span<const uint32_t> offsets;  ///< for each slot
  Span<uint8_t> text;

  template <class Bytes>
  WARPSEQ_INLINE void write(size_t read) const {
    write_records<Bytes>(text.data() + offsets[selection->slot(read)], *selection, read);
  }
};

void run_cpu(const MeasureFastq& job);
void run_gpu(Stream stream, const MeasureFastq& job);
void run_cpu(const WriteFastq& job);
void run_gpu(Stream stream, const WriteFastq& job);

}  // namespace warpseq::format
