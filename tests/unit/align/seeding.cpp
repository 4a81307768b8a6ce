#include <numeric>
#include <set>

#include "stages/align-score/index/device_sort.hpp"
#include "tests/unit/align/fixtures.hpp"

namespace warpseq::test {
namespace {

std::vector<int64_t> places_of(std::string_view text, std::string_view pattern) {
  std::vector<int64_t> places;
  for (size_t at = 0; (at = text.find(pattern, at)) != std::string_view::npos; ++at)
    places.push_back(std::ssize(text.substr(0, at)));
  return places;
}

using Hit = std::tuple<int64_t, int, int>;  // the diagonal, and the seed's begin and end

/// The hits of the three rounds, straight from their definitions.
std::set<Hit> expected_hits(std::string_view text, std::string_view read, const seed::SeedRules& rules,
                            bool all_rounds) {
  const int length = static_cast<int>(read.size());
  const auto count = [&](int begin, int end) { return places_of(text, read.substr(begin, end - begin)).size(); };
  const auto maximal = [&](size_t min_hits) {
    std::vector<std::pair<int, int>> found;
    for (int begin = 0, end = 0; begin < length; ++begin) {
      const int before = end = std::max(end, begin);
      while (end < length && count(begin, end + 1) >= min_hits) ++end;
      if (end > before && end - begin >= rules.min_length) found.emplace_back(begin, end);
    }
    return found;
  };
  std::set<Hit> hits;
  const auto add = [&](int begin, int end) {
    for (const int64_t place : places_of(text, read.substr(begin, end - begin)))
      hits.emplace(place - begin, begin, end);
  };
  for (const auto& [begin, end] : maximal(1)) {
    add(begin, end);
    if (end - begin < rules.split_length || count(begin, end) > rules.split_hits) continue;
    for (const auto& [from, to] : maximal(count(begin, end) + 1)) {
      if (from <= (begin + end) / 2 && (begin + end) / 2 < to) add(from, to);
    }
  }
  for (int begin = 0, end = 0; all_rounds && begin < length; begin = end) {
    end = begin + rules.min_length + 1;
    while (end <= length && count(begin, end) >= rules.rare_hits) ++end;
    if (end <= length) add(begin, end);
  }
  return hits;
}

std::vector<std::set<Hit>> found_hits(Worker& worker, const align_score::Index& index,
                                      const std::vector<std::string>& reads, const seed::SeedRules& rules) {
  const align_score::IndexArrays arrays = arrays_on(worker, index);
  const seed::Queries queries = queries_of(worker, reads);
  const seed::FindSeeds search{arrays.fm_index(),
                               arrays.reference().text,
                               rules,
                               queries,
                               worker.alloc_zeroed<seed::Seed>(queries.bases.size() * seed::kSeedsPerSlot),
                               worker.alloc<seed::SeedSummary>(reads.size()),
                               worker.alloc_zeroed<uint64_t>(reads.size() + 1)};
  worker.run(search);
  exclusive_sum(worker, search.hit_counts);
  const size_t count = worker.fetch(&search.hit_counts.back());
  const seed::Hits hits{{36}, worker.alloc<uint64_t>(count), worker.alloc<uint32_t>(count), search.seeds};
  worker.run(seed::ListHits{queries, search.summaries, search.hit_counts, rules.max_hits, hits});
  worker.run(seed::LocateHits{arrays.fm_index(), hits});
  const auto keys = to_host(worker, hits.keys);
  const auto indices = to_host(worker, hits.seed_indices);
  const auto seeds = to_host(worker, search.seeds);
  std::vector<std::set<Hit>> found(reads.size());
  for (size_t hit = 0; hit < count; ++hit) {
    found[hits.key.read(keys[hit])].emplace(hits.key.place(keys[hit]), seeds[indices[hit]].begin,
                                            seeds[indices[hit]].end);
  }
  return found;
}

std::set<int64_t> diagonals_of(const std::set<Hit>& hits) {
  std::set<int64_t> diagonals;
  for (const Hit& hit : hits) diagonals.insert(std::get<0>(hit));
  return diagonals;
}

TEST_CASE("the index holds the suffixes in order, whatever the repeats and the block size") {
  Random random(1);
  const std::string half = random_bases(random, 3000);
  for (const std::string& bases :
       {std::string("A"), std::string("ACGT"), std::string(5000, 'A'), std::string(4096, 'T'),
        half + reverse_complement(half), random_bases(random, 40000), repetitive_bases(random)}) {
    const std::string text = bases + reverse_complement(bases);
    std::vector<int64_t> expected(text.size() + 1), found(expected.size());
    std::iota(expected.begin(), expected.end(), 0);
    std::ranges::sort(expected, {}, [&](int64_t start) { return std::string_view(text).substr(start); });
    for (const uint64_t block_size : {3000, 1 << 20}) {
      const align_score::Index index = index_of(bases, 0, block_size);
      const seed::FmIndex fm = index.arrays().fm_index();
      size_t wrong_steps = 0;
      for (uint64_t row = 0; row < fm.row_count; ++row) {
        found[row] = fm.position(row);
        wrong_steps += row == fm.start_row ? found[row] != 0 : fm.position(fm.previous(row)) != found[row] - 1;
      }
      CHECK(found == expected);
      CHECK(wrong_steps == 0);
      if (devices().back() == Device::gpu) {
        CHECK(std::ranges::equal(index_of(bases, 0, block_size, Device::gpu).image(), index.image()));
      }
    }
  }
}

TEST_CASE("a device sorts the suffixes of its buckets, and those of the sample as far as the period") {
  Random random(6);
  const std::string bases = repetitive_bases(random), text = bases + reverse_complement(bases);
  const align_score::Index index = index_of(bases);
  const auto start_of = [&](uint64_t position) {
    return (text.substr(position) + std::string(1024, 'A')).substr(0, seed::SuffixOrder::kPeriod);
  };
  std::vector<std::string> expected;
  for (size_t position = 0; position < text.size(); ++position) {
    if (seed::SuffixOrder::is_sample(position) && text[position] < 'G') expected.push_back(start_of(position));
  }
  std::ranges::sort(expected);
  on_each_back_end([&](Worker& worker) {
    const seed::SuffixOrder order{arrays_on(worker, index).reference().text, text.size()};
    std::vector<std::string> found;
    for (const uint64_t suffix :
         to_host(worker, align_score::sort_on_device(worker, order, {2, 0, 8, true}, expected.size()))) {
      found.push_back(start_of(seed::Suffix::position(suffix)));
    }
    CHECK(found == expected);
  });
}

TEST_CASE("the largest reference has rows and positions that fit the index, and a human one fits a 16 GB card") {
  const seed::IndexShape largest = align_score::shape_for(align_score::Genome::kMaxBases);
  CHECK(largest.row_count + 2 * uint64_t{seed::kMaxReadLength} <= seed::kRowMask);
  CHECK(largest.row_count < uint64_t{1} << largest.position_bits);
  CHECK(largest.section_bits < 32);
  align_score::IndexHeader human;
  human.shape = align_score::shape_for(3'300'000'000);
  CHECK(align_score::IndexArrays(human, nullptr).bytes < uint64_t{12} << 30);
}

TEST_CASE("seeds are those that their definitions give, with and without sampled positions") {
  Random random(2);
  const std::string bases = repetitive_bases(random), text = bases + reverse_complement(bases);
  std::vector<std::string> reads = {"",
                                    "ACGT",
                                    std::string(50, 'N'),
                                    text.substr(0, 64),
                                    text.substr(text.size() - 19),
                                    "GGG" + text.substr(0, 60),
                                    text.substr(text.size() - 60) + "AAA"};
  for (unsigned read = 0; read < 60; ++read) {
    reads.push_back(mutated(random, text.substr(random() % text.size(), 20 + random() % 130), read % 6));
  }
  seed::SeedRules rules;
  rules.max_hits = 10000;
  std::vector<std::set<Hit>> needed, allowed;
  for (const std::string& read : reads) {
    needed.push_back(expected_hits(text, read, rules, false));
    allowed.push_back(expected_hits(text, read, rules, true));
  }
  for (const uint32_t sample_shift : {0, 3}) {
    const align_score::Index index = index_of(bases, sample_shift);
    on_each_back_end([&](Worker& worker) {
      const std::vector<std::set<Hit>> found = found_hits(worker, index, reads, rules);
      for (size_t read = 0; read < reads.size(); ++read) {
        CAPTURE(reads[read]);
        // The third round leaves out the seeds that add no diagonal.
        CHECK(std::ranges::includes(found[read], needed[read]));
        CHECK(std::ranges::includes(allowed[read], found[read]));
        CHECK(diagonals_of(found[read]) == diagonals_of(allowed[read]));
      }
    });
  }
}

TEST_CASE("a tandem repeat longer than any in the reference does not crowd out the seeds after it") {
  Random random(5);
  const std::string unique = random_bases(random, 2000);
  const align_score::Index index = index_of(unique + std::string(25, 'G') + random_bases(random, 100));
  on_each_back_end([&](Worker& worker) {
    const auto found = found_hits(worker, index, {std::string(120, 'G') + unique.substr(1000, 30)}, {});
    CHECK(diagonals_of(found[0]).contains(1000 - 120));
  });
}

}  // namespace
}  // namespace warpseq::test
