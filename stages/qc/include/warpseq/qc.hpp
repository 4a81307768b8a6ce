// Quality control of reads. The options are warpseq-qc's flags, which docs/qc.md explains.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "warpseq/error.hpp"
#include "warpseq/runtime_options.hpp"

namespace warpseq::qc {

struct Options {
  std::vector<std::string> inputs;
  std::string output_folder;  ///< empty for each input's own
  std::string format;         ///< what the inputs must be; empty for anything
  bool extract = false, delete_zip = false;
  bool casava = false, no_filter = false;
  bool no_groups = false, exponential_groups = false;
  int min_length = 0;
  int duplicate_length = 0;
  std::optional<int> kmer_length;              ///< turns the Kmer Content module on
  std::string adapters, contaminants, limits;  ///< files in FastQC's forms
  RuntimeOptions runtime;
};

struct SampleResult {
  std::string name;
  uint64_t reads = 0, bases = 0;
  std::vector<std::string> warnings, failures;  ///< the modules' names
};

struct Result {
  std::vector<SampleResult> samples;
};

/// The options of a command line without the program's name; none if it asked for help. Throws `Error`.
std::optional<Options> parse_options(const std::vector<std::string>& arguments);

/// Writes the reports of every input. Throws `Error`; on failure no output exists.
Result run(const Options& options);

}  // namespace warpseq::qc
