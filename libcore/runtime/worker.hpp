#pragma once

#include <functional>
#include <memory>
#include <type_traits>

#include "kernels/base/stream.hpp"
#include "libcore/runtime/memory.hpp"
#include "libcore/runtime/sequencer.hpp"

namespace warpseq {

class HostQueue;

/// A CPU thread, or a thread with a CUDA stream. "The worker's memory" is the host's or that GPU's. What `alloc`,
/// `staging`, `upload` and `download` return lasts until the batch ends or an enclosing `Scratch` does.
class Worker {
 public:
  static constexpr int kNoCard = -1;

  Worker(int index, int card, Sequencer& sequencer, HostQueue* host = nullptr);
  ~Worker();
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  /// From 0 to the runtime's `worker_count()`, for a stage's own state per worker.
  [[nodiscard]] int index() const { return index_; }
  [[nodiscard]] int card() const { return card_; }
  /// How many threads take the items of `share_with_host`.
  [[nodiscard]] int host_threads() const;
  [[nodiscard]] bool on_gpu() const { return stream_.on_gpu(); }
  [[nodiscard]] Stream stream() const { return stream_; }

  template <class Job>
  void run(const Job& job) {
    launch(stream_, job);
  }

  /// For long work that suits only the host: calls `item` with a CPU worker for 0 to `count` - 1. A GPU's workers share
  /// all the run's threads for that, and a CPU worker does it itself.
  void share_with_host(size_t count, const std::function<void(Worker&, size_t)>& item);

  /// Uninitialised items in the worker's memory.
  template <class T>
  Span<T> alloc(size_t count) {
    return {reinterpret_cast<T*>(arena_.allocate(count * sizeof(T))), count};
  }
  template <class T>
  Span<T> alloc_zeroed(size_t count) {
    const Span<T> items = alloc<T>(count);
    fill_bytes(items, 0);
    return items;
  }
  /// Memory that outlives the batch, such as a worker's running totals. Must not outlive the runtime.
  [[nodiscard]] Buffer make_buffer(size_t bytes) const { return {on_gpu() ? Memory::device : Memory::host, bytes}; }
  /// Uninitialised items on the host, from which `upload` is fastest.
  template <class T>
  Span<T> staging(size_t count) {
    return {reinterpret_cast<T*>((on_gpu() ? pinned_ : arena_).allocate(count * sizeof(T))), count};
  }

  /// `items` in the worker's memory. A CPU worker returns `items` itself, so they must last as long as the result, and
  /// items from `staging` must not change before the next synchronisation.
  template <class T>
  Span<T> upload(Span<T> items) {
    if (!on_gpu()) return items;
    const auto there = alloc<std::remove_const_t<T>>(items.size());
    copy(there, items);
    return there;
  }
  /// `items` on the host, once the next synchronisation is done. A CPU worker returns `items` itself.
  template <class T>
  Span<T> start_download(Span<T> items) {
    if (!on_gpu()) return items;
    const auto here = staging<std::remove_const_t<T>>(items.size());
    copy(here, items);
    return here;
  }
  /// `items` on the host, now.
  template <class T>
  Span<T> download(Span<T> items) {
    const Span<T> here = start_download(items);
    synchronize();
    return here;
  }
  /// One item of the worker's memory, now.
  template <class T>
  std::remove_const_t<T> fetch(T* item) {
    return download(Span<T>(item, 1))[0];
  }

  /// Queues a copy of `from` to the start of `to`. Each may be on the host or in the worker's memory.
  template <class T>
  void copy(Span<T> to, Span<const std::type_identity_t<T>> from) {
    copy_bytes(to.data(), from.data(), from.size_bytes());
  }
  template <class T>
  void fill_bytes(Span<T> items, uint8_t value) {
    fill(items.data(), value, items.size_bytes());
  }
  /// Waits for all that was queued. Throws if any of it failed.
  void synchronize();

  /// Runs `section` after every earlier batch has passed `gate` or ended, and before any later batch passes it.
  /// A batch passes a gate at most once, and all batches pass the gates in the same order.
  template <class Section>
  void in_order(Gate& gate, Section&& section) {
    sequencer_.enter(gate, ticket_);
    std::forward<Section>(section)();
    sequencer_.leave(gate, ticket_);
  }
  /// Throws, to end a long batch early, if an earlier batch has failed.
  void stop_if_cancelled() const { sequencer_.stop_if_cancelled(ticket_); }

  /// Takes back, at the end of its scope, what the worker handed out during it.
  class Scratch {
   public:
    explicit Scratch(Worker& worker) : worker_(worker), arena_(worker.arena_.mark()), pinned_(worker.pinned_.mark()) {}
    ~Scratch() noexcept(false);
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;

    /// Takes nothing back after all.
    void keep() { kept_ = true; }

   private:
    Worker& worker_;
    Arena::Mark arena_, pinned_;
    bool kept_ = false;
  };

 private:
  friend class Runtime;

  void begin_batch(uint64_t ticket);
  void copy_bytes(void* to, const void* from, size_t bytes);
  void fill(void* to, uint8_t value, size_t bytes);

  int index_;
  int card_;
  HostQueue* host_;
  Sequencer& sequencer_;
  uint64_t ticket_ = 0;
  Stream stream_;
  Arena arena_;
  Arena pinned_{Memory::pinned};
};

}  // namespace warpseq
