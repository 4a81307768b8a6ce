#include "libcore/io/read_reader.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <map>
#include <mutex>

#include "libcore/cli/fail.hpp"
#include "libcore/io/reading/lane.hpp"

namespace warpseq {

class ReadReader::State {
 public:
  explicit State(ReadInputs given) : inputs(std::move(given)), lanes(inputs.first.size()) {
    if (inputs.first.empty()) fail(Exit::usage, "no file of reads was given.");
    if (!inputs.second.empty() && (inputs.interleaved || inputs.second.size() != inputs.first.size())) {
      fail(Exit::usage, "each file of first mates needs one file of second mates, or none if it is interleaved.");
    }
    std::ranges::for_each(inputs.first, require_readable);
    std::ranges::for_each(inputs.second, require_readable);
    if (std::ranges::count(inputs.first, "-") + std::ranges::count(inputs.second, "-") > 1) {
      fail(Exit::usage, "standard input can serve as only one of the inputs.");
    }
    for (size_t index = 0; index < inputs.second.size(); ++index) {
      if (inputs.first[index] == inputs.second[index] || same_regular_file(inputs.first[index], inputs.second[index])) {
        fail(Exit::usage, "{} is given for both mates; the second should be its partner.", inputs.first[index]);
      }
    }
    open_lane(0);
    paired = lanes[0]->paired();
  }

  void open_lane(size_t index) {
    // A second try would wait for ever at a pipe whose writer has gone.
    if (failure_to_open) std::rethrow_exception(failure_to_open);
    try {
      lanes[index] = std::make_shared<Lane>(inputs, index);
    } catch (...) {
      failure_to_open = std::current_exception();
      throw;
    }
    std::optional<std::string>& header = sam_headers[index];
    if (const AlignmentSource* source = lanes[index]->streams()[0].alignments()) header = source->header_text();
  }

  Lane& started_lane(size_t index, Runtime& runtime, double threads) {
    if (!lanes[index]) open_lane(index);
    if (lanes[index]->paired() != paired) {
      fail(Exit::bad_input, "of {} and {}, one holds pairs and one single reads.", inputs.first[0],
           inputs.first[index]);
    }
    lanes[index]->start(runtime, threads);
    return *lanes[index];
  }

  /// Copies the sampled reads of the first `lane_count` lanes into `sample`.
  void keep_sample(Worker& worker, size_t lane_count) {
    const auto sampled_records = [](const Lane& lane) { return lane.sampled().units * lane.records_per_unit(); };
    size_t bytes = 0;
    for (const auto& lane : std::span(lanes).first(lane_count)) {
      for (const RecordStream& stream : lane->streams()) bytes += stream.queue().text(sampled_records(*lane)).size();
    }
    sample_text = Buffer(Memory::host, bytes);
    const Span<uint8_t> all = sample_text.as<uint8_t>();
    size_t used = 0;
    for (const auto& lane : std::span(lanes).first(lane_count)) {
      std::vector<FileRecords> files;
      for (const RecordStream& stream : lane->streams()) {
        const std::string_view text = stream.queue().text(sampled_records(*lane));
        const RecordText copy{all.subspan(used, text.size()), worker.alloc<uint32_t>(4 * sampled_records(*lane))};
        used += text.size();
        std::ranges::copy(text, reinterpret_cast<char*>(copy.text.data()));
        stream.queue().copy_line_ends(copy.line_ends);
        files.push_back({copy, &stream.file().name(), 0});
        if (!stream.has_qualities()) sample.has_qualities = false;
      }
      const ReadBatch batch = parse_batch(worker, files, lane->rules());
      sample.max_length = std::max(sample.max_length, batch.max_length);
      for (int mate = 0; mate < batch.mate_count; ++mate) {
        const auto shift = static_cast<uint32_t>(batch.mates[mate].text.data() - all.data());
        for (const ReadRecord& read : batch.mates[mate].records) {
          sample_records[mate].push_back(
              {read.header + shift, read.header_length, read.bases + shift, read.qualities + shift, read.length});
        }
        sample.mates[mate] = {all, sample_records[mate]};
      }
    }
  }

