// BAM records (SAM specification, section 4.2). A thread spells out all records of one read. Bound by scattered stores.
#pragma once

#include "kernels/bam/comment_tags.hpp"
#include "kernels/bam/placed_read.hpp"

namespace warpseq::bam {

/// What records say beside the alignment.
struct RecordLabels {
  Span<const uint8_t> contig_names;  ///< end to end
  Span<const uint64_t> name_offsets;
  Span<const uint8_t> read_group;
  bool keep_read_groups = false;  ///< a read's own RG tag comes before `read_group`
  bool soft_clip_supplementary = false;
};

/// The smallest bin of BAI's scheme that holds [begin, end).
WARPSEQ_INLINE uint32_t bin_of(int64_t begin, int64_t end) {
  for (int shift = 14, first_bin = 4681; first_bin > 0; shift += 3, first_bin = (first_bin - 1) / 8) {
    if (begin >> shift == (end - 1) >> shift) return static_cast<uint32_t>(first_bin + (begin >> shift));
  }
  return 0;
}

template <class Sink>
class RecordSpeller {
 public:
  WARPSEQ_HD RecordSpeller(const MappedBatch& batch, const RecordLabels& labels, size_t read, Sink& sink)
      : batch_(batch), labels_(labels), read_(read), source_(batch.reads, read), sink_(sink) {}

  WARPSEQ_INLINE void put_records() {
    const Span<const Placement> placements = batch_.of(read_);
    size_t index = 0;
    do {
      put_record(placements.empty() ? nullptr : &placements[index], index > 0);
    } while (++index < placements.size());
  }

  /// Puts the value of the MD tag, and returns that of NM.
  WARPSEQ_INLINE uint32_t put_differences(const Placement& placement) {
    const align::Query query = batch_.context.queries[read_];
    const seed::Reference& reference = batch_.context.reference;
    uint32_t edits = 0, matches = 0, offset = 0;
    int64_t position = placement.position;
    const Span<const seed::Ambiguity> ambiguities = ambiguities_in(placement);
    const auto put_change = [&](uint8_t letter) {
      put_decimal(sink_, matches);
      matches = 0;
      sink_.put(letter);
    };
    for_each_operation(batch_, placement, [&](uint32_t code, uint32_t length) {
      if (code != align::kMatch) edits += length;
      if (code == align::kDeletion) {
        put_change('^');
        for (uint32_t index = 0; index < length; ++index) sink_.put(letter_at(position + index, ambiguities));
      }
      for (uint32_t done = 0; code == align::kMatch && done < length; done += seed::kBasesPerWord) {
        const int count = std::min<int>(length - done, +seed::kBasesPerWord), at = static_cast<int>(offset + done);
        const uint64_t bases = align::placed_window(query.bases, placement, at) ^ (placement.reverse ? ~0ULL : 0);
        uint64_t marks = seed::differing_bases(bases, seed::window_at(reference.text, position + done)) |
                         align::placed_window(query.unknown, placement, at);
        if (!ambiguities.empty()) marks = seed::kLowBits;
        int passed = 0;
        for (marks &= seed::first_bases(count); marks != 0; marks ^= seed::mark_of(seed::first_marked(marks))) {
          const int index = seed::first_marked(marks);
          const uint8_t letter = letter_at(position + done + index, ambiguities);
          if (!ambiguities.empty() && letter != 'N' && base_bits(letter) == placed_bits(placement, at + index))
            continue;
          matches += index - passed;
          passed = index + 1;
          put_change(letter);
          ++edits;
        }
        matches += count - passed;
      }
      if (code != align::kDeletion) offset += length;
      if (code != align::kInsertion) position += length;
    });
    put_decimal(sink_, matches);
    return edits;
  }

 private:
  [[nodiscard]] WARPSEQ_HD Span<const seed::Ambiguity> ambiguities_in(const Placement& placement) const {
    const seed::Reference& reference = batch_.context.reference;
    if (reference.stretches[placement.stretch].has_ambiguities == 0) return {};
    const uint32_t first = first_from(placement.position, reference.ambiguities);
    const uint32_t last = first_from(placement.position + placement.reference_length, reference.ambiguities);
    return reference.ambiguities.subspan(first, last - first);
  }

  static WARPSEQ_HD uint32_t first_from(int64_t position, Span<const seed::Ambiguity> ambiguities) {
    return partition_index(ambiguities.size(), [&](uint32_t at) { return ambiguities[at].position() < position; });
  }

