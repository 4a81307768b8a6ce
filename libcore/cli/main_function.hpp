#pragma once

#include <functional>
#include <string>
#include <vector>

namespace warpseq {

/// Streams that share a hardware queue wait for each other's kernels and copies, but each queue adds to CUDA's start.
enum class GpuQueues { few, usual };

/// An executable's whole `main`. Calls `body` with the arguments after the program's name, turns what it throws into
/// one line on standard error and an exit code, and removes unfinished outputs on a fatal signal.
int run_main(const char* program, int argc, char** argv,
             const std::function<void(const std::vector<std::string>&)>& body, GpuQueues queues = GpuQueues::few);

}  // namespace warpseq
