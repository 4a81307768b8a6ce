#include "stages/align-score/score/scans.hpp"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>

#include "libcore/cli/fail.hpp"

namespace warpseq::align_score {
namespace {

using score::Candidate;
using score::Entry;

hmm::Widths filter_widths(bool on_gpu) { return on_gpu ? hmm::kGpuWidths : hmm::cpu_widths(); }

/// The indices of those that are not empty.
std::vector<uint32_t> longest_first(const CodedSequences& sequences) {
  std::vector<uint64_t> keys;
  for (uint32_t index = 0; index < sequences.size(); ++index) {
    const auto length = static_cast<uint32_t>(sequences.length(index));
    if (length > 0) keys.push_back(uint64_t{~length} << 32 | index);
  }
  hwy::Sorter()(keys.data(), keys.size(), hwy::SortAscending());
  return {keys.begin(), keys.end()};
}

}  // namespace

ScoreTable in_filter_order(const ScoreTable& table) {
  if (table.letters.size() > hmm::kPaddingCode) {
    fail(Exit::bad_input, "matrix {} has {} letters, but a search takes at most {}.", table.name, table.letters.size(),
         hmm::kPaddingCode);
  }
  const std::string_view first = hmm::kSymbols.substr(0, hmm::kResidues);
  ScoreTable sorted = table;
  std::ranges::stable_sort(sorted.letters, {}, [&](char letter) { return first.find(letter); });
  const auto new_code = [&](size_t code) { return sorted.letters.find(table.letters[code]); };
  for (uint8_t& code : sorted.code_of) {
    if (code != ScoreTable::kNoCode) code = static_cast<uint8_t>(new_code(code));
  }
  for (size_t target = 0; target < table.letters.size(); ++target) {
    for (size_t query = 0; query < table.letters.size(); ++query) {
      sorted.matrix[new_code(target) * score::kCodes + new_code(query)] = table.matrix[target * score::kCodes + query];
    }
  }
  return sorted;
}

void ScanTargets::assign(const CodedSequences& sequences, const ScoreTable& table, const Statistics& statistics,
                         bool exhaustive) {
  const uint32_t lead = exhaustive ? 1 : 0, alignment = exhaustive ? score::kScanWord : hmm::kTargetAlignment;
  indices = longest_first(sequences);
  entries.clear();
  Entry entry;
  uint32_t end = 0;
  for (const uint32_t index : indices) {
    const int length = sequences.length(index);
    entry = {end + lead, length, length == entry.length ? entry.bar : statistics.filter_bar(length)};
    entries.push_back(entry);
    end = round_up(entry.start + length, alignment);
  }
  codes.assign(end + alignment, exhaustive ? static_cast<uint8_t>(table.letters.size()) : hmm::kPaddingCode);
  for (size_t place = 0; place < entries.size(); ++place) {
    std::ranges::copy(sequences[indices[place]], &codes[entries[place].start]);
  }
}

std::vector<QueryShelf> shelve_queries(const CodedSequences& queries, bool exhaustive, bool on_gpu) {
  const std::vector<uint32_t> sorted = longest_first(queries);
  if (!exhaustive) {
    return pack_shelves(
        sorted, [&](uint32_t query) { return queries.length(query); }, filter_widths(on_gpu).strip_lanes);
  }
  // Two of like length keep a GPU's two tracks level.
  std::vector<QueryShelf> shelves;
  for (size_t place = 0; place < sorted.size(); ++place) {
    if (!on_gpu || place % 2 == 0) shelves.emplace_back();
    shelves.back().items.push_back(sorted[place]);
  }
  return shelves;
}

ScanQueries::ScanQueries(const CodedSequences& all, Span<const QueryShelf> chosen, const Statistics& statistics)
    : shelves(chosen) {
  for (const QueryShelf& shelf : shelves) {
    for (const uint32_t index : shelf.items) {
      indices.push_back(index);
      entries.push_back({sequences.starts.back(), all.length(index), statistics.filter_bar(all.length(index))});
      sequences.add(all[index]);
    }
  }
}

Scanner::Scanner(Worker& worker, const ScoreTable& table, const ScanQueries& queries, const ScanTargets& targets)
    : worker_(worker),
      table_(table),
      queries_(queries),
      targets_(targets),
      aligner_(worker, table, queries.sequences.codes, targets.codes) {}

void Scanner::scan_ungapped(Span<const Entry> targets, Span<uint32_t> scores) const {
  hmm::Ssv job;
  job.group.widths = filter_widths(worker_.on_gpu());
  const int width = job.group.widths.strip_lanes;
  size_t strip_count = 0;
  for (const QueryShelf& shelf : queries_.shelves) strip_count += shelf.strips;
  const Span<int8_t> strips = worker_.staging<int8_t>(strip_count * job.group.strip_size());
  const Span<hmm::StripLane> lanes = worker_.staging<hmm::StripLane>(strip_count * width);
  std::ranges::fill(strips, -128);
  std::ranges::fill(lanes, hmm::StripLane{});
  uint32_t query = 0;
  size_t lane = 0;
  for (const QueryShelf& shelf : queries_.shelves) {
    for (const size_t last = query + shelf.items.size(); query < last; ++query) {
      const Span<const uint8_t> codes = queries_.sequences[query];
      const Entry& entry = queries_.entries[query];
      for (int code = 0; code < static_cast<int>(table_.letters.size()); ++code) {
        for (int column = 0; column < entry.length; ++column) {
          strips[hmm::strip_place(width, lane, column, code)] = static_cast<int8_t>(table_.score(code, codes[column]));
        }
      }
      const Span<hmm::StripLane> own = lanes.subspan(lane, hmm::strip_lanes_of(entry.length));
      std::ranges::fill(own, hmm::StripLane{query, entry.bar / Entry::kBarScale});
      lane += own.size();
    }
    lane = round_up(lane, width);
  }
  const Span<hmm::Target> set = worker_.staging<hmm::Target>(targets.size());
  std::ranges::transform(targets, set.begin(), [](const Entry& target) {
    return hmm::Target{.offset = target.start,
                       .length = target.length,
                       .msv_move_cost = static_cast<int16_t>(target.bar / Entry::kBarScale)};
  });
  job.group.strips = worker_.upload(strips);
  job.lanes = worker_.upload(lanes);
  job.set = {worker_.upload(set), {aligner_.there().targets, targets_.codes.size()}};
  job.diagonals = scores;
  run_shelves(worker_, job, queries_.shelves);
}

void Scanner::scan_gapped(score::Scan job, Span<const Entry> targets) const {
  job.longest_query = std::ranges::max(queries_.entries, {}, &Entry::length).length;
  job.target_words =
      divide_up(targets.back().start + targets.back().length - targets.front().start + 1, score::kScanWord);
  std::vector<score::ScanSlot> slots;
  if constexpr (kHasGpuBackEnd) {
    if (worker_.on_gpu()) slots = plan_slots(worker_.stream(), job.scheme, queries_.entries);
  }
  job.slots = worker_.upload(Span<const score::ScanSlot>(slots));
  run_with_own_scratch(worker_, job);
}

std::vector<Candidate> Scanner::find_candidates(size_t first, size_t count, bool exhaustive) const {
  const Worker::Scratch scratch(worker_);
  const auto targets = Span<const Entry>(targets_.entries).subspan(first, count);
  const auto& [scheme, query_codes, target_codes] = aligner_.there();
  const score::Scan scan{scheme,
                         query_codes,
                         target_codes,
                         worker_.upload(Span<const Entry>(queries_.entries)),
                         worker_.upload(targets),
                         worker_.alloc_zeroed<uint32_t>(queries_.entries.size() * count),
                         !exhaustive};
  // The halves of a GPU's scan share a target, but the pairs that pass seldom do. They go straight to a sweep.
  const bool gapped = exhaustive || !worker_.on_gpu();
  if (!exhaustive) scan_ungapped(targets, scan.scores);
  if (gapped) scan_gapped(scan, targets);

  score::FindCandidates job{scan.queries, scan.targets, scan.scores, !gapped, score::scan_ceiling(worker_.on_gpu())};
  for (size_t room = scan.scores.size() / 12 + 1;;) {
    job.candidates = worker_.alloc<Candidate>(room);
    job.count = worker_.alloc_zeroed<uint32_t>(1).data();
    worker_.run(job);
    room = worker_.fetch(job.count);
    if (room > job.candidates.size()) continue;
    const Span<const Candidate> found = worker_.download(job.candidates.first(room));
    std::vector<Candidate> candidates(found.begin(), found.end());
    for (Candidate& candidate : candidates) candidate.target += static_cast<uint32_t>(first);
    return candidates;
  }
}

}  // namespace warpseq::align_score
