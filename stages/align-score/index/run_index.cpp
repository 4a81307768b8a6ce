#include "libcore/cli/fail.hpp"
#include "libcore/io/input_file.hpp"
#include "stages/align-score/index/index.hpp"
#include "warpseq/align_score.hpp"

namespace warpseq::align_score {
namespace {

/// A GPU holds a byte for each base. Whether a pipe's would fit is not known, so they are no reason to take one.
Workload workload_of(const std::string& reference) {
  const double estimate = estimate_text_bytes({reference});
  const double bases = estimate <= Genome::kMaxBases ? estimate : 0;
  return {
      .cpu_seconds = bases * kIndexSecondsPerBase, .resident_bytes = static_cast<size_t>(bases), .streams_per_gpu = 1};
}

}  // namespace

IndexResult run(const IndexOptions& options) {
  if (options.reference == "-" && options.output.empty())
    fail(Exit::usage, "name the index of standard input with -o.");
  if (Index::is_index(options.reference)) fail(Exit::usage, "{} is an index already.", options.reference);
  Runtime runtime("warpseq-align-score", options.runtime, workload_of(options.reference));
  const std::string path = options.output.empty() ? options.reference + std::string(Index::kExtension) : options.output;
  Outputs outputs({options.reference});
  Genome genome = read_genome(options.reference);
  OutputFile& file = outputs.open(path);

  const uint64_t bases = genome.length();
  IndexWriter writer(runtime, file);
  const Index index = build_index(runtime, std::move(genome), shape_for(bases), 0, &writer);
  index.header().source = fingerprint_of(runtime, options.reference);
  writer.finish(index);
  outputs.commit();
  runtime.log().info(fmt::format("indexed {} bases in {} contig{} into {} in {:.1f} s", with_commas(bases),
                                 with_commas(index.contig_count()), index.contig_count() == 1 ? "" : "s", file.name(),
                                 runtime.log().seconds()));
  return {path, index.contig_count(), bases, index.image().size()};
}

}  // namespace warpseq::align_score