  [[nodiscard]] WARPSEQ_HD uint8_t letter_at(int64_t position, Span<const seed::Ambiguity> ambiguities) const {
    const uint32_t index = first_from(position, ambiguities);
    if (index < ambiguities.size() && ambiguities[index].position() == position) return ambiguities[index].letter();
    constexpr uint32_t kLetters = 'A' | 'C' << 8 | 'G' << 16 | 'T' << 24;
    return static_cast<uint8_t>(kLetters >> 8 * seed::base_at(batch_.context.reference.text, position));
  }

  [[nodiscard]] WARPSEQ_HD uint8_t placed_bits(const Placement& placement, int offset) const {
    const uint8_t* kept = source_.bases().data() + batch_.context.queries.infos[read_].kept_begin;
    if (placement.reverse) return complement_bits(base_bits(kept[placement.span.end - 1 - offset]));
    return base_bits(kept[placement.span.begin + offset]);
  }

  [[nodiscard]] WARPSEQ_HD uint32_t flags(const Placement* own, const Placement* mate, bool supplementary) const {
    uint32_t bits = own == nullptr ? kUnmapped : own->reverse ? kReverse : 0;
    if (supplementary) bits |= kSupplementary;
    if (!batch_.paired()) return bits;
    if (batch_.placements.verdicts[read_].proper_pair) bits |= kProperPair;
    bits |= mate == nullptr ? kMateUnmapped : mate->reverse ? kMateReverse : 0;
    return bits | kPaired | (read_ % 2 == 0 ? kFirstMate : kSecondMate);
  }

  WARPSEQ_HD void put_place(const Placement* placement) {
    put_integer(sink_, placement == nullptr ? -1 : batch_.contig(*placement), 4);
    put_integer(sink_, placement == nullptr ? -1 : batch_.position(*placement), 4);
  }

  /// Calls `visit(code, length)` for each operation of the CIGAR.
  template <class Visit>
  WARPSEQ_INLINE void for_cigar(size_t read, const Placement& placement, uint32_t clip_code, Visit visit) const {
    const Clips clips(batch_, read, placement);
    if (clips.left > 0) visit(clip_code, clips.left);
    for_each_operation(batch_, placement, visit);
    if (clips.right > 0) visit(clip_code, clips.right);
  }

  WARPSEQ_HD void put_cigar_text(size_t read, const Placement& placement) {
    for_cigar(read, placement, align::kSoftClip, [&](uint32_t code, uint32_t length) {
      put_decimal(sink_, length);
      sink_.put(code == align::kMatch ? 'M' : code == align::kInsertion ? 'I' : code == align::kDeletion ? 'D' : 'S');
    });
  }

  WARPSEQ_INLINE void put_record(const Placement* own, bool supplementary) {
    const Placement* const mate = batch_.mate_primary(read_);
    // An unmapped read lies at its mate's place.
    const Placement* const place = own != nullptr ? own : mate;
    const Placement* const mate_place = mate != nullptr || !batch_.paired() ? mate : batch_.primary(read_);
    const bool hard_clipped = supplementary && !labels_.soft_clip_supplementary;
    const uint32_t clip_code = hard_clipped ? align::kHardClip : align::kSoftClip;
    const auto first = hard_clipped ? batch_.context.queries.infos[read_].kept_begin + own->span.begin : 0;
    const auto length = static_cast<uint32_t>(hard_clipped ? own->span.length() : source_.bases().size());
    const Span<const uint8_t> name = seed::fragment_name(batch_.reads, source_.fragment);
    uint32_t operations = 0;
    if (own != nullptr) for_cigar(read_, *own, clip_code, [&](uint32_t, uint32_t) { ++operations; });
    const int64_t begin = place == nullptr ? -1 : batch_.position(*place);

    const size_t start = sink_.size;
    put_integer(sink_, 0, 4);
    put_place(place);
    sink_.put(static_cast<uint8_t>(std::max<size_t>(name.size(), 1) + 1));
    sink_.put(own == nullptr ? 0 : own->quality);
    put_integer(sink_, bin_of(begin, begin + (own == nullptr ? 1 : own->reference_length)), 2);
    put_integer(sink_, operations, 2);
    put_integer(sink_, flags(own, mate, supplementary), 2);
    put_integer(sink_, length, 4);
    put_place(mate_place);
    put_integer(sink_, own != nullptr && mate != nullptr ? template_length(batch_, *own, *mate) : 0, 4);
    put_bytes(sink_, name);
    if (name.empty()) sink_.put('*');
    sink_.put(0);
    if (own != nullptr) {
      for_cigar(read_, *own, clip_code,
                [&](uint32_t code, uint32_t count) { put_integer(sink_, count << 4 | code, 4); });
    }
    put_sequence(first, length, own != nullptr && own->reverse);
    put_tags(own, mate);
    sink_.rewrite_word(start, static_cast<uint32_t>(sink_.size - start - 4));
  }

