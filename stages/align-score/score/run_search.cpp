#include <deque>

#include "libcore/cli/fail.hpp"
#include "stages/align-score/score/hit_table.hpp"

namespace warpseq::align_score {
namespace {

/// Large chunks have many targets of like length, which keeps the lanes full.
constexpr size_t kCpuChunkBytes = size_t{12} << 20, kGpuChunkBytes = size_t{32} << 20;
/// A sweep waits for its longest pair, so other batches must fill the GPU meanwhile.
constexpr int kStreams = 8;
/// The start of the database whose records are counted, whatever the size of a chunk.
constexpr size_t kSampleBytes = size_t{4} << 20;
constexpr size_t kMostQueryResidues = 1'000'000'000;

void refuse_dna(const SequenceFile& reader, const PairScores& scores) {
  if (!reader.looks_like_dna() || !scores.matrix.empty()) return;
  fail(Exit::bad_input, "{} looks like DNA, but search takes proteins; if these are proteins, give --matrix.",
       reader.name());
}

Queries read_queries(SequenceFile& reader, const ScoreTable& table, bool mask) {
  Queries queries;
  FastaBlock text;
  CodedSequences sequences;
  while (reader.next(kCpuChunkBytes, text)) {
    encode(text, table, sequences);
    for (size_t record = 0; record < text.size(); ++record) {
      queries.names.emplace_back(text[record].name);
      queries.given.add(sequences[record]);
    }
    if (queries.given.codes.size() > kMostQueryResidues) {
      fail(Exit::bad_input, "{} has more than {} residues; split it.", reader.name(), with_commas(kMostQueryResidues));
    }
  }
  if (queries.given.codes.empty()) fail(Exit::bad_input, "{} holds no residues.", reader.name());
  CodedSequences& masked = queries.masked = queries.given;
  for (size_t query = 0; mask && query < masked.size(); ++query) {
    mask_low_complexity(Span<uint8_t>(masked.codes).subspan(masked.starts[query], masked.length(query)));
  }
  return queries;
}

/// A chunk comes back when its last batch ends, since fresh memory costs more than reading into it does.
class ChunkPool {
 public:
  /// The pool must outlive the chunk.
  std::shared_ptr<DatabaseChunk> take() {
    std::unique_lock lock(mutex_);
    if (idle_.empty()) idle_.push_back(&all_.emplace_back());
    DatabaseChunk* const chunk = idle_.back();
    idle_.pop_back();
    idle_.reserve(all_.size());
    lock.unlock();
    chunk->prepared = false;
    return {chunk, [this](DatabaseChunk* done) {
              const std::scoped_lock returning(mutex_);
              idle_.push_back(done);
            }};
  }

 private:
  std::mutex mutex_;
  std::deque<DatabaseChunk> all_;
  std::vector<DatabaseChunk*> idle_;
};

/// Runs every block of queries against every chunk, and returns the number of records.
uint64_t stream_database(Runtime& runtime, SequenceFile& database, Searcher& searcher) {
  const size_t chunk_bytes = runtime.batch_bytes(kCpuChunkBytes, kGpuChunkBytes, 24);
  ChunkPool pool;
  std::shared_ptr<DatabaseChunk> current;
  size_t next_block = searcher.block_count();
  uint64_t records = 0;
  double before = 0;
  Gate reading;
  runtime.run_batches([&](Worker& worker) {
    std::shared_ptr<DatabaseChunk> chunk;
    size_t block = 0;
    worker.in_order(reading, [&] {
      if (next_block == searcher.block_count()) {
        const size_t count = database.fill(chunk_bytes);
        if (count == 0) return;
        before = database.progress();
        current.reset();
        current = pool.take();
        database.take(count, current->text);
        records += count;
        next_block = 0;
      }
      chunk = current;
      block = next_block++;
      const double share = static_cast<double>(block) / static_cast<double>(searcher.block_count());
      runtime.log().progress(records, "proteins", before + share * (database.progress() - before));
    });
    if (chunk) searcher.search(worker, *chunk, block);
    return chunk != nullptr;
  });
  return records;
}

}  // namespace

SearchResult run(const SearchOptions& options) {
  if (options.queries == "-" && options.database == "-") fail(Exit::usage, "only one file can be standard input.");
  if (!(options.evalue > 0)) fail(Exit::usage, "--evalue must be above 0.");
  if (options.top < 1) fail(Exit::usage, "--top must be at least 1.");
  const HitTable hit_table(options.format);
  const ScoreTable table = in_filter_order(make_score_table(options.scores, Alphabet::only_protein));
  if (table.gap.of(1) < 1 || table.gap.of(1) > score::kLargestScanGap) {
    fail(Exit::usage, "in a search, --gap-open and --gap-extend must add up to between 1 and {}.",
         score::kLargestScanGap);
  }
  const double cells = estimate_text_bytes({options.queries}) * estimate_text_bytes({options.database});
  Runtime runtime("warpseq-align-score", options.runtime, {cells / (options.exhaustive ? 5e10 : 1.5e11), 0, kStreams});
  SequenceFile query_reader(options.queries), database(options.database);
  refuse_dna(query_reader, options.scores);
  refuse_dna(database, options.scores);
  Outputs outputs({options.queries, options.database, options.scores.matrix});
  BatchWriter writer(outputs.open(options.output), {has_bgzf_extension(options.output)});
  const Queries queries = read_queries(query_reader, table, options.mask);
  const Statistics statistics = find_statistics(runtime, table, database.fill(kSampleBytes));

  Searcher searcher(options, table, statistics, queries, runtime.on_gpu());
  runtime.log().info(
      fmt::format("scoring with {}; lambda is {:.3f} and K {:.3f}", table.describe(), statistics.lambda, statistics.k));
  SearchResult result{runtime.device_name(), queries.names.size()};
  result.targets = stream_database(runtime, database, searcher);
  result.residues = searcher.residues();
  if (result.residues == 0) fail(Exit::bad_input, "{} holds no residues.", database.name());
  result.hits = hit_table.write(runtime, {table, queries, result.residues}, searcher.finish(), writer);
  outputs.commit();
  runtime.log().info(fmt::format("searched {} residues with {} in {:.1f} s; hits: {}", with_commas(result.residues),
                                 with_commas(queries.given.codes.size()), runtime.log().seconds(),
                                 with_commas(result.hits)));
  return result;
}

}  // namespace warpseq::align_score
