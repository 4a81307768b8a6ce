#include "libcore/io/pipe_writer.hpp"

#include <unistd.h>

#include <cerrno>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

#include "libcore/io/descriptors.hpp"

namespace warpseq {

struct PipeWriter::State {
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<std::vector<uint8_t>> queue;
  size_t queued_bytes = 0;
  bool ending = false, closed = false;
  int failure = 0;

  /// It takes both: a batch may be tiny, or larger than any number of bytes chosen here.
  [[nodiscard]] bool is_long() const { return queue.size() >= 4 && queued_bytes >= size_t{16} << 20; }

  void drain(int descriptor) {
    std::unique_lock lock(mutex);
    while (failure == 0) {
      changed.wait(lock, [&] { return ending || !queue.empty(); });
      if (queue.empty()) break;
      const Span<const uint8_t> bytes = queue.front();
      lock.unlock();
      const int result = write_fully(descriptor, bytes);
      lock.lock();
      failure = result;
      queued_bytes -= bytes.size();
      queue.pop_front();
      changed.notify_all();
    }
    close(descriptor);
    closed = true;
    changed.notify_all();
  }
};

PipeWriter::PipeWriter(int descriptor) : state_(std::make_shared<State>()) {
  std::thread(&State::drain, state_, descriptor).detach();
}

PipeWriter::~PipeWriter() {
  const std::scoped_lock lock(state_->mutex);
  state_->ending = true;
  state_->changed.notify_all();
}

int PipeWriter::write(Span<const uint8_t> bytes, bool last) {
  std::vector<uint8_t> copy(bytes.begin(), bytes.end());
  std::unique_lock lock(state_->mutex);
  state_->changed.wait(lock, [&] { return last || state_->closed || !state_->is_long(); });
  state_->queued_bytes += copy.size();
  state_->queue.push_back(std::move(copy));
  state_->ending = last;
  state_->changed.notify_all();
  return state_->failure;
}

int PipeWriter::wait() {
  std::unique_lock lock(state_->mutex);
  state_->changed.wait(lock, [&] { return state_->closed; });
  return state_->failure;
}

}  // namespace warpseq
