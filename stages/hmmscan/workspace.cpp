#include "stages/hmmscan/workspace.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <memory>
#include <thread>

#include "libcore/cli/fail.hpp"
#include "libcore/io/descriptors.hpp"

namespace warpseq::hmmscan {
namespace {

constexpr size_t kAlignment = 256;

std::shared_ptr<void> map_temporary_file(size_t bytes) {
  const char* chosen = std::getenv("TMPDIR");
  const std::string folder = chosen != nullptr && *chosen != 0 ? chosen : "/tmp";
  const int descriptor = open_nameless_file(folder);
  int error = errno;
  void* memory = MAP_FAILED;
  if (descriptor >= 0) {
    // A full disk would otherwise be a bus error, at the first write to some page.
    error = posix_fallocate(descriptor, 0, static_cast<off_t>(bytes));
    if (error == 0) memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (error == 0) error = errno;
    close(descriptor);
  }
  if (memory == MAP_FAILED) {
    fail(Exit::output,
         "a very long alignment needs a temporary file of {} MB, which cannot be made in {}: {}. Set TMPDIR to a "
         "folder with room.",
         with_commas(divide_up<size_t>(bytes, 1'000'000)), folder, system_message(error));
  }
  return {memory, [bytes](void* mapped) { munmap(mapped, bytes); }};
}

void lend_from_file(size_t bytes, const Borrower& use) {
  const size_t padded = bytes + 2 * kAlignment;
  const std::shared_ptr<void> file = map_temporary_file(padded);
  // A job's scheduler counts mapped pages as its memory, so they are handed back to the system's cache as they come.
  const std::jthread releasing([&](const std::stop_token& done) {
    for (; !done.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(20))) {
      madvise(file.get(), padded, MADV_DONTNEED);
    }
  });
  use(static_cast<std::byte*>(file.get()) + kAlignment);
}

}  // namespace

std::optional<size_t> SharedWorkspace::find_room(size_t bytes) const {
  size_t start = 0;
  for (const auto& [lent_start, lent_end] : loans_) {
    if (start + bytes <= lent_start) break;
    start = lent_end;
  }
  return start + bytes <= capacity_ ? std::optional(start) : std::nullopt;
}

void SharedWorkspace::lend(size_t bytes, const Borrower& use) {
  bytes = round_up(bytes + Buffer::kSlack, kAlignment);
  if (bytes > capacity_) {
    const std::scoped_lock lock(using_file_);
    return lend_from_file(bytes, use);
  }
  std::unique_lock lock(lending_);
  if (buffer_.size() == 0) buffer_ = Buffer(Memory::host, capacity_);
  std::optional<size_t> room;
  while (!(room = find_room(bytes))) returned_.wait(lock);
  const size_t start = *room;
  loans_[start] = start + bytes;
  lock.unlock();

  const std::shared_ptr<std::byte> loan(buffer_.data() + start, [this, start](std::byte*) {
    const std::scoped_lock returning(lending_);
    loans_.erase(start);
    returned_.notify_all();
  });
  use(loan.get());
}

void Workspace::lend(Worker& worker, size_t bytes, const Borrower& use) {
  if (!worker.on_gpu() && bytes > 4 * budget_) return shared_.lend(bytes, use);
  if (bytes > buffer_.size()) {
    // Freeing a GPU's memory stalls all its streams, so the buffer starts at its usual size.
    buffer_ = Buffer();
    buffer_ = worker.make_buffer(std::max(bytes, worker.on_gpu() ? budget_ + budget_ / 16 : 4 * budget_));
  }
  use(buffer_.data());
}

}  // namespace warpseq::hmmscan
