#pragma once

#include <functional>
#include <string>
#include <vector>

namespace warpseq {

/// An executable's whole `main`. Calls `body` with the arguments after the program's name, turns what it throws into
/// one line on standard error and an exit code, and removes unfinished outputs on a fatal signal.
int run_main(const char* program, int argc, char** argv,
             const std::function<void(const std::vector<std::string>&)>& body);

}  // namespace warpseq
