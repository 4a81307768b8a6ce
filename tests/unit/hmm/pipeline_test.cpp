#include "stages/hmmscan/pipeline.hpp"

#include <fmt/core.h>
#include <hwy/targets.h>

#include <map>
#include <random>

#include "kernels/hmm/flush_to_zero.hpp"
#include "kernels/hmm/log_odds.hpp"
#include "stages/hmmscan/patterns.hpp"
#include "stages/hmmscan/sequences.hpp"
#include "tests/unit/hmm/oracle.hpp"
#include "tests/unit/support/support.hpp"

namespace warpseq::hmmscan {
namespace {

using namespace hmm;
using oracle::Codes;

/// Seeded profiles and proteins.
struct World {
  Options options;
  std::mt19937 random{7};
  Profiles profiles;
  std::deque<std::vector<NodeScores>> nodes;
  std::vector<Codes> consensus, proteins;

  Codes noise(size_t length) {
    Codes codes(length);
    for (uint8_t& code : codes) code = random() % (random() % 64 == 0 ? kCodes : kResidues);
    return codes;
  }

  void add_profile(int length) {
    Profile& profile = profiles.emplace_back(Profile{profiles.size()});
    profile.nodes = nodes.emplace_back(length);
    Codes& favourites = consensus.emplace_back();
    std::vector<NodeScores> chances;
    std::array<float, kResidues> composition{};
    for (int node = 0; node <= length; ++node) {
      // Some stretches are cheap to delete, so that deletions cross lanes.
      const float open = 0.002F * static_cast<float>(1 + random() % 16), extend = node / 20 % 3 == 1 ? 0.95F : 0.4F;
      chances.push_back({{}, {0, 1 - 2 * open, open, open, 0.6F, 0.4F, 1 - extend, extend}});
      if (node == 0) continue;
      favourites.push_back(random() % kResidues);
      NodeScores& scores = profile.nodes[node - 1];
      std::ranges::transform(chances.back().transition, scores.transition,
                             [](float chance) { return score_of(chance, 1); });
      for (int residue = 0; residue < kResidues; ++residue) {
        const float chance = 0.6F * background(residue) + (residue == favourites.back() ? 0.4F : 0);
        scores.match[residue] = std::log(chance / background(residue));
        composition[residue] += chance / static_cast<float>(length);
      }
    }
    const float location = -3 - std::log2(static_cast<float>(length));
    profile.msv = {location, 0.7F};
    profile.viterbi = {location - 0.5F, 0.7F};
    profile.forward = {-4, 0.7F};
    configure(profile, Span<const NodeScores>(chances).subspan(1), 1 - chances[0].transition[kMD], composition,
              options);
  }

  /// Appends nodes `from` up to `end` of a profile's consensus.
  void plant(Codes& codes, size_t profile, size_t from, size_t end) const {
    codes.insert(codes.end(), consensus[profile].begin() + from, consensus[profile].begin() + end);
  }
  void pad(Codes& codes, size_t length) {
    for (const uint8_t code : noise(length)) codes.push_back(code);
  }

