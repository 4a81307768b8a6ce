#include "libcore/cli/main_function.hpp"
#include "warpseq/align_score.hpp"

int main(int argc, char** argv) {
  constexpr int kGpuQueues = 8;  // as many as search has streams
  return warpseq::run_main("warpseq-align-score", argc, argv, warpseq::align_score::run_command, kGpuQueues);
}
