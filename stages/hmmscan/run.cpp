// A run is a grid of batches: each chunk of sequences meets the library one group of profiles at a time. A GPU does
// not wait for the whole library: the first chunk meets it part by part, as it is read.

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <iterator>

#include "libcore/cli/fail.hpp"
#include "libcore/io/input_file.hpp"
#include "stages/hmmscan/command.hpp"
#include "stages/hmmscan/feeder.hpp"
#include "stages/hmmscan/library.hpp"
#include "stages/hmmscan/report.hpp"
#include "stages/hmmscan/searcher.hpp"

namespace warpseq::hmmscan {
namespace {

/// The rare last steps are bound by latency, so many batches share a GPU.
constexpr int kStreamsPerGpu = 8;
/// The least of the library that a GPU starts on. Smaller parts would make batches of profiles of all lengths.
constexpr size_t kLeastPartNodes = size_t{1} << 20;
/// How much of the input may be held back behind a slow batch.
constexpr size_t kMostPendingBytes = size_t{512} << 20;

Workload estimate_workload(const Options& options) {
  constexpr double kBytesPerNode = 470, kCellsPerSecond = 3e10;
  const double nodes = estimate_text_bytes({options.profiles}) / kBytesPerNode;
  double residues = estimate_text_bytes(options.sequences);
  if (options.sample_reads > 0) residues = std::min(residues, 250 * static_cast<double>(options.sample_reads));
  const double slowdown = 1 + 100 * std::min({options.msv_pvalue, options.viterbi_pvalue, 1.0});
  // With few profiles, the hits may be nearly all of the work. A wrong guess at their share then costs a second at
  // most.
  constexpr double kHitShare = 0.3, kUsualNodes = 300, kHitCellsPerSecond = 2e8;
  const double hit_cells = std::min(nodes, kUsualNodes) * residues * kHitShare;
  return {nodes * residues * slowdown / kCellsPerSecond + hit_cells / kHitCellsPerSecond, 0, kStreamsPerGpu};
}

/// How much work a batch gets.
struct Limits {
  ChunkSize chunk;
  size_t workspace = 0;
  double pairs = 0;
  double least_cells = 0, most_cells = 0;
  size_t strips = 256;
};

Limits choose_limits(Runtime& runtime, const Options& options, size_t shelves) {
  Limits limits;
  // Besides its diagonal, a pair takes memory for each filter that it passes.
  const double pair_bytes = 4 + 200 * std::min(options.msv_pvalue, 1.0);
  constexpr size_t kMostPairBytes = sizeof(uint32_t) + 2 * sizeof(hmm::Pair);
  if (runtime.on_gpu()) {
    const size_t memory = runtime.bytes_per_gpu_worker();
    limits = {{std::min(size_t{32} << 20, memory / 32), size_t{1} << 18},
              std::min(size_t{2} << 30, memory / 3),
              std::min((256 << 20) / pair_bytes, static_cast<double>(memory) / 2 / kMostPairBytes),
              2e10,
              1e12};
  } else {
    const bool few_shelves = shelves < size_t{4} * runtime.threads();
    limits = {{size_t{1} << (few_shelves ? 18 : 22), size_t{1} << 16}, kHostWorkspace, 8e6 / pair_bytes, 2e8, 2e8, 16};
  }
  limits.chunk.sequences = std::min(limits.chunk.sequences, static_cast<size_t>(limits.pairs / 8));
  if (options.runtime.batch_kib > 0) limits.chunk.residues = static_cast<size_t>(options.runtime.batch_kib) << 10;
  return limits;
}

class Search {
 public:
  Search(Runtime& runtime, const Options& options, Library& library, const PatternLibrary& patterns, Report& report)
      : runtime_(runtime),
        options_(options),
        library_(library),
        patterns_(patterns),
        report_(report),
        widths_(runtime.on_gpu() ? hmm::kGpuWidths : hmm::cpu_widths()),
        // A CPU's threads are busy reading, so its first part is the whole library.
        unassigned_(runtime.on_gpu() ? Span<const Shelf>() : pack_next_part(UINT64_MAX)),
        limits_(choose_limits(runtime, options, unassigned_.size())),
        searcher_(runtime, options, limits_.workspace, report.shows_alignments()),
        feeder_(options, limits_.chunk, std::min(runtime.threads(), 4)) {}

  Result run() {
    Gate taking;
    runtime_.run_batches([&](Worker& worker) {
      Assignment assignment;
      worker.in_order(taking, [&] { assignment = next_assignment(worker); });
      if (assignment.pending == nullptr) return false;
      search(worker, assignment);
      report_finished_chunks();
      return true;
    });
    if (!has_library_) pack_next_part(UINT64_MAX);
    library_findings_.passed.resize(library_.profiles().size());
    return report_.finish(library_findings_, feeder_.reads(), runtime_.device_name());
  }

