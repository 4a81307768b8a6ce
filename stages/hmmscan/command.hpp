#pragma once

#include "warpseq/hmmscan.hpp"

namespace warpseq::hmmscan {

inline const char* program_name(Mode mode) { return mode == Mode::scan ? "warpseq-hmmscan" : "warpseq-hmmsearch"; }

/// The whole of either executable.
int run_command(Mode mode, int argc, char** argv);

}  // namespace warpseq::hmmscan