  [[nodiscard]] Chunk chunk() const {
    Chunk all;
    for (const Codes& protein : proteins) all.add("protein", "", protein);
    all.finish();
    return all;
  }
};

struct Outcome {
  std::map<std::pair<size_t, size_t>, Match> matches;  ///< by profile and protein
  Passed passed;
};

Outcome search(Worker& worker, const World& world, bool with_domains, size_t budget = size_t{1} << 20,
               size_t shared_bytes = size_t{64} << 20) {
  const FlushToZero flushing;
  const Widths widths = worker.on_gpu() ? kGpuWidths : cpu_widths();
  std::vector<const Profile*> profiles;
  for (const Profile& profile : world.profiles) profiles.push_back(&profile);
  const std::vector<Shelf> shelves = pack_profiles(profiles, widths);
  const Group group = make_group(shelves, widths);
  const Chunk chunk = world.chunk();
  const Targets set = chunk.targets();
  SharedWorkspace shared(shared_bytes);
  Workspace workspace(budget, shared);
  const Batch batch{worker,
                    workspace,
                    group.models,
                    set,
                    load_group(worker, group),
                    {worker.upload(set.targets), worker.upload(set.codes)}};
  std::vector<Passed> passed(set.targets.size());
  std::vector<Match> matches = run_forward(batch, run_filters(batch, group, world.options, passed), with_domains);
  if (with_domains) define_domains(batch, matches, 42, true);
  Outcome outcome;
  for (const Passed& counts : passed) outcome.passed += counts;
  for (const Match& match : matches)
    outcome.matches[{group.profiles[match.model]->index, chunk.entry_of(match.target)}] = match;
  return outcome;
}

/// Calls `check` for each of the CPU's instruction sets, and for the GPU.
void on_each_width(const std::function<void(Worker&)>& check) {
  test::on_each_back_end([&](Worker& worker) {
    if (worker.on_gpu()) return check(worker);
    for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
      hwy::SetSupportedTargetsForTest(target);
      check(worker);
    }
    hwy::SetSupportedTargetsForTest(0);
  });
}

/// Every bit of an outcome.
std::string describe(const Outcome& outcome) {
  std::string text;
  for (const auto& [pair, match] : outcome.matches) {
    text += fmt::format("\n{} {} {} {} {} {}:", pair.first, pair.second, match.forward, match.correction,
                        match.expected_domains, match.regions);
    for (const Envelope& envelope : match.envelopes) {
      const Alignment& found = envelope.alignment;
      text += fmt::format(" {}-{} {} {} {} {} {} ", envelope.from, envelope.to, found.score, found.correction,
                          found.accuracy, found.from, found.node_from);
      for (const Column column : envelope.columns) text += static_cast<char>('A' + 11 * column.state + column.tenths);
    }
  }
  return text;
}

TEST_CASE("the filters pass the pairs that the scalar recurrences pass, with their Forward scores") {
  World world;
  world.options.msv_pvalue = 0.3;
  world.options.viterbi_pvalue = 0.004;
  world.options.forward_pvalue = 1;
  for (const int length : {1, 3, 14, 15, 16, 47, 99, 100, 190, 330, 530, 1100, 2100}) world.add_profile(length);
  for (size_t protein = 0; protein < 52; ++protein) {
    Codes codes = world.noise(1 + world.random() % 30);
    const size_t profile = protein % world.profiles.size(), nodes = world.consensus[profile].size();
    // Two short pieces with a gap between them score near the filters' cutoffs.
    for (size_t piece = 0, from = world.random() % nodes; piece < 2 && from < nodes; ++piece) {
      const size_t end = std::min(nodes, from + 3 + world.random() % 6);
      world.plant(codes, profile, from, end);
      world.pad(codes, world.random() % 3 == 0 ? 3 : 0);
      from = end + world.random() % 25;
    }
    world.proteins.push_back(codes);
  }

  std::map<std::pair<size_t, size_t>, double> expected;
  std::array<uint32_t, 4> at_least{};
  for (size_t profile = 0; profile < world.profiles.size(); ++profile) {
    for (size_t protein = 0; protein < world.proteins.size(); ++protein) {
      const int passed = oracle::filters_passed(world.profiles[profile], world.proteins[protein], world.options);
      for (int step = 0; step <= passed; ++step) ++at_least[step];
      if (passed == 3) expected[{profile, protein}] = oracle::forward(world.profiles[profile], world.proteins[protein]);
    }
  }
  REQUIRE(at_least[3] > 20);
  REQUIRE(at_least[2] > at_least[3] + 20);

  on_each_width([&](Worker& worker) {
    const Outcome outcome = search(worker, world, false);
    CHECK(outcome.passed.msv == at_least[1]);
    CHECK(outcome.passed.bias == at_least[2]);
    REQUIRE(outcome.matches.size() == expected.size());
    for (const auto& [pair, score] : expected) CHECK(std::abs(outcome.matches.at(pair).forward - score) < 1e-3);
  });
}

TEST_CASE("a diagonal that saturates does not run on into the next profile of its strip") {
  World world;
  world.add_profile(127);
  world.add_profile(100);
  world.proteins = {world.consensus[0]};
  world.pad(world.proteins[0], 8);
  REQUIRE(oracle::filters_passed(world.profiles[1], world.proteins[0], world.options) == 0);
  on_each_width([&](Worker& worker) { CHECK(search(worker, world, false).passed.msv == 1); });
}

TEST_CASE("planted domains are found in place, with the same bits at every width and round size") {
  World world;
  world.add_profile(40);
  world.add_profile(110);
  world.proteins.resize(6);
  for (size_t protein = 0; protein < world.proteins.size(); ++protein) world.pad(world.proteins[protein], 30 + protein);
  world.plant(world.proteins[0], 0, 0, 40);
  for (int copy = 0; copy < 3; ++copy) world.plant(world.proteins[1], 0, 0, 40);
  world.plant(world.proteins[2], 1, 0, 22);
  world.plant(world.proteins[2], 1, 38, 110);
  world.plant(world.proteins[3], 1, 0, 60);
  world.pad(world.proteins[3], 4);
  world.plant(world.proteins[3], 1, 60, 110);
  world.plant(world.proteins[4], 1, 0, 70);
  world.pad(world.proteins[4], 3);
  world.plant(world.proteins[4], 1, 60, 110);
  for (Codes& protein : world.proteins) world.pad(protein, 25);

  std::string first;
  on_each_width([&](Worker& worker) {
    const Outcome outcome = search(worker, world, true);
    const auto count = [&](size_t protein, int state) {
      return std::ranges::count_if(outcome.matches.at({1, protein}).envelopes.at(0).columns,
                                   [&](Column column) { return column.state == state; });
    };
    const Alignment& single = outcome.matches.at({0, 0}).envelopes.at(0).alignment;
    CHECK(std::tuple(single.from, single.to, single.node_from, single.node_to) == std::tuple(31, 70, 1, 40));
    const Match& tandem = outcome.matches.at({0, 1});
    CHECK(outcome.matches.at({1, 4}).split_regions == 1);
    CHECK(tandem.expected_domains == doctest::Approx(3).epsilon(0.1));
    REQUIRE(tandem.envelopes.size() == 3);
    for (int copy = 0; copy < 3; ++copy) CHECK(tandem.envelopes[copy].alignment.from == 32 + 40 * copy);
    CHECK(count(2, kDelete) == 16);
    CHECK(count(3, kInsert) == 4);
    CHECK(!outcome.matches.contains({1, 5}));

    if (first.empty()) first = describe(search(worker, world, true, 1));
    CHECK(describe(outcome) == first);
    CHECK_MESSAGE(describe(search(worker, world, true, 1, 0)) == first, "with the matrices in a file");
  });
}

TEST_CASE("the logarithm is libm's to within two units in the last place") {
  std::mt19937 random(1);
  for (int trial = 0; trial < 100'000; ++trial) {
    const float value = same_bits<float>(static_cast<uint32_t>(0x00800000 + random() % 0x7f000000));
    const double exact = std::log(double{value});
    REQUIRE(std::abs(natural_log(value) - exact) <= 4.5e-16 * std::abs(exact));
  }
  CHECK(natural_log(1) == 0);
  CHECK(natural_log(0) == -kInfinity);
}

TEST_CASE("a pattern matches at every pair of start and end that fits") {
  using Places = std::vector<std::pair<int, int>>;
  const std::vector<std::pair<std::string, Places>> cases{{"C-x(1,4)-H.", {{5, 10}, {7, 10}, {7, 12}, {11, 13}}},
                                                          {"A(1,3)-C", {{3, 5}, {4, 5}, {6, 7}}},
                                                          {"<M-{P}(0,3)-C", {{1, 2}, {1, 5}}},
                                                          {"[CH](2,3)>", {{11, 13}, {12, 13}}},
                                                          {"H-[C>]", {{10, 11}, {13, 13}}},
                                                          {"W(0,1)-M", {{1, 1}}},
                                                          {"<C", {}}};
  World world;
  world.proteins.resize(1);
  for (const char letter : std::string("MCAACACAAHCHH")) world.proteins[0].push_back(kSymbols.find(letter));
  const Chunk chunk = world.chunk();
  PatternLibrary library;
  for (const auto& [notation, places] : cases) library.add({notation}, notation, "test");
  test::on_each_back_end([&](Worker& worker) {
    const Targets set{worker.upload(chunk.targets().targets), worker.upload(chunk.targets().codes)};
    std::vector<Places> found(cases.size());
    for (const PatternMatch& match : find_patterns(worker, library, 0, cases.size(), set)) {
      found[match.pattern].emplace_back(match.from, match.to);
    }
    for (size_t pattern = 0; pattern < cases.size(); ++pattern) {
      std::ranges::sort(found[pattern]);
      CHECK_MESSAGE(found[pattern] == cases[pattern].second, cases[pattern].first);
    }
  });
}

}  // namespace
}  // namespace warpseq::hmmscan
