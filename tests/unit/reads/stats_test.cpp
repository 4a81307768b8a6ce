#include <numeric>

#include "kernels/stats/survey.hpp"
#include "libcore/io/fastq_text.hpp"
#include "tests/unit/reads/made_reads.hpp"

namespace warpseq::test {
namespace {

using namespace stats;

TEST_CASE("bins of cycles tile every length, with borders at round numbers") {
  for (int bin = 0; bin < bins_for_length(64U << 20); ++bin) {
    REQUIRE(bin_of_cycle(first_cycle_of_bin(bin)) == bin);
    REQUIRE(bin_of_cycle(first_cycle_of_bin(bin + 1) - 1) == bin);
  }
  CHECK(first_cycle_of_bin(bin_of_cycle(123'456)) + 1 == 123'000);
}

void check_cycles(int count, int longest, bool renumber) {
  std::mt19937 random(count);
  MadeReads reads = random_reads(random, count, longest);
  // The highest sums that a packed lane must hold.
  reads.insert(reads.end(), 750, {"high", std::string(20, 'G'), std::string(20, '~')});
  const size_t bins = bins_for_length(longest);
  std::vector<Stretch> stretches;
  std::vector<uint64_t> fields(bins * kCycleFields), qualities(bins * kQualityLevels);
  std::vector<uint32_t> late_counts(std::min<size_t>(longest, kCountedCycles) * kQualityLevels);
  std::vector<uint64_t> late_sums(std::min(longest, kSummedCycles));
  for (const MadeRead& read : reads) {
    const int length = static_cast<int>(read.bases.size()), begin = pick(random, 0, length / 2);
    const Stretch stretch = stretches.emplace_back(Stretch{begin, pick(random, length - length / 4, length)});
    for (int at = stretch.begin; at < stretch.end; ++at) {
      const size_t bin = bin_of_cycle(renumber ? at - begin : at), code = std::string_view("ACTG").find(read.bases[at]);
      const int quality = read.qualities[at] - 33;
      uint64_t* row = &fields[bin * kCycleFields];
      const int cycle = renumber ? at - begin : at;
      if (cycle >= 999 && cycle < 99'999) {
        ++late_counts[cycle * kQualityLevels + quality];
      } else {
        ++qualities[bin * kQualityLevels + quality];
      }
      if (cycle >= 99'999 && cycle < 999'999) late_sums[cycle] += quality;
      row[kBases] += 1;
      row[kQualitySum] += quality;
      row[kUnknownBases] += read.bases[at] == 'N';
      row[kQ20Bases] += quality >= 20;
      row[kQ30Bases] += quality >= 30;
      if (code < 4) row[kBasesOfCode + code] += 1, row[kQualitySumOfCode + code] += quality;
    }
  }
  on_each_back_end([&](Worker& worker) {
    const ReadBatch batch = make_batch(worker, {reads});
    const CountCycles job{batch.mates[0],
                          to_worker(worker, stretches),
                          renumber,
                          batch.max_length,
                          worker.alloc_zeroed<uint64_t>(fields.size()),
                          worker.alloc_zeroed<uint64_t>(qualities.size()),
                          worker.alloc_zeroed<uint32_t>(late_counts.size()),
                          worker.alloc_zeroed<uint64_t>(late_sums.size())};
    worker.run(job);
    CHECK(to_host(worker, job.fields) == fields);
    CHECK(to_host(worker, job.quality_counts) == qualities);
    CHECK(to_host(worker, job.late_counts) == late_counts);
    CHECK(to_host(worker, job.late_sums) == late_sums);
  });
}

TEST_CASE("counts by cycle equal a plain count") {
  check_cycles(1500, 160, false);
  check_cycles(120, 12'000, false);
  check_cycles(121, 1'500, true);
  check_cycles(5, 1'500'000, false);
}

void check_survey(int longest) {
  const std::string motif = "AGATCGGAAGAG";
  Motifs motifs{.count = 1, .word_length = 8, .stride = 5, .lengths = {12}};
  std::ranges::copy(motif, motifs.bases[0]);
  for (int at = 0; at < motifs.stride; ++at)
    motifs.known[Motifs::slot(load_word(motifs.bases[0] + at), ~uint64_t{0})] = 1;

  std::mt19937 random(longest);
  MadeReads reads = random_reads(random, 400, longest);
  std::vector<uint64_t> by_quality(SurveyReads::kCounters), gc_counts(gc_row(1000)), starts(bins_for_length(longest));
  for (auto& [header, bases, qualities] : reads) {
    const int length = static_cast<int>(bases.size());
    if (length == 0) continue;
    for (int copy = 0; copy < 2; ++copy) bases.replace(pick(random, 0, length), motif.size(), motif).resize(length);
    if (bases.find(motif) != std::string::npos) ++starts[bin_of_cycle(static_cast<int>(bases.find(motif)))];
    ++by_quality[SurveyReads::kByMeanQuality + std::accumulate(qualities.begin(), qualities.end(), 0) / length - 33];
    const auto gc = std::count_if(bases.begin(), bases.begin() + gc_length(length),
                                  [](char base) { return base == 'G' || base == 'C'; });
    if (length < kExactCycles) ++gc_counts[gc_row(gc_length(length)) + gc];
  }
  on_each_back_end([&](Worker& worker) {
    const ReadBatch batch = make_batch(worker, {reads});
    const SurveyReads job{.reads = batch.mates[0],
                          .max_length = batch.max_length,
                          .motifs = to_worker(worker, std::vector{motifs}).data(),
                          .counters = worker.alloc_zeroed<uint64_t>(by_quality.size()),
                          .gc_counts = worker.alloc_zeroed<uint64_t>(gc_counts.size()),
                          .motif_starts = worker.alloc_zeroed<uint64_t>(starts.size()),
                          .motif_covers = worker.alloc_zeroed<uint64_t>(starts.size()),
                          .keys = worker.alloc<uint64_t>(reads.size())};
    worker.run(job);
    CHECK(to_host(worker, job.counters) == by_quality);
    CHECK(to_host(worker, job.gc_counts) == gc_counts);
    CHECK(to_host(worker, job.motif_starts) == starts);
  });
}

TEST_CASE("mean quality, GC and an adapter's first place equal a plain count") {
  check_survey(900);
  check_survey(50'000);
}

TEST_CASE("the formatter writes the chosen pairs' cuts, mate after mate") {
  for (const int longest : {160, 400'000}) {
    std::mt19937 random(longest);
    const std::vector<MadeReads> mates = {random_reads(random, 60, longest), random_reads(random, 60, 160)};
    std::vector<format::Cut> cuts;
    std::vector<uint8_t> chosen;
    std::string expected;
    for (size_t read = 0; read < mates[0].size(); ++read) {
      const MadeRead &first = mates[0][read], &second = mates[1][read];
      const int length = static_cast<int>(first.bases.size()), begin = pick(random, 0, length / 9),
                end = pick(random, length - length / 9, length);
      cuts.push_back({begin, end, 0, length, static_cast<uint8_t>(read % 7 == 3)});
      chosen.push_back(read % 5 != 2);
      if (!chosen.back()) continue;
      if (cuts.back().output == 0) {
        expected += "@" + first.header + "\n" + first.bases.substr(begin, end - begin) + "\n+\n" +
                    first.qualities.substr(begin, end - begin) + "\n";
      }
      expected += "@" + second.header + "\n" + second.bases + "\n+\n" + second.qualities + "\n";
    }
    on_each_back_end([&](Worker& worker) {
      const FastqText text(worker, {.batch = make_batch(worker, mates),
                                    .cuts = {to_worker(worker, cuts), {}},
                                    .chosen = to_worker(worker, chosen)});
      worker.synchronize();
      const std::vector<uint8_t> written = to_host(worker, text.write(worker));
      CHECK(std::string(written.begin(), written.end()) == expected);
    });
  }
}

}  // namespace
}  // namespace warpseq::test
