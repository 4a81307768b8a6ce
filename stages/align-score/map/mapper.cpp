#include "stages/align-score/map/mapper.hpp"

#include <bit>
#include <cmath>
#include <optional>

#include "kernels/align/jobs.hpp"
#include "kernels/seed/jobs.hpp"
#include "libcore/cli/fail.hpp"
#include "libcore/runtime/algorithms.hpp"

namespace warpseq::align_score {
namespace {

using namespace align;

std::vector<QualityTables> make_quality_tables() {
  // A lead of one match makes a place four times as likely. Errors come in clusters, so long reads are trusted less.
  constexpr double kPointsPerMatch = 6.02;
  constexpr int kShortLength = 50;
  std::vector<QualityTables> tables(1);
  for (int length = 0; length < QualityTables::kLengths; ++length) {
    tables[0].points_per_match[length] =
        kPointsPerMatch * (length < kShortLength ? 1 : std::pow(3 / std::log(length), 2));
  }
  for (int rivals = 0; rivals < QualityTables::kCrowds; ++rivals) {
    tables[0].crowd_penalty[rivals] = static_cast<uint8_t>(std::lround(10 * std::log10(rivals + 1)));
  }
  return tables;
}

/// The seed hits that a worker can take at once, in half of its memory, if every one of them had to be extended.
uint64_t max_hits(size_t gpu_worker_bytes) {
  constexpr uint64_t kBytesPerHit = 2 * 250;
  return gpu_worker_bytes > 0 ? std::min(gpu_worker_bytes / kBytesPerHit, uint64_t{1} << 25) : uint64_t{1} << 19;
}

/// Room for a count for each of `items`, and for their total.
template <class T>
Span<T> alloc_counts(Worker& worker, size_t items) {
  const Span<T> counts = worker.alloc<T>(items + 1);
  worker.fill_bytes(counts.last(1), 0);
  return counts;
}

/// Turns counts into offsets, and returns their total.
template <class T>
T sum_counts(Worker& worker, Span<T> counts) {
  exclusive_sum(worker, counts);
  return worker.fetch(&counts.back());
}

}  // namespace

/// Some reads on their way through the kernels. Each step leaves its result in the worker's memory.
class Mapper::Piece {
 public:
  /// Finds the seeds.
  Piece(const Mapper& mapper, Worker& worker, const ReadBatch& batch)
      : mapper_(mapper), worker_(worker), batch_(batch), read_count_(batch.size() * batch.mate_count) {
    const IndexArrays arrays = mapper.arrays(worker);
    index_ = arrays.fm_index();
    context_ = {arrays.reference(), pack_reads(), mapper.scoring_, {}};
    if (!mapper.alternate_contigs_.empty()) context_.alternate_contigs = mapper.resident_alternates_.on(worker);
    key_ = {static_cast<int>(std::bit_width(index_.row_count + 2 * uint64_t{seed::kMaxReadLength}))};

    seeds_ = worker.alloc<seed::Seed>(context_.queries.bases.size() * seed::kSeedsPerSlot);
    summaries_ = worker.alloc<seed::SeedSummary>(read_count_);
    first_hits_ = alloc_counts<uint64_t>(worker, read_count_);
    worker.run(seed::FindSeeds{index_, context_.reference.text, mapper.seed_rules_, context_.queries, seeds_,
                               summaries_, first_hits_});
    hit_count_ = sum_counts(worker, first_hits_);
  }

  [[nodiscard]] uint64_t hit_count() const { return hit_count_; }

  void check_names(const std::string& file) const {
    if (first_bad_name_ == UINT32_MAX) return;
    const std::string read = with_commas(batch_.first_index + first_bad_name_ / 2 + 1);
    if (first_bad_name_ % 2 == 0) {
      fail(Exit::bad_input, "the name of read {} in {} starts with '@', which SAM keeps for its header. Rename it.",
           read, file);
    }
    fail(Exit::bad_input, "the name of read {} in {} is longer than BAM's limit of {} characters.", read, file,
         seed::MeasureReads::kMaxNameLength);
  }

  Regions find_regions() {
    const Span<const Anchor> anchors = choose_anchors(find_hits());
    const Span<Region> regions = worker_.alloc<Region>(anchors.size());
    extend(context_, anchors, 1, regions);
    return tidy(regions);
  }

