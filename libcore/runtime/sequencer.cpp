#include "libcore/runtime/sequencer.hpp"

#include <algorithm>
#include <utility>

namespace warpseq {
namespace {

/// Unwinds a batch after an earlier one failed. It never leaves the scheduler, where the earlier failure wins.
struct Cancelled : std::exception {};

}  // namespace

std::optional<uint64_t> Sequencer::begin(size_t most_busy) {
  std::unique_lock lock(mutex_);
  may_begin_.wait(lock, [&] { return ended_ || running_.size() - waiting_ < most_busy; });
  if (ended_) return std::nullopt;
  running_.emplace_back().ticket = next_ticket_;
  return next_ticket_++;
}

void Sequencer::end(uint64_t ticket, bool more) {
  const std::scoped_lock lock(mutex_);
  running_.remove_if([&](const Batch& batch) { return batch.ticket == ticket; });
  ended_ = ended_ || !more;
  // Otherwise the worker that has just finished takes the next batch itself.
  if (ended_) may_begin_.notify_all();
  wake_waiters();
}

void Sequencer::fail(uint64_t ticket, std::exception_ptr failure) {
  {
    const std::scoped_lock lock(mutex_);
    if (ticket < failed_ticket_) {
      failed_ticket_ = ticket;
      failure_ = std::move(failure);
    }
  }
  end(ticket, false);
}

void Sequencer::finish_run() {
  ended_ = false;
  failed_ticket_ = kNever;
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Sequencer::enter(const Gate& gate, uint64_t ticket) {
  std::unique_lock lock(mutex_);
  const auto batch = std::ranges::find(running_, ticket, &Batch::ticket);
  if (batch == running_.end()) return;  // Outside a run, one thread visits the workers in turn.
  const auto may_go_on = [&] { return ticket > failed_ticket_ || may_enter(gate, ticket); };
  if (!may_go_on()) {
    batch->awaited = &gate;
    ++waiting_;
    may_begin_.notify_one();
    batch->wake.wait(lock, may_go_on);
    --waiting_;
    batch->awaited = nullptr;
  }
  if (ticket > failed_ticket_) throw Cancelled();
}

void Sequencer::leave(Gate& gate, uint64_t ticket) {
  const std::scoped_lock lock(mutex_);
  if (running_.empty()) return;
  gate.next_ticket_ = ticket + 1;
  wake_waiters();
}

void Sequencer::stop_if_cancelled(uint64_t ticket) {
  const std::scoped_lock lock(mutex_);
  if (ticket > failed_ticket_) throw Cancelled();
}

bool Sequencer::may_enter(const Gate& gate, uint64_t ticket) const {
  return std::ranges::none_of(
      running_, [&](const Batch& batch) { return batch.ticket >= gate.next_ticket_ && batch.ticket < ticket; });
}

void Sequencer::wake_waiters() {
  for (Batch& batch : running_) {
    if (batch.awaited != nullptr && (batch.ticket > failed_ticket_ || may_enter(*batch.awaited, batch.ticket))) {
      batch.wake.notify_one();
    }
  }
}

}  // namespace warpseq