  WARPSEQ_INLINE void put_sequence(uint32_t first, uint32_t length, bool reverse) {
    const ptrdiff_t step = reverse ? -1 : 1, start = reverse ? ptrdiff_t{first} + length - 1 : first;
    const uint8_t *bases = source_.bases().data() + start, *qualities = source_.qualities().data() + start;
    const auto bits = [=](ptrdiff_t index) {
      const uint8_t forward = base_bits(bases[index * step]);
      return reverse ? complement_bits(forward) : forward;
    };
    sink_.put_each(length / 2, [=](ptrdiff_t index) { return bits(2 * index) << 4 | bits(2 * index + 1); });
    if (length % 2 != 0) sink_.put(bits(length - 1) << 4);
    if (!batch_.reads.has_qualities) {
      sink_.put_each(length, [](size_t) { return 0xff; });
    } else if (WARPSEQ_ON_GPU || reverse) {
      sink_.put_each(length, [=](ptrdiff_t index) { return qualities[WARPSEQ_ON_GPU ? index * step : -index] - '!'; });
    } else {
      sink_.put_each(length, [=](size_t index) { return qualities[index] - '!'; });
    }
  }

  WARPSEQ_INLINE void put_tags(const Placement* own, const Placement* mate) {
    if (own != nullptr) {
      put_tag(sink_, 'M', 'D', 'Z');
      const uint32_t edits = put_differences(*own);
      sink_.put(0);
      put_integer_tag(sink_, 'N', 'M', edits);
    }
    if (mate != nullptr) {
      put_tag(sink_, 'M', 'C', 'Z');
      put_cigar_text(read_ ^ 1, *mate);
      sink_.put(0);
      put_integer_tag(sink_, 'M', 'Q', mate->quality);
    }
    put_integer_tag(sink_, 'A', 'S', own == nullptr ? 0 : own->score);
    put_integer_tag(sink_, 'X', 'S', own == nullptr ? 0 : own->rival_score);
    if (batch_.of(read_).size() > 1) put_other_parts(own);
    const Span<const uint8_t> header = source_.header();
    if (put_comment_tags(sink_, header.subspan(name_length(header)), labels_.keep_read_groups)) return;
    put_tag(sink_, 'R', 'G', 'Z');
    put_bytes(sink_, labels_.read_group);
    sink_.put(0);
  }

  WARPSEQ_HD void put_other_parts(const Placement* own) {
    put_tag(sink_, 'S', 'A', 'Z');
    for (const Placement& part : batch_.of(read_)) {
      if (&part == own) continue;
      const uint64_t* name = &labels_.name_offsets[batch_.contig(part)];
      put_bytes(sink_, labels_.contig_names.subspan(name[0], name[1] - name[0]));
      sink_.put(',');
      put_decimal(sink_, batch_.position(part) + 1);
      sink_.put(',');
      sink_.put(part.reverse ? '-' : '+');
      sink_.put(',');
      put_cigar_text(read_, part);
      sink_.put(',');
      put_decimal(sink_, part.quality);
      sink_.put(',');
      put_decimal(sink_, part.edit_distance);
      sink_.put(';');
    }
    sink_.put(0);
  }

  const MappedBatch& batch_;
  const RecordLabels& labels_;
  size_t read_;
  seed::BatchRead source_;
  Sink& sink_;
};

/// Gives every placement its edit distance, and every read the size of its records.
struct MeasureRecords {
  MappedBatch batch;
  RecordLabels labels;
  Span<uint64_t> sizes;

  [[nodiscard]] WARPSEQ_HD size_t size() const { return batch.size(); }

  WARPSEQ_HD void operator()(size_t read) const {
    CountingSink sink;
    RecordSpeller speller(batch, labels, read, sink);
    for (Placement& placement : batch.of(read)) {
      placement.edit_distance = static_cast<uint16_t>(speller.put_differences(placement));
    }
    sink.size = 0;
    speller.put_records();
    sizes[read] = sink.size;
  }
};

struct WriteRecords {
  MappedBatch batch;
  RecordLabels labels;
  Span<const uint64_t> offsets;
  Span<uint8_t> bytes;

  [[nodiscard]] WARPSEQ_HD size_t size() const { return batch.size(); }

  WARPSEQ_HD void operator()(size_t read) const {
    StoringSink sink{bytes.data() + offsets[read]};
    RecordSpeller(batch, labels, read, sink).put_records();
  }
};

}  // namespace warpseq::bam
