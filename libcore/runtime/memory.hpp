#pragma once

#include <utility>
#include <vector>

#include "kernels/base/portable.hpp"

namespace warpseq {

enum class Memory {
  host,
  pinned,  ///< host memory that a GPU copies at full speed; costly to get, so it comes from a pool
  device,  ///< on the calling thread's GPU
};

/// Owns uninitialised memory. Large host buffers are backed by huge pages where the system allows.
class Buffer {
 public:
  /// Kernels may read this far beyond either end of a buffer, and of anything from an `Arena`.
  static constexpr size_t kSlack = 64;

  Buffer() = default;
  /// Throws `Exit::out_of_memory`.
  Buffer(Memory memory, size_t bytes);
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer other) noexcept {
    swap(other);
    return *this;
  }
  ~Buffer();

  /// Aligned to 256 bytes.
  [[nodiscard]] std::byte* data() const;
  [[nodiscard]] size_t size() const { return size_; }
  template <class T>
  [[nodiscard]] Span<T> as() const {
    return {reinterpret_cast<T*>(data()), size_ / sizeof(T)};
  }

 private:
  void swap(Buffer& other) noexcept {
    std::swap(memory_, other.memory_);
    std::swap(block_, other.block_);
    std::swap(size_, other.size_);
  }

  Memory memory_ = Memory::host;
  Span<std::byte> block_;
  size_t size_ = 0;
};

/// Memory for one batch: handed out piece by piece, taken back all at once, and kept for the next batch.
class Arena {
 public:
  /// How much of each slab is in use.
  using Mark = std::vector<size_t>;

  explicit Arena(Memory memory) : memory_(memory) {}

  /// Uninitialised, and aligned to 256 bytes.
  std::byte* allocate(size_t bytes);
  [[nodiscard]] Mark mark() const { return used_; }
  /// Takes back all that was handed out since `mark`; by default, everything.
  void rewind(const Mark& mark = {});

 private:
  Memory memory_;
  std::vector<Buffer> slabs_;
  Mark used_;
};

}  // namespace warpseq
