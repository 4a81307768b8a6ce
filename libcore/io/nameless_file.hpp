#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

namespace warpseq {

/// The descriptor of a new file in `folder` that has no name, so nothing is left behind however the run ends. The
/// caller closes it. On failure it is -1, and `errno` says why.
inline int open_nameless_file(const std::string& folder) {
  std::string path = folder + "/.warpseq-XXXXXX";
  const int descriptor = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor >= 0) unlink(path.c_str());
  return descriptor;
}

}  // namespace warpseq
