#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <stdexcept>
#include <string>

namespace warpseq::simulate {

/// A fault that the user can mend, with the exit code that the stages give it.
struct Failure : std::runtime_error {
  enum Code { usage = 64, bad_input = 65, no_input = 66, output = 74 };
  Failure(Code exit_code, const std::string& message) : std::runtime_error(message), code(exit_code) {}
  Code code;
};

enum class Format { by_extension, plain, bgzf, gzip };
enum class Platform { novaseq, hiseq, nanopore };
enum class Adapter { truseq, nextera };

/// What every command takes. Outputs depend on all of it but `threads`.
struct Common {
  std::uint64_t seed = 1;
  unsigned threads = 1;
  Format format = Format::by_extension;
  int level = 1;
};

/// How a copy differs from its source, per letter.
struct Mutation {
  double substitutions = 0;
  double indels = 0;
};

struct ReadOptions {
  std::string reference, out1, out2, truth;
  std::size_t count = 100'000;
  std::size_t length = 150;
  double insert_mean = 320;
  double insert_deviation = 90;
  Mutation mutation{0.001, 0.0001};
  double error_scale = 1;
  double poly_g = 0.005;
  double duplicates = 0.02;
  unsigned lane = 1;
  Platform platform = Platform::novaseq;
  Adapter adapter = Adapter::truseq;
};

struct GenomeOptions {
  std::string out;
  std::size_t length = 1'000'000;
  std::size_t contigs = 1;
  double gc = 0.41;
  double repeats = 0.3;
};

struct ProteinOptions {
  std::string source, out;
  std::size_t count = 1000;
  Mutation mutation{0.3, 0.01};
};

struct PairOptions {
  std::string queries, targets;
  std::size_t count = 1000;
  std::size_t length = 150;
  bool proteins = false;
  Mutation mutation{0.05, 0.01};
};

/// Each writes its files, or throws `Failure`.
void write_reads(const Common& common, const ReadOptions& options);
void write_genome(const Common& common, const GenomeOptions& options);
void write_proteins(const Common& common, const ProteinOptions& options);
void write_pairs(const Common& common, const PairOptions& options);
void write_example(const Common& common, const std::filesystem::path& folder);

}  // namespace warpseq::simulate
