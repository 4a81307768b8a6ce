// Searches proteins, or translated DNA, with profile HMMs, and gives HMMER's answers.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "warpseq/error.hpp"
#include "warpseq/runtime_options.hpp"

namespace warpseq::hmmscan {

/// Which side is the query, by which hits are grouped and E-values are counted.
enum class Mode {
  scan,    ///< each sequence against all profiles
  search,  ///< each profile against all sequences
};

/// Which of a profile's own pairs of score cutoffs replaces all thresholds.
enum class Curated { none, gathering, noise, trusted };

struct Threshold {
  double evalue = 0;
  std::optional<double> bits;  ///< replaces `evalue`
};

/// HMMER's options have HMMER's meanings and defaults. An output with an empty name is not written.
struct Options {
  Mode mode = Mode::scan;
  std::string profiles;
  std::vector<std::string> sequences;  ///< searched as one set
  std::string patterns;                ///< a prosite.dat file, or none

  std::string text, table, domain_table, pfam_table, stockholm, gff, json, counts, orfs, pattern_table;
  bool prefer_accessions = false;
  bool show_alignments = true;
  int text_width = 120;  ///< 0: unlimited

  Threshold report{10, {}}, report_domain{10, {}}, include{0.01, {}}, include_domain{0.01, {}};
  Curated curated = Curated::none;
  bool best_per_region = false;

  double msv_pvalue = 0.02, viterbi_pvalue = 1e-3, forward_pvalue = 1e-5;
  bool bias_filter = true;
  bool null2 = true;
  std::optional<double> search_space, domain_space;
  int seed = 42;  ///< 0: an arbitrary one

  bool translate = false;
  int min_orf = 20;
  int genetic_code = 1;
  int64_t sample_reads = 0;  ///< 0: all

  RuntimeOptions runtime;
};

struct Result {
  uint64_t profiles = 0, nodes = 0;
  uint64_t sequences = 0, residues = 0;  ///< proteins, or open reading frames
  uint64_t reads = 0, sampled_reads = 0;
  uint64_t hits = 0, domains = 0;  ///< those reported
  uint64_t patterns = 0, pattern_matches = 0;
};

/// Throws `Error`; on failure no output exists.
Result run(const Options& options);

}  // namespace warpseq::hmmscan
