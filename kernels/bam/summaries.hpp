// What the report, duplicate marking and host removal need to know of a mapped batch.
#pragma once

#include "kernels/bam/placed_read.hpp"

namespace warpseq::bam {

/// A run's totals are one array: these, then the reads at each quality, then `kPerContig` numbers for each contig.
enum Total : size_t {
  kReads,
  kBases,
  kPairedReads,
  kMappedReads,
  kSupplementaryRecords,
  kProperReads,
  kReadsWithMateMapped,
  kSingletons,
  kMateOnOtherContig,
  kMateOnOtherContigSure,  ///< at quality 5 or more
  kAlignedBases,           ///< of primary records, as are the edits
  kEdits,
  kFirstQuality,
  kFirstContig = kFirstQuality + align::kMaxQuality + 1,
};
enum ContigTotal : size_t { kContigReads, kContigBases, kPerContig };

/// An item is a run of reads, so that few updates meet at the shared totals.
struct AddTotals {
  static constexpr size_t kReadsPerItem = 16;

  MappedBatch batch;
  Span<uint64_t> totals;

  [[nodiscard]] WARPSEQ_HD size_t size() const { return divide_up(batch.size(), kReadsPerItem); }

  WARPSEQ_HD void operator()(size_t item) const {
    uint32_t sums[kFirstQuality] = {};
    Pending quality, contig_reads, contig_bases;
    for (size_t read = item * kReadsPerItem; read < std::min(batch.size(), (item + 1) * kReadsPerItem); ++read) {
      sums[kReads] += 1;
      sums[kBases] += static_cast<uint32_t>(seed::BatchRead(batch.reads, read).bases().size());
      sums[kPairedReads] += batch.paired();
      const Placement *own = batch.primary(read), *mate = batch.mate_primary(read);
      if (own == nullptr) continue;
      const bool apart = mate != nullptr && batch.contig(*mate) != batch.contig(*own);
      sums[kMappedReads] += 1;
      sums[kSupplementaryRecords] += static_cast<uint32_t>(batch.of(read).size() - 1);
      sums[kProperReads] += batch.placements.verdicts[read].proper_pair;
      sums[kReadsWithMateMapped] += mate != nullptr;
      sums[kSingletons] += batch.paired() && mate == nullptr;
      sums[kMateOnOtherContig] += apart;
      sums[kMateOnOtherContigSure] += apart && own->quality >= 5;
      sums[kAlignedBases] += own->span.length();
      sums[kEdits] += own->edit_distance;
      add(quality, kFirstQuality + own->quality, 1);
      add(contig_reads, contig_total(*own, kContigReads), 1);
      for (const Placement& part : batch.of(read)) {
        for_each_operation(batch, part, [&](uint32_t code, uint32_t length) {
          if (code == align::kMatch) add(contig_bases, contig_total(part, kContigBases), length);
        });
      }
    }
    for (size_t total = 0; total < kFirstQuality; ++total) flush({total, sums[total]});
    flush(quality);
    flush(contig_reads);
    flush(contig_bases);
  }

 private:
  struct Pending {
    size_t total = 0;
    uint32_t amount = 0;
  };

  [[nodiscard]] WARPSEQ_HD size_t contig_total(const Placement& placement, size_t which) const {
    return kFirstContig + which + size_t{kPerContig} * batch.contig(placement);
  }
  WARPSEQ_HD void flush(Pending pending) const {
    if (pending.amount != 0) atomic_add(&totals[pending.total], pending.amount);
  }
  WARPSEQ_HD void add(Pending& pending, size_t total, uint32_t amount) const {
    if (total != pending.total) {
      flush(pending);
      pending = {total, 0};
    }
    pending.amount += amount;
  }
};

/// What makes a read a duplicate of another: where it and its mate would start without clipping.
struct Signature {
  static constexpr uint64_t kUnplaced = ~0ULL;
  static constexpr int kFragmentBits = 40;
  static constexpr uint32_t kMaxLibraries = 1U << 8;

  uint64_t own_end, mate_end;  ///< the library, contig, position and strand
  uint64_t rank;               ///< the lowest of a set is kept: the most base quality, and then the first in the input

  [[nodiscard]] WARPSEQ_HD uint64_t fragment() const { return rank & ((1ULL << kFragmentBits) - 1); }
};

struct SignReads {
  /// Lower base qualities add nothing to a read's worth, as in Picard and samtools.
  static constexpr int kMinQuality = 15;

  MappedBatch batch;
  uint64_t first_fragment;
  uint32_t library;
  Span<Signature> signatures;

  [[nodiscard]] WARPSEQ_HD size_t size() const { return batch.reads.size(); }

  WARPSEQ_HD void operator()(size_t fragment) const {
    const size_t first = fragment * batch.reads.mate_count;
    uint64_t ends[2] = {Signature::kUnplaced, Signature::kUnplaced};
    uint32_t worth = 0;
    for (int mate = 0; mate < batch.reads.mate_count; ++mate) {
      const Placement* placement = batch.primary(first + mate);
      if (placement == nullptr) continue;
      const Clips clips(batch, first + mate, *placement);
      const int64_t end = five_prime_end(batch, *placement) + (placement->reverse ? clips.right : -int64_t{clips.left});
      // Contigs are spaced out, so that clips over their ends cannot meet.
      const int64_t origin = batch.context.reference.stretches[placement->stretch].contig_begin +
                             int64_t{2 * seed::kMaxReadLength} * (batch.contig(*placement) + 1);
      ends[mate] = uint64_t{library} << 55 | static_cast<uint64_t>(origin + end) << 1 | uint64_t{placement->reverse};
      for (const uint8_t quality : batch.reads.mates[mate].qualities(fragment)) {
        worth += quality - '!' >= kMinQuality ? quality - '!' : 0;
      }
    }
    const uint64_t rank = ~uint64_t{worth} << Signature::kFragmentBits | (first_fragment + fragment);
    for (int mate = 0; mate < batch.reads.mate_count; ++mate)
      signatures[first + mate] = {ends[mate], ends[1 - mate], rank};
  }
};

/// Sets `chosen` for each pair or single read of which nothing was placed.
struct ChooseUnmapped {
  MappedBatch batch;
  Span<uint8_t> chosen;

  [[nodiscard]] WARPSEQ_HD size_t size() const { return chosen.size(); }
  WARPSEQ_HD void operator()(size_t fragment) const {
    const size_t read = fragment * batch.reads.mate_count;
    chosen[fragment] = batch.primary(read) == nullptr && batch.mate_primary(read) == nullptr;
  }
};

}  // namespace warpseq::bam
