#include "libcore/cli/main_function.hpp"
#include "warpseq/align_score.hpp"

int main(int argc, char** argv) {
  return warpseq::run_main("warpseq-align-score", argc, argv, warpseq::align_score::run_command,
                           warpseq::GpuQueues::usual);
}
