#include <fmt/format.h>

#include <algorithm>

#include "output.hpp"
#include "sequences.hpp"

namespace warpseq::simulate {

void write_pairs(const Common& common, const PairOptions& options) {
  const Alphabet alphabet = options.proteins ? Alphabet::protein() : Alphabet::dna();
  const std::size_t per_chunk = 1 + (std::size_t{1} << 20) / options.length;
  write_chunks(common, {options.queries, options.targets}, options.count / per_chunk + 1,
               [&](std::size_t chunk, std::span<std::string> texts) {
                 const std::size_t end = std::min(options.count, (chunk + 1) * per_chunk);
                 for (std::size_t index = chunk * per_chunk; index < end; ++index) {
                   Random random(common.seed, Purpose::protein, index);
                   const std::string query = alphabet.random_letters(options.length, random);
                   std::string target;
                   append_mutated(target, query, options.mutation, alphabet, random);
                   append_fasta(texts[0], fmt::format("query{}", index + 1), query);
                   append_fasta(texts[1], fmt::format("target{}", index + 1), target);
                 }
               });
}

}  // namespace warpseq::simulate
