#include <algorithm>
#include <tuple>

#include "kernels/hmm/ensemble.hpp"
#include "libcore/cli/fail.hpp"
#include "stages/hmmscan/pipeline.hpp"

namespace warpseq::hmmscan {
namespace {

using namespace hmm;

constexpr size_t kUsualEnsembleBytes = size_t{8} * kTraces * (sizeof(Segment) + sizeof(int));

class DomainFinder {
 public:
  DomainFinder(const Batch& batch, Span<Match> matches) : batch_(batch), worker_(batch.worker), matches_(matches) {
    for (const Match& match : matches) first_bias_.push_back(first_bias_.back() + length_of(match));
    bias_scores_ = worker_.alloc_zeroed<float>(first_bias_.back());
  }

  void run(uint32_t seed, bool keep_columns) {
    find_regions();
    split_regions(seed);
    align_envelopes(keep_columns);

    const SumBias job{worker_.upload(Span<const uint64_t>(first_bias_)), bias_scores_,
                      worker_.alloc<float>(matches_.size())};
    worker_.run(job);
    const Span<const float> sums = worker_.download(job.sums);
    for (size_t match = 0; match < matches_.size(); ++match) matches_[match].correction = sums[match];
    std::ranges::sort(envelopes_, {}, [](const Envelope& envelope) { return std::tuple(envelope.from, envelope.to); });
    for (Envelope& envelope : envelopes_) matches_[envelope.match].envelopes.push_back(std::move(envelope));
  }

 private:
  [[nodiscard]] int length_of(const Match& match) const { return batch_.host_set.targets[match.target].length; }

  [[nodiscard]] Task task_for(uint32_t match, int from, int to, size_t origin) const {
    Task task{matches_[match].model, matches_[match].target, from - 1, to - from + 1, static_cast<uint32_t>(origin)};
    task.first_bias = first_bias_[match];
    return task;
  }

  StretchList make_list(size_t capacity) {
    return {worker_.alloc<Stretch>(capacity), worker_.alloc_zeroed<uint32_t>(1).data()};
  }
  Span<const Stretch> download(const StretchList& list) {
    return worker_.download(list.items.first(worker_.fetch(list.count)));
  }

  void add_envelope(uint32_t match, int region_from, const Stretch& stretch) {
    envelopes_.push_back({match, region_from, stretch.from, stretch.to});
    sampled_.push_back(stretch.several_domains ? 1 : 0);
  }

  void find_regions() {
    std::vector<Task> tasks;
    for (uint32_t match = 0; match < matches_.size(); ++match) {
      tasks.push_back(task_for(match, 1, length_of(matches_[match]), match));
    }
    for_each_round(batch_, std::move(tasks), {true, true, false}, [&](const Round& round, Span<const Task> running) {
      const FindRegions job{round, make_list(round.forward.size() / 2), worker_.alloc<float>(running.size())};
      worker_.run(ForwardBackward{round});
      worker_.run(job);
      const Span<const float> expected = worker_.start_download(job.expected_domains);
      const Span<const float> scores = worker_.start_download(round.scores);
      const Span<const Stretch> regions = download(job.regions);
      for (size_t task = 0; task < running.size(); ++task) {
        matches_[running[task].origin].forward = scores[task];
        matches_[running[task].origin].expected_domains = expected[task];
      }
      for (const Stretch& region : regions) {
        if (!passes_forward(batch_, matches_[region.origin])) continue;
        ++matches_[region.origin].regions;
        if (region.several_domains) {
          ++matches_[region.origin].split_regions;
          to_split_.push_back(region);
        } else {
          add_envelope(region.origin, region.from, region);
        }
      }
    });
  }

