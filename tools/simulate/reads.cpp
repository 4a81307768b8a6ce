#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>

#include "instrument.hpp"
#include "output.hpp"
#include "sequences.hpp"

namespace warpseq::simulate {
namespace {

/// What a read runs into past its insert, by adapter and mate: adapter, barcode, flow-cell primer.
constexpr std::string_view kReadThrough[2][2] = {
    {"AGATCGGAAGAGCACACGTCTGAACTCCAGTCACGATCCTAGATCTCGTATGCCGTCTTCTGCTTGAAAAAAAA",
     "AGATCGGAAGAGCGTCGTGTAGGGAAAGAGTGTTCAGAGCCGTGTAGATCTCGGTGGTCGCCGTATCATTAAAAAAAA"},
    {"CTGTCTCTTATACACATCTCCGAGCCCACGAGACGATCCTAGATCTCGTATGCCGTCTTCTGCTTGAAAAAAAA",
     "CTGTCTCTTATACACATCTGACGCTGCCGACGATCAGAGCCGTGTAGATCTCGGTGGTCGCCGTATCATTAAAAAAAA"}};

/// A molecule of the library: a stretch of the reference, with the donor's differences.
struct Fragment {
  const Sequence* contig = nullptr;
  std::size_t start = 0, span = 0;
  bool reverse = false;  ///< The first mate reads the reverse strand.
  std::string bases;     ///< On the forward strand.
  std::vector<Anchor> anchors;

  /// The one-based place of the leftmost base of a read from this strand.
  std::size_t place(bool reverse_strand, std::size_t read_length) const {
    const std::size_t offset = reverse_strand ? bases.size() - std::min(bases.size(), read_length) : 0;
    Anchor before{0, 0};
    for (const Anchor& anchor : anchors) {
      if (anchor.copy > offset) return start + 1 + std::min(before.source + offset - before.copy, anchor.source);
      before = anchor;
    }
    return start + 1 + before.source + offset - before.copy;
  }
};

class Library {
 public:
  Library(std::uint64_t seed, const ReadOptions& options)
      : seed_(seed), options_(options), contigs_(read_fasta(options.reference)) {
    for (Sequence& contig : contigs_) {
      for (char& base : contig.letters) base = base == 'A' || base == 'C' || base == 'G' || base == 'T' ? base : 'N';
      ends_.push_back((ends_.empty() ? 0 : ends_.back()) + contig.letters.size());
    }
  }

  void make_fragment(std::size_t index, Fragment& fragment) const {
    // A duplicate is an earlier read's molecule, which may itself be a duplicate.
    for (Random draw(seed_, Purpose::duplicate, index); index > 0 && draw.chance(options_.duplicates);) {
      index = draw.below(index);
      draw = Random(seed_, Purpose::duplicate, index);
    }
    Random random(seed_, Purpose::fragment, index);
    const std::string_view source = choose_stretch(fragment, random);
    fragment.reverse = random.chance(0.5);
    fragment.bases.clear();
    fragment.anchors.clear();
    append_mutated(fragment.bases, source, options_.mutation, alphabet_, random, &fragment.anchors);
  }

 private:
  std::size_t choose_length(Random& random) const {
    constexpr double kShortest = 20, kLongReadSpread = 0.8;
    const double deviate = random.normal();
    const double length =
        options_.platform == Platform::nanopore
            ? static_cast<double>(options_.length) * std::exp(kLongReadSpread * (deviate - kLongReadSpread / 2))
            : options_.insert_mean + options_.insert_deviation * deviate;
    return static_cast<std::size_t>(std::max(length + 0.5, kShortest));
  }

