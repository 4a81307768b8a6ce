#include "stages/trim/trimmer.hpp"

namespace warpseq::trim {
namespace {

/// K-mers are counted in this many first reads.
constexpr uint64_t kKmerReads = 50'000;

Span<uint64_t> cycle_counters(Worker& worker, report::Totals& totals, uint32_t max_length) {
  return totals.on(worker, static_cast<size_t>(stats::bins_for_length(max_length)) * stats::kCycleFields);
}

void count_kmers(Worker& worker, const ReadBatch& batch, int mate, Span<const stats::Stretch> stretches,
                 report::Totals& totals) {
  if (batch.first_index >= kKmerReads) return;
  const size_t count = std::min<size_t>(batch.size(), kKmerReads - batch.first_index);
  worker.run(CountKmers{batch.mates[mate], stretches, count, totals.on(worker, CountKmers::kCounters)});
}

void shift_qualities(Worker& worker, const ReadBatch& batch, int shift) {
  for (int mate = 0; mate < batch.mate_count && shift != 0; ++mate)
    worker.run(ShiftQualities{batch.mates[mate], shift});
}

}  // namespace

Trimmer::Trimmer(Runtime& runtime, const Options& options, const Plan& plan, LaneCheck& lanes, Writers& writers,
                 int mate_count)
    : options_(options),
      plan_(plan),
      lanes_(lanes),
      writers_(writers),
      mate_count_(mate_count),
      reported_(!options.report.json.empty() || !options.report.html.empty()),
      rules_({&plan.rules, 1}),
      adapters_(plan.adapters.adapters),
      whole_seeds_(plan.seeds.whole),
      edge_seeds_(plan.seeds.edge),
      unseeded_(plan.seeds.unseeded),
      barcodes_(plan.unwanted_barcodes),
      counters_(runtime),
      adapter_counts_(runtime),
      before_{MateTotals(runtime), MateTotals(runtime)},
      after_{MateTotals(runtime), MateTotals(runtime)},
      distinct_(size_t{1} << (17 + options.report.duplication_accuracy)) {}

void Trimmer::process(Worker& worker, const ReadBatch& batch) {
  count_ += batch.size();
  lanes_.add(worker, batch);
  shift_qualities(worker, batch, plan_.quality_shift);
  for (int mate = 0; mate < mate_count_; ++mate) count_reads(worker, batch, mate, {}, before_[mate]);
  Span<const uint64_t> hashes;
  Span<const uint8_t> duplicates;
  if (options_.filters.deduplicate) {
    duplicates = find_duplicates(worker, batch);
  } else if (reported_ && !options_.report.no_duplication) {
    hashes = start_hashing(worker, batch, 1);
  }
  const TrimReads job = decide(worker, batch, duplicates);
  if (plan_.rules.merge) {
    count_merged(worker, job);
  } else {
    count_kept(worker, job);
  }
  if (!options_.files.phred64) shift_qualities(worker, batch, -plan_.quality_shift);
  writers_.write(worker, job);
  distinct_.add(hashes);
}

void Trimmer::count_reads(Worker& worker, const ReadBatch& batch, int mate, Span<const stats::Stretch> stretches,
                          MateTotals& totals) {
  worker.run(stats::CountCycles{batch.mates[mate],
                                stretches,
                                true,
                                batch.max_length,
                                cycle_counters(worker, totals.cycles, batch.max_length),
                                {}});
  if (reported_) count_kmers(worker, batch, mate, stretches, totals.kmers);
}

/// Where only tails are cut, it is quicker to count the few bases that were lost, and subtract them in the end.
void Trimmer::count_kept(Worker& worker, const TrimReads& job) {
  const ReadBatch& batch = job.batch;
  for (int mate = 0; mate < mate_count_; ++mate) {
    if (!plan_.keeps_prefixes()) {
      count_reads(worker, batch, mate, job.kept[mate], after_[mate]);
      continue;
    }
    worker.run(stats::CountCycles{batch.mates[mate],
                                  job.lost[mate],
                                  false,
                                  batch.max_length,
                                  cycle_counters(worker, after_[mate].cycles, batch.max_length),
                                  {}});
    if (reported_) count_kmers(worker, batch, mate, job.kept[mate], after_[mate].kmers);
  }
}

/// Merged reads exist only as text, so they are laid out to be counted.
void Trimmer::count_merged(Worker& worker, const TrimReads& job) {
  for (int mate = 0; mate < mate_count_; ++mate) {
    const Worker::Scratch scratch(worker);
    const FastqText text(worker, {job.batch, {job.cuts[0], job.cuts[1]}, plan_.rules.routes.merged, 1 << mate, {}, {}});
    worker.synchronize();
    ReadBatch merged = job.batch;
    merged.max_length *= 2;
    const Span<ReadRecord> records = worker.alloc<ReadRecord>(merged.size());
    merged.mates[0] = {text.write(worker), records};
    worker.run(LocateMerged{job.cuts[mate], job.cuts[1], text.offsets(), records});
    count_reads(worker, merged, 0, {}, after_[0]);
  }
}

Span<const uint64_t> Trimmer::start_hashing(Worker& worker, const ReadBatch& batch, int words) {
  const Span<uint64_t> hashes = worker.alloc<uint64_t>(batch.size() * words);
  worker.run(Fingerprint{batch, words, hashes, {}});
  return worker.start_download(hashes);
}

Span<const uint8_t> Trimmer::find_duplicates(Worker& worker, const ReadBatch& batch) {
  const Span<const uint64_t> hashes = start_hashing(worker, batch, 2);
  const Span<uint8_t> seen = worker.staging<uint8_t>(batch.size());
  worker.synchronize();
  worker.in_order(seen_gate_, [&] { seen_.add(hashes, seen); });
  return worker.upload(seen);
}

TrimReads Trimmer::decide(Worker& worker, const ReadBatch& batch, Span<const uint8_t> duplicates) {
  TrimReads job;
  job.batch = batch;
  job.rules = rules_.on(worker).data();
  job.adapters = adapters_.on(worker);
  job.seed_table = plan_.seeds.table;
  job.seed_table.whole = whole_seeds_.on(worker);
  job.seed_table.edge = edge_seeds_.on(worker);
  job.seed_table.unseeded = unseeded_.on(worker);
  job.unwanted_barcodes = barcodes_.on(worker);
  job.duplicates = duplicates;
  job.counters = counters_.on(worker, Counters::kCount);
  job.adapter_counts = adapter_counts_.on(worker, job.adapters.size());
  for (int mate = 0; mate < mate_count_; ++mate) {
    job.cuts[mate] = worker.alloc<format::Cut>(batch.size());
    job.kept[mate] = worker.alloc<stats::Stretch>(batch.size());
    job.lost[mate] = worker.alloc<stats::Stretch>(batch.size());
  }
  if (writers_.wants_overlaps()) job.overlaps = worker.alloc<format::Cut>(batch.size());
  worker.run(job);
  return job;
}

Figures Trimmer::figures() const {
  Figures figures;
  figures.mate_count = mate_count_;
  figures.counters = counters_.sum(Counters::kCount);
  figures.adapter_counts = adapter_counts_.sum(plan_.adapters.adapters.size());
  for (int mate = 0; mate < mate_count_; ++mate) {
    ReadFigures &before = figures.before.mates[mate], &after = figures.after.mates[mate];
    before = {
        count_, report::CycleTable(before_[mate].cycles.sum()), before_[mate].kmers.sum(CountKmers::kCounters), {}};
    after = {figures.counters[Counters::kKept + mate],
             report::CycleTable(after_[mate].cycles.sum()),
             after_[mate].kmers.sum(CountKmers::kCounters),
             {}};
    if (plan_.keeps_prefixes()) after.cycles = before.cycles.without(after.cycles);
  }
  if (plan_.rules.merge) {
    figures.after.mates[0].reads =
        plan_.rules.merge_includes_unmerged ? figures.after.reads() : figures.counters[Counters::kMergedPairs];
    figures.after.mates[1].reads = 0;
  }
  if (reported_ && !options_.report.no_duplication) {
    const uint64_t distinct =
        options_.filters.deduplicate ? seen_.size() : std::min<uint64_t>(distinct_.estimate(), count_);
    figures.duplication = report::share(count_ - distinct, count_);
  }
  return figures;
}

}  // namespace warpseq::trim
