// The GPU's memory comes from one reserved address range. Each allocation ends at a guard page, and no address is
// used twice.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace warpseq::emulator {

enum class Space : std::uint8_t {
  device,   ///< Inaccessible unless a `DeviceAccess` exists.
  pinned,   ///< Host memory that kernels may use too.
  on_chip,  ///< Stacks, dynamic shared memory and kernel arguments.
};

inline constexpr std::size_t kReservedBytes = std::size_t{1} << 42;

/// The start of the reserved range.
[[gnu::visibility("hidden")]] extern std::byte* const reserved_start;

inline bool is_reserved(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(reserved_start) < kReservedBytes;
}

/// Aligned to 256 bytes. Device memory is full of garbage. Null when the device is full.
std::byte* allocate(Space space, std::size_t bytes);

void pin(void* start, std::size_t bytes);

/// Frees or unpins. Fails unless `start` is the start of a live allocation in `space`.
void release(Space space, void* start);

/// The space of the allocation that holds the whole range, if one does.
std::optional<Space> space_of(const void* start, std::size_t bytes);

std::size_t total_device_bytes();
std::size_t free_device_bytes();
void fill_with_garbage(std::span<std::byte> bytes);

/// Opens device memory for a kernel or copy. Protection is per process, so a stray access by host code is caught
/// only while no stream is at work.
class DeviceAccess {
 public:
  DeviceAccess();
  ~DeviceAccess();
  DeviceAccess(const DeviceAccess&) = delete;
  DeviceAccess& operator=(const DeviceAccess&) = delete;
};

}  // namespace warpseq::emulator
