#pragma once

#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "libcore/cli/log.hpp"
#include "libcore/runtime/gpu.hpp"
#include "libcore/runtime/worker.hpp"
#include "warpseq/runtime_options.hpp"

namespace warpseq {

class HostQueue;

/// What a stage knows of its run before it starts.
struct Workload {
  /// A rough guess of the time on one CPU core; infinity if unknown. Decides `--device auto`.
  double cpu_seconds = 0;
  /// What must stay on each GPU throughout, such as an index.
  size_t resident_bytes = 0;
  int streams_per_gpu = 4;  ///< fewer on a card with little free memory
  /// A GPU thread's stack, if a kernel needs well over CUDA's 1 KiB. The driver reserves it for every thread that the
  /// card can hold, so it must be taken before the batches are sized.
  size_t stack_bytes = 0;
};

/// The device choice, its workers, and the scheduler that every stage runs its batches on.
class Runtime {
 public:
  /// Returns at once: a GPU starts in the background while the caller opens its inputs. The first call that needs the
  /// choice waits for it, logs it, and throws `Exit::no_gpu` if a GPU was demanded in vain.
  Runtime(const std::string& program, RuntimeOptions options, Workload workload);
  /// For work beside the main runtime's: host threads that log nothing.
  explicit Runtime(int threads);
  ~Runtime();
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;

  bool on_gpu();
  /// A guess at `on_gpu` that does not wait for the GPU to start.
  [[nodiscard]] bool expects_gpu() const;
  /// "cpu" or "gpu", for reports.
  const char* device_name() { return on_gpu() ? "gpu" : "cpu"; }
  /// "GPU (NVIDIA H100 80GB HBM3)" or "CPU (16 threads)".
  std::string describe();
  int worker_count();
  /// The device memory that one GPU worker may use for its batches.
  size_t bytes_per_gpu_worker();
  /// The batch size in bytes: the user's choice, or else the stage's for this back end, lowered until a batch that
  /// needs `expansion` bytes of device memory for each of its own fits.
  size_t batch_bytes(size_t on_cpu, size_t on_gpu, double expansion);
  /// The CPU threads that the job may use.
  [[nodiscard]] int threads() const { return options_.threads; }
  Log& log() { return log_; }
  /// Its threads start at the first call.
  HostQueue& host_queue();

  /// Calls `batch` on all workers, again and again, until it returns false. It takes its input and gives its output in
  /// `Worker::in_order` sections. Rethrows the earliest batch's failure.
  void run_batches(const std::function<bool(Worker&)>& batch);
  /// The same for independent inputs side by side. Each track has gates of its own, and ends by itself.
  void run_tracks(size_t tracks, const std::function<bool(Worker&, size_t track)>& batch);
  /// As `run_batches` on CPU workers, whatever the device; does not wait for a GPU to start.
  void run_host_batches(const std::function<bool(Worker&)>& batch);
  /// Runs items 0 to `count` - 1 as one batch each, in that order at gates.
  void for_each(size_t count, const std::function<void(Worker&, size_t)>& item);
  void for_each_on_host(size_t count, const std::function<void(Worker&, size_t)>& item);
  /// Calls `visit` with each worker in turn on the calling thread, for instance to collect its totals.
  void visit_workers(const std::function<void(Worker&)>& visit);

 private:
  using Workers = std::vector<std::unique_ptr<Worker>>;

  Workers& workers();
  [[nodiscard]] std::string describe_choice() const;
  [[nodiscard]] size_t working_bytes() const;
  void run(Workers& workers, size_t most_workers, size_t tracks, const std::function<bool(Worker&, size_t)>& batch);
  void run_items(Workers& workers, size_t count, const std::function<void(Worker&, size_t)>& item);

  RuntimeOptions options_;
  Workload workload_;
  Log log_;
  Sequencer sequencer_;
  std::shared_future<std::vector<gpu::Card>> starting_;
  std::vector<gpu::Card> cards_;
  std::mutex choosing_, queue_starting_;
  bool chosen_ = false;
  std::unique_ptr<HostQueue> host_queue_;
  Workers host_workers_, gpu_workers_;
};

/// The cores that this process was given: its affinity, capped by its cgroup's quota.
int available_threads();
/// The bytes of host memory that it was given: the machine's, capped by its cgroup's limit.
uint64_t available_memory();

}  // namespace warpseq
