#include <warpseq/trim.hpp>

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  warpseq::trim::Options options;
  options.mates[0].inputs = {argv[1]};
  options.mates[0].output = argv[2];
  options.report.json = options.report.html = "";
  return warpseq::trim::run(options).reads_out > 0 ? 0 : 1;
}