  Span<const Insert> measure_inserts(Regions regions) {
    const Span<Insert> inserts = worker_.alloc<Insert>(batch_.size());
    worker_.run(MeasureInserts{context_, regions, inserts});
    return worker_.download(inserts);
  }

  /// None if the rescues might not fit the worker's memory.
  std::optional<Regions> rescue_mates(Regions regions, const InsertModel& model) {
    constexpr uint64_t kHitsPerRescue = 4;
    const Span<uint32_t> firsts = alloc_counts<uint32_t>(worker_, read_count_);
    worker_.run(FindRescues{context_, model, regions, firsts, {}});
    const uint32_t* const kept = worker_.start_download(regions.firsts.last(1)).data();
    const uint32_t count = sum_counts(worker_, firsts);
    if (count == 0) return regions;
    if (count * kHitsPerRescue > mapper_.max_hits_ && batch_.size() > 1) return std::nullopt;
    const Span<Rescue> rescues = worker_.alloc<Rescue>(count);
    worker_.run(FindRescues{context_, model, regions, firsts, rescues});
    const Span<Anchor> anchors = worker_.alloc<Anchor>(rescues.size() * ScanWindows::kAnchorsPerRescue);
    worker_.run(ScanWindows{context_, rescues, anchors});

    const Span<Region> merged = worker_.alloc<Region>(*kept + anchors.size());
    worker_.copy(merged, regions.all.first(*kept));
    // A mate that had no seed is poor, so only its best part is trusted: reaching its ends earns nothing.
    Context local = context_;
    local.scoring.clip[0] = local.scoring.clip[1] = 0;
    extend(local, anchors, context_.scoring.seed_score(), merged.subspan(*kept));
    return tidy(merged);
  }

  bam::MappedBatch place(Regions regions, const InsertModel& model) {
    const Placements placements{worker_.alloc<Verdict>(read_count_),
                                worker_.alloc<Placement>(context_.queries.bases.size())};
    worker_.run(PlaceReads{context_, model, mapper_.resident_tables_.on(worker_).data(), regions, summaries_,
                           batch_.mate_count, worker_.alloc<PlaceReads::Standing>(regions.all.size()), placements});
    return {batch_, context_, placements, trace_paths(placements)};
  }

 private:
  Queries pack_reads() {
    Queries queries{worker_.alloc<seed::ReadInfo>(read_count_), alloc_counts<uint32_t>(worker_, read_count_), {}, {}};
    const Span<uint32_t> bad_name = worker_.alloc<uint32_t>(1);
    worker_.fill_bytes(bad_name, 0xff);
    worker_.run(seed::MeasureReads{batch_, queries, bad_name.data()});
    const uint32_t* const found = worker_.start_download(bad_name).data();
    const uint32_t slots = sum_counts(worker_, queries.slots);
    first_bad_name_ = *found;
    queries.bases = worker_.alloc<uint64_t>(slots);
    queries.unknown = worker_.alloc<uint64_t>(slots);
    worker_.run(seed::PackReads{batch_, queries});
    return queries;
  }

  [[nodiscard]] int key_bits() const { return key_.place_bits + static_cast<int>(std::bit_width(read_count_)); }

  seed::Hits find_hits() {
    const seed::Hits hits{key_, worker_.alloc<uint64_t>(hit_count_), worker_.alloc<uint32_t>(hit_count_), seeds_};
    worker_.run(seed::ListHits{context_.queries, summaries_, first_hits_, mapper_.seed_rules_.max_hits, hits});
    worker_.run(seed::LocateHits{index_, hits});
    sort_by_key(worker_, hits.keys, hits.seed_indices, key_bits());
    return hits;
  }

