// A mapped batch, and one read of it seen as SAM sees it.
#pragma once

#include "kernels/align/traceback.hpp"

namespace warpseq::bam {

using align::Placement;

enum Flag : uint16_t {
  kPaired = 0x1,
  kProperPair = 0x2,
  kUnmapped = 0x4,
  kMateUnmapped = 0x8,
  kReverse = 0x10,
  kMateReverse = 0x20,
  kFirstMate = 0x40,
  kSecondMate = 0x80,
  kDuplicate = 0x400,
  kSupplementary = 0x800,
};

struct MappedBatch {
  ReadBatch reads;
  align::Context context;
  align::Placements placements;
  Span<const uint32_t> operations;

  [[nodiscard]] WARPSEQ_HD size_t size() const { return context.queries.size(); }
  [[nodiscard]] WARPSEQ_HD bool paired() const { return reads.mate_count == 2; }
  /// Empty if the read is unmapped.
  [[nodiscard]] WARPSEQ_HD Span<Placement> of(size_t read) const {
    return {placements.all.data() + context.queries.slots[read], placements.verdicts[read].count};
  }
  /// Null if the read is unmapped.
  [[nodiscard]] WARPSEQ_HD const Placement* primary(size_t read) const {
    return of(read).empty() ? nullptr : of(read).data();
  }
  [[nodiscard]] WARPSEQ_HD const Placement* mate_primary(size_t read) const {
    return paired() ? primary(read ^ 1) : nullptr;
  }
  [[nodiscard]] WARPSEQ_HD int32_t contig(const Placement& placement) const {
    return static_cast<int32_t>(context.contig(placement.stretch));
  }
  /// From 0, in the contig.
  [[nodiscard]] WARPSEQ_HD int32_t position(const Placement& placement) const {
    return static_cast<int32_t>(placement.position - context.reference.stretches[placement.stretch].contig_begin);
  }
};

/// The bases that a placement leaves out, on the left and right of the forward strand.
struct Clips {
  uint32_t left, right;

  WARPSEQ_HD Clips(const MappedBatch& batch, size_t read, const Placement& placement) {
    const uint32_t before = batch.context.queries.infos[read].kept_begin + placement.span.begin;
    const auto length = static_cast<uint32_t>(seed::BatchRead(batch.reads, read).bases().size());
    const uint32_t after = length - before - placement.span.length();
    left = placement.reverse ? after : before;
    right = placement.reverse ? before : after;
  }
};

/// Calls `visit(code, length)` for each operation between the clips.
template <class Visit>
WARPSEQ_INLINE void for_each_operation(const MappedBatch& batch, const Placement& placement, Visit visit) {
  const uint32_t whole = placement.span.length() << 4 | align::kMatch;
  for (int index = 0; index < std::max<int>(1, placement.operation_count); ++index) {
    const uint32_t operation =
        placement.operation_count == 0 ? whole : batch.operations[placement.first_operation + index];
    visit(operation & 15, operation >> 4);
  }
}

/// BAM's four bits for a letter of either case: 1, 2, 4 and 8 for A, C, G and T, and their sums for IUPAC's codes.
WARPSEQ_INLINE uint8_t base_bits(uint8_t letter) {
  const uint64_t table = (letter & 16) != 0 ? 0xffffffaf978865ffULL : 0xff3fcffb4ffd2e1fULL;
  return table >> 4 * (letter & 15) & 15;
}

WARPSEQ_INLINE uint8_t complement_bits(uint8_t bits) { return 0xf7b3d591e6a2c480ULL >> 4 * bits & 15; }

/// The outermost base of a placement on its 5' side, from 0 in the contig.
WARPSEQ_INLINE int32_t five_prime_end(const MappedBatch& batch, const Placement& placement) {
  return batch.position(placement) + (placement.reverse ? placement.reference_length - 1 : 0);
}

/// SAM's TLEN, which runs from one mate's 5' end to the other's.
WARPSEQ_INLINE int32_t template_length(const MappedBatch& batch, const Placement& own, const Placement& mate) {
  if (batch.contig(own) != batch.contig(mate)) return 0;
  const int32_t ahead = five_prime_end(batch, mate) - five_prime_end(batch, own);
  return ahead + (ahead > 0) - (ahead < 0);
}

}  // namespace warpseq::bam
