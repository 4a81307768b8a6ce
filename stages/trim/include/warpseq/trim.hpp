// Trims and filters reads. The options are warpseq-trim's flags, which docs/trim.md explains; one without a value takes
// its preset's default, or for the second mate, the first mate's.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "warpseq/error.hpp"
#include "warpseq/runtime_options.hpp"

namespace warpseq::trim {

enum class Preset { fastp, metagenome, cutadapt };
enum class OutputFormat { by_name, fastq, fastq_gz, fasta, fasta_gz, bam };
enum class CropMode { trim, softclip, mask, lowercase, none };
enum class UmiLocation { none, index1, index2, read1, read2, per_index, per_read };
enum class FailingMates { any, both, first };

/// An adapter in cutadapt's notation.
struct NotedAdapter {
  enum class Place { back, front, anywhere };

  Place place = Place::back;
  std::string notation;
};

struct MateOptions {
  std::vector<std::string> inputs;  ///< a file for each lane
  std::string output, unpaired_output;
  std::string adapter_sequence = "auto";
  std::vector<NotedAdapter> adapters;  ///< of those that match equally well, the first is cut
  std::optional<int> trim_front, trim_tail, max_length;
  std::vector<std::string> cuts;
  std::string quality_cutoff;
  std::string unwanted_barcodes;
};

struct WindowOptions {
  bool enabled = false;
  std::optional<int> size, quality;
};

/// An adapter of the config file.
struct NamedAdapter {
  std::string name, sequence;
  int min_match_len = 6;
  int mismatch_tolerance = 0;
};

struct FileOptions {
  bool from_stdin = false, to_stdout = false;
  bool interleaved_in = false, interleaved = false;
  bool phred64 = false;
  std::optional<int> quality_base;  ///< 33 also takes reads that look like Phred+64
  int64_t reads_to_process = 0;
  std::string failed_output, merged_output, overlapped_output;
  OutputFormat format = OutputFormat::by_name;
  int compression = 4;
  bool dont_overwrite = false;
  int split = 0, split_digits = 4;
  int64_t split_by_lines = 0;
};

struct AdapterOptions {
  bool disabled = false, detect_for_pairs = false, gap_overlaps = false;
  std::string fasta;
  std::vector<NamedAdapter> named;
  int min_kmer_len = 15, max_seed_dist = 3;
  std::optional<int> overlap_length, overlap_mismatches, overlap_mismatch_percent;
  double error_rate = 0.1;
  int min_overlap = 3, times = 1;
  bool no_indels = false, read_wildcards = false, no_adapter_wildcards = false;
  CropMode crop_mode = CropMode::trim;
};

struct CutOptions {
  WindowOptions front, tail, right;
  int window_size = 4, window_quality = 20;
  int nextseq_quality = 0;
  bool poly_g = false, no_poly_g = false, poly_x = false, poly_a = false, trim_n = false;
  int poly_g_length = 10, poly_x_length = 10;
};

struct FilterOptions {
  bool no_quality_filter = false, no_length_filter = false, low_complexity = false;
  int qualified_quality = 15, complexity_percent = 30;
  std::optional<int> unqualified_percent, n_bases, mean_quality, min_base_quality, min_length, max_length, dimer_length;
  std::optional<double> low_quality_percent, n_percent, max_n, max_expected_errors;
  std::string low_quality_run;
  bool discard_trimmed = false, discard_untrimmed = false;
  FailingMates failing_mates = FailingMates::any;
  int barcode_mismatches = 0;
  bool deduplicate = false;
};

struct NameOptions {
  bool umi = false;
  UmiLocation umi_location = UmiLocation::none;
  int umi_length = 0, umi_skip = 0;
  std::string umi_prefix, umi_delimiter = ":";
  bool fix_mgi = false, mark_trimmed = false;
};

struct ReportOptions {
  std::string json = "fastp.json", html = "fastp.html";  ///< empty for none
  std::string title = "Trimming report";
  bool no_duplication = false, overrepresentation = false, verbose = false;
  int duplication_accuracy = 1, overrepresentation_sampling = 20;
};

struct Options {
  Preset preset = Preset::fastp;
  MateOptions mates[2];
  FileOptions files;
  AdapterOptions adapters;
  CutOptions cuts;
  FilterOptions filters;
  NameOptions names;
  bool correct = false, merge = false, include_unmerged = false;
  ReportOptions report;
  RuntimeOptions runtime;
};

/// Both mates together; a merged pair is one read.
struct Result {
  uint64_t reads_in = 0, bases_in = 0;
  uint64_t reads_out = 0, bases_out = 0;
  uint64_t reads_with_adapter = 0;
};

/// The options of a command line without the program's name; none if it asked for help. Throws `Error`.
std::optional<Options> parse_options(const std::vector<std::string>& arguments);

/// Trims and filters one sample. Throws `Error`; on failure no output exists.
Result run(const Options& options);

}  // namespace warpseq::trim
