// FASTA as a genome, as proteins for hmmscan and as sequences for pairs, and the splitter below them in small blocks.
// Input: a digit for the kind, and the file.
#include "libcore/io/fasta.hpp"

#include <fmt/core.h>

#include <algorithm>
#include "stages/align-score/index/genome.hpp"
#include "stages/hmmscan/sequences.hpp"
#include "tests/fuzz/harness.hpp"
#include "warpseq/align_score.hpp"

namespace warpseq::fuzz {
namespace {

void try_genome(const std::string& path) {
  const align_score::Genome genome = align_score::read_genome(path);
  require(genome.bases.size() == divide_up(genome.length(), seed::kBasesPerWord), "every base is packed");
  require(std::ranges::none_of(genome.names, [](char letter) { return letter <= ' '; }), "a name is one word");
  int64_t end = 0;
  for (const seed::Stretch& stretch : genome.stretches) {
    require(end <= stretch.begin && stretch.begin < stretch.end, "stretches are in order");
    end = stretch.end;
    require(std::cmp_equal(stretch.contig_begin, genome.contig_begins[stretch.contig]) &&
                std::cmp_less_equal(end, genome.contig_begins[stretch.contig + 1]),
            "a stretch lies in its contig");
  }
}

void check_proteins(const hmmscan::Chunk& chunk, double /*progress*/) {
  for (size_t entry = 0; entry < chunk.size(); ++entry) {
    const hmmscan::Sequence protein = chunk.sequence(entry);
    require(!protein.name.empty() && protein.name.find_first_of(" \t\r\n") == std::string::npos, "a name is one word");
    require(protein.description.find_first_of("\r\n") == std::string::npos, "a description is one line");
    require(std::ranges::all_of(chunk.codes(entry), [](uint8_t code) { return code < hmm::kCodes; }),
            "every residue has a code");
  }
}

void try_proteins(const std::string& path) {
  hmmscan::ChunkMaker chunks(100, 3, check_proteins);
  hmmscan::read_proteins({path}, chunks);
  chunks.flush();
}

void try_pairs(const std::string& queries, std::string_view text) {
  const MemoryFile targets(text);
  align_score::run(align_score::PairsOptions{
      .queries = queries, .targets = targets.path(), .output = kNowhere, .runtime = runtime_options()});
}

/// Each record's name, description and the text of its lines, with its pieces joined. Empty if the lines end in CR.
std::string split(const std::string& path, FastaRules rules, size_t block_bytes) {
  std::string records;
  FastaReader reader(path, rules);
  for (FastaBlock block; reader.start().starts_with('>') && reader.next(block_bytes, block);) {
    for (size_t index = 0; index < block.size(); ++index) {
      const FastaRecord record = block[index];
      if (record.has_lone_returns) return "";
      if (index > 0 || !block.continued) {
        records += fmt::format("\n{} at {}: {} {}\n", block.first_index + index, block.line_of(record.name.data()),
                               record.name, record.description);
      }
      std::ranges::remove_copy(record.lines, std::back_inserter(records), '\n');
    }
  }
  return records;
}

void try_splitter(const std::string& path, bool starts_within_lines, size_t bytes) {
  const std::string whole = split(path, {SIZE_MAX, starts_within_lines}, 1 << 20);
  require(whole.empty() || split(path, {bytes, starts_within_lines}, bytes) == whole,
          "the size of blocks and pieces changes nothing");
}

}  // namespace

void try_input(std::string_view input) {
  enum Kind : uint8_t { genome, proteins, pairs, splitter, hmmer_splitter };
  const unsigned kind = take_choice(input, 5);
  const MemoryFile file(input);
  accepts([&] {
    if (kind == genome) try_genome(file.path());
    if (kind == proteins) try_proteins(file.path());
    if (kind == pairs) try_pairs(file.path(), input);
    if (kind >= splitter) try_splitter(file.path(), kind == hmmer_splitter, 1 + input.size() % 32);
  });
}

}  // namespace warpseq::fuzz
