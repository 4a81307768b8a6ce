// The adapters, contaminants and limits that a run judges by.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "kernels/stats/survey.hpp"
#include "warpseq/qc.hpp"

namespace warpseq::qc {

struct NamedSequence {
  std::string name, bases;
};

struct Limit {
  double warn = 0, fail = 0;
  bool ignored = false;
};

struct Settings {
  std::vector<NamedSequence> adapters;
  size_t judged_adapters = 0;  ///< the first ones; the rest are only shown
  std::unique_ptr<stats::Motifs> motifs;
  std::vector<NamedSequence> contaminants;
  std::map<std::string, Limit, std::less<>> limits;
};

/// Throws `Error` for a bad file.
Settings load_settings(const Options& options);

/// The contaminant that `bases` matches furthest, in FastQC's words, or "No Hit".
std::string possible_source(const std::string& bases, const std::vector<NamedSequence>& contaminants);

}  // namespace warpseq::qc
