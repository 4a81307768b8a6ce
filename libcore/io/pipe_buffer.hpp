#pragma once

#include <functional>
#include <memory>

#include "kernels/base/portable.hpp"

namespace warpseq {

/// A pipe's bytes, kept until they are discarded so that batches can read them as they do a file's.
///
/// A thread reads ahead. That also keeps a program that writes both mates in turn from blocking on one pipe while we
/// wait for the other. The thread may outlive this object, until its read returns.
class PipeBuffer {
 public:
  /// `read` fills its span unless the pipe ends first, and returns the count, or a negated errno.
  explicit PipeBuffer(std::function<int64_t(Span<uint8_t>)> read);
  ~PipeBuffer();
  PipeBuffer(const PipeBuffer&) = delete;
  PipeBuffer& operator=(const PipeBuffer&) = delete;

  /// Waits for a range, and returns how much of it there is before the pipe's end, or a negated errno.
  int64_t wait_for(uint64_t offset, size_t bytes);
  /// Copies a range that has arrived and has not been discarded.
  void copy(uint64_t offset, Span<uint8_t> to) const;
  void discard_before(uint64_t offset);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// A descriptor that gives the pipe's bytes in order, for a library that reads by itself; or -1, with `errno` set.
int relay(std::shared_ptr<PipeBuffer> pipe);

}  // namespace warpseq
