#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <future>

#include "libcore/cli/fail.hpp"
#include "libcore/io/batch_writer.hpp"
#include "libcore/io/text.hpp"
#include "libcore/runtime/runtime.hpp"
#include "stages/align-score/score/aligner.hpp"
#include "stages/align-score/score/sequences.hpp"

namespace warpseq::align_score {
namespace {

/// Of each file.
constexpr size_t kCpuBatchBytes = size_t{1} << 20, kGpuBatchBytes = size_t{8} << 20;
/// Long pairs go to a CPU's threads a few at a time.
constexpr uint64_t kCpuBatchCells = uint64_t{1} << 30;
/// Parsing and formatting are the host's. With more streams than threads, those go on while others wait for the GPU.
constexpr int kFewestStreams = 3, kMostStreams = 12;

/// One worker's batch; its memory serves the next one too.
struct Batch {
  FastaBlock text[2];
  RecordPlaces places[2];
};

Alphabet alphabet_of(const SequenceFile& queries, const SequenceFile& targets, const PairScores& scores) {
  const bool dna = queries.looks_like_dna();
  if (dna != targets.looks_like_dna() && scores.matrix.empty() && !scores.match && !scores.mismatch) {
    fail(Exit::bad_input, "{} looks like DNA, but {} does not; give --match if both are DNA, or --matrix for proteins.",
         (dna ? queries : targets).name(), (dna ? targets : queries).name());
  }
  return dna ? Alphabet::dna : Alphabet::protein;
}

/// How many of the first `count` pairs at hand make about `kCpuBatchCells`.
size_t count_for_cpu(const SequenceFile& queries, const SequenceFile& targets, size_t count) {
  size_t taken = 0;
  for (uint64_t cells = 0; taken < count && cells < kCpuBatchCells; ++taken) {
    cells += queries.text_bytes(taken) * targets.text_bytes(taken);
  }
  return taken;
}

/// Moves the same number of records from each file into the batch; false if both have ended.
bool take_pairs(SequenceFile& queries, SequenceFile& targets, const size_t (&bytes)[2], bool on_gpu, Batch& batch) {
  auto second = std::async(on_gpu ? std::launch::async : std::launch::deferred, [&] { return targets.fill(bytes[1]); });
  const size_t query_count = queries.fill(bytes[0]), target_count = second.get();
  size_t count = std::min(query_count, target_count);
  if (!on_gpu) count = count_for_cpu(queries, targets, count);
  if (count == 0 && query_count != target_count) {
    (query_count > 0 ? queries : targets).take(1, batch.text[0]);
    refuse_record(
        batch.text[0], 0,
        fmt::format("has no partner, as {} ends after {} record{}", (query_count > 0 ? targets : queries).name(),
                    with_commas(batch.text[0].first_index), batch.text[0].first_index == 1 ? "" : "s"));
  }
  queries.take(count, batch.text[0]);
  targets.take(count, batch.text[1]);
  return count > 0;
}

std::vector<score::Task> make_tasks(const Batch& batch) {
  const auto& [queries, targets] = batch.places;
  std::vector<score::Task> tasks(queries.names.size());
  for (size_t pair = 0; pair < tasks.size(); ++pair) {
    tasks[pair] = {queries.starts[pair], targets.starts[pair], queries.length(pair), targets.length(pair)};
    if (tasks[pair].columns == 0) refuse_record(batch.text[0], pair, "has no residues");
    if (tasks[pair].rows == 0) refuse_record(batch.text[1], pair, "has no residues");
  }
  return tasks;
}

/// The rows, in the worker's staging memory.
Span<const uint8_t> format_rows(Worker& worker, const Batch& batch, Span<const Alignment> alignments,
                                const Paths* paths) {
  constexpr std::string_view kHeader = "query\ttarget\tscore\tqstart\tqend\ttstart\ttend\tcigar";
  // A score has up to 10 characters and a place up to 6.
  constexpr size_t kLongestNumber = 10, kRowBytes = 48, kOperationBytes = 7;
  const auto& [queries, targets] = batch.places;
  size_t room =
      kHeader.size() + 1 + kLongestNumber + (paths != nullptr ? paths->operations.size() * kOperationBytes : 0);
  for (size_t pair = 0; pair < alignments.size(); ++pair) {
    room += queries.names[pair].size() + targets.names[pair].size() + kRowBytes;
  }
  char* const start = worker.staging<char>(room).data();
  char* out = start;
  const auto add = [&](std::string_view text, char ending) {
    out = std::ranges::copy(text, out).out;
    *out++ = ending;
  };
  const auto add_number = [&](auto number, char ending) {
    out = std::to_chars(out, out + kLongestNumber, number).ptr;
    *out++ = ending;
  };
  const auto add_stretch = [&](uint32_t skipped, int length) {
    add_number(length == 0 ? 0 : skipped + 1, '\t');
    add_number(length == 0 ? 0 : skipped + length, '\t');
  };
  if (batch.text[0].first_index == 0) add(paths != nullptr ? kHeader : kHeader.substr(0, kHeader.rfind('\t')), '\n');
  for (size_t pair = 0; pair < alignments.size(); ++pair) {
    // The names lie far apart, in text that has left the cache.
    const size_t ahead = std::min(pair + 8, alignments.size() - 1);
    __builtin_prefetch(queries.names[ahead].data());
    __builtin_prefetch(targets.names[ahead].data());
    const auto& [task, score] = alignments[pair];
    add(queries.names[pair], '\t');
    add(targets.names[pair], '\t');
    add_number(score, '\t');
    add_stretch(task.query - queries.starts[pair], task.columns);
    add_stretch(task.target - targets.starts[pair], task.rows);
    if (paths == nullptr) {
      --out;
    } else if ((*paths)[pair].empty()) {
      *out++ = '*';
    } else {
      for (const uint32_t operation : (*paths)[pair]) add_number(operation >> 4, "MID"[operation & 15]);
    }
    *out++ = '\n';
  }
  return bytes_of({start, out});
}

}  // namespace

PairsResult run(const PairsOptions& options) {
  if (options.queries == "-" && options.targets == "-") fail(Exit::usage, "only one file can be standard input.");
  SequenceFile queries(options.queries), targets(options.targets);
  const ScoreTable table = make_score_table(options.scores, alphabet_of(queries, targets, options.scores));
  constexpr double kCellsPerSecond = 10e9;
  const int threads = options.runtime.threads > 0 ? options.runtime.threads : available_threads();
  Runtime runtime("warpseq-align-score", options.runtime,
                  {queries.expected_bytes() * targets.record_bytes() / kCellsPerSecond, 0,
                   std::clamp(threads * 3 / 2, kFewestStreams, kMostStreams)});
  Outputs outputs({options.queries, options.targets, options.scores.matrix});
  BatchWriter writer(outputs.open(options.output), {has_bgzf_extension(options.output)});
  // What one file gives beyond the other's count is moved for the next batch, so both should give about as many.
  const auto larger_bytes = static_cast<double>(runtime.batch_bytes(kCpuBatchBytes, kGpuBatchBytes, 32));
  const double ratio = std::clamp(queries.record_bytes() / targets.record_bytes(), 1.0 / 16, 16.0);
  const size_t batch_bytes[] = {static_cast<size_t>(larger_bytes * std::min(ratio, 1.0)),
                                static_cast<size_t>(larger_bytes / std::max(ratio, 1.0))};
  runtime.log().info("scoring with " + table.describe());

  PairsResult result{runtime.device_name()};
  std::vector<Batch> batches(runtime.worker_count());
  Gate reading;
  runtime.run_batches([&](Worker& worker) {
    Batch& batch = batches[worker.index()];
    bool any = false;
    worker.in_order(reading, [&] {
      any = take_pairs(queries, targets, batch_bytes, worker.on_gpu(), batch);
      runtime.log().progress(result.pairs += batch.text[0].size(), "pairs", queries.progress());
    });
    if (!any) return false;
    Span<const uint8_t> codes[2];
    for (int side = 0; side < 2; ++side) {
      const FastaBlock& text = batch.text[side];
      codes[side] =
          encode(text, table, score::kLongestSequence, worker.staging<uint8_t>(text.text.size()), batch.places[side]);
    }
    const PairAligner aligner(worker, table, codes[0], codes[1]);
    const std::vector<Alignment> alignments = aligner.align(make_tasks(batch), options.mode);
    const Paths paths = options.cigar ? aligner.trace(alignments) : Paths{};
    writer.write(worker, worker.upload(format_rows(worker, batch, alignments, options.cigar ? &paths : nullptr)));
    return true;
  });
  outputs.commit();
  runtime.log().info(fmt::format("aligned {} pair{} in {:.1f} s", with_commas(result.pairs),
                                 result.pairs == 1 ? "" : "s", runtime.log().seconds()));
  return result;
}

}  // namespace warpseq::align_score
