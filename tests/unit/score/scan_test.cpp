#include <map>

#include "stages/align-score/score/scans.hpp"
#include "tests/unit/score/oracle.hpp"
#include "tests/unit/support/support.hpp"

namespace warpseq::align_score {
namespace {

/// By query and target.
using Scores = std::map<std::pair<uint32_t, uint32_t>, int>;

constexpr int kFloor = 12;

/// The scores from `kFloor` up, of all pairs or of those that pass the filter.
Scores expected_scores(const ScoreTable& table, const Statistics& statistics, const CodedSequences& queries,
                       const CodedSequences& targets, bool exhaustive) {
  ScoreTable ungapped = table;
  ungapped.gap = {1'000'000, 0};
  const auto entry_of = [&](int length) { return score::Entry{0, length, statistics.filter_bar(length)}; };
  Scores scores;
  for (uint32_t query = 0; query < queries.size(); ++query) {
    for (uint32_t target = 0; target < targets.size(); ++target) {
      const auto best = [&](const ScoreTable& by) {
        return oracle::best_end(by, queries[query], targets[target], Mode::local).score;
      };
      if (!exhaustive && !entry_of(queries.length(query)).passes(entry_of(targets.length(target)), best(ungapped)))
        continue;
      if (const int score = best(table); score >= kFloor) scores[{query, target}] = score;
    }
  }
  return scores;
}

void check_scans(const PairScores& options, const CodedSequences& queries, const CodedSequences& targets) {
  const ScoreTable table = in_filter_order(make_score_table(options, Alphabet::protein));
  Statistics statistics;
  statistics.ungapped_lambda = 0.4;
  for (const bool exhaustive : {true, false}) {
    INFO("exhaustive: ", exhaustive);
    const Scores expected = expected_scores(table, statistics, queries, targets, exhaustive);
    REQUIRE(!expected.empty());
    ScanTargets sorted;
    sorted.assign(targets, table, statistics, exhaustive);
    oracle::on_each_target([&](Worker& worker) {
      const std::vector<QueryShelf> shelves = shelve_queries(queries, exhaustive, worker.on_gpu());
      ScanQueries block(queries, shelves, statistics);
      for (score::Entry& query : block.entries) query.floor = kFloor;
      const Scanner scanner(worker, table, block, sorted);
      Scores found;
      for (const auto& [first, count] : {std::pair<size_t, size_t>(0, 1), {1, targets.size() - 1}}) {
        for (const score::Candidate& candidate : scanner.find_candidates(first, count, exhaustive)) {
          const std::pair pair(block.indices[candidate.query], sorted.indices[candidate.target]);
          int score = candidate.score;
          if (score == 0) {
            score = oracle::best_end(table, queries[pair.first], targets[pair.second], Mode::local).score;
            CHECK((score >= score::scan_ceiling(worker.on_gpu()) || (worker.on_gpu() && !exhaustive)));
          }
          if (score >= kFloor) found[pair] = score;
        }
      }
      CHECK(found == expected);
    });
  }
}

TEST_CASE("scans give the oracle's scores up to their ceiling, with the filter and without") {
  std::mt19937 random(5);
  CodedSequences queries, targets;
  for (const size_t length : {2300, 1024, 513, 440, 380, 257, 256, 190, 129, 100, 65, 64, 9, 1}) {
    const oracle::Codes query = oracle::random_codes(random, 24, length);
    queries.add(query);
    targets.add(oracle::mutated(random, 24, query, 3));
    // Pieces around the ends of tiles, whose scores do not saturate.
    for (size_t middle = 64; middle + 20 < length; middle *= 2) {
      targets.add(oracle::mutated(random, 24, {&query[middle - 20], &query[middle + 20]}, 6));
    }
  }
  targets.add(queries[8]);
  while (targets.size() < 101) targets.add(oracle::random_codes(random, 24, 1 + random() % 90));
  check_scans({}, queries, targets);
  check_scans({"PAM30", {}, {}, 120, 7}, queries, targets);
}

TEST_CASE("scans are right for many targets, and for a score past 16 bits beside a small one") {
  std::mt19937 random(6);
  const oracle::Codes tryptophans(3100, in_filter_order(make_score_table({}, Alphabet::protein)).code('W'));
  CodedSequences queries, targets;
  queries.add(tryptophans);
  queries.add(oracle::random_codes(random, 17, 3000));
  targets.add(tryptophans);
  // These score 2,046 and 2,057.
  for (const size_t length : {186, 187}) targets.add(Span<const uint8_t>(tryptophans).first(length));
  targets.add(oracle::random_codes(random, 17, 50));
  check_scans({}, queries, targets);

  queries = targets = {};
  for (int query = 0; query < 3; ++query) queries.add(oracle::random_codes(random, 20, 60));
  while (targets.size() < 2500) targets.add(oracle::random_codes(random, 20, 1 + random() % 30));
  targets.add(queries[2]);
  check_scans({"BLOSUM62", {}, {}, 0, 1}, queries, targets);
}

}  // namespace
}  // namespace warpseq::align_score
