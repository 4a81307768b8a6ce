#include "kernels/align/jobs.hpp"
#include "stages/align-score/map/mapper.hpp"
#include "tests/unit/align/fixtures.hpp"

namespace warpseq::test {
namespace {

using namespace align;
using Matrix = std::vector<std::vector<int>>;

int substitution(const Scoring& scoring, char query, char target) {
  return query == 'N' ? -1 : query == target ? scoring.match : -scoring.mismatch;
}

/// Gotoh's whole matrix: the best score of the first i bases of the target against the first j of the query.
Matrix prefix_scores(const Scoring& scoring, const std::string& query, const std::string& target) {
  constexpr int kNever = -1000000;
  Matrix h(target.size() + 1, std::vector(query.size() + 1, kNever)), e = h, f = h;
  h[0][0] = 0;
  for (size_t i = 0; i <= target.size(); ++i) {
    for (size_t j = i == 0 ? 1 : 0; j <= query.size(); ++j) {
      if (i > 0) e[i][j] = std::max(e[i - 1][j], h[i - 1][j] - scoring.deletion.open) - scoring.deletion.extend;
      if (j > 0) f[i][j] = std::max(f[i][j - 1], h[i][j - 1] - scoring.insertion.open) - scoring.insertion.extend;
      if (i > 0 && j > 0) h[i][j] = h[i - 1][j - 1] + substitution(scoring, query[j - 1], target[i - 1]);
      h[i][j] = std::max({h[i][j], e[i][j], f[i][j]});
    }
  }
  return h;
}

std::vector<Extension> extend(Worker& worker, const Context& context, const std::vector<Anchor>& anchors,
                              const std::vector<Allowance>& allowances = {}) {
  const Span<Extension> extensions = worker.alloc<Extension>(2 * anchors.size());
  const Span<uint32_t> keys = worker.alloc<uint32_t>(extensions.size()), order = worker.alloc<uint32_t>(keys.size());
  worker.run(
      PlanExtensions{context, to_worker(worker, anchors), extensions, keys, order, to_worker(worker, allowances)});
  sort_by_key(worker, keys, order, PlanExtensions::kKeyBits);
  ExtendWithGaps job{context, extensions, order, seed::kMaxReadLength + context.scoring.max_gap, {}};
  job.scratch = worker.alloc<std::byte>(job.scratch_bytes(worker.stream(), size_t{1} << 20));
  worker.run(job);
  return to_host(worker, extensions);
}

void check_reach(const Scoring& scoring, const Reach& reach, const std::string& query, const std::string& target,
                 int clip) {
  const Matrix h = prefix_scores(scoring, query, target);
  int best = 0, full = kFloorScore;
  for (size_t row = 0; row < h.size(); ++row) {
    best = std::max(best, std::ranges::max(h[row]));
    if (row > 0 || query.empty()) full = std::max(full, h[row].back());
  }
  CAPTURE(query);
  CAPTURE(target);
  CHECK(reach.best_score == best);
  CHECK(h[reach.best_text_length][reach.best_length] == best);
  REQUIRE((reach.full_score > best - clip) == (full > best - clip));
  if (full <= best - clip) return;
  CHECK(reach.full_score == full);
  CHECK(h[reach.full_text_length].back() == full);
}

constexpr Allowance kAllowance = 35;

/// Within the allowance the result is the same, and beyond it there are no gaps.
void check_allowance(const Scoring& scoring, const std::vector<Extension>& free, const std::vector<Extension>& held) {
  size_t spared = 0;
  for (size_t side = 0; side < free.size(); ++side) {
    const Reach expected = free[side].reach, found = held[side].reach;
    if (free[side].flank.length * scoring.match - expected.best_score > kAllowance) {
      CHECK(found.best_score <= expected.best_score);
      spared += found.best_score < expected.best_score ? 1 : 0;
      CHECK((found.best_score == expected.best_score || found.best_length == found.best_text_length));
      continue;
    }
    CHECK(std::tie(found.best_score, found.best_length, found.best_text_length) ==
          std::tie(expected.best_score, expected.best_length, expected.best_text_length));
    const int clipped = expected.best_score - scoring.clip[side % 2];
    CHECK(std::max<int>(found.full_score, clipped) == std::max<int>(expected.full_score, clipped));
  }
  CHECK(spared > 0);
}

TEST_CASE("extension gives the scores of the whole matrix, and the same ends on every back end") {
  Random random(3);
  const std::string bases = random_bases(random, 1500) + std::string(60, 'A') + random_bases(random, 1500);
  const std::string text = bases + reverse_complement(bases);
  const align_score::Index index = index_of(bases);
  constexpr size_t kSeed = 20;
  std::vector<std::string> reads;
  std::vector<Anchor> anchors;
  for (uint32_t read = 0; read < 300; ++read) {
    const size_t place = random() % (bases.size() - kSeed) + read % 2 * bases.size(), span = read < 4 ? 700 : 120;
    const size_t before = std::min<size_t>(place, random() % span);
    const std::string left = mutated(random, text.substr(place - before, before), read % 7 * 3);
    const std::string right = mutated(random, text.substr(place + kSeed, random() % span), read % 5 * 3);
    reads.push_back(left + text.substr(place, kSeed) + right + random_bases(random, read % 3 == 0 ? 40 : 0));
    anchors.push_back({static_cast<int64_t>(place) - std::ssize(left), read, 0,
                       Interval::of(std::ssize(left), std::ssize(left) + kSeed)});
  }
  const Scoring odd{.match = 3, .mismatch = 2, .deletion = {0, 4}, .insertion = {11, 2}, .clip = {0, 60}, .max_gap = 7};
  for (const Scoring& scoring : {Scoring{}, odd}) {
    std::vector<std::array<int, 3>> first_ends;
    on_each_back_end([&](Worker& worker) {
      const Context context{arrays_on(worker, index).reference(), queries_of(worker, reads), scoring, {}};
      const std::vector<Extension> extensions = extend(worker, context, anchors);
      check_allowance(scoring, extensions, extend(worker, context, anchors, std::vector(reads.size(), kAllowance)));
      std::vector<std::array<int, 3>> ends;
      for (size_t side = 0; side < extensions.size(); ++side) {
        const Anchor& anchor = anchors[side / 2];
        const bool left = side % 2 == 0;
        const size_t strand = anchor.read % 2 * bases.size(), place = anchor.diagonal + anchor.span.begin - strand;
        const std::string contig = text.substr(strand, bases.size()), &read = reads[anchor.read];
        const std::string query =
            left ? reverse_complement(read.substr(0, anchor.span.begin)) : read.substr(anchor.span.end);
        const std::string target = left ? reverse_complement(contig.substr(0, place)) : contig.substr(place + kSeed);
        const Reach reach = extensions[side].reach;
        check_reach(scoring, reach, query, target.substr(0, query.size() + scoring.max_gap), scoring.clip[side % 2]);
        ends.push_back({reach.best_length, reach.best_text_length, reach.full_text_length});
      }
      if (first_ends.empty()) first_ends = ends;
      CHECK(ends == first_ends);
    });
  }
}

int score_of_path(const std::string& query, const std::string& target, Span<const uint32_t> path) {
  const Scoring scoring;
  int score = 0;
  size_t row = 0, column = 0;
  for (const uint32_t operation : path) {
    const uint32_t code = operation & 15, length = operation >> 4;
    if (code != kMatch) score -= scoring.deletion.of(static_cast<int>(length));
    for (size_t step = 0; code == kMatch && step < length; ++step) {
      score += substitution(scoring, query.at(column + step), target.at(row + step));
    }
    row += code == kInsertion ? 0 : length;
    column += code == kDeletion ? 0 : length;
  }
  CHECK(row == target.size());
  CHECK(column == query.size());
  return score;
}

TEST_CASE("every placement has the best path between its ends, whether or not the batch is mapped in pieces") {
  Random random(4);
  const std::string bases = repetitive_bases(random) + random_bases(random, 5000),
                    text = bases + reverse_complement(bases);
  const align_score::Index index = index_of(bases, 2);
  std::vector<std::string> reads;
  for (unsigned read = 0; read < 200; ++read) {
    reads.push_back(mutated(random, text.substr(random() % text.size(), read < 3 ? 1500 : 150), read % 5));
  }
  std::vector<std::array<int64_t, 4>> first_run;
  for (const size_t worker_bytes : {500'000'000, 1'500'000}) {
    on_each_back_end([&](Worker& worker) {
      const align_score::Mapper mapper(index, {}, {}, worker_bytes);
      std::vector<std::array<int64_t, 4>> placed;
      size_t pieces = 0, gapped = 0;
      mapper.map(worker, batch_of(worker, reads), {}, true, "reads", [&](const bam::MappedBatch& batch) {
        ++pieces;
        const auto verdicts = to_host(worker, batch.placements.verdicts);
        const auto slots = to_host(worker, batch.context.queries.slots);
        for (size_t read = 0; read < batch.size(); ++read) {
          for (const Placement& one :
               to_host(worker, batch.placements.all.subspan(slots[read], verdicts[read].count))) {
            std::string query = reads[batch.reads.first_index + read].substr(one.span.begin, one.span.length());
            if (one.reverse) query = reverse_complement(query);
            const std::string target = bases.substr(one.position, one.reference_length);
            std::vector<uint32_t> path =
                to_host(worker, batch.operations.subspan(one.first_operation, one.operation_count));
            gapped += path.size() > 1;
            if (path.empty()) path = {static_cast<uint32_t>(query.size() << 4)};
            CHECK(score_of_path(query, target, path) == prefix_scores({}, query, target).back().back());
            placed.push_back({one.position, one.score, one.quality, std::ssize(path)});
          }
        }
      });
      CHECK((pieces > 1) == (worker_bytes == 1'500'000));
      CHECK(placed.size() >= 195);
      CHECK(gapped >= 30);
      if (first_run.empty()) first_run = placed;
      CHECK(placed == first_run);
    });
  }
}

}  // namespace
}  // namespace warpseq::test