 private:
  /// A chunk that has not been reported yet.
  struct Pending {
    Chunk chunk;
    double progress_before = 0, progress = 0;
    Findings findings;
    std::vector<hmm::PatternMatch> pattern_matches;
    size_t shelves = 0, searched_shelves = 0;
    bool has_all_shelves = false;

    [[nodiscard]] bool finished() const { return has_all_shelves && searched_shelves == shelves; }
  };

  struct Assignment {
    Pending* pending = nullptr;
    Span<const Shelf> shelves;
    size_t first_pattern = 0, end_pattern = 0;
  };

  Span<const Shelf> pack_next_part(uint64_t least_nodes) {
    Library::Part part = library_.next_part(least_nodes);
    has_library_ = part.last;
    return packings_.emplace_back(pack_profiles(std::move(part.profiles), widths_));
  }

  /// The shelves that the newest chunk meets next.
  Span<const Shelf> next_shelves() {
    if (!has_library_) return pack_next_part(std::min(kLeastPartNodes, limits_.chunk.residues));
    if (!std::exchange(packed_whole_, true) && packings_.size() > 1) {
      std::vector<const Profile*> all;
      for (const Profile& profile : library_.profiles()) all.push_back(&profile);
      packings_.push_back(pack_profiles(std::move(all), widths_));
    }
    return packings_.back();
  }

  /// Null after the last.
  Pending* add_next_chunk(Worker& worker) {
    std::optional<Feeder::Delivery> delivery = feeder_.next();
    if (!delivery) return nullptr;
    std::unique_lock lock(finding_);
    while (
        !reported_.wait_for(lock, std::chrono::milliseconds(100), [&] { return pending_bytes_ < kMostPendingBytes; })) {
      worker.stop_if_cancelled();
    }
    Pending& pending = pending_.emplace_back(
        Pending{std::move(delivery->chunk), std::exchange(progress_, delivery->progress), delivery->progress});
    pending_bytes_ += pending.chunk.bytes();
    if (options_.mode == Mode::scan) pending.findings.passed.resize(pending.chunk.size());
    return &pending;
  }

  /// How many of the unassigned shelves make a batch with `chunk`.
  size_t count_batch_shelves(const Chunk& chunk) {
    const auto strip_cells = static_cast<double>((chunk.residues() + 1) * widths_.strip_lanes * hmm::kStripDepth);
    // While more parts are to come, they need no even shares, and should find workers free.
    const double even_share =
        strip_cells * static_cast<double>(packings_.back().size()) / (has_library_ ? runtime_.worker_count() : 1);
    const auto most_strips =
        std::min(limits_.strips,
                 static_cast<size_t>(std::clamp(even_share, limits_.least_cells, limits_.most_cells) / strip_cells));
    size_t count = 0;
    for (size_t strips = 0, pairs = 0; count < unassigned_.size(); ++count) {
      strips += unassigned_[count].strips;
      pairs += unassigned_[count].items.size() * chunk.size();
      if (count > 0 && (strips > most_strips || static_cast<double>(pairs) > limits_.pairs)) break;
    }
    return count;
  }

  Assignment next_assignment(Worker& worker) {
    if (newest_ == nullptr) newest_ = add_next_chunk(worker);
    if (newest_ == nullptr) return {};
    if (unassigned_.empty()) unassigned_ = next_shelves();
    const size_t shelves = packings_.back().size(), first = shelves - unassigned_.size();
    if (first == 0) {
      const std::scoped_lock lock(finding_);
      newest_->shelves += shelves;
      newest_->has_all_shelves = has_library_;
    }
    const size_t count = count_batch_shelves(newest_->chunk);
    // The batches of the last part take the same share of the patterns as of its shelves.
    const size_t patterns = has_library_ ? patterns_.patterns.size() : 0;
    const Assignment assignment{newest_, unassigned_.first(count), first * patterns / shelves,
                                (first + count) * patterns / shelves};
    unassigned_ = unassigned_.subspan(count);
    if (unassigned_.empty() && has_library_) newest_ = nullptr;
    return assignment;
  }

  /// An arena that grows in steps frees memory, and on a GPU that stalls all streams.
  void reserve_memory(Worker& worker) const {
    const Worker::Scratch scratch(worker);
    if (worker.on_gpu()) worker.alloc<std::byte>(limits_.workspace / 2);
  }

