#include "libcore/io/pipe_buffer.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <new>
#include <thread>
#include <vector>

namespace warpseq {
namespace {

constexpr size_t kBlockBytes = size_t{1} << 17;
constexpr size_t kMostReadAhead = size_t{2} << 30;
constexpr std::chrono::milliseconds kStall(200);
using Block = std::array<uint8_t, kBlockBytes>;

/// What all pipes share. Each reads ahead by a multiple of the largest request to any, which usually covers its mate's.
struct Pipes {
  std::mutex mutex;
  std::condition_variable demand_grew;
  size_t read_ahead = size_t{16} << 20;
  int full = 0;  ///< how many have stopped reading because they are that far ahead
};

/// Never destroyed, since a reading thread may still run at exit.
Pipes& pipes() {
  static auto* const all = new Pipes;
  return *all;
}

}  // namespace

struct PipeBuffer::State {
  std::deque<std::unique_ptr<Block>> blocks;
  uint64_t first_block = 0, arrived = 0, demand = 0;
  bool ended = false, abandoned = false;
  int64_t failure = 0;
  std::condition_variable demand_met;

  void pump(const std::function<int64_t(Span<uint8_t>)>& read) {
    std::unique_lock lock(pipes().mutex);
    while (!ended && !abandoned) {
      lock.unlock();
      std::unique_ptr<Block> block(new (std::nothrow) Block);
      const int64_t count = block ? read(*block) : -ENOMEM;
      lock.lock();
      blocks.push_back(std::move(block));
      arrived += std::max<int64_t>(count, 0);
      failure = std::min<int64_t>(count, 0);
      ended = count != kBlockBytes;
      demand_met.notify_all();
      ++pipes().full;
      pipes().demand_grew.wait(lock, [&] { return ended || abandoned || arrived < demand + pipes().read_ahead; });
      --pipes().full;
    }
  }
};

PipeBuffer::PipeBuffer(std::function<int64_t(Span<uint8_t>)> read) : state_(std::make_shared<State>()) {
  std::thread(&State::pump, state_, std::move(read)).detach();
}

PipeBuffer::~PipeBuffer() {
  const std::scoped_lock lock(pipes().mutex);
  state_->abandoned = true;
  pipes().demand_grew.notify_all();
}

int64_t PipeBuffer::wait_for(uint64_t offset, size_t bytes) {
  std::unique_lock lock(pipes().mutex);
  state_->demand = std::max(state_->demand, offset + bytes);
  pipes().read_ahead = std::max(pipes().read_ahead, 3 * bytes);
  pipes().demand_grew.notify_all();
  while (!state_->ended && state_->arrived < offset + bytes) {
    const bool stalled = state_->demand_met.wait_for(lock, kStall) == std::cv_status::timeout;
    // This pipe's writer may be stuck on a full one.
    if (stalled && pipes().full > 0 && pipes().read_ahead < kMostReadAhead) {
      pipes().read_ahead *= 2;
      pipes().demand_grew.notify_all();
    }
  }
  if (state_->failure != 0) return state_->failure;
  return static_cast<int64_t>(std::clamp(state_->arrived, offset, offset + bytes) - offset);
}

void PipeBuffer::copy(uint64_t offset, Span<uint8_t> to) const {
  while (!to.empty()) {
    std::unique_lock lock(pipes().mutex);
    const Block& block = *state_->blocks[offset / kBlockBytes - state_->first_block];
    lock.unlock();
    const size_t count = std::min(to.size(), kBlockBytes - offset % kBlockBytes);
    std::copy_n(&block[offset % kBlockBytes], count, to.begin());
    offset += count;
    to = to.subspan(count);
  }
}

void PipeBuffer::discard_before(uint64_t offset) {
  const std::scoped_lock lock(pipes().mutex);
  for (; state_->first_block < std::min(offset, state_->arrived) / kBlockBytes; ++state_->first_block)
    state_->blocks.pop_front();
}

int relay(std::shared_ptr<PipeBuffer> pipe) {
  // Unlike a pipe, a socket can be written to without SIGPIPE once its reader has gone.
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return -1;
  std::thread([pipe = std::move(pipe), end = ends[1], bytes = std::vector<uint8_t>(kBlockBytes)]() mutable {
    uint64_t offset = 0;
    for (int64_t count = 0; (count = pipe->wait_for(offset, bytes.size())) > 0;) {
      pipe->copy(offset, Span<uint8_t>(bytes).first(count));
      const ssize_t sent = send(end, bytes.data(), count, MSG_NOSIGNAL);
      if (sent < 0 && errno != EINTR) break;
      pipe->discard_before(offset += std::max<ssize_t>(sent, 0));
    }
    close(end);
  }).detach();
  return ends[0];
}

}  // namespace warpseq
