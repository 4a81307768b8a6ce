#include "tests/emulator/memory.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>

#include "tests/emulator/checks.hpp"
#include "tests/emulator/simt.hpp"

namespace warpseq::emulator {
namespace {

constexpr std::size_t kPageBytes = 4096;
constexpr std::size_t kGuardBytes = std::size_t{64} << 10;
constexpr std::size_t kAlignment = 256;

struct Allocation {
  Space space;
  std::size_t bytes;
  std::span<std::byte> pages;
};

struct Heap {
  std::mutex mutex;
  std::map<const std::byte*, Allocation> allocations;
  std::size_t used_addresses = kGuardBytes;
  std::size_t device_bytes = 0;
  unsigned device_accesses = 0;
};

Heap& heap = *new Heap;  // Outlives static users of the GPU.

std::size_t round_up(std::size_t bytes, std::size_t unit) { return (bytes + unit - 1) / unit * unit; }

void protect(std::span<std::byte> pages, int protection) {
  if (mprotect(pages.data(), pages.size(), protection) != 0) fail("cannot change the protection of memory");
}

void protect_device_memory(int protection) {
  for (const auto& [start, allocation] : heap.allocations) {
    if (allocation.space == Space::device) protect(allocation.pages, protection);
  }
}

std::byte* reserve_addresses() {
  void* start = mmap(nullptr, kReservedBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) fail("cannot reserve addresses for device memory; is 'ulimit -v' set?");
  return static_cast<std::byte*>(start);
}

}  // namespace

std::byte* const reserved_start = reserve_addresses();

std::byte* allocate(Space space, std::size_t bytes) {
  const std::scoped_lock lock(heap.mutex);
  if (space == Space::device) {
    if (bytes > total_device_bytes() - heap.device_bytes) return nullptr;
    heap.device_bytes += bytes;
  }
  const std::span pages(reserved_start + heap.used_addresses, round_up(bytes, kPageBytes));
  heap.used_addresses += pages.size() + kGuardBytes;
  if (heap.used_addresses > kReservedBytes) fail("the reserved addresses are used up");
  protect(pages, PROT_READ | PROT_WRITE);
  if (space == Space::device) {
    madvise(pages.data(), pages.size(), MADV_HUGEPAGE);  // Fewer pages to fill and to protect.
    fill_with_garbage(pages);
  }
  if (space == Space::device && heap.device_accesses == 0) protect(pages, PROT_NONE);
  report_faults();
  std::byte* start = pages.last(round_up(bytes, kAlignment)).data();
  heap.allocations.emplace(start, Allocation{space, bytes, pages});
  return start;
}

void pin(void* start, std::size_t bytes) {
  const std::scoped_lock lock(heap.mutex);
  heap.allocations.emplace(static_cast<std::byte*>(start), Allocation{Space::pinned, bytes, {}});
}

void release(Space space, void* start) {
  const std::scoped_lock lock(heap.mutex);
  const auto found = heap.allocations.find(static_cast<std::byte*>(start));
  if (found == heap.allocations.end() || found->second.space != space) fail("%p is released, but was not held", start);
  if (const Allocation& allocation = found->second; space == Space::device) {
    protect(allocation.pages, PROT_NONE);
    madvise(allocation.pages.data(), allocation.pages.size(), MADV_DONTNEED);
    heap.device_bytes -= allocation.bytes;
  }
  heap.allocations.erase(found);
}

std::optional<Space> space_of(const void* start, std::size_t bytes) {
  const auto* first = static_cast<const std::byte*>(start);
  const std::scoped_lock lock(heap.mutex);
  const auto after = heap.allocations.upper_bound(first);
  if (after == heap.allocations.begin()) return std::nullopt;
  const auto& [base, allocation] = *std::prev(after);
  const auto offset = static_cast<std::size_t>(first - base);
  if (bytes > allocation.bytes || offset > allocation.bytes - bytes) return std::nullopt;
  return allocation.space;
}

std::size_t total_device_bytes() {
  const char* mebibytes = std::getenv("WARPSEQ_EMULATOR_MIB");
  return (mebibytes == nullptr ? 4096 : std::strtoull(mebibytes, nullptr, 10)) << 20;
}

std::size_t free_device_bytes() {
  const std::scoped_lock lock(heap.mutex);
  return total_device_bytes() - heap.device_bytes;
}

void fill_with_garbage(std::span<std::byte> bytes) {
  if (!bytes.empty()) std::memset(bytes.data(), kGarbageByte, bytes.size());
}

DeviceAccess::DeviceAccess() {
  const std::scoped_lock lock(heap.mutex);
  report_faults();
  if (heap.device_accesses++ == 0) protect_device_memory(PROT_READ | PROT_WRITE);
}

DeviceAccess::~DeviceAccess() {
  const std::scoped_lock lock(heap.mutex);
  if (--heap.device_accesses == 0) protect_device_memory(PROT_NONE);
}

}  // namespace warpseq::emulator
