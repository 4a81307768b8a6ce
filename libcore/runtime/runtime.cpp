#include "libcore/runtime/runtime.hpp"

#include <algorithm>
#include <system_error>
#include <thread>

#include "libcore/cli/fail.hpp"
#include "libcore/runtime/host_queue.hpp"

namespace warpseq {
namespace {

/// What a GPU's context and first allocations cost a run.
constexpr double kGpuStartSeconds = 0.5;
/// What a stream needs beside the resident data, however small its batches.
constexpr size_t kLeastWorkingBytes = size_t{256} << 20;

std::vector<gpu::Card> start_cards(int count, Workload workload) {
  std::vector<gpu::Card> cards = gpu::start_cards(count, workload.stack_bytes);
  for (const gpu::Card& card : cards) {
    const size_t needed = workload.resident_bytes + kLeastWorkingBytes;
    if (card.free_bytes >= needed) continue;
    fail(Exit::no_gpu, "the {} has {} MiB of memory free, but this run needs {} MiB. Use --device cpu.", card.name,
         with_commas(card.free_bytes >> 20), with_commas(needed >> 20));
  }
  return cards;
}

}  // namespace

Runtime::Runtime(const std::string& program, RuntimeOptions options, Workload workload)
    : options_(std::move(options)), workload_(workload), log_(program, options_.quiet) {
  if (options_.threads <= 0) options_.threads = available_threads();
  const bool repays_start = workload.cpu_seconds / options_.threads > kGpuStartSeconds;
  if (options_.device == Device::gpu || (options_.device == Device::automatic && repays_start)) {
    starting_ = std::async(std::launch::async, start_cards, std::max(options_.gpus, 1), workload);
  }
  for (int index = 0; index < options_.threads; ++index) {
    host_workers_.push_back(std::make_unique<Worker>(index, Worker::kNoCard, sequencer_));
  }
}

Runtime::Runtime(int threads) : Runtime("", {.device = Device::cpu, .threads = threads, .quiet = true}, {}) {}

Runtime::~Runtime() = default;

HostQueue& Runtime::host_queue() {
  const std::scoped_lock lock(queue_starting_);
  if (!host_queue_) host_queue_ = std::make_unique<HostQueue>(threads());
  return *host_queue_;
}

Runtime::Workers& Runtime::workers() {
  const std::scoped_lock lock(choosing_);
  if (!chosen_) {
    try {
      if (starting_.valid()) cards_ = starting_.get();
    } catch (const Error&) {
      if (options_.device == Device::gpu) throw;
    }
    if (!cards_.empty()) {
      workload_.streams_per_gpu =
          std::min(workload_.streams_per_gpu, static_cast<int>(working_bytes() / kLeastWorkingBytes));
    }
    for (int stream = 0; stream < workload_.streams_per_gpu; ++stream) {
      for (const gpu::Card& card : cards_) {
        gpu_workers_.push_back(
            std::make_unique<Worker>(static_cast<int>(gpu_workers_.size()), card.index, sequencer_, &host_queue()));
      }
    }
    chosen_ = true;
    log_.info(fmt::format("version {}, on the {}", version(), describe_choice()));
  }
  return cards_.empty() ? host_workers_ : gpu_workers_;
}

bool Runtime::on_gpu() { return workers().front()->on_gpu(); }

bool Runtime::expects_gpu() const {
  if (!starting_.valid()) return false;
  // Without a driver the start fails at once.
  if (starting_.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready) return true;
  try {
    return !starting_.get().empty();
  } catch (const Error&) {
    return false;
  }
}

int Runtime::worker_count() { return static_cast<int>(workers().size()); }

std::string Runtime::describe() {
  workers();
  return describe_choice();
}

std::string Runtime::describe_choice() const {
  if (cards_.empty()) return fmt::format("CPU ({} thread{})", threads(), threads() == 1 ? "" : "s");
  if (cards_.size() == 1) return fmt::format("GPU ({})", cards_[0].name);
  return fmt::format("GPU ({} x {})", cards_.size(), cards_[0].name);
}

size_t Runtime::working_bytes() const {
  return std::ranges::min(cards_, {}, &gpu::Card::free_bytes).free_bytes - workload_.resident_bytes;
}

size_t Runtime::bytes_per_gpu_worker() {
  if (!on_gpu()) return 0;
  // The rest is for the arenas' slack and the kernels' stacks.
  return working_bytes() / 3 * 2 / workload_.streams_per_gpu;
}

size_t Runtime::batch_bytes(size_t on_cpu, size_t on_gpu, double expansion) {
  if (options_.batch_kib > 0) return static_cast<size_t>(options_.batch_kib) << 10;
  if (!this->on_gpu()) return on_cpu;
  return std::min(on_gpu, static_cast<size_t>(static_cast<double>(bytes_per_gpu_worker()) / expansion));
}

void Runtime::run(Workers& workers, size_t most_workers, size_t tracks,
                  const std::function<bool(Worker&, size_t)>& batch) {
  sequencer_.start_run(tracks);
  const auto work = [&](Worker& worker) {
    for (std::optional<Sequencer::Turn> turn; (turn = sequencer_.begin(turn));) {
      try {
        worker.begin_batch(turn->ticket);
        const bool more = batch(worker, turn->track);
        worker.synchronize();
        sequencer_.end(turn->ticket, more);
      } catch (...) {
        sequencer_.fail(turn->ticket, std::current_exception());
      }
    }
  };
  {
    std::vector<std::jthread> threads;
    try {
      for (size_t index = 1; index < std::min(workers.size(), most_workers); ++index) {
        threads.emplace_back(work, std::ref(*workers[index]));
      }
    } catch (const std::system_error& error) {
      log_.warn(fmt::format("only {} threads could be started ({}).", threads.size() + 1, error.what()));
    }
    work(*workers.front());
  }
  sequencer_.finish_run();
}

void Runtime::run_items(Workers& workers, size_t count, const std::function<void(Worker&, size_t)>& item) {
  Gate gate;
  size_t next = 0;
  run(workers, count, 1, [&](Worker& worker, size_t) {
    size_t mine = 0;
    worker.in_order(gate, [&] { mine = next++; });
    if (mine < count) item(worker, mine);
    return mine + 1 < count;
  });
}

void Runtime::run_tracks(size_t tracks, const std::function<bool(Worker&, size_t)>& batch) {
  run(workers(), SIZE_MAX, tracks, batch);
}

void Runtime::run_batches(const std::function<bool(Worker&)>& batch) {
  run_tracks(1, [&](Worker& worker, size_t) { return batch(worker); });
}

void Runtime::run_host_batches(const std::function<bool(Worker&)>& batch) {
  run(host_workers_, SIZE_MAX, 1, [&](Worker& worker, size_t) { return batch(worker); });
}

void Runtime::for_each(size_t count, const std::function<void(Worker&, size_t)>& item) {
  run_items(workers(), count, item);
}

void Runtime::for_each_on_host(size_t count, const std::function<void(Worker&, size_t)>& item) {
  run_items(host_workers_, count, item);
}

void Runtime::visit_workers(const std::function<void(Worker&)>& visit) {
  for (const auto& worker : workers()) {
    worker->begin_batch(0);
    visit(*worker);
    worker->synchronize();
  }
}

}  // namespace warpseq
