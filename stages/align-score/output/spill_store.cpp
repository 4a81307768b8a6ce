#include "stages/align-score/output/spill_store.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "libcore/cli/fail.hpp"
#include "libcore/io/descriptors.hpp"

namespace warpseq::align_score {

SpillStore::~SpillStore() {
  if (descriptor_ >= 0) close(descriptor_);
}

SpillStore::Piece SpillStore::reserve(size_t bytes) {
  constexpr uint64_t kSlabBytes = uint64_t{256} << 20;
  const std::scoped_lock lock(reserving_);
  if (free_.size() < bytes && bytes <= allowance_) {
    free_ = slabs_.emplace_back(Memory::host, std::clamp<uint64_t>(kSlabBytes, bytes, allowance_)).as<std::byte>();
    allowance_ -= free_.size();
  }
  if (bytes <= free_.size()) return {std::exchange(free_, free_.subspan(bytes)).data(), 0, bytes};
  if (descriptor_ < 0) {
    descriptor_ = open_nameless_file(folder_);
    if (descriptor_ < 0) fail_to("make");
  }
  return {nullptr, std::exchange(file_bytes_, file_bytes_ + bytes), bytes};
}

SpillStore::Piece SpillStore::append(Span<const std::byte> bytes) {
  const Piece piece = reserve(bytes.size());
  if (piece.held != nullptr) {
    std::memcpy(piece.held, bytes.data(), bytes.size());
    return piece;
  }
  errno = write_fully(descriptor_, {reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()},
                      static_cast<int64_t>(piece.offset));
  if (errno != 0) fail_to("write");
  return piece;
}

void SpillStore::read(Piece piece, std::byte* to) const {
  if (piece.held != nullptr) {
    std::memcpy(to, piece.held + piece.offset, piece.bytes);
    return;
  }
  errno = read_fully(descriptor_, {reinterpret_cast<uint8_t*>(to), piece.bytes}, piece.offset);
  if (errno != 0) fail_to("read");
}

void SpillStore::fail_to(const char* verb) const {
  fail(Exit::output, "cannot {} a temporary file in {}: {}. Choose another --tmp-dir.", verb, folder_,
       system_message(errno));
}

}  // namespace warpseq::align_score
