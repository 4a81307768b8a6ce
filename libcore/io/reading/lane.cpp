#include "libcore/io/reading/lane.hpp"

#include <algorithm>
#include <cmath>
#include <future>

#include "libcore/cli/fail.hpp"

namespace warpseq {
namespace {

/// How far a batch may exceed its size before records are left for the next.
constexpr double kOvershoot = 1.25;
constexpr double kDecay = 0.75;
/// More than a usual sample needs; what is not used is never touched.
constexpr size_t kSampleRoom = size_t{64} << 20;

}  // namespace

Lane::Lane(const ReadInputs& inputs, size_t index) : rules_{inputs.interleaved, inputs.keep_case, inputs.max_length} {
  // A program that writes two pipes opens both before it writes to either.
  const auto open = [](const std::string& path) { return std::make_unique<InputFile>(path); };
  std::future<std::unique_ptr<InputFile>> second;
  if (!inputs.second.empty()) second = std::async(std::launch::async, open, inputs.second[index]);
  AlignmentSource* alignments = streams_.emplace_back(open(inputs.first[index]), inputs.max_length).alignments();
  if (second.valid()) {
    streams_.emplace_back(second.get(), inputs.max_length);
  } else if (alignments != nullptr && inputs.pair_alignments) {
    rules_.interleaved = rules_.interleaved || alignments->paired();
    alignments->check_mates();
  }
}

void Lane::start(Runtime& runtime, double threads) {
  if (std::exchange(started_, true)) return;
  const double per_file = threads / static_cast<double>(streams_.size());
  const bool guess = guessing_pays(per_file) || runtime.expects_gpu();
  for (RecordStream& stream : streams_) stream.start(static_cast<int>(std::ceil(per_file)), guess);
}

double Lane::fraction_done() const {
  const uint64_t size = streams_[0].file().size().value_or(0);
  return size == 0 ? -1 : static_cast<double>(streams_[0].source().position()) / static_cast<double>(size);
}

double Lane::unit_bytes() const {
  double bytes = 0;
  for (size_t file = 0; file < streams_.size(); ++file) bytes += flows_[file].bytes / flows_[file].records;
  return bytes * static_cast<double>(records_per_unit());
}

std::vector<Lane::Load> Lane::load(Worker& worker, size_t bytes, bool keeping) {
  std::vector<Load> loads(streams_.size());
  worker.in_order(claim_gate_, [&] {
    const std::scoped_lock lock(flow_mutex_);
    ++pending_batches_;
    const double records = static_cast<double>(bytes * records_per_unit()) / unit_bytes();
    for (size_t file = 0; file < streams_.size(); ++file) {
      Flow& flow = flows_[file];
      const size_t share = 1 + static_cast<size_t>(records * flow.bytes / flow.records);
      // A starved queue doubles, so that a very long read is not parsed again for every small chunk of it.
      const size_t wanted = pending_batches_ * share + (flow.starved ? flow.queued_bytes : 0);
      const size_t coming = flow.requested_bytes + (flow.starved || keeping ? 0 : flow.queued_bytes);
      size_t request = wanted - std::min(wanted, coming);
      if (!flow.starved) request = std::min(request, static_cast<size_t>(kOvershoot * static_cast<double>(share)));
      loads[file].claim = streams_[file].source().claim(request);
      flow.requested_bytes += loads[file].claim.text_bytes;
    }
  });
  for (size_t file = 0; file < streams_.size(); ++file)
    loads[file].piece = streams_[file].load(worker, loads[file].claim);
  return loads;
}

size_t Lane::join(Worker& worker, std::vector<Load>& loads) {
  size_t common = SIZE_MAX;
  for (size_t file = 0; file < streams_.size(); ++file) {
    RecordStream& stream = streams_[file];
    Piece& piece = loads[file].piece;
    const size_t before = stream.queue().size(), records = stream.join(worker, piece);
    common = std::min(common, records);
    if (records == before) continue;
    const std::scoped_lock lock(flow_mutex_);
    flows_[file].bytes = kDecay * flows_[file].bytes + static_cast<double>(piece.chunk.text.size());
    flows_[file].records = kDecay * flows_[file].records + static_cast<double>(records - before);
  }
  return common / records_per_unit();
}

void Lane::take(Worker& worker, std::vector<Load>& loads, size_t units) {
  for (size_t file = 0; file < streams_.size(); ++file) {
    streams_[file].take(worker, loads[file].piece, units * records_per_unit());
  }
  taken_ += units;
  check_counts();
  const std::scoped_lock lock(flow_mutex_);
  --pending_batches_;
  for (size_t file = 0; file < streams_.size(); ++file) {
    flows_[file].requested_bytes -= loads[file].claim.text_bytes;
    flows_[file].queued_bytes = streams_[file].queue().bytes();
    flows_[file].starved = streams_[file].queue().size() < records_per_unit();
  }
}

bool Lane::ended() const { return std::ranges::all_of(streams_, &RecordStream::ended); }

void Lane::check_counts() const {
  const RecordStream &first = streams_.front(), &second = streams_.back();
  if (rules_.interleaved && first.ended() && first.queue().size() % 2 != 0) {
    fail(Exit::bad_input, "{} holds an odd number of reads, {}, so they are not all pairs. Is the download complete?",
         first.file().name(), with_commas(2 * taken_ + first.queue().size()));
  }
  const bool first_has_fewer = first.queue().size() < second.queue().size();
  const RecordStream &fewer = first_has_fewer ? first : second, &more = first_has_fewer ? second : first;
  if (fewer.ended() && fewer.queue().size() < more.queue().size()) {
    fail(Exit::bad_input, "{} ends after {} reads, but {} has more. Is the download complete?", fewer.file().name(),
         with_commas(taken_ + fewer.queue().size()), more.file().name());
  }
}

std::optional<ReadBatch> Lane::next(Worker& worker, size_t bytes) {
  std::vector<Load> loads = load(worker, bytes, false);
  uint64_t first_unit = 0;
  size_t units = 0;
  bool over = false, has_qualities = true;
  worker.in_order(join_gate_, [&] {
    units = join(worker, loads);
    units = std::min(units, 1 + static_cast<size_t>(kOvershoot * static_cast<double>(bytes) / unit_bytes()));
    first_unit = taken_;
    take(worker, loads, units);
    over = units == 0 && ended() && streams_[0].queue().size() == 0;
    has_qualities = streams_.front().has_qualities();
    if (units > 0 && has_qualities != streams_.back().has_qualities()) {
      fail(Exit::bad_input, "of the mates' files {} and {}, only one has qualities.", streams_.front().file().name(),
           streams_.back().file().name());
    }
  });
  if (over) return std::nullopt;
  if (units == 0) return ReadBatch{};

  std::vector<FileRecords> files;
  for (size_t file = 0; file < streams_.size(); ++file) {
    files.push_back({RecordStream::assemble(worker, loads[file].piece), &streams_[file].file().name(),
                     first_unit * records_per_unit()});
  }
  ReadBatch batch = parse_batch(worker, files, rules_);
  batch.first_index = first_unit;
  batch.has_qualities = has_qualities;
  return batch;
}

bool Lane::queue_more(Worker& worker, size_t bytes, size_t units, size_t bases) {
  std::vector<Load> loads = load(worker, bytes, true);
  bool more = false;
  worker.in_order(join_gate_, [&] {
    for (RecordStream& stream : streams_) stream.reserve_queue(kSampleRoom);
    join(worker, loads);
    take(worker, loads, 0);
    const size_t queued =
        std::min(streams_.front().queue().size(), streams_.back().queue().size()) / records_per_unit();
    for (; sampled_.units < std::min(queued, units) && sampled_.bases < bases; ++sampled_.units) {
      for (const RecordStream& stream : streams_) {
        for (size_t mate = 0; mate < records_per_unit(); ++mate) {
          sampled_.bases += stream.queue().read_length(sampled_.units * records_per_unit() + mate);
        }
      }
    }
    more = sampled_.units < units && sampled_.bases < bases && !ended();
  });
  return more;
}

}  // namespace warpseq