  void split_regions(uint32_t seed) {
    std::vector<Task> tasks;
    for (const Stretch& region : to_split_)
      tasks.push_back(task_for(region.origin, region.from, region.to, tasks.size()));
    for_each_round(
        batch_, std::move(tasks), {true, false, true, kUsualEnsembleBytes},
        [&](const Round& round, Span<const Task> running) {
          std::vector<EnsembleRoom> rooms;
          size_t segments = 0, words = 0;
          for (const Task& task : running) {
            // The mean of 200 traces stays close to what is expected.
            const float expected = to_split_[task.origin].expected_domains;
            const int per_trace = static_cast<int>(std::min(static_cast<float>(task.length), 2 * expected + 4));
            const EnsembleRoom& room = rooms.emplace_back(EnsembleRoom{segments, words, kTraces * per_trace});
            segments += room.segment_count();
            words += room.word_count(task.length, batch_.host_models[task.model].length);
          }
          const SampleEnsembles job{round,
                                    seed,
                                    worker_.upload(Span<const EnsembleRoom>(rooms)),
                                    worker_.alloc<Segment>(segments),
                                    worker_.alloc<int>(words),
                                    bias_scores_,
                                    make_list(segments / kLeastTraces),
                                    worker_.alloc_zeroed<uint32_t>(1).data()};
          worker_.run(ForwardBackward{round});
          worker_.run(job);
          if (worker_.fetch(job.overflowed) != 0) fail(Exit::internal, "a region held far more domains than expected.");
          for (const Stretch& envelope : download(job.envelopes)) {
            add_envelope(to_split_[envelope.origin].origin, to_split_[envelope.origin].from, envelope);
          }
        });
  }

  void align_envelopes(bool keep_columns) {
    std::vector<Task> tasks;
    for (const Envelope& envelope : envelopes_) {
      tasks.push_back(task_for(envelope.match, envelope.from, envelope.to, tasks.size()));
    }
    const Span<const uint8_t> sampled = worker_.upload(Span<const uint8_t>(sampled_));
    for_each_round(batch_, std::move(tasks), {true, true, true}, [&](const Round& round, Span<const Task> running) {
      std::vector<uint64_t> starts{0};
      for (const Task& task : running) {
        starts.push_back(starts.back() + (keep_columns ? task.length + batch_.host_models[task.model].length : 0));
      }
      const TraceEnvelopes job{
          {round, worker_.alloc<RowPosteriors>(round.forward.size()), worker_.alloc<Decoded>(running.size())},
          sampled,
          bias_scores_,
          worker_.alloc<Alignment>(running.size()),
          worker_.upload(Span<const uint64_t>(starts)),
          worker_.alloc<Column>(starts.back())};
      worker_.run(job.filled);
      worker_.run(job);
      const Span<const Column> columns = worker_.start_download(job.columns);
      const Span<const Alignment> alignments = worker_.download(job.alignments);
      for (size_t task = 0; task < running.size(); ++task) {
        Envelope& envelope = envelopes_[running[task].origin];
        envelope.alignment = alignments[task];
        if (!keep_columns) continue;
        const Span<const Column> backwards = columns.subspan(starts[task], alignments[task].column_count);
        envelope.columns.assign(backwards.rbegin(), backwards.rend());
      }
    });
  }

  const Batch& batch_;
  Worker& worker_;
  Span<Match> matches_;
  std::vector<uint64_t> first_bias_{0};
  Span<float> bias_scores_;
  std::vector<Stretch> to_split_;
  std::vector<Envelope> envelopes_;
  std::vector<uint8_t> sampled_;  ///< for each envelope
};

}  // namespace

void define_domains(const Batch& batch, std::vector<Match>& matches, uint32_t seed, bool keep_columns) {
  // Where most pairs match, their composition scores would not all fit at once.
  const size_t most_residues = std::max(batch.workspace.budget() / 32, size_t{4} << 20);
  for (size_t first = 0, end = 0; first < matches.size(); first = end) {
    for (size_t residues = 0; end < matches.size() && residues < most_residues; ++end) {
      residues += batch.host_set.targets[matches[end].target].length;
    }
    const Worker::Scratch scratch(batch.worker);
    DomainFinder(batch, Span<Match>(matches).subspan(first, end - first)).run(seed, keep_columns);
  }
  std::erase_if(matches, [&](const Match& match) { return !passes_forward(batch, match); });
}

}  // namespace warpseq::hmmscan
