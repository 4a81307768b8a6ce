#include "stages/hmmscan/feeder.hpp"

#include <utility>

namespace warpseq::hmmscan {

Feeder::Feeder(const Options& options, ChunkSize size, int threads) {
  thread_ = std::jthread([this, &options, size, threads] {
    std::exception_ptr failure;
    try {
      ChunkMaker chunks(size.residues, size.sequences,
                        [this](Chunk chunk, double progress) { deliver(std::move(chunk), progress); });
      if (options.translate) {
        reads_ = translate_reads(options, threads, chunks);
      } else {
        read_proteins(options.sequences, chunks);
      }
      chunks.set_progress(1);
      chunks.flush();
    } catch (...) {
      failure = std::current_exception();
    }
    const std::scoped_lock lock(mutex_);
    failure_ = failure;
    ended_ = true;
    changed_.notify_all();
  });
}

Feeder::~Feeder() {
  const std::scoped_lock lock(mutex_);
  abandoned_ = true;
  changed_.notify_all();
}

void Feeder::deliver(Chunk chunk, double progress) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !waiting_ || abandoned_; });
  if (abandoned_) throw Error(Exit::internal, "the search ended before its input did.");
  waiting_ = {std::move(chunk), progress};
  changed_.notify_all();
}

std::optional<Feeder::Delivery> Feeder::next() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return waiting_ || ended_; });
  if (failure_) std::rethrow_exception(failure_);
  changed_.notify_all();
  return std::exchange(waiting_, std::nullopt);
}

}  // namespace warpseq::hmmscan
