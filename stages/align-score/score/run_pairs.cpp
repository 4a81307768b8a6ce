#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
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
/// Parsing and formatting are the host's, so a GPU needs many threads.
constexpr int kMostStreams = 12;

/// One worker's batch; its memory serves the next one too.
struct Batch {
  FastaBlock text[2];
  CodedSequences sequences[2];
  fmt::memory_buffer table;
};

Alphabet alphabet_of(const SequenceFile& queries, const SequenceFile& targets, const PairScores& scores) {
  const bool dna = queries.looks_like_dna();
  if (dna != targets.looks_like_dna() && scores.matrix.empty() && !scores.match && !scores.mismatch) {
    fail(Exit::bad_input, "{} looks like DNA, but {} does not; give --match if both are DNA, or --matrix for proteins.",
         (dna ? queries : targets).name(), (dna ? targets : queries).name());
  }
  return dna ? Alphabet::dna : Alphabet::protein;
}

/// Moves the same number of records from each file into the batch; false if both have ended.
bool take_pairs(SequenceFile& queries, SequenceFile& targets, size_t bytes, bool side_by_side, Batch& batch) {
  auto second =
      std::async(side_by_side ? std::launch::async : std::launch::deferred, [&] { return targets.fill(bytes); });
  const size_t query_count = queries.fill(bytes), target_count = second.get();
  const size_t count = std::min(query_count, target_count);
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

std::vector<score::Task> make_tasks(const ScoreTable& table, Batch& batch) {
  for (int side = 0; side < 2; ++side) {
    encode(batch.text[side], table, batch.sequences[side]);
    for (size_t record = 0; record < batch.text[side].size(); ++record) {
      if (batch.sequences[side].length(record) == 0) refuse_record(batch.text[side], record, "has no residues");
    }
  }
  const auto& [queries, targets] = batch.sequences;
  std::vector<score::Task> tasks(queries.size());
  for (size_t pair = 0; pair < tasks.size(); ++pair) {
    tasks[pair] = {queries.starts[pair], targets.starts[pair], queries.length(pair), targets.length(pair)};
  }
  return tasks;
}

void format_rows(Span<const Alignment> alignments, const Paths* paths, Batch& batch) {
  const fmt::appender out(batch.table);
  const auto add_stretch = [&](uint32_t skipped, int length) {
    if (length == 0) return fmt::format_to(out, FMT_COMPILE("\t0\t0"));
    return fmt::format_to(out, FMT_COMPILE("\t{}\t{}"), skipped + 1, skipped + length);
  };
  for (size_t pair = 0; pair < alignments.size(); ++pair) {
    const auto& [task, score] = alignments[pair];
    fmt::format_to(out, FMT_COMPILE("{}\t{}\t{}"), batch.text[0][pair].name, batch.text[1][pair].name, score);
    add_stretch(task.query - batch.sequences[0].starts[pair], task.columns);
    add_stretch(task.target - batch.sequences[1].starts[pair], task.rows);
    if (paths != nullptr) {
      batch.table.push_back('\t');
      if ((*paths)[pair].empty()) batch.table.push_back('*');
      for (const uint32_t operation : (*paths)[pair]) {
        fmt::format_to(out, FMT_COMPILE("{}{}"), operation >> 4, "MID"[operation & 15]);
      }
    }
    batch.table.push_back('\n');
  }
}

}  // namespace

PairsResult run(const PairsOptions& options) {
  if (options.queries == "-" && options.targets == "-") fail(Exit::usage, "only one file can be standard input.");
  SequenceFile queries(options.queries), targets(options.targets);
  const ScoreTable table = make_score_table(options.scores, alphabet_of(queries, targets, options.scores));
  constexpr double kCellsPerSecond = 8e9;
  const int threads = options.runtime.threads > 0 ? options.runtime.threads : available_threads();
  Runtime runtime(
      "warpseq-align-score", options.runtime,
      {queries.expected_bytes() * targets.record_bytes() / kCellsPerSecond, 0, std::clamp(threads, 2, kMostStreams)});
  Outputs outputs({options.queries, options.targets, options.scores.matrix});
  BatchWriter writer(outputs.open(options.output), {has_bgzf_extension(options.output)});
  const size_t batch_bytes = runtime.batch_bytes(kCpuBatchBytes, kGpuBatchBytes, 32);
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
    const std::vector<score::Task> tasks = make_tasks(table, batch);
    const PairAligner aligner(worker, table, batch.sequences[0].codes, batch.sequences[1].codes);
    const std::vector<Alignment> alignments = aligner.align(tasks, options.mode);
    const Paths paths = options.cigar ? aligner.trace(alignments) : Paths{};
    batch.table.clear();
    if (batch.text[0].first_index == 0) {
      fmt::format_to(fmt::appender(batch.table), "query\ttarget\tscore\tqstart\tqend\ttstart\ttend{}\n",
                     options.cigar ? "\tcigar" : "");
    }
    format_rows(alignments, options.cigar ? &paths : nullptr, batch);
    writer.write(worker, worker.upload(bytes_of({batch.table.data(), batch.table.size()})));
    return true;
  });
  outputs.commit();
  runtime.log().info(fmt::format("aligned {} pair{} in {:.1f} s", with_commas(result.pairs),
                                 result.pairs == 1 ? "" : "s", runtime.log().seconds()));
  return result;
}

}  // namespace warpseq::align_score