  std::string_view choose_stretch(Fragment& fragment, Random& random) const {
    for (int attempt = 0; attempt < 10'000; ++attempt) {
      const auto end = std::ranges::upper_bound(ends_, random.below(ends_.back()));
      fragment.contig = &contigs_[static_cast<std::size_t>(end - ends_.begin())];
      const std::string_view letters = fragment.contig->letters;
      fragment.span = std::min(choose_length(random), letters.size());
      fragment.start = random.below(letters.size() - fragment.span + 1);
      const std::string_view stretch = letters.substr(fragment.start, fragment.span);
      if (stretch.find('N') == std::string_view::npos) return stretch;
    }
    throw Failure(Failure::bad_input,
                  options_.reference + " has too few stretches of A, C, G and T as long as an insert.");
  }

  std::uint64_t seed_;
  const ReadOptions& options_;
  std::vector<Sequence> contigs_;
  std::vector<std::size_t> ends_;
  Alphabet alphabet_ = Alphabet::dna();
};

/// Appends a record's last three lines.
void append_read(std::string& out, const ReadOptions& options, const Instrument& instrument, const Fragment& fragment,
                 int mate, Random& random) {
  const std::string_view bases = fragment.bases;
  const std::size_t length = options.platform == Platform::nanopore ? bases.size() : options.length;
  const std::size_t insert = std::min(length, bases.size());
  const std::size_t start = out.size();
  if (fragment.reverse == (mate == 1)) {
    append_reverse_complement(out, bases.substr(bases.size() - insert));
  } else {
    out += bases.substr(0, insert);
  }
  out += kReadThrough[static_cast<int>(options.adapter)][mate - 1].substr(0, length - insert);
  // A dark cluster reads as G on two-colour instruments, and mostly as A on the others.
  const bool two_colours = options.platform == Platform::novaseq;
  if (two_colours && random.chance(options.poly_g))
    out.resize(std::min(out.size(), start + random.between(length / 4, length)));
  out.resize(start + length, two_colours ? 'G' : 'A');
  out.append("\n+\n").append(length + 1, '\n');
  instrument.call_bases({&out[start], length}, {&out[start + length + 3], length}, mate, random);
}

void append_truth(std::string& out, std::string_view header, const ReadOptions& options, const Fragment& fragment) {
  const std::size_t length = options.platform == Platform::nanopore ? fragment.bases.size() : options.length;
  fmt::format_to(std::back_inserter(out), "{}\t{}\t{}\t{}\t{}\t{}\n", header.substr(0, header.find(' ')),
                 fragment.contig->name, fragment.reverse ? '-' : '+', fragment.place(fragment.reverse, length),
                 fragment.place(!fragment.reverse, length), fragment.bases.size());
}

}  // namespace

void write_reads(const Common& common, const ReadOptions& options) {
  const int mates = options.out2.empty() ? 1 : 2;
  const Library library(common.seed, options);
  const Instrument instrument(common.seed, options);
  std::vector<std::string> paths{options.out1, options.out2, options.truth};
  std::erase(paths, "");

  const std::size_t per_chunk = 1 + (std::size_t{1} << 20) / (options.length + 32);
  write_chunks(common, paths, options.count / per_chunk + 1, [&](std::size_t chunk, std::span<std::string> texts) {
    if (chunk == 0 && !options.truth.empty())
      texts.back() = "name\tcontig\tstrand\tposition1\tposition2\tinsert_size\n";
    Fragment fragment;
    for (std::size_t index = chunk * per_chunk; index < std::min(options.count, (chunk + 1) * per_chunk); ++index) {
      library.make_fragment(index, fragment);
      Random random(common.seed, Purpose::sequencing, index);
      for (int mate = 1; mate <= mates; ++mate) {
        std::string& out = texts[static_cast<std::size_t>(mate - 1)];
        out += '@';
        const std::size_t header = out.size();
        instrument.append_header(out, index, mate);
        if (mate == 1 && !options.truth.empty())
          append_truth(texts.back(), std::string_view(out).substr(header), options, fragment);
        out += '\n';
        append_read(out, options, instrument, fragment, mate, random);
      }
    }
  });
}

}  // namespace warpseq::simulate
