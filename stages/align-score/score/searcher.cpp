#include "stages/align-score/score/searcher.hpp"

#include <algorithm>
#include <cmath>

namespace warpseq::align_score {
namespace {

constexpr size_t kMostBlockQueries = 512, kCpuBlockResidues = 4 << 10, kGpuBlockResidues = 64 << 10;
/// A round of scans keeps a score for each pair. It has about a pair for each residue of the chunk, or this many.
constexpr size_t kFewestRoundPairs = size_t{1} << 20;

}  // namespace

Searcher::Searcher(const SearchOptions& options, const ScoreTable& table, const Statistics& statistics,
                   const Queries& queries, bool on_gpu)
    : options_(options),
      table_(table),
      statistics_(statistics),
      queries_(queries),
      shelves_(shelve_queries(queries.masked, options.exhaustive, on_gpu)),
      block_starts_{0},
      hits_(queries.names.size()) {
  for (size_t end = 1, count = 0, residues = 0; end <= shelves_.size(); ++end) {
    for (const uint32_t query : shelves_[end - 1].items) residues += queries.masked.length(query);
    count += shelves_[end - 1].items.size();
    if (end == shelves_.size() || count >= kMostBlockQueries ||
        residues >= (on_gpu ? kGpuBlockResidues : kCpuBlockResidues)) {
      block_starts_.push_back(end);
      count = residues = 0;
    }
  }
}

void Searcher::prepare(DatabaseChunk& chunk) {
  const std::scoped_lock lock(chunk.preparing);
  if (chunk.prepared) return;
  encode(chunk.text, table_, chunk.sequences);
  chunk.sorted.assign(chunk.sequences, table_, statistics_, options_.exhaustive);
  chunk.subjects.assign(chunk.sequences.size(), {});
  residues_ += chunk.sequences.codes.size();
  chunk.prepared = true;
}

double Searcher::cutoff() const { return std::log(options_.evalue) - std::log(static_cast<double>(residues())); }

void Searcher::search(Worker& worker, DatabaseChunk& chunk, size_t block) {
  prepare(chunk);
  const Span<const QueryShelf> shelves(&shelves_[block_starts_[block]],
                                       block_starts_[block + 1] - block_starts_[block]);
  ScanQueries queries(queries_.masked, shelves, statistics_);
  const double highest = cutoff();
  for (score::Entry& query : queries.entries) {
    while (query.floor < score::scan_ceiling(false) &&
           statistics_.least_log_chance(query.floor, query.length) > highest) {
      ++query.floor;
    }
  }
  const size_t targets = chunk.sorted.entries.size();
  const size_t rounds =
      divide_up(targets * queries.entries.size(), std::max(chunk.sorted.codes.size(), kFewestRoundPairs));
  const Scanner scanner(worker, table_, queries, chunk.sorted);
  for (size_t round = 0; round < rounds; ++round) {
    const size_t first = targets * round / rounds, last = targets * (round + 1) / rounds;
    judge(chunk, queries, scanner.aligner(), scanner.find_candidates(first, last - first, options_.exhaustive));
  }
}

void Searcher::judge(DatabaseChunk& chunk, const ScanQueries& queries, const PairAligner& aligner,
                     Span<const score::Candidate> candidates) {
  const std::vector<score::Entry>& targets = chunk.sorted.entries;
  std::vector<score::Task> unknown;
  unknown.reserve(candidates.size());
  for (const score::Candidate& candidate : candidates) {
    const score::Entry &query = queries.entries[candidate.query], &target = targets[candidate.target];
    if (candidate.score == 0) unknown.push_back({query.start, target.start, query.length, target.length});
  }
  const std::vector<score::End> exact = aligner.find_ends(unknown, score::Bound::anywhere, score::Bound::anywhere);
  std::vector<Composition> compositions;
  for (size_t query = 0; query < queries.entries.size(); ++query) {
    compositions.push_back(composition_of(table_, queries.sequences[query]));
  }
  const double highest = cutoff();
  auto next_exact = exact.begin();
  for (const score::Candidate& candidate : candidates) {
    const score::Entry& query = queries.entries[candidate.query];
    const score::End end = candidate.score > 0 ? score::End{candidate.score} : *next_exact++;
    const auto log_chance_of = [&](double value) {
      return statistics_.log_chance(value, query.length, targets[candidate.target].length);
    };
    if (end.score < query.floor || log_chance_of(end.score) > highest) continue;
    const uint32_t record = chunk.sorted.indices[candidate.target];
    double value = end.score;
    if (options_.composition) {
      value *=
          statistics_.worth(table_, compositions[candidate.query], composition_of(table_, chunk.sequences[record]));
    }
    const Hit hit{log_chance_of(value), statistics_.bits(value), end};
    if (hit.log_chance <= highest) keep(chunk, queries.indices[candidate.query], record, hit);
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
