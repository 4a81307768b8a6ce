#include "libcore/runtime/resident.hpp"

namespace warpseq {

Span<const std::byte> ResidentBytes::on(Worker& worker) const {
  if (!worker.on_gpu()) return host_;
  const std::scoped_lock lock(mutex_);
  auto copy = copies_.find(worker.card());
  if (copy == copies_.end()) {
    Buffer buffer = worker.make_buffer(host_.size());
    worker.copy(buffer.as<std::byte>(), host_);
    worker.synchronize();
    copy = copies_.emplace(worker.card(), std::move(buffer)).first;
  }
  return copy->second.as<std::byte>();
}

}  // namespace warpseq