  Span<Anchor> choose_anchors(const seed::Hits& hits) {
    const Span<uint32_t> candidate_of_hit = alloc_counts<uint32_t>(worker_, hits.size());
    worker_.run(MarkDiagonals{hits, candidate_of_hit});
    const Span<Candidate> candidates = worker_.alloc<Candidate>(sum_counts(worker_, candidate_of_hit));
    worker_.run(MakeCandidates{context_, hits, candidate_of_hit, candidates});
    const Span<Chain> chains = worker_.alloc<Chain>(candidates.size());
    worker_.run(WeighChains{context_.scoring.max_gap, candidates, chains});
    const Span<uint32_t> kept = alloc_counts<uint32_t>(worker_, candidates.size());
    allowances_ = worker_.alloc<Allowance>(read_count_);
    worker_.run(FilterChains{context_, first_hits_, candidate_of_hit, candidates, chains, kept, allowances_});
    const Span<Anchor> anchors = worker_.alloc<Anchor>(sum_counts(worker_, kept));
    worker_.run(GatherAnchors{candidates, kept, anchors});
    return anchors;
  }

  void extend(const Context& context, Span<const Anchor> anchors, int min_score, Span<Region> regions) {
    if (anchors.empty()) return;
    const Worker::Scratch scratch(worker_);
    const Span<Extension> extensions = worker_.alloc<Extension>(2 * anchors.size());
    const Span<uint32_t> keys = worker_.alloc<uint32_t>(extensions.size());
    const Span<uint32_t> order = worker_.alloc<uint32_t>(extensions.size());
    worker_.run(PlanExtensions{context, anchors, extensions, keys, order, allowances_});
    sort_by_key(worker_, keys, order, PlanExtensions::kKeyBits);
    ExtendWithGaps job{context, extensions, order, static_cast<int>(batch_.max_length) + context_.scoring.max_gap, {}};
    job.scratch = worker_.alloc<std::byte>(job.scratch_bytes(worker_.stream(), mapper_.gpu_scratch_bytes_ / 3 * 2));
    worker_.run(job);
    worker_.run(JoinExtensions{context.scoring, min_score, anchors, extensions, regions});
  }

  Regions tidy(Span<const Region> unsorted) {
    const Regions regions{worker_.alloc<Region>(unsorted.size()), worker_.alloc<uint32_t>(read_count_ + 1)};
    const Worker::Scratch scratch(worker_);
    const Span<uint64_t> keys = worker_.alloc<uint64_t>(unsorted.size());
    const Span<uint32_t> order = worker_.alloc<uint32_t>(unsorted.size());
    worker_.run(KeyRegions{unsorted, key_, static_cast<uint32_t>(read_count_), keys, order});
    sort_by_key(worker_, keys, order, key_bits());
    worker_.run(FindFirstRegions{keys, key_, regions.firsts});
    worker_.run(GatherRegions{unsorted, order, regions});
    return regions;
  }

  Span<uint32_t> trace_paths(Placements placements) {
    const Span<PathTask> tasks = worker_.alloc<PathTask>(placements.all.size());
    PathTotals* const counted = worker_.alloc_zeroed<PathTotals>(1).data();
    worker_.run(PlanPaths{context_, placements, tasks, counted});
    const PathTotals totals = worker_.fetch(counted);
    const Span<uint32_t> operations = worker_.alloc<uint32_t>(totals.operations);
    if (totals.paths == 0) return operations;
    const Worker::Scratch scratch(worker_);
    const size_t items =
        worker_.on_gpu() ? std::clamp<size_t>(mapper_.gpu_scratch_bytes_ / totals.max_bytes, 1, totals.paths) : 1;
    worker_.run(TracePaths{context_, placements, tasks.first(totals.paths), operations,
                           worker_.alloc<uint8_t>(items * totals.max_bytes), totals.max_bytes});
    return operations;
  }

