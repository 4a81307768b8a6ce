// A small bacterium: its genome, its proteins, profiles of its gene families, and reads of it.

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <iterator>

#include "output.hpp"
#include "sequences.hpp"

namespace warpseq::simulate {
namespace {

constexpr std::array<std::size_t, 4> kFamilyLengths = {45, 90, 160, 270};
constexpr double kConserved = 0.55;  ///< How often a profile's column holds its consensus, beyond chance.

std::string encode(std::string_view protein, Random& random) {
  constexpr std::string_view kGeneticCode = "FFLLSSSSYY**CC*WLLLLPPPPHHQQRRRRIIIMTTTTNNKKSSRRVVVVAAAADDEEGGGG";
  std::string gene;
  for (const char residue : protein) {
    std::size_t codon = 0;
    do codon = random.below(64);
    while (kGeneticCode[codon] != residue);
    gene += {"TCAG"[codon / 16], "TCAG"[codon / 4 % 4], "TCAG"[codon % 4]};
  }
  return gene + "TAA";
}

void append_scores(std::string& out, std::span<const double> probabilities) {
  for (const double probability : probabilities) {
    out += probability == 0 ? "        *" : fmt::format(" {:8.5f}", std::log(1 / probability));
  }
}

void append_row(std::string& out, std::string_view label, std::span<const double> probabilities,
                std::string_view notes = "") {
  out += fmt::format("{:>7} ", label);
  append_scores(out, probabilities);
  out.append(notes) += '\n';
}

/// A profile in HMMER3/f text. Its score statistics are not calibrated: they follow Pfam's trend with length.
void append_profile(std::string& out, std::size_t family, std::string_view consensus) {
  const auto length = static_cast<double>(consensus.size());
  const double location = -2.8 - 1.04 * std::log2(length), slope = std::log(2) + 1.44 / (1.3 * length);
  fmt::format_to(
      std::back_inserter(out),
      "HMMER3/f [warpseq-simulate]\nNAME  Family{0}\nACC   SIM{0:05}.1\nDESC  Simulated family {0}\nLENG  {1}\n"
      "ALPH  amino\nRF    no\nMM    no\nCONS  yes\nCS    no\nMAP   no\n"
      "GA    25.00 25.00;\nTC    25.00 25.00;\nNC    20.00 20.00;\n"
      "STATS LOCAL MSV      {2:8.4f} {5:8.5f}\nSTATS LOCAL VITERBI  {3:8.4f} {5:8.5f}\n"
      "STATS LOCAL FORWARD  {4:8.4f} {5:8.5f}\nHMM     ",
      family + 1, consensus.size(), location, location - 0.7, location + 5.7, slope);
  for (const char residue : kAminoAcids) out += fmt::format("{:>6}   ", residue);
  out += "\n            m->m     m->i     m->d     i->m     i->i     d->m     d->d\n";

  std::array<double, 20> background = kAminoAcidFrequencies;
  for (double& frequency : background) frequency /= 1000;
  append_row(out, "COMPO", background);
  for (std::size_t node = 0; node <= consensus.size(); ++node) {
    if (node > 0) {
      std::array<double, 20> match = background;
      for (double& probability : match) probability *= 1 - kConserved;
      match[kAminoAcids.find(consensus[node - 1])] += kConserved;
      append_row(out, std::to_string(node), match, fmt::format("      - {} - - -", consensus[node - 1]));
    }
    // No delete state precedes the first node or follows the last.
    const double open_delete = node == consensus.size() ? 0 : 0.01;
    const double extend_delete = node == 0 || node == consensus.size() ? 0 : 0.4;
    append_row(out, "", background);
    append_row(out, "",
               std::array{0.99 - open_delete, 0.01, open_delete, 0.55, 0.45, 1 - extend_delete, extend_delete});
  }
  out += "//\n";
}

struct Organism {
  std::string genome, proteins, profiles;
};

Organism make_organism(std::uint64_t seed) {
  Random random(seed, Purpose::example);
  const Alphabet dna = Alphabet::dna(), amino_acids = Alphabet::protein();
  Organism organism;
  std::vector<std::string> families;
  for (const std::size_t length : kFamilyLengths) {
    families.push_back(amino_acids.random_letters(length, random));
    append_profile(organism.profiles, families.size() - 1, families.back());
  }

  std::size_t gene_number = 0;
  for (const auto& [contig, genes] : {std::pair{"chromosome", 80}, std::pair{"plasmid", 20}}) {
    std::string bases;
    for (int i = 0; i < genes; ++i, ++gene_number) {
      std::string name = fmt::format("gene{:03}", gene_number + 1), protein = "M";
      amino_acids.append_random(protein, random.between(20, 300), random);
      // Every fifth gene has a family's domain, and every fifteenth has it twice.
      const std::size_t family = gene_number / 5 % families.size();
      const int domains = gene_number % 15 == 0 ? 2 : gene_number % 5 == 0 ? 1 : 0;
      for (int domain = 0; domain < domains; ++domain) {
        append_mutated(protein, families[family], {0.25, 0.01}, amino_acids, random);
        amino_acids.append_random(protein, random.between(10, 40), random);
      }
      if (domains > 0) name += fmt::format(" Family{}", family + 1);
      append_fasta(organism.proteins, name, protein);

      dna.append_random(bases, random.between(30, 200), random);
      if (random.chance(0.5)) {
        bases += encode(protein, random);
      } else {
        append_reverse_complement(bases, encode(protein, random));
      }
    }
    append_fasta(organism.genome, contig, bases);
  }
  return organism;
}

}  // namespace

void write_example(const Common& common, const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw Failure(Failure::output, "cannot make " + folder.string() + ": " + error.message() + ".");

  const Organism organism = make_organism(common.seed);
  write_chunks(common, {folder / "genome.fa", folder / "proteins.faa", folder / "profiles.hmm", folder / "samples.csv"},
               1, [&](std::size_t, std::span<std::string> texts) {
                 texts[0] = organism.genome;
                 texts[1] = organism.proteins;
                 texts[2] = organism.profiles;
                 texts[3] =
                     "sample,fastq_1,fastq_2,proteins\n"
                     "paired,lane1_1.fq.gz,lane1_2.fq.gz,\n"
                     "paired,lane2_1.fq.gz,lane2_2.fq.gz,\n"
                     "single,single.fq.gz,,\n"
                     "proteome,,,proteins.faa\n";
               });

  Common run = common;
  ReadOptions reads;
  reads.reference = folder / "genome.fa";
  reads.count = 5000;
  for (const std::string name : {"lane1", "lane2", "single"}) {
    const bool paired = name != "single";
    reads.out1 = folder / (name + (paired ? "_1.fq.gz" : ".fq.gz"));
    reads.out2 = paired ? folder / (name + "_2.fq.gz") : "";
    reads.truth = folder / (name + ".truth.tsv");
    reads.platform = paired ? Platform::novaseq : Platform::hiseq;
    run.format = paired ? Format::bgzf : Format::gzip;
    write_reads(run, reads);
    ++run.seed;
    ++reads.lane;
  }
}

}  // namespace warpseq::simulate
