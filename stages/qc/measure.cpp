#include "stages/qc/measure.hpp"

#include <chrono>
#include <cmath>
#include <deque>
#include <mutex>

#include "libcore/io/read_reader.hpp"
#include "libcore/report/totals.hpp"
#include "libcore/runtime/resident.hpp"

namespace warpseq::qc {
namespace {

using stats::SurveyReads;

constexpr size_t kReadsPerTileSample = 10, kReadsPerKmerSample = 50, kMaxKmerCycles = 500;

/// With more tiles than this, the names were misread.
constexpr size_t kMaxTiles = 2500;

/// The cycles of a table for reads of this length: `limit` halved some times, so that a doubling table stops at it.
size_t table_length(size_t length, size_t limit) {
  size_t cycles = limit + 1;
  while (cycles % 2 == 0 && cycles / 2 >= length) cycles /= 2;
  return cycles;
}

/// Takes batches through the kernels, from any number of workers at once.
class Surveyor {
 public:
  Surveyor(Runtime& runtime, const Options& options, const Settings& settings)
      : options_(options),
        motif_count_(settings.adapters.size()),
        whole_key_length_(options.duplicate_length > 0 ? options.duplicate_length : 75),
        motifs_({settings.motifs.get(), 1}),
        cycles_(runtime),
        qualities_(runtime),
        late_counts_(runtime),
        late_sums_(runtime),
        counters_(runtime),
        gc_(runtime),
        motif_starts_(runtime),
        motif_covers_(runtime),
        has_tiles_(!settings.limits.at("tile").ignored) {
    counts_.sequences = std::make_unique<SequenceCounts>(whole_key_length_);
    if (!settings.limits.at("kmer").ignored) counts_.kmer_length = options.kmer_length.value_or(7);
  }

  void process(Worker& worker, const ReadBatch& batch) {
    const size_t bins = stats::bins_for_length(batch.max_length);
    const SurveyReads job = survey(worker, batch, bins);
    const Span<const uint64_t> keys = worker.start_download(job.keys);
    const Span<const uint8_t> key_bases = worker.start_download(job.key_bases);
    const Span<const stats::LongRead> long_reads = worker.start_download(job.long_reads);
    count_cycles(worker, job, bins);
    if (has_tiles_) sum_tiles(worker, batch, job.stretches);
    if (counts_.kmer_length > 0) count_kmers(worker, batch, job.stretches);
    worker.synchronize();

    if (counts_.sequences->full()) {
      counts_.sequences->add(keys, {});
    } else {
      worker.in_order(sequences_gate_, [&] { counts_.sequences->add(keys, key_bases); });
    }
    const std::scoped_lock lock(mutex_);
    counts_.reads += batch.size();
    counts_.has_qualities &= batch.has_qualities;
    for (const auto& [length, gc, mean_quality] : long_reads) {
      if (length == 0) continue;
      ++counts_.by_length[length];
      ++counts_.by_gc[{stats::gc_length(length), gc}];
      ++counts_.long_by_length_and_quality[{static_cast<int>(std::log10(length + 1) * kLengthClassesPerDecade),
                                            mean_quality}];
    }
  }

  /// After the last batch on the CPU. Each worker that met a long read holds up to 45 MB for this sample.
  void merge_long_read_tables() {
    late_counts_.merge_on_host();
    late_sums_.merge_on_host();
  }

  Counts finish() {
    counts_.cycles = report::CycleTable(cycles_.sum());
    const size_t bins = counts_.cycles.bins();
    counts_.quality_counts = qualities_.sum(bins * stats::kQualityLevels);
    finish_late_qualities();
    counts_.motif_starts = motif_starts_.sum(bins * motif_count_);
    counts_.motif_covers = motif_covers_.sum(bins * motif_count_);
    const std::vector<uint64_t> counters = counters_.sum(SurveyReads::kCounters);
    counts_.filtered = counters[SurveyReads::kFiltered];
    counts_.reads -= counts_.filtered;
    counts_.by_mean_quality.assign(counters.begin() + SurveyReads::kByMeanQuality,
                                   counters.begin() + SurveyReads::kCounters);
    if (!has_tiles_) counts_.tiles.clear();

    const std::vector<uint64_t> gc_counts = gc_.sum(stats::gc_row(1000));
    for (int length = 0; length < stats::kExactCycles; ++length) {
      const uint64_t reaching = length == 0 ? counts_.reads : counts_.cycles.at(length - 1, stats::kBases);
      if (const uint64_t ending = reaching - counts_.cycles.at(length, stats::kBases); ending > 0)
        counts_.by_length[length] = ending;
      for (int gc = 0; gc <= length && stats::gc_length(length) == length; ++gc) {
        if (const uint64_t reads = gc_counts[stats::gc_row(length) + gc]; reads > 0)
          counts_.by_gc[{length, gc}] += reads;
      }
    }
    return std::move(counts_);
  }

