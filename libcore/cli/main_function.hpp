#pragma once

#include <functional>
#include <string>
#include <vector>

namespace warpseq {

/// An executable's whole `main`. Calls `body` with the arguments after the program's name, turns what it throws into
/// one line on standard error and an exit code, and removes unfinished outputs on a fatal signal.
///
/// Streams that share one of the `gpu_queues` wait for each other's kernels, but each queue adds to CUDA's start.
int run_main(const char* program, int argc, char** argv,
             const std::function<void(const std::vector<std::string>&)>& body, int gpu_queues = 4);

}  // namespace warpseq
