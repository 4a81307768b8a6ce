#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "output.hpp"
#include "sequences.hpp"

namespace warpseq::simulate {

void write_proteins(const Common& common, const ProteinOptions& options) {
  const Alphabet alphabet = Alphabet::protein();
  const std::vector<Sequence> sources = options.source.empty() ? std::vector<Sequence>() : read_fasta(options.source);
  constexpr std::size_t kPerChunk = 2048;

  write_chunks(
      common, {options.out}, options.count / kPerChunk + 1, [&](std::size_t chunk, std::span<std::string> texts) {
        for (std::size_t index = chunk * kPerChunk; index < std::min(options.count, (chunk + 1) * kPerChunk); ++index) {
          Random random(common.seed, Purpose::protein, index);
          std::string name = fmt::format("protein{}", index + 1), residues;
          if (sources.empty()) {
            // Lengths are log-normal about a median of 290, as in UniProt.
            residues = "M";
            alphabet.append_random(residues, static_cast<std::size_t>(290 * std::exp(0.7 * random.normal())), random);
          } else {
            const Sequence& source = sources[index % sources.size()];
            name += " from " + source.name;
            append_mutated(residues, source.letters, options.mutation, alphabet, random);
          }
          append_fasta(texts[0], name, residues);
        }
      });
}

}  // namespace warpseq::simulate