 private:
  void count_cycles(Worker& worker, const SurveyReads& survey, size_t bins) {
    stats::CountCycles job{survey.reads,
                           survey.stretches,
                           false,
                           survey.max_length,
                           cycles_.on(worker, bins * stats::kCycleFields),
                           qualities_.on(worker, bins * stats::kQualityLevels)};
    if (job.max_length > stats::kExactCycles) {
      // No cycle this late sees 2^32 reads, so two counts share a total.
      const Span<uint64_t> pairs =
          late_counts_.on(worker, table_length(job.max_length, stats::kCountedCycles) * stats::kQualityLevels / 2);
      job.late_counts = {reinterpret_cast<uint32_t*>(pairs.data()), 2 * pairs.size()};
    }
    if (job.max_length > stats::kCountedCycles)
      job.late_sums = late_sums_.on(worker, table_length(job.max_length, stats::kSummedCycles));
    worker.run(job);
  }

  void finish_late_qualities() {
    const std::vector<uint64_t> pairs = late_counts_.sum();
    counts_.late_counts.resize(2 * pairs.size());
    std::ranges::copy(std::as_bytes(std::span(pairs)), reinterpret_cast<std::byte*>(counts_.late_counts.data()));
    counts_.late_sums = late_sums_.sum();
    for (size_t index = 0; index < counts_.late_counts.size(); ++index) {
      if (counts_.late_counts[index] == 0) continue;
      const size_t bin = stats::bin_of_cycle(static_cast<int>(index / stats::kQualityLevels));
      counts_.quality_counts[bin * stats::kQualityLevels + index % stats::kQualityLevels] += counts_.late_counts[index];
    }
  }

  SurveyReads survey(Worker& worker, const ReadBatch& batch, size_t bins) {
    SurveyReads job;
    job.reads = batch.mates[0];
    job.max_length = batch.max_length;
    job.skip_filtered = options_.casava && !options_.no_filter;
    job.whole_key_length = whole_key_length_;
    if (options_.duplicate_length > 0) job.key_length = options_.duplicate_length;
    job.motifs = motifs_.on(worker).data();
    job.counters = counters_.on(worker, SurveyReads::kCounters);
    job.gc_counts = gc_.on(worker, stats::gc_row(1000));
    job.motif_starts = motif_starts_.on(worker, bins * motif_count_);
    job.motif_covers = motif_covers_.on(worker, bins * motif_count_);
    job.keys = worker.alloc<uint64_t>(batch.size());
    if (!counts_.sequences->full()) job.key_bases = worker.alloc_zeroed<uint8_t>(batch.size() * whole_key_length_);
    if (batch.max_length >= stats::kExactCycles) job.long_reads = worker.alloc<stats::LongRead>(batch.size());
    if (job.skip_filtered) job.stretches = worker.alloc<stats::Stretch>(batch.size());
    worker.run(job);
    return job;
  }

  void count_kmers(Worker& worker, const ReadBatch& batch, Span<const stats::Stretch> stretches) {
    const int k = counts_.kmer_length;
    const stats::ReadSample sample(batch, kReadsPerKmerSample);
    const size_t width = std::clamp<size_t>(batch.max_length, k, kMaxKmerCycles) - k + 1;
    const Span<int> there = worker.alloc<int>(sample.size() * width);
    worker.run(stats::ListKmers{sample, stretches, k, width, there});
    const Span<const int> kmers = worker.download(there);

    const std::scoped_lock lock(mutex_);
    for (size_t row = 0; row < kmers.size(); row += width) {
      for (size_t place = 0; place < width && kmers[row + place] != stats::ListKmers::kPastEnd; ++place) {
        if (place == counts_.kmers.size()) counts_.kmers.emplace_back(size_t{1} << 2 * k);
        if (kmers[row + place] >= 0) ++counts_.kmers[place][kmers[row + place]];
      }
    }
  }

