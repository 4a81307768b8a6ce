#include "libcore/runtime/sequencer.hpp"

#include <algorithm>
#include <utility>

namespace warpseq {
namespace {

/// Unwinds a batch after an earlier one failed. It never leaves the scheduler, where the earlier failure wins.
struct Cancelled : std::exception {};

}  // namespace

void Sequencer::start_run(size_t tracks) {
  tracks_.assign(tracks, {});
  open_tracks_ = tracks;
}

std::optional<Sequencer::Turn> Sequencer::begin(std::optional<Turn> before) {
  const std::scoped_lock lock(mutex_);
  if (failure_ || open_tracks_ == 0) return std::nullopt;
  size_t track = before ? before->track : 0;
  const auto load = [&](size_t index) { return std::pair(tracks_[index].ended, tracks_[index].running); };
  for (size_t other = 0; other < tracks_.size(); ++other) {
    if (load(other) < load(track)) track = other;
  }
  ++tracks_[track].running;
  return running_.emplace_back().turn = {next_ticket_++, track};
}

void Sequencer::end(uint64_t ticket, bool more) {
  const std::scoped_lock lock(mutex_);
  const auto batch = find(ticket);
  Track& track = tracks_[batch->turn.track];
  running_.erase(batch);
  --track.running;
  if (!more && !std::exchange(track.ended, true)) --open_tracks_;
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
  failed_ticket_ = kNever;
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Sequencer::enter(const Gate& gate, uint64_t ticket) {
  std::unique_lock lock(mutex_);
  const auto batch = find(ticket);
  if (batch == running_.end()) return;  // Outside a run, one thread visits the workers in turn.
  batch->awaited = &gate;
  batch->wake.wait(lock, [&] { return may_go_on(gate, batch->turn); });
  batch->awaited = nullptr;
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

std::list<Sequencer::Batch>::iterator Sequencer::find(uint64_t ticket) {
  return std::ranges::find(running_, ticket, [](const Batch& batch) { return batch.turn.ticket; });
}

bool Sequencer::may_go_on(const Gate& gate, Turn turn) const {
  const auto comes_first = [&](const Batch& other) {
    return other.turn.track == turn.track && other.turn.ticket >= gate.next_ticket_ && other.turn.ticket < turn.ticket;
  };
  return turn.ticket > failed_ticket_ || std::ranges::none_of(running_, comes_first);
}

void Sequencer::wake_waiters() {
  for (Batch& batch : running_) {
    if (batch.awaited != nullptr && may_go_on(*batch.awaited, batch.turn)) batch.wake.notify_one();
  }
}

}  // namespace warpseq
