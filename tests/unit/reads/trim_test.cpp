// The trimming kernel against plain searches on strings, with a thread for each read and, where one is long, a warp.
#include "kernels/trim/jobs.hpp"
#include "stages/trim/adapter_set.hpp"
#include "stages/trim/duplicates.hpp"
#include "stages/trim/seed_table.hpp"
#include "tests/unit/reads/made_reads.hpp"

namespace warpseq::test {
namespace {

using namespace trim;
using Cuts = std::vector<format::Cut>;

const std::string kAdapter = "AGATCGGAAGAGCACACGTCTGAACTCCAGTCA";
constexpr int kLongest[] = {160, 20'000};

/// Calls `check` with each back end's cuts of the first mates.
void with_cuts(const std::vector<MadeReads>& mates, Rules rules, const AdapterSet& adapters,
               const std::function<void(const Cuts&)>& check, bool with_table = true) {
  const SeedArrays seeds = with_table ? make_seed_table(adapters.adapters) : SeedArrays();
  rules.mates[0].adapter_end = static_cast<int>(adapters.adapters.size());
  rules.routes = {.passed = {0, 0}, .merged = 1};
  on_each_back_end([&](Worker& worker) {
    const auto there = [&](const SeedArrays::Index& index) {
      return SeedIndex{to_worker(worker, index.known), to_worker(worker, index.starts), to_worker(worker, index.seeds)};
    };
    TrimReads job{.batch = make_batch(worker, mates),
                  .rules = to_worker(worker, std::vector{rules}).data(),
                  .adapters = to_worker(worker, adapters.adapters),
                  .seed_table = seeds.table,
                  .counters = worker.alloc_zeroed<uint64_t>(Counters::kCount),
                  .adapter_counts = worker.alloc_zeroed<uint64_t>(adapters.adapters.size())};
    job.seed_table.whole = there(seeds.whole);
    job.seed_table.edge = there(seeds.edge);
    job.seed_table.unseeded = to_worker(worker, seeds.unseeded);
    for (size_t mate = 0; mate < mates.size(); ++mate) {
      job.cuts[mate] = worker.alloc<format::Cut>(job.size());
      job.kept[mate] = worker.alloc<stats::Stretch>(job.size());
      job.lost[mate] = worker.alloc<stats::Stretch>(job.size());
    }
    worker.run(job);
    check(to_host(worker, job.cuts[0]));
  });
}

int mismatches(std::string_view first, std::string_view second) {
  int count = 0;
  for (size_t at = 0; at < std::min(first.size(), second.size()); ++at) count += first[at] != second[at];
  return count;
}

std::string miscalled(std::mt19937& random, std::string bases, unsigned one_in) {
  for (char& base : bases) {
    if (random() % one_in == 0) base = "ACGTN"[random() % 5];
  }
  return bases;
}

/// Random reads, each with one of the adapters at some place, damaged and perhaps cut off by the read's end.
MadeReads reads_with_adapters(std::mt19937& random, int longest, const std::vector<std::string>& adapters) {
  MadeReads reads = random_reads(random, longest > 160 ? 200 : 3000, longest);
  for (MadeRead& read : reads) {
    const auto length = static_cast<int>(read.bases.size());
    std::string adapter = miscalled(random, adapters[random() % adapters.size()], 12);
    if (random() % 4 == 0) adapter.erase(random() % adapter.size(), 1);
    const bool dimer = random() % 4 == 0;
    if (dimer) adapter.erase(0, random() % 6);
    read.bases.replace(dimer ? 0 : pick(random, 0, length), adapter.size(), adapter).resize(length);
  }
  return reads;
}

int leftmost_start(const std::string& bases, const std::string& adapter) {
  const auto length = static_cast<int>(bases.size());
  for (int start = -4; start + 5 <= length; ++start) {
    const int compared = std::min(length - start, static_cast<int>(adapter.size()));
    const std::string_view rest = std::string_view(bases).substr(std::max(start, 0));
    if (mismatches(rest, adapter.substr(std::max(-start, 0))) <= compared / 8) return std::max(start, 0);
  }
  return length;
}

TEST_CASE("fastp's adapters are cut at their first place, with and without a seed table") {
  for (const int longest : kLongest) {
    for (const size_t count : {1, 70}) {
      std::mt19937 random(longest + count);
      std::vector<std::string> sequences = {kAdapter};
      while (sequences.size() < count) sequences.push_back(random_letters(random, pick(random, 16, 70)));
      AdapterSet adapters;
      for (const std::string& sequence : sequences) adapters.add_fastp({"", sequence}, 5, false);
      const MadeReads reads = reads_with_adapters(random, longest, sequences);
      with_cuts({reads}, {}, adapters, [&](const Cuts& cuts) {
        for (size_t read = 0; read < reads.size(); ++read) {
          int expected = INT_MAX;
          for (const std::string& sequence : sequences)
            expected = std::min(expected, leftmost_start(reads[read].bases, sequence));
          REQUIRE(cuts[read].end == expected);
        }
      });
    }
  }
}

/// Whether the adapter, or at the read's end three or more of its first bases, match with an edit for each ten bases.
/// With `anchored` the match starts at the first base.
bool matches_by_edits(const std::string& bases, const std::string& adapter, bool anchored) {
  std::vector<size_t> costs(adapter.size() + 1);
  for (size_t row = 0; row < costs.size(); ++row) costs[row] = row;
  for (const char base : bases) {
    size_t diagonal = costs[0];
    costs[0] += anchored;
    for (size_t row = 1; row < costs.size(); ++row) {
      diagonal = std::exchange(costs[row],
                               std::min({diagonal + (base != adapter[row - 1]), costs[row] + 1, costs[row - 1] + 1}));
    }
    if (costs.back() <= adapter.size() / 10) return true;
  }
  for (size_t row = 3; row < costs.size(); ++row) {
    if (costs[row] <= row / 10) return true;
  }
  return false;
}

TEST_CASE("cutadapt's adapters are cut if and only if a full table of edits finds them, and at a match") {
  for (const int longest : kLongest) {
    std::mt19937 random(longest);
    for (const std::string& sequence : {kAdapter, random_letters(random, 80)}) {
      AdapterSet adapters;
      adapters.add_cutadapt(sequence, Side::back, {});
      const MadeReads reads = reads_with_adapters(random, longest, {sequence});
      with_cuts({reads}, {}, adapters, [&](const Cuts& cuts) {
        for (size_t read = 0; read < reads.size(); ++read) {
          const std::string removed = reads[read].bases.substr(cuts[read].end);
          REQUIRE(removed.empty() != matches_by_edits(reads[read].bases, sequence, false));
          REQUIRE(removed.empty() != matches_by_edits(removed, sequence, true));
        }
      });
    }
  }
}

/// Reads with two damaged pieces of adapters, at their ends or within.
MadeReads reads_with_pieces(std::mt19937& random, int longest, const AdapterSet& adapters) {
  MadeReads reads = random_reads(random, longest > 160 ? 100 : 1500, longest);
  for (MadeRead& read : reads) {
    const auto length = static_cast<int>(read.bases.size());
    for (int copy = 0; copy < 2; ++copy) {
      std::string piece = adapters.labels[random() % adapters.labels.size()].sequence;
      const unsigned place = random() % 3;
      const int kept = pick(random, 1, static_cast<int>(piece.size()));
      if (place == 0) piece.erase(0, random() % 2 == 0 ? random() % 5 : kept - 1);
      if (place == 1) piece.resize(kept);
      for (int edits = pick(random, 0, static_cast<int>(piece.size()) / 7); edits > 0; --edits)
        piece.replace(random() % piece.size(), random() % 4 != 0, random() % 4 != 0, "ACGT"[random() % 4]);
      const int start = place == 1 ? std::max(0, length - static_cast<int>(piece.size())) : pick(random, 0, length);
      read.bases.replace(place == 0 ? 0 : start, piece.size(), piece).resize(length);
    }
  }
  return reads;
}

TEST_CASE("the seed table changes no cut") {
  const std::string kinds[] = {"fastp",   "config",      "a@",        "g@",          "b@",
                               "g^@",     "a@$",         "a@X",       "gX@",         "a@...@",
                               "g^@...@", "a@;noindels", "b@;e=0.15", "g@;e=1;o=10", "a@X;anywhere"};
  for (size_t round = 0; round < std::size(kinds) + 2; ++round) {
    CAPTURE(round);
    std::mt19937 random(round);
    AdapterSet adapters;
    for (size_t count = 0; count < (round < std::size(kinds) ? 8 : 70); ++count) {
      const auto sequence = [&] { return random_letters(random, pick(random, 8, count % 8 == 0 ? 70 : 36)); };
      std::string kind = kinds[(round < std::size(kinds) ? round : count) % std::size(kinds)];
      if (kind == "fastp") {
        adapters.add_fastp({"", sequence()}, 5, false);
      } else if (kind == "config") {
        const int tolerance = pick(random, 0, 1);
        adapters.add_named({"", sequence(), 6 + 3 * tolerance, tolerance}, {});
      } else {
        while (kind.find('@') != std::string::npos) kind.replace(kind.find('@'), 1, sequence());
        adapters.add_cutadapt(kind.substr(1),
                              kind[0] == 'a'   ? Side::back
                              : kind[0] == 'g' ? Side::front
                                               : Side::anywhere,
                              {});
      }
    }
    REQUIRE(make_seed_table(adapters.adapters).table.k > 0);
    const MadeReads reads = reads_with_pieces(random, round > std::size(kinds) ? 2500 : 160, adapters);
    Cuts expected;
    with_cuts({reads}, {.adapter_rounds = 2}, adapters, [&](const Cuts& cuts) { expected = cuts; }, false);
    with_cuts({reads}, {.adapter_rounds = 2}, adapters, [&](const Cuts& cuts) {
      for (size_t read = 0; read < reads.size(); ++read) {
        CAPTURE(reads[read].bases);
        REQUIRE(cuts[read].begin == expected[read].begin);
        REQUIRE(cuts[read].end == expected[read].end);
      }
    });
  }
}

/// fastp's search: the offsets of the second mate's opposite strand, from 0 up and then down.
int overlap_by_offsets(const std::string& first, const std::string& second) {
  const std::string opposite = opposite_strand(second);
  const auto agree = [](std::string_view one, std::string_view other) {
    return mismatches(one.substr(0, 50), other) <=
           std::min<int>(5, static_cast<int>(std::min(one.size(), other.size())) / 5);
  };
  for (size_t offset = 0; offset + 30 < first.size(); ++offset) {
    if (agree(std::string_view(first).substr(offset), opposite)) return static_cast<int>(offset + second.size());
  }
  for (size_t offset = 0; offset + 30 < second.size(); ++offset) {
    if (agree(first, std::string_view(opposite).substr(offset))) return static_cast<int>(second.size() - offset);
  }
  return -1;
}

TEST_CASE("mates are merged where a search of every offset finds their overlap") {
  for (const int longest : kLongest) {
    std::mt19937 random(longest);
    std::vector<MadeReads> mates = {random_reads(random, 300, longest), random_reads(random, 300, longest)};
    for (size_t read = 0; read < mates[0].size(); ++read) {
      const std::string insert =
          random_letters(random, pick(random, 0, static_cast<int>(2 * mates[0][read].bases.size())),
                         read % 9 == 0 ? "AAAAAAAAAAAC" : "ACGT");
      for (int mate = 0; mate < 2; ++mate) {
        std::string& bases = mates[mate][read].bases;
        const auto length = static_cast<int>(bases.size());
        bases = (miscalled(random, mate == 0 ? insert : opposite_strand(insert), 20) + random_letters(random, length))
                    .substr(0, length);
      }
    }
    with_cuts(mates, {.merge = true}, {}, [&](const Cuts& cuts) {
      for (size_t read = 0; read < cuts.size(); ++read) {
        const int fragment = overlap_by_offsets(mates[0][read].bases, mates[1][read].bases);
        REQUIRE(cuts[read].merged == (fragment >= 0));
        if (fragment >= 0)
          REQUIRE(cuts[read].end == std::min<int>(fragment, static_cast<int>(mates[0][read].bases.size())));
      }
    });
  }
}

TEST_CASE("reads are dropped where a plain count breaks a filter") {
  for (const int longest : kLongest) {
    std::mt19937 random(longest);
    const MadeReads reads = random_reads(random, 600, longest);
    const Filters filters{.max_low_percent = 20,
                          .min_mean_quality = 45,
                          .low_run = {3, 14},
                          .failing_n_percent = 12,
                          .min_length = 15,
                          .min_complexity_percent = 78};
    with_cuts({reads}, {.filters = filters}, {}, [&](const Cuts& cuts) {
      for (size_t read = 0; read < reads.size(); ++read) {
        const auto& [header, bases, qualities] = reads[read];
        size_t low = 0, unknown = 0, sum = 0, changes = 0, run = 0, longest_run = 0;
        for (size_t at = 0; at < bases.size(); ++at) {
          low += qualities[at] < 33 + 15;
          unknown += bases[at] == 'N';
          sum += qualities[at] - 33;
          changes += at > 0 && bases[at] != bases[at - 1];
          longest_run = std::max(longest_run, run = qualities[at] < 33 + 14 ? run + 1 : 0);
        }
        const size_t length = bases.size();
        const bool passes = length >= 15 && 5 * low <= length && sum >= 45 * length && longest_run < 3 &&
                            100 * unknown < 12 * length && 100 * changes >= 78 * (length - 1);
        REQUIRE((cuts[read].output == 0) == passes);
      }
    });
  }
}

TEST_CASE("the count of distinct reads is exact while it fits, close after that, and the same in any order") {
  std::vector<uint64_t> hashes;
  for (uint64_t index = 0; index < 300'000; ++index) hashes.push_back(mix_bits(index % 200'000 + 1));
  const auto count = [&](size_t capacity) {
    DistinctCounter counter(capacity);
    counter.add(Span<const uint64_t>(hashes).first(1000));
    counter.add(Span<const uint64_t>(hashes).subspan(1000));
    return counter.estimate();
  };
  CHECK(count(200'000) == 200'000);
  const uint64_t estimate = count(20'000);
  CHECK(static_cast<double>(estimate) == doctest::Approx(200'000).epsilon(0.03));
  std::ranges::reverse(hashes);
  CHECK(count(20'000) == estimate);
}

}  // namespace
}  // namespace warpseq::test
