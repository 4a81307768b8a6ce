#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "libcore/runtime/memory.hpp"

namespace warpseq::align_score {

/// Keeps bytes for later: in memory while its allowance lasts, and then in a file. That is made when first needed and
/// has no name, so nothing is left behind however the run ends. Any number of threads may use the store at once.
/// Every failure of the file throws `Exit::output`.
class SpillStore {
 public:
  struct Piece {
    std::byte* held = nullptr;  ///< null if the bytes are in the file
    uint64_t offset = 0, bytes = 0;

    [[nodiscard]] Piece part(uint64_t first, uint64_t count) const { return {held, offset + first, count}; }
  };

  SpillStore(uint64_t memory_bytes, std::string folder) : allowance_(memory_bytes), folder_(std::move(folder)) {}
  ~SpillStore();
  SpillStore(const SpillStore&) = delete;
  SpillStore& operator=(const SpillStore&) = delete;

  Piece append(Span<const std::byte> bytes);
  void read(Piece piece, std::byte* to) const;

  [[nodiscard]] const std::string& folder() const { return folder_; }
  /// While nothing is being appended.
  [[nodiscard]] uint64_t file_bytes() const { return file_bytes_; }

 private:
  Piece reserve(size_t bytes);
  [[noreturn]] void fail_to(const char* verb) const;

  uint64_t allowance_;
  std::string folder_;
  std::mutex reserving_;
  std::vector<Buffer> slabs_;
  Span<std::byte> free_;
  int descriptor_ = -1;
  uint64_t file_bytes_ = 0;
};

}  // namespace warpseq::align_score
