#include "libcore/runtime/host_queue.hpp"

namespace warpseq {

HostQueue::HostQueue(int threads)
    : runtime_(threads), idle_cores_(threads), server_([this](const std::stop_token& closing) {
        runtime_.run_host_batches([&](Worker& worker) { return run_next(worker, closing); });
      }) {}

void HostQueue::with_core(const std::function<void()>& work) {
  std::packaged_task<void()> task(work);
  std::unique_lock lock(mutex_);
  core_freed_.wait(lock, [&] { return idle_cores_ > 0; });
  --idle_cores_;
  lock.unlock();
  task();
  lock.lock();
  ++idle_cores_;
  core_freed_.notify_one();
  task.get_future().get();
}

bool HostQueue::run_next(Worker& worker, const std::stop_token& closing) {
  std::unique_lock lock(mutex_);
  if (!added_.wait(lock, closing, [&] { return !waiting_.empty(); })) return false;
  std::packaged_task<void(Worker&)> task = std::move(waiting_.front());
  waiting_.pop_front();
  lock.unlock();
  with_core([&] { task(worker); });
  return true;
}

void HostQueue::for_each_during(const std::function<void()>& meanwhile, size_t count,
                                const std::function<void(Worker&, size_t)>& item) {
  std::vector<std::future<void>> results;
  results.reserve(count);
  std::packaged_task<void()> own_part([&] {
    for (size_t index = 0; index < count; ++index) {
      const std::scoped_lock lock(mutex_);
      results.push_back(waiting_.emplace_back([&item, index](Worker& worker) { item(worker, index); }).get_future());
      added_.notify_one();
    }
    meanwhile();
  });
  own_part();
  for (const std::future<void>& result : results) result.wait();
  own_part.get_future().get();
  for (std::future<void>& result : results) result.get();
}

}  // namespace warpseq
