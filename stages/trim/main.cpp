#include "libcore/cli/main_function.hpp"
#include "warpseq/trim.hpp"

int main(int argc, char** argv) {
  return warpseq::run_main("warpseq-trim", argc, argv, [](const std::vector<std::string>& arguments) {
    if (const auto options = warpseq::trim::parse_options(arguments)) warpseq::trim::run(*options);
  });
}
