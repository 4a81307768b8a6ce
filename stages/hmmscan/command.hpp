#pragma once

#include "warpseq/hmmscan.hpp"

namespace warpseq::hmmscan {

inline const char* program_name(Mode mode) { return mode == Mode::scan ? "warpseq-hmmscan" : "warpseq-hmmsearch"; }

/// For a runtime beside the main one: host threads that log nothing.
inline RuntimeOptions host_threads(int threads) { return {.device = Device::cpu, .threads = threads, .quiet = true}; }

/// The whole of either executable.
int run_command(Mode mode, int argc, char** argv);

}  // namespace warpseq::hmmscan
