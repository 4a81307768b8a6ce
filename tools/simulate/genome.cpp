#include <fmt/format.h>

#include <algorithm>

#include "output.hpp"
#include "sequences.hpp"

namespace warpseq::simulate {
namespace {

/// The ancestors of a genome's repeats, after a mammal's: a short and a long mobile element with very many
/// old copies, rarer families, and long duplications with a few young copies.
class Repeats {
 public:
  Repeats(std::uint64_t seed, const GenomeOptions& options, const Alphabet& alphabet)
      : seed_(seed), alphabet_(alphabet), duplications_(1 + options.length / 3'000'000) {
    Random random(seed, Purpose::family);
    families_.push_back(alphabet.random_letters(280, random) + std::string(20, 'A'));
    families_.push_back(alphabet.random_letters(6000, random));
    while (families_.size() < 200) families_.push_back(alphabet.random_letters(random.between(150, 1500), random));
  }

  std::string make_copy(Random& random) const {
    const double kind = random.uniform();
    double divergence = 0.01 + 0.2 * random.uniform();
    std::string ancestor;
    if (kind < 0.4) {
      ancestor = families_[0];
    } else if (kind < 0.5) {
      ancestor = families_[1].substr(families_[1].size() - std::min(families_[1].size(), 100 + random.gap(0.001)));
    } else if (kind < 0.8) {
      ancestor = families_[random.between(2, families_.size() - 1)];
    } else if (kind < 0.998) {
      const std::string unit = alphabet_.random_letters(1 + random.gap(0.2), random);
      for (const std::size_t length = 20 + random.gap(0.02); ancestor.size() < length;) ancestor += unit;
      divergence /= 4;
    } else {
      Random duplication(seed_, Purpose::family, 1 + random.below(duplications_));
      ancestor = alphabet_.random_letters(duplication.between(2000, 20'000), duplication);
      divergence /= 10;
    }
    std::string copy, reversed;
    append_mutated(copy, ancestor, {divergence, divergence / 10}, alphabet_, random);
    append_reverse_complement(reversed, copy);
    return random.chance(0.5) ? copy : reversed;
  }

 private:
  std::uint64_t seed_;
  const Alphabet& alphabet_;
  std::size_t duplications_;
  std::vector<std::string> families_;
};

}  // namespace

void write_genome(const Common& common, const GenomeOptions& options) {
  if (options.contigs > options.length) throw Failure(Failure::usage, "--contigs is more than --length.");
  const Alphabet alphabet = Alphabet::dna(options.gc);
  const Repeats repeats(common.seed, options, alphabet);
  constexpr std::size_t kChunkBases = kFastaLine << 14;
  const std::size_t chunks_per_contig = (options.length / options.contigs + kChunkBases) / kChunkBases;

  write_chunks(
      common, {options.out}, options.contigs * chunks_per_contig, [&](std::size_t chunk, std::span<std::string> texts) {
        const std::size_t contig = chunk / chunks_per_contig, start = chunk % chunks_per_contig * kChunkBases;
        const std::size_t contig_length = (options.length + options.contigs - 1 - contig) / options.contigs;
        const std::size_t length = std::min(kChunkBases, contig_length - start);
        Random random(common.seed, Purpose::genome, chunk);
        std::string bases;
        while (bases.size() < length) {
          const std::string copy = repeats.make_copy(random);
          const double unique =
              static_cast<double>(copy.size()) * random.exponential() * (1 - options.repeats) / options.repeats;
          alphabet.append_random(bases, static_cast<std::size_t>(std::fmin(unique, static_cast<double>(length))),
                                 random);
          bases += copy;
        }
        bases.resize(length);
        if (start == 0) texts[0] = fmt::format(">chr{}\n", contig + 1);
        append_lines(texts[0], bases);
      });
}

}  // namespace warpseq::simulate
