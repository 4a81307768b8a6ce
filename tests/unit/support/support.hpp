// What all unit tests share. Without a GPU the tests run on the CPU alone and say so; with WARPSEQ_REQUIRE_GPU set,
// that is a failure.
#pragma once

#include <doctest/doctest.h>

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "libcore/runtime/runtime.hpp"

namespace warpseq::test {

/// The CPU, and the GPU if there is one.
const std::vector<Device>& devices();
RuntimeOptions quiet_options(Device device, int threads = 2, int batch_kib = 0);
/// Calls `check` with a worker of each back end.
void on_each_back_end(const std::function<void(Worker&)>& check);

/// A file under WARPSEQ_CORPUS. Without the corpus it returns none, and reports the test as skipped.
std::optional<std::string> corpus_file(const std::string& relative_path);

/// A folder that is removed with all in it.
class TempFolder {
 public:
  TempFolder();
  ~TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;

  [[nodiscard]] std::string path(const std::string& name = "") const { return folder_ / name; }
  /// Makes a file and returns its path.
  std::string write(const std::string& name, const std::string& content) const;

 private:
  std::filesystem::path folder_;
};

std::string read_file(const std::string& path);

/// A copy in the worker's memory, on either back end.
template <class T>
Span<T> to_worker(Worker& worker, const std::vector<T>& items) {
  const Span<T> there = worker.alloc<T>(items.size());
  worker.copy(there, items);
  worker.synchronize();
  return there;
}

template <class T>
std::vector<std::remove_const_t<T>> to_host(Worker& worker, Span<T> items) {
  const Span<T> here = worker.download(items);
  return {here.begin(), here.end()};
}

}  // namespace warpseq::test
