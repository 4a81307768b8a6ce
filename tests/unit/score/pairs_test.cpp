#include "stages/align-score/score/aligner.hpp"
#include "tests/unit/score/oracle.hpp"
#include "tests/unit/support/support.hpp"

namespace warpseq::align_score {
namespace {

using oracle::Codes;

struct Pairs {
  CodedSequences queries, targets;
  std::vector<score::Task> tasks;

  void add(Span<const uint8_t> query, Span<const uint8_t> target) {
    tasks.push_back({queries.starts.back(), targets.starts.back(), static_cast<int>(query.size()),
                     static_cast<int>(target.size())});
    queries.add(query);
    targets.add(target);
  }
};

bool rescores(const ScoreTable& table, const Pairs& pairs, const Alignment& alignment, Span<const uint32_t> path) {
  const score::Task& task = alignment.task;
  uint32_t query = task.query, target = task.target;
  int sum = 0;
  for (const uint32_t operation : path) {
    const uint32_t length = operation >> 4, code = operation & 15;
    if (code != align::kMatch) sum -= table.gap.of(static_cast<int>(length));
    for (uint32_t step = 0; code == align::kMatch && step < length; ++step) {
      sum += table.score(pairs.targets.codes.at(target + step), pairs.queries.codes.at(query + step));
    }
    query += code != align::kDeletion ? length : 0;
    target += code != align::kInsertion ? length : 0;
  }
  return sum == alignment.score && query == task.query + task.columns && target == task.target + task.rows;
}

/// In the CPU's way, or in the GPU's, which runs on the host too.
std::vector<uint32_t> path_in_band(const ScoreTable& table, const Pairs& pairs, const Alignment& alignment, int detour,
                                   bool with_vectors) {
  score::TracePaths job{table.scheme(table.matrix.data()),
                        pairs.queries.codes.data(),
                        pairs.targets.codes.data(),
                        detour,
                        {&alignment, 1}};
  std::vector<uint32_t> operations(score::PathBand::most_operations(alignment.task));
  score::Path path;
  uint32_t count = 0;
  job.bytes_per_item = with_vectors ? cpu_scratch_bytes(job) : score::PathBand(alignment.task, detour).bytes();
  const Buffer scratch(Memory::host, job.bytes_per_item);
  job.paths = {&path, 1};
  job.operations = operations;
  job.operation_count = &count;
  job.scratch = scratch.as<std::byte>();
  with_vectors ? run_cpu(job) : job(0);
  operations.resize(path.count);
  return operations;
}

void check_pairs(const ScoreTable& table, const Pairs& pairs, Mode mode) {
  INFO(table.describe(), ", mode ", static_cast<int>(mode));
  std::vector<score::End> expected(pairs.tasks.size());
  std::vector<std::pair<int, int>> stretches;  // of the latest local starts
  for (size_t pair = 0; pair < expected.size(); ++pair) {
    expected[pair] = oracle::best_end(table, pairs.queries[pair], pairs.targets[pair], mode);
    if (mode != Mode::local) continue;
    const auto reversed = [](Span<const uint8_t> codes) { return Codes(codes.rbegin(), codes.rend()); };
    const score::End start = oracle::best_end(table, reversed(pairs.queries[pair].first(expected[pair].columns)),
                                              reversed(pairs.targets[pair].first(expected[pair].rows)), mode);
    stretches.emplace_back(start.columns, start.rows);
  }
  std::vector<uint32_t> first_back_end;
  oracle::on_each_target([&](Worker& worker) {
    const PairAligner aligner(worker, table, pairs.queries.codes, pairs.targets.codes);
    const std::vector<Alignment> alignments = aligner.align(pairs.tasks, mode);
    const Paths paths = aligner.trace(alignments);
    std::vector<uint32_t> operations;
    for (size_t pair = 0; pair < expected.size(); ++pair) {
      const score::Task &whole = pairs.tasks[pair], &part = alignments[pair].task;
      INFO("pair ", pair, " of ", whole.columns, " by ", whole.rows);
      REQUIRE(alignments[pair].score == expected[pair].score);
      REQUIRE(part.query + part.columns - whole.query == expected[pair].columns);
      REQUIRE(part.target + part.rows - whole.target == expected[pair].rows);
      REQUIRE((mode == Mode::local || part.query == whole.query || part.target == whole.target));
      if (mode == Mode::local) REQUIRE(std::pair(part.columns, part.rows) == stretches[pair]);
      REQUIRE(rescores(table, pairs, alignments[pair], paths[pair]));
      operations.insert(operations.end(), {part.query, part.target});
      if (const int detour = static_cast<int>(pair % 5 * (pair % 13));
          part.rows + part.columns > 0 && part.rows < 3000) {
        REQUIRE(path_in_band(table, pairs, alignments[pair], detour, true) ==
                path_in_band(table, pairs, alignments[pair], detour, false));
      }
      operations.insert(operations.end(), paths[pair].begin(), paths[pair].end());
    }
    if (first_back_end.empty()) first_back_end = operations;
    CHECK(operations == first_back_end);
  });
}

TEST_CASE("pairs of mixed lengths get the oracle's scores and ends, and paths that rescore") {
  const PairScores cases[] = {{},
                              {"", 2, 3, 5, 2},
                              {"", 1, 0, 0, 0},
                              {"", 100, 100, 1000, 1000},
                              {"", 1, 100, 1, 0},
                              {"BLOSUM62"},
                              {"PAM30", {}, {}, 0, 3},
                              {"BLOSUM45", {}, {}, 500, 400}};
  std::mt19937 random(1);
  for (const PairScores& scores : cases) {
    const ScoreTable table = make_score_table(scores, Alphabet::dna);
    const size_t letters = table.letters.size();
    Pairs pairs;
    for (int pair = 0; pair < 400; ++pair) {
      const size_t longest = pair % 20 == 0 ? 400 : pair % 3 == 0 ? 4 : 60;
      const Codes query = oracle::random_codes(random, letters, 1 + random() % longest);
      pairs.add(query, pair % 7 < 3 ? oracle::random_codes(random, letters, 1 + random() % longest)
                                    : oracle::mutated(random, letters, query, 8));
    }
    for (const Mode mode : {Mode::local, Mode::global, Mode::semiglobal}) check_pairs(table, pairs, mode);
    // A CPU spreads a lone pair over its lanes.
    for (size_t pair = 0; pair < pairs.tasks.size(); pair += pair < 12 ? 1 : 68) {
      Pairs lone;
      lone.add(pairs.queries[pair], pairs.targets[pair]);
      for (const Mode mode : {Mode::local, Mode::global, Mode::semiglobal}) check_pairs(table, lone, mode);
    }
  }
}

TEST_CASE("scores on both sides of the 16-bit limit are exact") {
  std::mt19937 random(2);
  Pairs pairs;
  for (const size_t length : {319, 320, 321, 327, 328, 700}) pairs.add(Codes(length, 1), Codes(length, 1));
  for (const size_t length : {289, 290, 291, 330, 700}) pairs.add(Codes(length, 1), Codes(1, 2));
  const Codes query = oracle::random_codes(random, 4, 2100);
  pairs.add(query, oracle::mutated(random, 4, query, 20));
  for (const Mode mode : {Mode::local, Mode::global, Mode::semiglobal}) {
    check_pairs(make_score_table({"", 100, 100, 0, 99}, Alphabet::dna), pairs, mode);
  }
}

TEST_CASE("weak alignments of long pairs are exact on both sides of a byte's limit, with gaps that cross lanes") {
  std::mt19937 random(8);
  for (const PairScores& scores :
       {PairScores{"", 1, 4, 0, 1}, {"", 3, 9, 5, 1}, {"", 1, 9, 20, 0}, {"BLOSUM62"}, {"PAM30", {}, {}, 120, 7}}) {
    const ScoreTable table = make_score_table(scores, Alphabet::dna);
    const size_t letters = table.match != 0 ? 4 : 20;
    Pairs pairs;
    for (int pair = 0; pair < 60; ++pair) {
      const Codes query = oracle::random_codes(random, letters, 400 + random() % 400);
      const auto first = query.begin() + static_cast<int>(random() % 100), second = first + 30 + pair;
      Codes target(first, first + 30);
      target.insert(target.end(), second, second + 20);
      pairs.add(query, pair % 3 == 0 ? oracle::random_codes(random, letters, 200)
                                     : oracle::mutated(random, letters, target, 25));
    }
    for (const size_t length : {254, 255, 256}) pairs.add(Codes(600, 1), Codes(length, 1));
    check_pairs(table, pairs, Mode::local);
  }
}

TEST_CASE("long gaps and equal scores are followed across the strips of a long pair") {
  std::mt19937 random(7);
  const Codes query = oracle::random_codes(random, 4, 6500);
  Codes joined(query.begin() + 1500, query.begin() + 1900), twice = query;
  joined.insert(joined.end(), query.begin() + 2200, query.begin() + 2500);
  std::copy_n(query.begin() + 50, 60, twice.begin() + 6000);
  Codes swapped(query.begin() + 5000, query.begin() + 5060);
  swapped.insert(swapped.end(), 70, score::kAmbiguousBase);
  swapped.insert(swapped.end(), query.begin() + 100, query.begin() + 160);
  Pairs pairs;
  pairs.add(query, oracle::mutated(random, 4, joined, 30));
  pairs.add(twice, Span<const uint8_t>(query).subspan(50, 60));
  pairs.add(query, swapped);
  for (const Mode mode : {Mode::local, Mode::global, Mode::semiglobal}) {
    check_pairs(make_score_table({"", 3, 4, 6, 1}, Alphabet::dna), pairs, mode);
    check_pairs(make_score_table({"", 100, 100, 20, 30}, Alphabet::dna), pairs, mode);
  }
}

TEST_CASE("starts are found along the very edge of the band that a score allows") {
  std::mt19937 random(9);
  for (const PairScores& scores : {PairScores{"", 2, 3, 5, 1}, {"BLOSUM62"}}) {
    const ScoreTable table = make_score_table(scores, Alphabet::dna);
    for (const auto& [length, count, gap] : {std::tuple(400, 40, 1), {400, 40, 17}, {3300, 1, 40}}) {
      Pairs forth, back;
      for (int pair = 0; pair < count; ++pair) {
        const Codes whole = oracle::random_codes(random, table.match != 0 ? 4 : 20, length);
        Codes cut = whole;
        cut.erase(cut.end() - 60 - pair - gap, cut.end() - 60 - pair);
        forth.add(whole, cut);
        back.add(cut, whole);
      }
      for (const Mode mode : {Mode::local, Mode::semiglobal}) {
        check_pairs(table, forth, mode);
        check_pairs(table, back, mode);
      }
    }
  }
}

TEST_CASE("a better alignment far from the diagonal beats the one along it, by any margin") {
  std::mt19937 random(10);
  for (const PairScores& scores : {PairScores{}, {"", 2, 1, 0, 3}, {"", 30, 9, 5, 0}, {"BLOSUM62"}}) {
    const ScoreTable table = make_score_table(scores, Alphabet::dna);
    const size_t letters = table.match != 0 ? 4 : 20;
    for (const auto& [length, count] : {std::pair(500, 48), {1900, 2}, {2300, 1}}) {
      Pairs pairs;
      for (int pair = 0; pair < count; ++pair) {
        // A tandem repeat with slight changes fits itself nearly as well one unit further on.
        const int shift = 5 + static_cast<int>(random() % 150), rate = 20 << random() % 6;
        Codes whole = oracle::random_codes(random, letters, shift);
        while (std::cmp_less(whole.size(), length + shift + 10)) {
          whole.push_back(random() % rate == 0 ? random() % letters : whole[whole.size() - shift]);
        }
        Codes query(whole.begin(), whole.begin() + length), target(whole.begin() + shift, whole.end() - pair % 11);
        if (pair % 4 == 1) target = oracle::mutated(random, letters, query, rate);
        if (pair % 4 == 2) target.insert(target.begin(), query.begin(), query.begin() + 40);
        if (pair % 4 == 2) target.erase(target.end() - 80, target.end() - 40);
        random() % 2 == 0 ? pairs.add(query, target) : pairs.add(target, query);
      }
      for (const Mode mode : {Mode::local, Mode::global, Mode::semiglobal}) check_pairs(table, pairs, mode);
    }
  }
}

TEST_CASE("sequences of the greatest length align with short ones") {
  std::mt19937 random(3);
  const Codes longest = oracle::random_codes(random, 4, score::kLongestSequence);
  const Codes piece(longest.begin() + 70'000, longest.begin() + 70'030);
  Pairs pairs;
  pairs.add(longest, piece);
  pairs.add(piece, longest);
  for (const Mode mode : {Mode::local, Mode::global}) check_pairs(make_score_table({}, Alphabet::dna), pairs, mode);
}

TEST_CASE("a path whose choices do not fit in memory at once is traced block by block") {
  std::mt19937 random(4);
  const Codes target = oracle::random_codes(random, 20, 7000);
  Pairs pairs;
  pairs.add(oracle::mutated(random, 20, {target.begin() + 1000, target.begin() + 2500}, 6), target);
  REQUIRE(score::PathBand(pairs.tasks[0], 0).block_rows < 7000 / 2);
  check_pairs(make_score_table({}, Alphabet::protein), pairs, Mode::global);
}

}  // namespace
}  // namespace warpseq::align_score
