#include "stages/align-score/output/spill_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "libcore/cli/fail.hpp"

namespace warpseq::align_score {

SpillFile::~SpillFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

SpillFile::Piece SpillFile::append(Span<const std::byte> bytes) {
  if (const std::scoped_lock lock(opening_); descriptor_ < 0) {
    std::string path = folder_ + "/.warpseq-sort-XXXXXX";
    descriptor_ = mkostemp(path.data(), O_CLOEXEC);
    if (descriptor_ < 0) fail_to("make");
    unlink(path.c_str());
  }
  const Piece piece{size_.fetch_add(bytes.size()), bytes.size()};
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t written =
        pwrite(descriptor_, &bytes[done], bytes.size() - done, static_cast<off_t>(piece.offset + done));
    if (written < 0 && errno != EINTR) fail_to("write");
    if (written > 0) done += written;
  }
  return piece;
}

void SpillFile::read(Piece piece, std::byte* to) const {
  for (size_t done = 0; done < piece.bytes;) {
    const ssize_t found = pread(descriptor_, to + done, piece.bytes - done, static_cast<off_t>(piece.offset + done));
    if (found == 0) errno = EIO;
    if (found <= 0 && errno != EINTR) fail_to("read");
    if (found > 0) done += found;
  }
}

void SpillFile::fail_to(const char* verb) const {
  fail(Exit::output, "cannot {} a temporary file in {}: {}. Choose another --tmp-dir.", verb, folder_,
       system_message(errno));
}

}  // namespace warpseq::align_score
