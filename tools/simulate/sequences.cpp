#include "sequences.hpp"

#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>
#include <numeric>
#include <span>

namespace warpseq::simulate {
namespace {

std::array<char, 256> by_frequency(std::string_view letters, std::span<const double> weights) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  std::array<char, 256> table{};
  std::size_t letter = 0;
  double reached = weights[0];
  for (std::size_t slot = 0; slot < table.size(); ++slot) {
    while ((static_cast<double>(slot) + 0.5) / 256 * total > reached) reached += weights[++letter];
    table[slot] = letters[letter];
  }
  return table;
}

std::string read_text(const std::string& path) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rb"), gzclose);
  if (!file) throw Failure(Failure::no_input, "cannot open " + path + ": " + std::strerror(errno) + ".");
  std::string text, piece(1 << 20, '\0');
  for (int size = 0; (size = gzread(file.get(), piece.data(), static_cast<unsigned>(piece.size()))) > 0;) {
    text.append(piece, 0, static_cast<std::size_t>(size));
  }
  int status = Z_OK;
  const char* cause = gzerror(file.get(), &status);
  if (status != Z_OK) throw Failure(Failure::bad_input, std::string(cause) + ".");
  return text;
}

}  // namespace

std::vector<Sequence> read_fasta(const std::string& path) {
  const std::string text = read_text(path);
  std::vector<Sequence> sequences;
  for (std::string_view rest = text; !rest.empty();) {
    std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(rest.size(), line.size() + 1));
    line = line.substr(0, line.find_last_not_of(" \t\r*") + 1);
    if (line.starts_with('>')) {
      sequences.push_back({std::string(line.substr(1, line.find_first_of(" \t") - 1)), {}});
    } else if (!sequences.empty()) {
      sequences.back().letters += line;
    } else if (!line.empty()) {
      throw Failure(Failure::bad_input, path + " is not FASTA: it does not start with '>'.");
    }
  }
  std::erase_if(sequences, [](const Sequence& sequence) { return sequence.letters.empty(); });
  if (sequences.empty()) throw Failure(Failure::bad_input, path + " holds no sequence.");
  for (Sequence& sequence : sequences) {
    for (char& letter : sequence.letters) letter = letter >= 'a' ? static_cast<char>(letter - 'a' + 'A') : letter;
  }
  return sequences;
}

void append_lines(std::string& out, std::string_view letters) {
  for (std::size_t start = 0; start < letters.size(); start += kFastaLine) {
    out.append(letters.substr(start, kFastaLine)) += '\n';
  }
}

void append_fasta(std::string& out, std::string_view name, std::string_view letters) {
  out.append(">").append(name) += '\n';
  append_lines(out, letters);
}

Alphabet Alphabet::dna(double gc) {
  Alphabet alphabet;
  alphabet.letters_ = by_frequency("ACGT", std::array{1 - gc, gc, gc, 1 - gc});
  return alphabet;
}

Alphabet Alphabet::protein() {
  Alphabet alphabet;
  alphabet.letters_ = by_frequency(kAminoAcids, kAminoAcidFrequencies);
  return alphabet;
}

void Alphabet::append_random(std::string& out, std::size_t count, Random& random) const {
  std::uint64_t bits = 0;
  for (std::size_t i = 0; i < count; ++i, bits >>= 8) {
    if (i % 8 == 0) bits = random.bits();
    out += letters_[bits & 0xff];
  }
}

std::string Alphabet::random_letters(std::size_t count, Random& random) const {
  std::string letters;
  append_random(letters, count, random);
  return letters;
}

char Alphabet::other_than(char letter, Random& random) const {
  while (true) {
    const char other = letters_[random.bits() & 0xff];
    if (other != letter) return other;
  }
}

void append_mutated(std::string& out, std::string_view source, const Mutation& mutation, const Alphabet& alphabet,
                    Random& random, std::vector<Anchor>* anchors) {
  const double rate = mutation.substitutions + mutation.indels;
  const std::size_t start = out.size();
  for (std::size_t position = 0; position < source.size();) {
    const std::string_view unchanged = source.substr(position, random.gap(rate));
    out += unchanged;
    position += unchanged.size();
    if (position == source.size()) break;
    if (random.chance(mutation.substitutions / rate)) {
      out += alphabet.other_than(source[position++], random);
      continue;
    }
    // An indel has a kept letter on both sides, so the copy's ends are the source's ends.
    out += source[position++];
    const std::size_t length = 1 + random.gap(0.6);
    if (position + length >= source.size()) continue;
    if (random.chance(0.5)) {
      alphabet.append_random(out, length, random);
    } else {
      position += length;
    }
    if (anchors != nullptr) anchors->push_back({out.size() - start, position});
  }
}

void append_reverse_complement(std::string& out, std::string_view bases) {
  const std::size_t start = out.size();
  out.resize(start + bases.size());
  std::transform(bases.rbegin(), bases.rend(), out.data() + start, [](char base) {
    // Of the four letters, only C and G have bit 1 set. They differ by 4, and A and T by 21.
    return static_cast<char>(base == 'N' ? base : base ^ ((base & 2) != 0 ? 4 : 21));
  });
}

}  // namespace warpseq::simulate
