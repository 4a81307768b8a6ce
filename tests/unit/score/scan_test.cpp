#include "stages/align-score/score/aligner.hpp"
#include "stages/align-score/score/searcher.hpp"
#include "tests/unit/score/oracle.hpp"
#include "tests/unit/support/support.hpp"

namespace warpseq::align_score {
namespace {

void check_scans(const PairScores& options, const CodedSequences& queries, const CodedSequences& targets) {
  const ScoreTable table = make_score_table(options, Alphabet::protein);
  ScoreTable ungapped = table;
  ungapped.gap = {1'000'000, 0};
  Statistics statistics;
  statistics.ungapped_lambda = 0.4;
  const SortedEntries rows(queries, statistics), columns(targets, statistics);
  std::vector<uint8_t> every, filtered;
  for (size_t row = 0; row < rows.entries.size(); ++row) {
    for (size_t column = 0; column < columns.entries.size(); ++column) {
      const auto best = [&](const ScoreTable& scores) {
        const auto end =
            oracle::best_end(scores, queries[rows.indices[row]], targets[columns.indices[column]], Mode::local);
        return std::min(end.score, score::kSaturated);
      };
      every.push_back(best(table));
      filtered.push_back(rows.entries[row].passes(columns.entries[column], best(ungapped)) ? every.back() : 0);
    }
  }
  REQUIRE(filtered != every);
  REQUIRE(std::ranges::max(filtered) == score::kSaturated);
  oracle::on_each_target([&](Worker& worker) {
    const PairAligner aligner(worker, table, queries.codes, targets.codes);
    const score::Scan job{aligner.there().scheme, {}, aligner.there().queries, aligner.there().targets};
    for (const bool exhaustive : {true, false}) {
      const Span<uint8_t> scores = worker.alloc<uint8_t>(every.size());
      scan_all(worker, job, rows.entries, columns.entries, exhaustive, scores);
      CHECK(test::to_host(worker, scores) == (exhaustive ? every : filtered));
    }
  });
}

TEST_CASE("scans give the oracle's scores up to saturation, with the filter and without") {
  std::mt19937 random(5);
  CodedSequences queries, targets;
  for (const size_t length : {2300, 513, 440, 380, 257, 256, 190, 129, 100, 65, 64, 9, 1}) {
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

TEST_CASE("scans are right for many targets, and for a score that wraps in 16 bits beside a small one") {
  std::mt19937 random(6);
  const oracle::Codes tryptophans(3100, make_score_table({}, Alphabet::protein).code('W'));
  CodedSequences queries, targets;
  queries.add(tryptophans);
  queries.add(oracle::random_codes(random, 17, 3000));
  targets.add(tryptophans);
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
