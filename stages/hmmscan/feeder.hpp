#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>
#include <optional>
#include <thread>

#include "stages/hmmscan/sequences.hpp"

namespace warpseq::hmmscan {

struct ChunkSize {
  size_t residues = 0, sequences = 0;
};

/// Reads or translates the sequences on a thread of its own, a chunk ahead of the search.
class Feeder {
 public:
  struct Delivery {
    Chunk chunk;
    double progress = 0;  ///< the share of the input up to its end, or a negative number
  };

  Feeder(const Options& options, ChunkSize size, int threads);
  ~Feeder();
  Feeder(const Feeder&) = delete;
  Feeder& operator=(const Feeder&) = delete;

  /// Waits for the next chunk; none after the last. Throws what the reading threw.
  std::optional<Delivery> next();
  /// Valid after the last chunk.
  [[nodiscard]] ReadCounts reads() const { return reads_; }

 private:
  void deliver(Chunk chunk, double progress);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<Delivery> waiting_;
  std::exception_ptr failure_;
  bool ended_ = false, abandoned_ = false;
  ReadCounts reads_;
  std::jthread thread_;
};

}  // namespace warpseq::hmmscan