  const Mapper& mapper_;
  Worker& worker_;
  ReadBatch batch_;
  size_t read_count_;
  seed::FmIndex index_;
  Context context_;
  seed::PlaceKey key_;
  Span<seed::Seed> seeds_;
  Span<seed::SeedSummary> summaries_;
  Span<uint64_t> first_hits_;
  Span<Allowance> allowances_;
  uint64_t hit_count_ = 0;
  uint32_t first_bad_name_ = UINT32_MAX;
};

Mapper::Mapper(const Index& index, const Scores& scores, std::vector<uint8_t> alternate_contigs,
               size_t gpu_worker_bytes)
    : index_(index),
      scoring_{.match = scores.match,
               .mismatch = scores.mismatch,
               .deletion = {scores.deletion_open, scores.deletion_extend},
               .insertion = {scores.insertion_open, scores.insertion_extend},
               .clip = {scores.clip_start, scores.clip_end},
               .unpaired = scores.unpaired,
               .min_score = scores.min_score,
               .min_seed_length = scores.min_seed_length,
               .max_gap = scores.max_gap},
      seed_rules_{.min_length = scores.min_seed_length,
                  .split_length = static_cast<int>(std::lround(scores.min_seed_length * scores.split_factor - 0.001)),
                  .rare_hits = static_cast<uint32_t>(scores.rare_hits),
                  .max_hits = static_cast<uint32_t>(scores.max_hits)},
      max_hits_(max_hits(gpu_worker_bytes)),
      gpu_scratch_bytes_(std::min(gpu_worker_bytes / 6, size_t{192} << 20)),
      alternate_contigs_(std::move(alternate_contigs)),
      quality_tables_(make_quality_tables()),
      resident_image_(index.image()),
      resident_alternates_(alternate_contigs_),
      resident_tables_(quality_tables_) {}

IndexArrays Mapper::arrays(Worker& worker) const {
  std::byte* const loaded = index_.image_on(worker);
  return {index_.header(), loaded != nullptr ? loaded : const_cast<std::byte*>(resident_image_.on(worker).data())};
}

void Mapper::for_pieces(Worker& worker, const ReadBatch& batch, const std::function<bool(Piece&)>& visit) const {
  size_t pieces = 0;
  {
    const Worker::Scratch scratch(worker);
    Piece whole(*this, worker, batch);
    if ((whole.hit_count() <= max_hits_ || batch.size() == 1) && visit(whole)) return;
    pieces = std::clamp<size_t>(divide_up(whole.hit_count() + whole.hit_count() / 8, max_hits_), 2, batch.size());
  }
  for (size_t piece = 0; piece < pieces; ++piece) {
    for_pieces(worker, part_of(batch, batch.size() * piece / pieces, batch.size() * (piece + 1) / pieces), visit);
  }
}

void Mapper::measure_inserts(Worker& worker, const ReadBatch& batch, std::vector<Insert>& inserts) const {
  for_pieces(worker, batch, [&](Piece& piece) {
    const Span<const Insert> found = piece.measure_inserts(piece.find_regions());
    inserts.insert(inserts.end(), found.begin(), found.end());
    return true;
  });
}

void Mapper::map(Worker& worker, const ReadBatch& batch, const InsertModel& model, bool rescue, const std::string& file,
                 const std::function<void(const bam::MappedBatch&)>& use) const {
  for_pieces(worker, batch, [&](Piece& piece) {
    piece.check_names(file);
    std::optional<Regions> regions = piece.find_regions();
    if (rescue && batch.mate_count == 2) regions = piece.rescue_mates(*regions, model);
    if (regions) use(piece.place(*regions, model));
    return regions.has_value();
  });
}

void check_scores(const Scores& scores) {
  const auto check = [](const char* flag, double value, int lowest, int highest) {
    if (value >= lowest && value <= highest) return;
    fail(Exit::usage, "{} must lie between {} and {}, not at {}.", flag, lowest, highest, value);
  };
  check("-A", scores.match, 1, 7);
  check("-B", scores.mismatch, 1, 200);
  check("-O", scores.deletion_open, 0, 1000);
  check("-O", scores.insertion_open, 0, 1000);
  check("-E", scores.deletion_extend, 1, 200);
  check("-E", scores.insertion_extend, 1, 200);
  check("-L", scores.clip_start, 0, 1000);
  check("-L", scores.clip_end, 0, 1000);
  check("-U", scores.unpaired, 0, 1000);
  check("-T", scores.min_score, 0, 14000);
  check("-k", scores.min_seed_length, 8, seed::kMaxReadLength);
  check("-w", scores.max_gap, 0, 1000);
  check("-r", scores.split_factor, 1, 1000);
  check("-y", scores.rare_hits, 0, 100000);
  check("-c", scores.max_hits, 1, 100000);
}

ReadBatch part_of(ReadBatch batch, size_t first, size_t last) {
  for (int mate = 0; mate < batch.mate_count; ++mate) {
    batch.mates[mate].records = batch.mates[mate].records.subspan(first, last - first);
  }
  batch.first_index += first;
  return batch;
}

}  // namespace warpseq::align_score
