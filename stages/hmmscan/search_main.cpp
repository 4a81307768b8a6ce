#include "stages/hmmscan/command.hpp"

int main(int argc, char** argv) { return warpseq::hmmscan::run_command(warpseq::hmmscan::Mode::search, argc, argv); }
