#include "libcore/runtime/memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>

#include "libcore/cli/fail.hpp"
#include "libcore/runtime/gpu.hpp"

#ifndef __has_feature
#define __has_feature(feature) 0  // NOLINT: GCC has its own macro instead
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
#define WARPSEQ_CHECKS_ADDRESSES
#endif

namespace warpseq {
namespace {

constexpr size_t kAlignment = 256;
constexpr size_t kHugePage = size_t{2} << 20;

// AddressSanitizer sees a slab as one block, so an arena tells it which parts are handed out, and parts them by gaps.
#ifdef WARPSEQ_CHECKS_ADDRESSES
constexpr size_t kGap = kAlignment;
void allow(std::byte* start, size_t bytes) { __asan_unpoison_memory_region(start, bytes); }
void forbid(std::byte* start, size_t bytes) { __asan_poison_memory_region(start, bytes); }
#else
constexpr size_t kGap = 0;
void allow(std::byte*, size_t) {}
void forbid(std::byte*, size_t) {}
#endif

std::byte* hand_out(std::byte* start, size_t bytes) {
  allow(start - Buffer::kSlack, bytes + 2 * Buffer::kSlack);
  return start;
}

Span<std::byte> allocate_on_host(size_t bytes) {
  const size_t alignment = bytes >= kHugePage ? kHugePage : kAlignment;
  bytes = round_up(bytes, alignment);
  void* memory = std::aligned_alloc(alignment, bytes);
  if (memory == nullptr) fail(Exit::out_of_memory, "out of memory: {} more bytes were needed.", with_commas(bytes));
  if (alignment == kHugePage) madvise(memory, bytes, MADV_HUGEPAGE);
  return {static_cast<std::byte*>(memory), bytes};
}

/// Pinning is slow, so a slab that is given back stays pinned for the next taker, up to a limit.
class PinnedPool {
 public:
  Span<std::byte> take(size_t bytes) {
    bytes = round_up(bytes, kHugePage);
    {
      const std::scoped_lock lock(mutex_);
      const auto slab = idle_.lower_bound(bytes);
      if (slab != idle_.end() && slab->first <= 2 * bytes) {
        const Span<std::byte> found(slab->second, slab->first);
        idle_bytes_ -= found.size();
        idle_.erase(slab);
        return found;
      }
    }
    const Span<std::byte> slab = allocate_on_host(bytes);
    // The driver would fault the pages in too, but under a lock that stops every other thread's CUDA calls.
    for (size_t offset = 0; offset < slab.size(); offset += 4096) slab[offset] = std::byte{0};
    try {
      gpu::pin(slab.data(), slab.size());
    } catch (...) {
      std::free(slab.data());
      throw;
    }
    return slab;
  }

  void give_back(Span<std::byte> slab) {
    const std::scoped_lock lock(mutex_);
    if (idle_bytes_ + slab.size() <= kMostIdleBytes) {
      idle_.emplace(slab.size(), slab.data());
      idle_bytes_ += slab.size();
    } else {
      gpu::unpin(slab.data());
      std::free(slab.data());
    }
  }

 private:
  static constexpr size_t kMostIdleBytes = size_t{256} << 20;

  std::mutex mutex_;
  std::multimap<size_t, std::byte*> idle_;
  size_t idle_bytes_ = 0;
};

/// Never destroyed: at exit the CUDA runtime may be gone before it.
PinnedPool& pinned_pool() {
  static auto* const pool = new PinnedPool;
  return *pool;
}

}  // namespace

Buffer::Buffer(Memory memory, size_t bytes) : memory_(memory), size_(bytes) {
  const size_t padded = bytes + 2 * kAlignment;
  switch (memory) {
    case Memory::host:
      block_ = allocate_on_host(padded);
      break;
    case Memory::pinned:
      block_ = pinned_pool().take(padded);
      break;
    case Memory::device:
      block_ = {static_cast<std::byte*>(gpu::allocate(padded)), padded};
      break;
  }
}

Buffer::~Buffer() {
  if (block_.empty()) return;
  switch (memory_) {
    case Memory::host:
      std::free(block_.data());
      break;
    case Memory::pinned:
      pinned_pool().give_back(block_);
      break;
    case Memory::device:
      gpu::release(block_.data());
      break;
  }
}

std::byte* Buffer::data() const { return block_.empty() ? nullptr : block_.data() + kAlignment; }

std::byte* Arena::allocate(size_t bytes) {
  const size_t wanted = std::exchange(bytes, round_up(std::max<size_t>(bytes, 1), kAlignment) + kGap);
  for (size_t slab = 0; slab < slabs_.size(); ++slab) {
    if (slabs_[slab].size() - used_[slab] < bytes) continue;
    return hand_out(slabs_[slab].data() + std::exchange(used_[slab], used_[slab] + bytes), wanted);
  }

  // An idle slab that is a little too small served this request in an earlier batch; it is replaced, not kept.
  size_t slab = 0;
  while (slab < slabs_.size() && (used_[slab] > 0 || slabs_[slab].size() < bytes / 2)) ++slab;
  if (slab == slabs_.size()) {
    slabs_.emplace_back();
    used_.push_back(0);
  }
  const size_t smallest = memory_ == Memory::device ? 16 * kHugePage : kHugePage;
  const size_t growth = std::min(bytes / 4, size_t{128} << 20);
  slabs_[slab] = Buffer();
  slabs_[slab] =
      Buffer(memory_, round_up(std::max(bytes + growth + 2 * kAlignment, smallest), kHugePage) - 2 * kAlignment);
  used_[slab] = bytes;
  forbid(slabs_[slab].data(), slabs_[slab].size());
  return hand_out(slabs_[slab].data(), wanted);
}

void Arena::rewind(const Mark& mark) {
  for (size_t slab = 0; slab < used_.size(); ++slab) {
    const size_t kept = slab < mark.size() ? mark[slab] : 0;
    forbid(slabs_[slab].data() + kept, used_[slab] - kept);
    used_[slab] = kept;
  }
}

}  // namespace warpseq
