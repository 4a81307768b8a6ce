#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "random.hpp"
#include "simulate.hpp"

namespace warpseq::simulate {

struct Sequence {
  std::string name, letters;
};

/// Reads a plain or gzip FASTA file into upper case. Throws `Failure` if it holds no letters.
std::vector<Sequence> read_fasta(const std::string& path);

inline constexpr std::size_t kFastaLine = 60;
void append_lines(std::string& out, std::string_view letters);
void append_fasta(std::string& out, std::string_view name, std::string_view letters);

inline constexpr std::string_view kAminoAcids = "ACDEFGHIKLMNPQRSTVWY";
/// Their frequencies in Swiss-Prot, per thousand.
inline constexpr std::array<double, 20> kAminoAcidFrequencies = {79, 15, 54, 67, 40, 70, 23, 59, 59, 96,
                                                                 24, 41, 48, 40, 54, 68, 54, 67, 11, 31};

/// Letters with their frequencies, to one part in 256.
class Alphabet {
 public:
  static Alphabet dna(double gc = 0.5);
  static Alphabet protein();

  void append_random(std::string& out, std::size_t count, Random& random) const;
  std::string random_letters(std::size_t count, Random& random) const;
  char other_than(char letter, Random& random) const;

 private:
  std::array<char, 256> letters_{};
};

/// From `copy` on, the copy's letters follow the source's from `source` on.
struct Anchor {
  std::size_t copy, source;
};

/// Appends a mutated copy of `source`, and to `anchors`, if given, an entry after each indel.
void append_mutated(std::string& out, std::string_view source, const Mutation& mutation, const Alphabet& alphabet,
                    Random& random, std::vector<Anchor>* anchors = nullptr);

void append_reverse_complement(std::string& out, std::string_view bases);

}  // namespace warpseq::simulate
