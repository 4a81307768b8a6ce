#pragma once

#include <stdexcept>
#include <string>

namespace warpseq {

/// Why a run failed; also the exit code of the executables.
enum class Exit {
  usage = 64,          ///< a wrong option or config
  bad_input = 65,      ///< the message names the file, the record and the cause
  no_input = 66,       ///< an input is missing or unreadable
  no_gpu = 69,         ///< a GPU was asked for and none is usable, or the data cannot fit it
  internal = 70,       ///< our fault
  output = 74,         ///< an output could not be written
  out_of_memory = 75,  ///< on the host or the device, or the device was lost; worth a retry
};

/// What every stage's `run` throws. The message is one sentence for the user.
class Error : public std::runtime_error {
 public:
  Error(Exit code, const std::string& message) : std::runtime_error(message), code_(code) {}
  [[nodiscard]] Exit code() const { return code_; }

 private:
  Exit code_;
};

}  // namespace warpseq