  void sum_tiles(Worker& worker, const ReadBatch& batch, Span<const stats::Stretch> stretches) {
    const stats::ReadSample sample(batch, kReadsPerTileSample);
    const Span<int> found = worker.alloc<int>(sample.size());
    worker.run(stats::FindTiles{sample, found});
    const Span<int> rows = worker.download(found);
    std::map<int, int> row_of_tile;
    for (int& tile : rows) tile = row_of_tile.try_emplace(tile, static_cast<int>(row_of_tile.size())).first->second;
    if (row_of_tile.contains(stats::kNoTile) || row_of_tile.size() > kMaxTiles) {
      has_tiles_ = false;
      return;
    }
    const size_t width = std::min<size_t>(batch.max_length, stats::kExactCycles);
    const Span<uint64_t> there = worker.alloc_zeroed<uint64_t>(row_of_tile.size() * width);
    worker.run(stats::SumTiles{sample, stretches, worker.upload(rows), static_cast<int>(width), there});
    const Span<const uint64_t> sums = worker.download(there);

    const std::scoped_lock lock(mutex_);
    for (const auto& [tile, row] : row_of_tile) {
      std::vector<std::array<uint64_t, 2>>& cycles = counts_.tiles[tile];
      for (size_t cycle = 0; cycle < width && sums[row * width + cycle] > 0; ++cycle) {
        if (cycle == cycles.size()) cycles.emplace_back();
        cycles[cycle][0] += sums[row * width + cycle] >> stats::SumTiles::kCountShift;
        cycles[cycle][1] += sums[row * width + cycle] % (uint64_t{1} << stats::SumTiles::kCountShift);
      }
    }
    if (counts_.tiles.size() > kMaxTiles) has_tiles_ = false;
  }

  const Options& options_;
  size_t motif_count_;
  int whole_key_length_;
  Resident<stats::Motifs> motifs_;
  report::Totals cycles_, qualities_, late_counts_, late_sums_, counters_, gc_, motif_starts_, motif_covers_;
  std::atomic<bool> has_tiles_;
  Gate sequences_gate_;
  std::mutex mutex_;
  Counts counts_;
};

/// A sample on its way through.
struct Track {
  Track(Runtime& runtime, const Source& source, const Options& options, const Settings& settings)
      : surveyor(runtime, options, settings), opened(open_reads(source, options)) {}

  /// Null if `given_up` comes first: a pipe's writer may be stuck at the pipe of a sample that has failed.
  [[nodiscard]] ReadReader* wait_for_reader(const std::atomic<bool>& given_up) const {
    const std::shared_future own = opened;
    while (own.wait_for(std::chrono::milliseconds(100)) == std::future_status::timeout) {
      if (given_up) return nullptr;
    }
    return own.get().get();
  }

  Surveyor surveyor;
  std::shared_future<std::unique_ptr<ReadReader>> opened;
  Gate ending;
  std::atomic<double> fraction_done = 0;
};

}  // namespace

GcSpan::GcSpan(int gc_length, int gc) : length(gc_length) {
  const auto rounded_percent = [&](int64_t halves) {
    return static_cast<int>((100 * std::clamp<int64_t>(halves, 0, int64_t{2} * length) + length) /
                            (int64_t{2} * length));
  };
  lowest = rounded_percent(2 * gc - 1);
  highest = rounded_percent(2 * gc + 1);
}

std::vector<Counts> measure(Runtime& runtime, std::span<const Source> sources, const Options& options,
                            const Settings& settings, const std::function<void(size_t, double)>& show_progress) {
  const size_t bytes = BatchSize{.expansion = 1}.bytes(runtime);
  const std::vector<double> shares = shares_of_work(sources);
  const bool has_pipe = std::ranges::any_of(sources, &Source::is_pipe);
  std::deque<Track> tracks;
  for (const Source& source : sources) tracks.emplace_back(runtime, source, options, settings);

  std::atomic<bool> failed = false;
  runtime.run_tracks(tracks.size(), [&](Worker& worker, size_t index) {
    Track& track = tracks[index];
    try {
      ReadReader* const reader = track.wait_for_reader(failed);
      if (reader == nullptr) return false;
      const auto process = [&](Worker&, const ReadBatch& batch) {
        track.surveyor.process(worker, batch);
        track.fraction_done = reader->fraction_done();
        double done = 0;
        for (size_t other = 0; other < tracks.size(); ++other) done += shares[other] * tracks[other].fraction_done;
        show_progress(batch.size(), has_pipe ? -1 : done);
      };
      if (reader->next_batch(worker, runtime, bytes, shares[index] * runtime.threads(), process)) return true;
    } catch (...) {
      failed = true;
      throw;
    }
    // No batch with reads passes this gate, so it opens when all of them have ended.
    if (!worker.on_gpu()) worker.in_order(track.ending, [&] { track.surveyor.merge_long_read_tables(); });
    return false;
  });
  std::vector<Counts> counts;
  for (; !tracks.empty(); tracks.pop_front()) counts.push_back(tracks.front().surveyor.finish());
  return counts;
}

}  // namespace warpseq::qc
