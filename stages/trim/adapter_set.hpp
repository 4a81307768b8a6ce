// Turns adapters, in each of the notations that users give them, into the kernels' one form.
#pragma once

#include <string>
#include <vector>

#include "kernels/trim/adapter.hpp"
#include "warpseq/trim.hpp"

namespace warpseq::trim {

/// A run's adapters: those of the first mate, then those of the second. Every `add` throws `Error` for a bad one.
class AdapterSet {
 public:
  struct Label {
    std::string name, sequence;
  };

  /// As fastp matches one: at its first place, with a mismatch for each 8 bases.
  void add_fastp(const Label& label, int min_overlap, bool unless_overlap);
  void add_named(const NamedAdapter& named, const AdapterOptions& options);
  void add_cutadapt(const std::string& notation, Side side, const AdapterOptions& options);

  std::vector<Adapter> adapters;
  std::vector<Label> labels;
  std::vector<std::string> files;  ///< that the notation named

 private:
  Adapter& add(const Label& label, bool adapter_wildcards, bool read_wildcards);
  void add_part(const std::string& name, std::string notation, Side side, bool required, AdapterOptions options);
};

/// The records of a FASTA file. Throws `Error`.
std::vector<AdapterSet::Label> read_adapter_fasta(const std::string& path);

/// In upper case, with T for U, and without spaces.
std::string clean_bases(std::string_view typed);

/// A probe for the first bases of `sequence`.
Probe head_probe(std::string_view sequence, int max_mismatches);

}  // namespace warpseq::trim
