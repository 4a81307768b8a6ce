#include "libcore/report/totals.hpp"

#include <algorithm>
#include <functional>

namespace warpseq::report {

Span<uint64_t> Totals::on(Worker& worker, size_t count) {
  if (count == 0) return {};
  Buffer& buffer = buffers_[worker.index()];
  if (buffer.size() < count * sizeof(uint64_t)) {
    Buffer larger = worker.make_buffer(std::max(count * sizeof(uint64_t), 2 * buffer.size()));
    worker.fill_bytes(larger.as<uint64_t>(), 0);
    if (buffer.size() > 0) {
      worker.copy(larger.as<uint64_t>(), buffer.as<uint64_t>());
      worker.synchronize();
    }
    buffer = std::move(larger);
  }
  return buffer.as<uint64_t>().first(count);
}

void Totals::merge_on_host() {
  Buffer& largest = *std::ranges::max_element(buffers_, {}, &Buffer::size);
  const Span<uint64_t> sums = largest.as<uint64_t>();
  for (Buffer& buffer : buffers_) {
    if (&buffer == &largest) continue;
    std::ranges::transform(buffer.as<uint64_t>(), sums, sums.begin(), std::plus());
    buffer = Buffer();
  }
}

std::vector<uint64_t> Totals::sum(size_t count) const {
  std::vector<uint64_t> sums(count);
  runtime_.visit_workers([&](Worker& worker) {
    const Buffer& buffer = buffers_[worker.index()];
    if (buffer.size() == 0) return;
    const Span<const uint64_t> own = worker.download(buffer.as<uint64_t>());
    sums.resize(std::max(sums.size(), own.size()));
    for (size_t index = 0; index < own.size(); ++index) sums[index] += own[index];
  });
  return sums;
}

}  // namespace warpseq::report
