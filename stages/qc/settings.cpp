#include "stages/qc/settings.hpp"

#include <sstream>

#include "libcore/cli/fail.hpp"
#include "libcore/io/text.hpp"
#include "libcore/io/text_reader.hpp"
#include "libcore/report/kits.hpp"

namespace warpseq::qc {
namespace {

constexpr std::string_view kBlanks = " \t";

/// Calls `take` with each line that is no comment, without blanks at its ends. It returns what is wrong, or null.
template <class Take>
void read_lines(const std::string& path, Take take) {
  TextReader reader(path);
  while (const std::optional<std::string_view> line = reader.next_line()) {
    const size_t begin = line->find_first_not_of(kBlanks);
    if (begin == std::string_view::npos || (*line)[begin] == '#') continue;
    if (const char* fault = take(line->substr(begin, line->find_last_not_of(kBlanks) + 1 - begin))) {
      fail(Exit::bad_input, "{}, line {}: {}, not '{}'.", path, reader.line_number(), fault, excerpt(*line));
    }
  }
}

std::vector<NamedSequence> read_sequences(const std::string& path) {
  std::vector<NamedSequence> sequences;
  read_lines(path, [&](std::string_view line) -> const char* {
    const size_t gap = line.find_last_of(kBlanks);
    std::string bases(line.substr(gap + 1));
    for (char& base : bases) base = static_cast<char>(upper_case(base));
    if (gap == std::string_view::npos || bases.find_first_not_of("ACGT") != std::string::npos) {
      return "a line holds a name, a tab and a sequence of A, C, G and T";
    }
    std::string name(line.substr(0, line.find_last_not_of(kBlanks, gap) + 1));
    std::ranges::replace(name, '\t', ' ');
    sequences.push_back({name, bases});
    return nullptr;
  });
  if (sequences.empty()) fail(Exit::bad_input, "{} holds no sequences.", path);
  return sequences;
}

void read_limits(const std::string& path, Settings& settings) {
  read_lines(path, [&](std::string_view line) -> const char* {
    std::istringstream words{in_lower_case(std::string(line))};
    std::string key, level;
    double value = 0;
    const bool complete = (words >> key >> level >> value) && words.eof();
    const auto limit = settings.limits.find(key);
    if (!complete || limit == settings.limits.end() || (level != "warn" && level != "error" && level != "ignore")) {
      return "a line holds one of FastQC's modules, then warn, error or ignore, then a number";
    }
    if (level == "ignore") limit->second.ignored = value > 0;
    if (level != "ignore") (level == "warn" ? limit->second.warn : limit->second.fail) = value;
    return nullptr;
  });
}

std::unique_ptr<stats::Motifs> make_motifs(const std::vector<NamedSequence>& adapters) {
  using stats::Motifs;
  const auto length_of = [](const NamedSequence& adapter) { return static_cast<int>(adapter.bases.size()); };
  if (adapters.size() > Motifs::kMax || length_of(std::ranges::max(adapters, {}, length_of)) > Motifs::kMaxLength) {
    fail(Exit::usage, "--adapters takes up to {} sequences of up to {} bases.", int{Motifs::kMax},
         int{Motifs::kMaxLength});
  }
  auto motifs = std::make_unique<Motifs>();
  const int shortest = length_of(std::ranges::min(adapters, {}, length_of));
  motifs->word_length = std::min(shortest, 8);
  motifs->stride = shortest - motifs->word_length + 1;
  for (const NamedSequence& adapter : adapters) {
    uint8_t* bases = motifs->bases[motifs->count];
    std::ranges::copy(adapter.bases, bases);
    motifs->lengths[motifs->count++] = length_of(adapter);
    for (int at = 0; at < motifs->stride; ++at)
      motifs->known[Motifs::slot(load_word(bases + at), first_bytes(motifs->word_length))] = 1;
  }
  return motifs;
}

struct Hit {
  int length = 0, mismatches = 0;
};

/// The longest stretch that two sequences share with at most one mismatch inside it.
Hit longest_hit(std::string_view query, std::string_view source) {
  Hit best;
  const int query_length = static_cast<int>(query.size()), source_length = static_cast<int>(source.size());
  for (int shift = -source_length; shift < query_length; ++shift) {
    int run = 0, run_before = 0;
    for (int at = std::max(shift, 0); at < std::min(query_length, source_length + shift); ++at) {
      if (query[at] != source[at - shift]) {
        run_before = std::exchange(run, 0);
        continue;
      }
      const int mismatches = run_before > 0 ? 1 : 0, length = ++run + run_before + mismatches;
      if (length > best.length) best = {length, mismatches};
    }
  }
  return best;
}

}  // namespace

Settings load_settings(const Options& options) {
  Settings settings;
  settings.limits = {{"duplication", {70, 50}},
                     {"kmer", {2, 5, true}},
                     {"n_content", {5, 20}},
                     {"overrepresented", {0.1, 1}},
                     {"quality_base", {}},
                     {"quality_base_lower", {10, 5}},
                     {"quality_base_median", {25, 20}},
                     {"sequence", {10, 20}},
                     {"gc_sequence", {15, 30}},
                     {"quality_sequence", {27, 20}},
                     {"tile", {5, 10}},
                     {"sequence_length", {1, 1}},
                     {"adapter", {5, 10}}};
  if (!options.limits.empty()) read_limits(options.limits, settings);
  if (options.kmer_length) settings.limits.at("kmer").ignored = false;

  if (options.adapters.empty()) {
    settings.adapters = {{"Illumina Universal Adapter", "AGATCGGAAGAG"},
                         {"Illumina Small RNA 3' Adapter", "TGGAATTCTCGG"},
                         {"Illumina Small RNA 5' Adapter", "GATCGTCGGACT"},
                         {"Nextera Transposase Sequence", "CTGTCTCTTATA"},
                         {"SOLID Small RNA Adapter", "CGCCTTGGCCGT"}};
    settings.judged_adapters = settings.adapters.size();
    settings.adapters.insert(settings.adapters.end(), {{"MGI", "AAGTCGGAGGCC"},
                                                       {"MGI read 2", "AAGTCGGATCGT"},
                                                       {"Element", "ATGTCGGAAGGT"},
                                                       {"PolyA", "AAAAAAAAAAAA"},
                                                       {"PolyG", "GGGGGGGGGGGG"}});
  } else {
    settings.adapters = read_sequences(options.adapters);
    settings.judged_adapters = settings.adapters.size();
  }
  settings.motifs = make_motifs(settings.adapters);

  if (!options.contaminants.empty()) {
    settings.contaminants = read_sequences(options.contaminants);
    return settings;
  }
  for (const report::LibraryKit& kit : report::kLibraryKits) {
    for (int mate = 0; mate < 2; ++mate) {
      settings.contaminants.push_back(
          {fmt::format("{} adapter {}", kit.name, mate + 1), std::string(kit.adapters[mate])});
    }
  }
  settings.contaminants.insert(settings.contaminants.end(), {{"Illumina P5 primer", "AATGATACGGCGACCACCGAGATCTACAC"},
                                                             {"Illumina P7 primer", "CAAGCAGAAGACGGCATACGAGAT"},
                                                             {"Poly-A or poly-T", std::string(30, 'A')},
                                                             {"Poly-G or poly-C", std::string(30, 'G')}});
  return settings;
}

std::string possible_source(const std::string& bases, const std::vector<NamedSequence>& contaminants) {
  constexpr int kLongEnough = 21, kShortestWhole = 8;
  std::string source = "No Hit";
  int longest = 0;
  for (const NamedSequence& contaminant : contaminants) {
    std::string opposite(contaminant.bases.rbegin(), contaminant.bases.rend());
    for (char& base : opposite) base = static_cast<char>(complement(base));
    for (const Hit hit : {longest_hit(bases, contaminant.bases), longest_hit(bases, opposite)}) {
      const bool whole =
          hit.mismatches == 0 && hit.length >= kShortestWhole && static_cast<size_t>(hit.length) == bases.size();
      if (hit.length <= longest || (hit.length < kLongEnough && !whole)) continue;
      longest = hit.length;
      source = fmt::format("{} ({}% over {}bp)", contaminant.name, 100 * (hit.length - hit.mismatches) / hit.length,
                           hit.length);
    }
  }
  return source;
}

}  // namespace warpseq::qc
