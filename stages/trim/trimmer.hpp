#pragma once

#include "libcore/report/totals.hpp"
#include "libcore/runtime/resident.hpp"
#include "stages/trim/duplicates.hpp"
#include "stages/trim/figures.hpp"
#include "stages/trim/lane_check.hpp"
#include "stages/trim/writers.hpp"

namespace warpseq::trim {

/// Takes batches through the kernels, from any number of workers at once, and keeps the run's counts.
class Trimmer {
 public:
  Trimmer(Runtime& runtime, const Options& options, const Plan& plan, LaneCheck& lanes, Writers& writers,
          int mate_count);

  void process(Worker& worker, const ReadBatch& batch);
  /// Once all batches are done.
  [[nodiscard]] Figures figures() const;

 private:
  struct MateTotals {
    explicit MateTotals(Runtime& runtime) : cycles(runtime), kmers(runtime) {}

    report::Totals cycles, kmers;
  };

  struct ResidentSeeds {
    explicit ResidentSeeds(const SeedArrays::Index& host) : known(host.known), starts(host.starts), seeds(host.seeds) {}
    SeedIndex on(Worker& worker) const { return {known.on(worker), starts.on(worker), seeds.on(worker)}; }

    Resident<uint32_t> known, starts;
    Resident<SeedIndex::Seed> seeds;
  };

  void count_reads(Worker& worker, const ReadBatch& batch, int mate, Span<const stats::Stretch> stretches,
                   MateTotals& totals);
  void count_kept(Worker& worker, const TrimReads& job);
  void count_merged(Worker& worker, const TrimReads& job);
  Span<const uint64_t> start_hashing(Worker& worker, const ReadBatch& batch, int words);
  Span<const uint8_t> find_duplicates(Worker& worker, const ReadBatch& batch);
  TrimReads decide(Worker& worker, const ReadBatch& batch, Span<const uint8_t> duplicates);

  const Options& options_;
  const Plan& plan_;
  LaneCheck& lanes_;
  Writers& writers_;
  int mate_count_;
  bool reported_;  ///< whether any report will show the k-mers and the duplication
  Resident<Rules> rules_;
  Resident<Adapter> adapters_;
  ResidentSeeds whole_seeds_, edge_seeds_;
  Resident<uint64_t> unseeded_;
  Resident<Barcode> barcodes_;
  report::Totals counters_, adapter_counts_;
  MateTotals before_[2], after_[2];
  DistinctCounter distinct_;
  SeenReads seen_;
  Gate seen_gate_;
  std::atomic<uint64_t> count_ = 0;
};

}  // namespace warpseq::trim
