#pragma once

#include <memory>

#include "kernels/base/portable.hpp"

namespace warpseq {

/// Writes to a pipe on a thread of its own. A program that reads both mates in step would otherwise wait for the second
/// while we are stuck in a batch of the first. The thread may outlive this object, until the queue is written.
class PipeWriter {
 public:
  /// Takes the descriptor over.
  explicit PipeWriter(int descriptor);
  ~PipeWriter();
  PipeWriter(const PipeWriter&) = delete;
  PipeWriter& operator=(const PipeWriter&) = delete;

  /// Queues a copy of `bytes`, and closes the pipe after them if they are the `last`. Otherwise it first waits while
  /// the queue is long. Returns the errno of an earlier write that failed, or 0.
  int write(Span<const uint8_t> bytes, bool last);
  /// Waits until the pipe is closed, and returns an errno or 0.
  int wait();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace warpseq
