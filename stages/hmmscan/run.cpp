// A run is a grid of batches: each chunk of sequences meets the library one group of profiles at a time.

#include <algorithm>
#include <deque>
#include <iterator>

#include "libcore/cli/fail.hpp"
#include "libcore/io/input_file.hpp"
#include "stages/hmmscan/command.hpp"
#include "stages/hmmscan/feeder.hpp"
#include "stages/hmmscan/report.hpp"
#include "stages/hmmscan/searcher.hpp"

namespace warpseq::hmmscan {
namespace {

/// The rare last steps are bound by latency, so many batches share a GPU.
constexpr int kStreamsPerGpu = 8;

Workload estimate_workload(const Options& options) {
  constexpr double kBytesPerNode = 470, kCellsPerSecond = 3e10;
  const double nodes = estimate_text_bytes({options.profiles}) / kBytesPerNode;
  double residues = estimate_text_bytes(options.sequences);
  if (options.sample_reads > 0) residues = std::min(residues, 250 * static_cast<double>(options.sample_reads));
  const double slowdown = 1 + 100 * std::min({options.msv_pvalue, options.viterbi_pvalue, 1.0});
  return {nodes * residues * slowdown / kCellsPerSecond, 0, kStreamsPerGpu};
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
  if (runtime.on_gpu()) {
    const size_t memory = runtime.bytes_per_gpu_worker();
    limits = {{std::min(size_t{32} << 20, memory / 32), size_t{1} << 18},
              std::min(size_t{2} << 30, memory / 3),
              static_cast<double>(std::min(size_t{256} << 20, memory / 4)) / pair_bytes,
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
  Search(Runtime& runtime, const Options& options, const std::vector<Profile>& profiles, const PatternLibrary& patterns,
         Report& report)
      : runtime_(runtime),
        options_(options),
        profiles_(profiles),
        patterns_(patterns),
        report_(report),
        widths_(runtime.on_gpu() ? hmm::kGpuWidths : hmm::cpu_widths()),
        shelves_(pack_shelves(profiles, widths_)),
        limits_(choose_limits(runtime, options, shelves_.size())),
        searcher_(runtime, options, profiles, limits_.workspace, report.shows_alignments()),
        feeder_(options, limits_.chunk, std::min(runtime.threads(), 4)) {
    library_findings_.passed.resize(profiles.size());
  }

  Result run() {
    Gate taking;
    runtime_.run_batches([&](Worker& worker) {
      Assignment assignment;
      worker.in_order(taking, [&] { assignment = next_assignment(); });
      if (assignment.pending == nullptr) return false;
      search(worker, *assignment.pending, assignment.shelves);
      report_finished_chunks();
      return true;
    });
    return report_.finish(library_findings_, feeder_.reads(), runtime_.device_name());
  }

 private:
  /// A chunk that has not been reported yet.
  struct Pending {
    Chunk chunk;
    double progress_before = 0, progress = 0;
    Findings findings;
    std::vector<hmm::PatternMatch> pattern_matches;
    size_t searched_shelves = 0;
  };

  struct Assignment {
    Pending* pending = nullptr;
    Span<const Shelf> shelves;
  };

  Assignment next_assignment() {
    if (unassigned_.empty()) {
      std::optional<Feeder::Delivery> delivery = feeder_.next();
      if (!delivery) return {};
      const std::scoped_lock lock(finding_);
      newest_ = &pending_.emplace_back(
          Pending{std::move(delivery->chunk), std::exchange(progress_, delivery->progress), delivery->progress});
      if (options_.mode == Mode::scan) newest_->findings.passed.resize(newest_->chunk.size());
      unassigned_ = shelves_;
    }
    const Chunk& chunk = newest_->chunk;
    const auto strip_cells = static_cast<double>((chunk.residues() + 1) * widths_.strip_lanes * hmm::kStripDepth);
    const double even_share = strip_cells * static_cast<double>(shelves_.size()) / runtime_.worker_count();
    const auto most_strips =
        std::min(limits_.strips,
                 static_cast<size_t>(std::clamp(even_share, limits_.least_cells, limits_.most_cells) / strip_cells));
    size_t count = 0;
    for (size_t strips = 0, pairs = 0; count < unassigned_.size(); ++count) {
      strips += unassigned_[count].strips;
      pairs += unassigned_[count].profiles.size() * chunk.size();
      if (count > 0 && (strips > most_strips || static_cast<double>(pairs) > limits_.pairs)) break;
    }
    return {newest_, std::exchange(unassigned_, unassigned_.subspan(count)).first(count)};
  }

  /// An arena that grows in steps frees memory, and on a GPU that stalls all streams.
  void reserve_memory(Worker& worker) const {
    const Worker::Scratch scratch(worker);
    if (worker.on_gpu()) worker.alloc<std::byte>(limits_.workspace / 2);
  }

  void search(Worker& worker, Pending& pending, Span<const Shelf> shelves) {
    const bool scan = options_.mode == Mode::scan;
    const Chunk& chunk = pending.chunk;
    const hmm::Targets set = chunk.targets();
    const Group group = make_group(profiles_, shelves, widths_);
    std::vector<hmm::Passed> passed(scan ? set.targets.size() : group.models.size());
    std::vector<Hit> hits;
    std::vector<hmm::PatternMatch> pattern_matches;
    if (!set.targets.empty()) {
      reserve_memory(worker);
      const hmm::Targets uploaded{worker.upload(set.targets), worker.upload(set.codes)};
      // A batch takes the same share of the patterns as of the shelves.
      const auto pattern_at = [&](const Shelf* shelf) {
        return (shelf - shelves_.data()) * patterns_.patterns.size() / shelves_.size();
      };
      pattern_matches = find_patterns(worker, patterns_, pattern_at(shelves.data()),
                                      pattern_at(shelves.data() + shelves.size()), uploaded);
      hits = searcher_.search(worker, group, chunk, uploaded, passed);
    }

    const std::scoped_lock lock(finding_);
    Findings& findings = scan ? pending.findings : library_findings_;
    std::ranges::move(hits, std::back_inserter(findings.hits));
    for (uint32_t index = 0; index < passed.size(); ++index) {
      if (passed[index].msv > 0) findings.passed[scan ? chunk.entry_of(index) : group.profiles[index]] += passed[index];
    }
    std::ranges::copy(pattern_matches, std::back_inserter(pending.pattern_matches));
    pending.searched_shelves += shelves.size();
    log_progress(pending_.front());
  }

  void log_progress(const Pending& oldest) {
    const double share = static_cast<double>(oldest.searched_shelves) / static_cast<double>(shelves_.size());
    runtime_.log().progress(
        oldest.chunk.first_index() + static_cast<uint64_t>(share * static_cast<double>(oldest.chunk.size())),
        "sequences",
        oldest.progress < 0 ? -1 : std::lerp(std::max(oldest.progress_before, 0.0), oldest.progress, share));
  }

  /// Batches end in any order, so that none waits for a slow one; their chunks still leave in input order.
  void report_finished_chunks() {
    const auto oldest_if_finished = [&]() -> Pending* {
      const std::scoped_lock lock(finding_);
      return !pending_.empty() && pending_.front().searched_shelves == shelves_.size() ? &pending_.front() : nullptr;
    };
    if (oldest_if_finished() == nullptr) return;
    const std::scoped_lock reporting(reporting_);
    while (Pending* oldest = oldest_if_finished()) {
      std::unique_lock lock(finding_);
      Pending finished = std::move(*oldest);
      pending_.pop_front();
      lock.unlock();
      report_.add_chunk(finished.chunk, finished.findings, finished.pattern_matches);
    }
  }

  Runtime& runtime_;
  const Options& options_;
  const std::vector<Profile>& profiles_;
  const PatternLibrary& patterns_;
  Report& report_;
  const hmm::Widths widths_;
  const std::vector<Shelf> shelves_;
  const Limits limits_;
  Searcher searcher_;
  Feeder feeder_;

  Pending* newest_ = nullptr;
  Span<const Shelf> unassigned_;
  double progress_ = 0;

  std::mutex finding_, reporting_;  ///< the first guards the two members below, the second `report_`
  std::deque<Pending> pending_;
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
  std::vector<Profile> profiles;
  const PatternLibrary patterns = options.patterns.empty() ? PatternLibrary{} : read_patterns(options.patterns);
  Report report(options, profiles, patterns, runtime.threads());
  profiles = read_profiles(runtime, options);
  const Result result = Search(runtime, options, profiles, patterns, report).run();
  runtime.log().info(fmt::format("{} hits with {} domains, from {} profiles and {} {}, in {:.1f} s",
                                 with_commas(result.hits), with_commas(result.domains), with_commas(result.profiles),
                                 with_commas(result.sequences), options.translate ? "open reading frames" : "proteins",
                                 runtime.log().seconds()));
  return result;
}

}  // namespace warpseq::hmmscan
