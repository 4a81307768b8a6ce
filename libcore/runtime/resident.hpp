#pragma once

#include <map>
#include <mutex>

#include "libcore/runtime/worker.hpp"

namespace warpseq {

/// Read-only data that every batch needs, copied once to each GPU that asks for it.
class ResidentBytes {
 public:
  /// `host` must outlive this.
  explicit ResidentBytes(Span<const std::byte> host) : host_(host) {}
  Span<const std::byte> on(Worker& worker) const;

 private:
  Span<const std::byte> host_;
  mutable std::mutex mutex_;
  mutable std::map<int, Buffer> copies_;
};

template <class T>
class Resident {
 public:
  /// `host` must outlive this.
  explicit Resident(Span<const T> host) : bytes_(std::as_bytes(host)) {}

  /// The items in the worker's memory. Safe to call from all workers at once.
  Span<const T> on(Worker& worker) const {
    const Span<const std::byte> bytes = bytes_.on(worker);
    return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
  }

 private:
  ResidentBytes bytes_;
};

}  // namespace warpseq
