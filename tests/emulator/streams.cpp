#include "tests/emulator/streams.hpp"

#include <pmmintrin.h>

#include <climits>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "tests/emulator/grid.hpp"
#include "tests/emulator/memory.hpp"

struct CUstream_st {
  std::mutex mutex;
  std::vector<std::function<void()>> queued;
};

namespace warpseq::emulator {
namespace {

using Streams = std::map<cudaStream_t, std::shared_ptr<CUstream_st>>;

std::mutex streams_mutex;
Streams& streams = *new Streams;  // Outlives static users of the GPU.

}  // namespace

cudaStream_t create_stream() {
  const auto stream = std::make_shared<CUstream_st>();
  const std::scoped_lock lock(streams_mutex);
  return streams.emplace(stream.get(), stream).first->first;
}

void destroy_stream(cudaStream_t stream) {
  synchronize(stream);
  const std::scoped_lock lock(streams_mutex);
  streams.erase(stream);
}

void queue(cudaStream_t stream, std::function<void()> work) {
  if (stream == nullptr) fail("work was queued on the default stream");
  const std::scoped_lock lock(stream->mutex);
  stream->queued.push_back(std::move(work));
}

void queue_kernel(cudaStream_t stream, const KernelCall& call) {
  if (call.blocks > INT_MAX) fail("a launch has %zu blocks", call.blocks);
  if (call.threads == 0 || call.threads > kMostThreads) fail("a block has %u threads", call.threads);
  if (call.shared_bytes > kMostSharedBytes) fail("a block has %zu bytes of shared memory", call.shared_bytes);
  if (call.argument_bytes > kMostArgumentBytes) fail("a kernel has %zu bytes of arguments", call.argument_bytes);
  const auto* first = static_cast<const std::byte*>(call.arguments);
  queue(stream, [later = call, arguments = std::vector(first, first + call.argument_bytes)]() mutable {
    later.arguments = arguments.data();
    run_grid(later);
  });
}

void synchronize(cudaStream_t stream) {
  const std::scoped_lock lock(stream->mutex);
  if (stream->queued.empty()) return;
  const DeviceAccess access;
  std::thread([stream] {
    // The kernels are built with --ftz=true.
    _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
    _MM_SET_DENORMALS_ZERO_MODE(_MM_DENORMALS_ZERO_ON);
    for (const auto& work : stream->queued) work();
  }).join();
  stream->queued.clear();
}

void drop_queued(cudaStream_t stream) {
  const std::scoped_lock lock(stream->mutex);
  stream->queued.clear();
}

void synchronize_all() {
  std::unique_lock lock(streams_mutex);
  const Streams all = streams;
  lock.unlock();
  for (const auto& [handle, stream] : all) synchronize(handle);
}

}  // namespace warpseq::emulator