  void search(Worker& worker, const Assignment& assignment) {
    Pending& pending = *assignment.pending;
    const bool scan = options_.mode == Mode::scan;
    const Chunk& chunk = pending.chunk;
    const hmm::Targets set = chunk.targets();
    const Group group = make_group(assignment.shelves, widths_);
    std::vector<hmm::Passed> passed(scan ? set.targets.size() : group.models.size());
    std::vector<Hit> hits;
    std::vector<hmm::PatternMatch> pattern_matches;
    if (!set.targets.empty()) {
      reserve_memory(worker);
      const hmm::Targets uploaded{worker.upload(set.targets), worker.upload(set.codes)};
      pattern_matches = find_patterns(worker, patterns_, assignment.first_pattern, assignment.end_pattern, uploaded);
      hits = searcher_.search(worker, group, chunk, uploaded, passed);
    }

    const std::scoped_lock lock(finding_);
    Findings& findings = scan ? pending.findings : library_findings_;
    std::ranges::move(hits, std::back_inserter(findings.hits));
    for (uint32_t index = 0; index < passed.size(); ++index) {
      if (passed[index].msv == 0) continue;
      const size_t query = scan ? chunk.entry_of(index) : group.profiles[index]->index;
      if (query >= findings.passed.size()) findings.passed.resize(query + 1);
      findings.passed[query] += passed[index];
    }
    std::ranges::copy(pattern_matches, std::back_inserter(pending.pattern_matches));
    pending.searched_shelves += assignment.shelves.size();
    log_progress(pending_.front());
  }

  void log_progress(const Pending& oldest) {
    if (!oldest.has_all_shelves) return;
    const double share = static_cast<double>(oldest.searched_shelves) / static_cast<double>(oldest.shelves);
    runtime_.log().progress(
        oldest.chunk.first_index() + static_cast<uint64_t>(share * static_cast<double>(oldest.chunk.size())),
        "sequences",
        oldest.progress < 0 ? -1 : std::lerp(std::max(oldest.progress_before, 0.0), oldest.progress, share));
  }

  /// Batches end in any order, so that none waits for a slow one; their chunks still leave in input order.
  void report_finished_chunks() {
    const auto oldest_if_finished = [&]() -> Pending* {
      const std::scoped_lock lock(finding_);
      return !pending_.empty() && pending_.front().finished() ? &pending_.front() : nullptr;
    };
    if (oldest_if_finished() == nullptr) return;
    const std::scoped_lock reporting(reporting_);
    while (Pending* oldest = oldest_if_finished()) {
      std::unique_lock lock(finding_);
      Pending finished = std::move(*oldest);
      pending_.pop_front();
      pending_bytes_ -= finished.chunk.bytes();
      reported_.notify_all();
      lock.unlock();
      report_.add_chunk(finished.chunk, finished.findings, finished.pattern_matches);
    }
  }

  Runtime& runtime_;
  const Options& options_;
  Library& library_;
  const PatternLibrary& patterns_;
  Report& report_;
  const hmm::Widths widths_;

  std::deque<std::vector<Shelf>> packings_;  ///< of each part of the library, and then of the whole
  bool has_library_ = false, packed_whole_ = false;
  Span<const Shelf> unassigned_;  ///< the rest of the last packing
  Pending* newest_ = nullptr;     ///< until it has been given all shelves
  double progress_ = 0;

  const Limits limits_;
  Searcher searcher_;
  Feeder feeder_;

  std::mutex finding_, reporting_;  ///< the first guards the members below, the second `report_`
  std::condition_variable reported_;
  std::deque<Pending> pending_;
  size_t pending_bytes_ = 0;
  Findings library_findings_;
};

void check_inputs(const Options& options) {
  if (options.sequences.empty()) fail(Exit::usage, "no sequence file was given.");
  if (std::ranges::count(options.sequences, "-") + int{options.profiles == "-"} + int{options.patterns == "-"} > 1) {
    fail(Exit::usage, "only one input can come from standard input.");
  }
  if (options.mode == Mode::scan && !options.stockholm.empty()) {
    fail(Exit::usage, "only warpseq-hmmsearch writes multiple alignments.");
  }
  if (options.patterns.empty() && !options.pattern_table.empty())
    fail(Exit::usage, "--pattern-table needs --patterns.");
  if (!options.patterns.empty() && options.pattern_table.empty() && options.gff.empty()) {
    fail(Exit::usage, "--patterns needs a place for its matches: add --pattern-table FILE or --gff FILE.");
  }
  require_readable(options.profiles);
  for (const std::string& path : options.sequences) require_readable(path);
  if (options.translate) check_translation(options);
}

}  // namespace

Result run(const Options& options) {
  check_inputs(options);
  Runtime runtime(program_name(options.mode), options.runtime, estimate_workload(options));
  const PatternLibrary patterns = options.patterns.empty() ? PatternLibrary{} : read_patterns(options.patterns);
  Library library(options, runtime.threads());
  Report report(options, library.profiles(), patterns, runtime.threads());
  const Result result = Search(runtime, options, library, patterns, report).run();
  runtime.log().info(fmt::format("{} hits with {} domains, from {} profiles and {} {}, in {:.1f} s",
                                 with_commas(result.hits), with_commas(result.domains), with_commas(result.profiles),
                                 with_commas(result.sequences), options.translate ? "open reading frames" : "proteins",
                                 runtime.log().seconds()));
  return result;
}

}  // namespace warpseq::hmmscan
