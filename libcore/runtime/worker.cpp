#include "libcore/runtime/worker.hpp"

#include <cstring>
#include <exception>

#include "libcore/runtime/gpu.hpp"
#include "libcore/runtime/host_queue.hpp"

namespace warpseq {

Worker::Worker(int index, int card, Sequencer& sequencer, HostQueue* host)
    : index_(index),
      card_(card),
      host_(host),
      sequencer_(sequencer),
      stream_(card == kNoCard ? Stream{} : gpu::create_stream(card)),
      arena_(card == kNoCard ? Memory::host : Memory::device) {}

Worker::~Worker() {
  if (on_gpu()) gpu::destroy_stream(stream_);
}

int Worker::host_threads() const { return host_ != nullptr ? host_->threads() : 1; }

void Worker::share_with_host(size_t count, const std::function<void(Worker&, size_t)>& item) {
  const auto run_item = [&](Worker& host, size_t index) {
    stop_if_cancelled();
    const Scratch scratch(host);
    item(host, index);
  };
  if (host_ != nullptr) return host_->for_each_during([] {}, count, run_item);
  for (size_t index = 0; index < count; ++index) run_item(*this, index);
}

void Worker::synchronize() {
  if (on_gpu()) gpu::synchronize(stream_);
}

void Worker::begin_batch(uint64_t ticket) {
  ticket_ = ticket;
  if (on_gpu()) gpu::select(card_);
  arena_.rewind();
  pinned_.rewind();
}

void Worker::copy_bytes(void* to, const void* from, size_t bytes) {
  if (bytes == 0 || to == from) return;
  if (on_gpu()) return gpu::copy(stream_, to, from, bytes);
  std::memcpy(to, from, bytes);
}

void Worker::fill(void* to, uint8_t value, size_t bytes) {
  if (bytes == 0) return;
  if (on_gpu()) return gpu::fill(stream_, to, value, bytes);
  std::memset(to, value, bytes);
}

Worker::Scratch::~Scratch() noexcept(false) {
  if (kept_) return;
  // The stream orders the reuse of device memory, but the host would overwrite staging that a copy still needs.
  if (worker_.pinned_.mark() != pinned_ && std::uncaught_exceptions() == 0) worker_.synchronize();
  worker_.arena_.rewind(arena_);
  worker_.pinned_.rewind(pinned_);
}

}  // namespace warpseq
