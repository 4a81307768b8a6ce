#pragma once

#include <atomic>
#include <mutex>
#include <string>

#include "kernels/base/portable.hpp"

namespace warpseq::align_score {

/// A file for what does not fit in memory. It is made when first needed and has no name, so nothing is left behind
/// however the run ends. Any number of threads may use it at once. Every failure throws `Exit::output`.
class SpillFile {
 public:
  struct Piece {
    uint64_t offset = 0, bytes = 0;
  };

  explicit SpillFile(std::string folder) : folder_(std::move(folder)) {}
  ~SpillFile();
  SpillFile(const SpillFile&) = delete;
  SpillFile& operator=(const SpillFile&) = delete;

  Piece append(Span<const std::byte> bytes);
  void read(Piece piece, std::byte* to) const;

 private:
  [[noreturn]] void fail_to(const char* verb) const;

  std::string folder_;
  std::mutex opening_;
  int descriptor_ = -1;
  std::atomic<uint64_t> size_ = 0;
};

}  // namespace warpseq::align_score
