// Indexes a reference and maps reads to it, aligns pairs of sequences, and searches proteins.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "warpseq/error.hpp"
#include "warpseq/runtime_options.hpp"

namespace warpseq::align_score {

struct IndexOptions {
  std::string reference;  ///< FASTA, plain or gzipped
  std::string output;     ///< empty: the reference's name with .wsi added
  RuntimeOptions runtime;
};

struct IndexResult {
  std::string path;
  uint64_t contigs = 0, bases = 0, bytes = 0;
};

/// Builds an index. Throws `Error`; on failure no output exists.
IndexResult run(const IndexOptions& options);

/// bwa mem's scores and seeding thresholds, with its defaults. A gap of k bases costs open + k * extend.
struct Scores {
  int match = 1, mismatch = 4;
  int deletion_open = 6, insertion_open = 6, deletion_extend = 1, insertion_extend = 1;
  int clip_start = 5, clip_end = 5;
  int unpaired = 17;
  int min_score = 30;
  int min_seed_length = 19;
  int max_gap = 100;
  int max_hits = 500;
  int rare_hits = 20;
  double split_factor = 1.5;
};

/// A normal distribution of the distances between mates that face each other.
struct InsertSize {
  double mean = 0, deviation = 0;
  int low = 0, high = 0;  ///< of a proper pair
};

/// The reads of one read group.
struct Lane {
  std::string first, second;  ///< `second` is empty for single or interleaved reads
  std::string read_group;     ///< a whole @RG line; empty: the input's own groups, or one named after the file
};

enum class Format { by_extension, bam, sam, cram };

struct MapOptions {
  std::string reference;  ///< an index, or FASTA
  std::vector<Lane> lanes;
  bool interleaved = false;
  Scores scores;
  std::optional<InsertSize> insert_size;  ///< by default each lane's is measured on its first pairs
  std::string alt_file;                   ///< empty: the reference's name with .alt added, if that exists
  bool ignore_alt = false;
  bool skip_rescue = false;
  bool soft_clip_supplementary = false;

  std::string output;
  Format format = Format::by_extension;
  int compression_level = 4;
  bool sort = false;
  bool mark_duplicates = false;  ///< implies `sort`
  uint64_t memory_bytes = 0;     ///< for sorting; 0: a third of what the job has
  std::string temporary_folder;  ///< empty: the output's, or the system's for a pipe
  std::string unmapped_prefix, json, flagstat;
  RuntimeOptions runtime;
};

struct ContigResult {
  std::string name;
  uint64_t length = 0;
  uint64_t reads = 0;          ///< whose primary record lies here
  uint64_t aligned_bases = 0;  ///< of all records, duplicates too
};

struct LaneResult {
  std::string read_group;
  uint64_t reads = 0;
  std::optional<InsertSize> insert_size;
};

/// Counts are of reads, so a pair counts twice.
struct MapResult {
  std::string device;
  uint64_t reads = 0, bases = 0, paired = 0, mapped = 0, properly_paired = 0, with_mate_mapped = 0, singletons = 0;
  uint64_t mate_on_other_contig = 0, mate_on_other_contig_quality_5 = 0;
  uint64_t supplementary_records = 0, duplicates = 0;
  uint64_t aligned_bases = 0, edits = 0;   ///< of primary records
  std::vector<uint64_t> reads_at_quality;  ///< of mapped reads, from 0 to 60
  std::vector<LaneResult> lanes;
  std::vector<ContigResult> contigs;
};

/// Maps one sample. Throws `Error`; on failure no output exists.
MapResult run(const MapOptions& options);

/// What is not set follows the sequences. A gap of k residues costs open + k * extend.
struct PairScores {
  std::string matrix;                  ///< a name such as BLOSUM62, or a file
  std::optional<int> match, mismatch;  ///< for DNA, in place of a matrix
  std::optional<int> gap_open, gap_extend;
};

enum class Mode {
  local,
  global,
  semiglobal,  ///< what overhangs at either end of either sequence is free
};

struct PairsOptions {
  std::string queries, targets;  ///< FASTA with equal numbers of records
  std::string output = "-";
  Mode mode = Mode::local;
  bool cigar = false;
  PairScores scores;
  RuntimeOptions runtime;
};

struct PairsResult {
  std::string device;
  uint64_t pairs = 0;
};

/// Aligns each query with the target of the same number. Throws `Error`; on failure no output file exists.
PairsResult run(const PairsOptions& options);

struct SearchOptions {
  std::string queries, database;  ///< proteins in FASTA
  std::string output = "-";
  std::string format = "6";  ///< BLAST's -outfmt
  bool exhaustive = false;   ///< no ungapped filter
  bool mask = true;          ///< the queries' stretches of low complexity
  bool composition = true;   ///< adjusts E-values and bit scores
  int top = 500;
  double evalue = 10;
  PairScores scores;
  RuntimeOptions runtime;
};

struct SearchResult {
  std::string device;
  uint64_t queries = 0, targets = 0, residues = 0, hits = 0;
};

/// Finds each query's best local alignments in the database. Throws `Error`; on failure no output file exists.
SearchResult run(const SearchOptions& options);

/// Runs `warpseq-align-score` with these arguments, which lack the program's name.
void run_command(const std::vector<std::string>& arguments);

}  // namespace warpseq::align_score
