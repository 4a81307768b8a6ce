#include "libcore/cli/main_function.hpp"
#include "warpseq/qc.hpp"

int main(int argc, char** argv) {
  return warpseq::run_main("warpseq-qc", argc, argv, [](const std::vector<std::string>& arguments) {
    if (const auto options = warpseq::qc::parse_options(arguments)) warpseq::qc::run(*options);
  });
}
