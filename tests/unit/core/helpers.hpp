#pragma once

#include <random>
#include <string>
#include <vector>

#include "libcore/io/read_reader.hpp"
#include "tests/unit/support/support.hpp"
#include "warpseq/error.hpp"

namespace warpseq::test {

struct Read {
  std::string header, bases, qualities;
  bool operator==(const Read&) const = default;
};

/// Reads with Illumina-like names, the same for every seed, and lengths from `shortest` to `longest`.
std::vector<Read> random_reads(uint32_t seed, size_t count, size_t shortest, size_t longest);
std::string as_fastq(const std::vector<Read>& reads);

/// Every read in input order, mate after mate.
std::vector<Read> read_all(ReadReader& reader, Runtime& runtime);
std::vector<Read> read_all(const ReadInputs& inputs, const RuntimeOptions& options);
std::vector<Read> reads_of(Worker& worker, const ReadBatch& batch);

/// One gzip member from zlib, which flushes with `flush_mode` after every `flush_bytes`.
struct GzipRecipe {
  int level = 6, strategy = 0, memory_level = 8, flush_mode = 0;
  size_t flush_bytes = SIZE_MAX;
  bool full_header = false;
};
std::string as_gzip(const std::string& text, const GzipRecipe& recipe = {});
std::string as_bgzf(const std::string& text, int level = 6);

/// The message of the error that `action` throws, which must have this exit code.
std::string message_of(Exit code, const std::function<void()>& action);

inline bool contains(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }

}  // namespace warpseq::test
