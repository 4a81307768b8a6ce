#include "stages/align-score/score/searcher.hpp"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <cmath>

#include "stages/align-score/score/aligner.hpp"

namespace warpseq::align_score {
namespace {

using score::Candidate;
using score::Entry;
using score::ScanKind;

constexpr size_t kMostBlockQueries = 256;
/// Of one round of scans, which keeps a byte for each.
constexpr size_t kMostPairs = size_t{32} << 20;
/// On a GPU, targets that are longer than this are scanned apart, as each team needs memory for the longest.
constexpr int kLongTarget = 2048;

std::vector<Candidate> find_candidates(Worker& worker, Span<const uint8_t> scores, Span<const uint8_t> floors) {
  score::FindCandidates job{scores, static_cast<uint32_t>(scores.size() / floors.size()), worker.upload(floors)};
  for (size_t room = scores.size() / 64 + 1;;) {
    job.candidates = worker.alloc<Candidate>(room);
    job.count = worker.alloc_zeroed<uint32_t>(1).data();
    worker.run(job);
    room = worker.fetch(job.count);
    if (room > job.candidates.size()) continue;
    const Span<const Candidate> found = worker.download(job.candidates.first(room));
    return {found.begin(), found.end()};
  }
}

}  // namespace

SortedEntries::SortedEntries(const CodedSequences& sequences, const Statistics& statistics) {
  std::vector<uint64_t> keys;
  for (uint32_t index = 0; index < sequences.size(); ++index) {
    const auto length = static_cast<uint32_t>(sequences.length(index));
    if (length > 0) keys.push_back(uint64_t{~length} << 32 | index);
  }
  hwy::Sorter()(keys.data(), keys.size(), hwy::SortAscending());
  Entry entry;
  for (const uint64_t key : keys) {
    const uint32_t index = indices.emplace_back(static_cast<uint32_t>(key));
    const int length = sequences.length(index);
    entry = {sequences.starts[index], length, length == entry.length ? entry.bar : statistics.filter_bar(length)};
    entries.push_back(entry);
  }
}

void scan_all(Worker& worker, score::Scan job, Span<const Entry> queries, Span<const Entry> targets, bool exhaustive,
              Span<uint8_t> scores) {
  job.queries = worker.upload(queries);
  job.longest_query = queries.front().length;
  job.stride = targets.size();
  const Span<const Entry> targets_there = worker.upload(targets);
  for (size_t first = 0, last = 0; first < targets.size(); first = last) {
    job.longest_target = targets[first].length;
    const int shortest =
        worker.on_gpu() && job.longest_target > kLongTarget ? std::max(kLongTarget, job.longest_target / 4) : 0;
    while (last < targets.size() && targets[last].length > shortest) ++last;
    job.targets = targets_there.subspan(first, last - first);
    job.scores = scores.data() + first;
    for (const ScanKind kind : {ScanKind::ungapped, ScanKind::gapped_if_passed, ScanKind::gapped}) {
      if (exhaustive != (kind == ScanKind::gapped)) continue;
      job.kind = kind;
      run_with_own_scratch(worker, job);
    }
  }
}

Searcher::Searcher(const SearchOptions& options, const ScoreTable& table, const Statistics& statistics,
                   const Queries& queries, size_t block_residues)
    : options_(options),
      table_(table),
      statistics_(statistics),
      queries_(queries),
      sorted_(queries.masked, statistics),
      block_starts_{0},
      hits_(queries.names.size()) {
  size_t residues = 0;
  for (size_t end = 1; end <= sorted_.entries.size(); ++end) {
    residues += sorted_.entries[end - 1].length;
    const size_t count = end - block_starts_.back();
    // A GPU scans two queries at once.
    if (end == sorted_.entries.size() || count == kMostBlockQueries || (residues >= block_residues && count % 2 == 0)) {
      block_starts_.push_back(end);
      residues = 0;
    }
  }
}

void Searcher::prepare(DatabaseChunk& chunk) {
  const std::scoped_lock lock(chunk.preparing);
  if (chunk.prepared) return;
  encode(chunk.text, table_, chunk.sequences);
  chunk.sorted = {chunk.sequences, statistics_};
  chunk.subjects.assign(chunk.sequences.size(), {});
  residues_ += chunk.sequences.codes.size();
  chunk.prepared = true;
}

double Searcher::cutoff() const { return std::log(options_.evalue) - std::log(static_cast<double>(residues())); }

void Searcher::search(Worker& worker, DatabaseChunk& chunk, size_t block) {
  prepare(chunk);
  const size_t first_query = block_starts_[block], query_count = block_starts_[block + 1] - first_query;
  const double highest = cutoff();
  CodedSequences block_codes;
  std::vector<Entry> queries;
  std::vector<Composition> compositions;
  std::vector<uint8_t> floors(query_count, 1);
  for (size_t query = 0; query < query_count; ++query) {
    Entry& entry = queries.emplace_back(sorted_.entries[first_query + query]);
    entry.start = block_codes.starts.back();
    block_codes.add(queries_.masked[sorted_.indices[first_query + query]]);
    compositions.push_back(composition_of(table_, block_codes[query]));
    uint8_t& floor = floors[query];
    while (floor < score::kSaturated && statistics_.least_log_chance(floor, entry.length) > highest) ++floor;
  }
  const PairAligner aligner(worker, table_, block_codes.codes, chunk.sequences.codes);
  const score::Scan job{aligner.there().scheme, {}, aligner.there().queries, aligner.there().targets};

  const Span<const Entry> all_targets = chunk.sorted.entries;
  for (size_t first_target = 0; first_target < all_targets.size(); first_target += kMostPairs / query_count) {
    const Worker::Scratch scratch(worker);
    const auto targets =
        all_targets.subspan(first_target, std::min(kMostPairs / query_count, all_targets.size() - first_target));
    const Span<uint8_t> scores = worker.alloc<uint8_t>(query_count * targets.size());
    scan_all(worker, job, queries, targets, options_.exhaustive, scores);
    const std::vector<Candidate> candidates = find_candidates(worker, scores, floors);

    std::vector<score::Task> saturated;
    for (const auto& [query, target, capped] : candidates) {
      if (capped < score::kSaturated) continue;
      saturated.push_back({queries[query].start, targets[target].start, queries[query].length, targets[target].length});
    }
    const std::vector<score::End> exact = aligner.find_ends(saturated, score::Bound::anywhere, score::Bound::anywhere);
    auto next_exact = exact.begin();
    for (const Candidate& candidate : candidates) {
      const uint32_t query = candidate.query, target = candidate.target;
      const score::End end = candidate.score < score::kSaturated ? score::End{candidate.score} : *next_exact++;
      const auto log_chance_of = [&](double value) {
        return statistics_.log_chance(value, queries[query].length, targets[target].length);
      };
      if (log_chance_of(end.score) > highest) continue;
      const uint32_t record = chunk.sorted.indices[first_target + target];
      double value = end.score;
      if (options_.composition) {
        value *= statistics_.worth(table_, compositions[query], composition_of(table_, chunk.sequences[record]));
      }
      const Hit hit{log_chance_of(value), statistics_.bits(value), end};
      if (hit.log_chance <= highest) keep(chunk, sorted_.indices[first_query + query], record, hit);
    }
  }
}

void Searcher::keep(DatabaseChunk& chunk, uint32_t query, uint32_t record, Hit hit) {
  const std::scoped_lock lock(keeping_);
  hit.subject = chunk.subjects[record].lock();
  if (!hit.subject) {
    const Span<const uint8_t> codes = chunk.sequences[record];
    chunk.subjects[record] = hit.subject = std::make_shared<const Subject>(
        Subject{chunk.text.first_index + record, std::string(chunk.text[record].name), {codes.begin(), codes.end()}});
  }
  hits_[query].push_back(std::move(hit));
  if (hits_[query].size() / 2 > static_cast<size_t>(options_.top)) keep_best(hits_[query]);
}

void Searcher::keep_best(std::vector<Hit>& hits) const {
  std::ranges::sort(hits, {}, [](const Hit& hit) { return std::pair(hit.log_chance, hit.subject->index); });
  if (hits.size() > static_cast<size_t>(options_.top)) hits.resize(options_.top);
  std::erase_if(hits, [highest = cutoff()](const Hit& hit) { return hit.log_chance > highest; });
}

std::vector<std::vector<Hit>> Searcher::finish() {
  for (std::vector<Hit>& hits : hits_) keep_best(hits);
  return std::move(hits_);
}

}  // namespace warpseq::align_score
