#include "libcore/io/descriptors.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

namespace warpseq {

int open_nameless_file(const std::string& folder) {
  std::string path = folder + "/.warpseq-XXXXXX";
  const int descriptor = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor >= 0) unlink(path.c_str());
  return descriptor;
}

int read_fully(int descriptor, Span<uint8_t> bytes, uint64_t offset) {
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t count = pread(descriptor, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    if (count == 0) return ENODATA;
    if (count < 0 && errno != EINTR) return errno;
    if (count > 0) done += count;
  }
  return 0;
}

int write_fully(int descriptor, Span<const uint8_t> bytes, int64_t offset) {
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t written =
        offset < 0 ? write(descriptor, &bytes[done], bytes.size() - done)
                   : pwrite(descriptor, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    if (written < 0 && errno != EINTR) return errno;
    if (written > 0) done += written;
  }
  return 0;
}

}  // namespace warpseq