  ReadInputs inputs;
  std::vector<std::shared_ptr<Lane>> lanes;
  std::exception_ptr failure_to_open;
  bool paired = false;
  std::mutex changing_lanes;
  size_t current_lane = 0;
  uint64_t taken_before = 0;  ///< the reads or pairs of the lanes before the current one
  std::atomic<double> fraction_done = 0;
  std::map<size_t, std::optional<std::string>> sam_headers;  ///< of the lanes that were opened
  Buffer sample_text;
  std::vector<ReadRecord> sample_records[2];
  ReadBatch sample;
};

// The reader holds the text several times over: as inflated symbols, as a chunk, and as whole records.
size_t BatchSize::bytes(Runtime& runtime) const { return runtime.batch_bytes(on_cpu, on_gpu, expansion + 8); }

ReadReader::ReadReader(ReadInputs inputs) : state_(std::make_unique<State>(std::move(inputs))) {}
ReadReader::~ReadReader() = default;

bool ReadReader::paired() const { return state_->paired; }

const std::string* ReadReader::sam_header(size_t lane) const {
  if (!state_->sam_headers.contains(lane)) state_->open_lane(lane);
  const std::optional<std::string>& header = state_->sam_headers[lane];
  return header ? &*header : nullptr;
}

const ReadBatch& ReadReader::sample(Runtime& runtime, size_t count, size_t max_bases) {
  state_->sample.mate_count = paired() ? 2 : 1;
  size_t index = 0;
  for (; index < state_->lanes.size() && count > 0 && max_bases > 0; ++index) {
    Lane& lane = state_->started_lane(index, runtime, runtime.threads());
    runtime.run_host_batches(
        [&](Worker& worker) { return lane.queue_more(worker, BatchSize{}.on_cpu / 2, count, max_bases); });
    count -= lane.sampled().units;
    max_bases -= std::min(max_bases, lane.sampled().bases);
  }
  runtime.for_each_on_host(1, [&](Worker& worker, size_t) { state_->keep_sample(worker, index); });
  return state_->sample;
}

void ReadReader::for_each_batch(Runtime& runtime, BatchSize size, const Process& process) {
  const size_t bytes = size.bytes(runtime);
  const Process with_progress = [&](Worker& worker, const ReadBatch& batch) {
    process(worker, batch);
    runtime.log().progress(batch.first_index + batch.size(), paired() ? "pairs" : "reads", fraction_done());
  };
  runtime.run_batches(
      [&](Worker& worker) { return next_batch(worker, runtime, bytes, runtime.threads(), with_progress); });
}

bool ReadReader::next_batch(Worker& worker, Runtime& runtime, size_t bytes, double threads, const Process& process) {
  State& state = *state_;
  std::unique_lock lock(state.changing_lanes);
  const size_t index = state.current_lane;
  if (index == state.lanes.size()) return false;
  state.started_lane(index, runtime, threads);
  const std::shared_ptr<Lane> lane = state.lanes[index];
  const uint64_t before = state.taken_before;
  lock.unlock();

  std::optional<ReadBatch> batch = lane->next(worker, bytes);
  if (!batch) {
    lock.lock();
    if (state.current_lane == index) {
      state.taken_before += lane->taken();
      state.lanes[state.current_lane++].reset();
    }
    return state.current_lane < state.lanes.size();
  }
  const double done = lane->fraction_done();
  state.fraction_done =
      done < 0 ? done : (static_cast<double>(index) + std::min(done, 1.0)) / static_cast<double>(state.lanes.size());
  batch->lane = static_cast<int>(index);
  batch->first_index += before;
  if (batch->size() > 0) process(worker, *batch);
  return true;
}

double ReadReader::fraction_done() const { return state_->fraction_done; }

}  // namespace warpseq
