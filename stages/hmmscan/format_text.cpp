// The main text, in HMMER's layout.

#include <algorithm>
#include <array>

#include "stages/hmmscan/command.hpp"
#include "stages/hmmscan/formats.hpp"
#include "stages/hmmscan/words.hpp"

namespace warpseq::hmmscan {
namespace {

std::string_view shown_name(const Label& label, const Options& options) {
  return options.prefer_accessions && !label.accession.empty() ? label.accession : label.name;
}

/// As much of a description as fits beside `taken` columns.
std::string_view fitting(std::string_view description, size_t taken, const Options& options) {
  if (options.text_width == 0) return description;
  return description.substr(0, std::max<int64_t>(32, options.text_width - static_cast<int64_t>(taken)));
}

bool has_reported_hits(const Query& query) {
  return std::ranges::any_of(query.hits, [](const Hit* hit) { return hit->score.reported; });
}

void append_hit_list(std::string& out, const Query& query, const Options& options) {
  const bool scan = query.mode == Mode::scan;
  size_t width = 8;
  for (const Hit* hit : query.hits) width = std::max(width, shown_name(query.target(*hit), options).size());
  print(out,
        "Scores for complete sequence{} (score includes all domains):\n"
        "   --- full sequence ---   --- best 1 domain ---    -#dom-\n"
        "    E-value  score  bias    E-value  score  bias    exp  N  {} Description\n"
        "    ------- ------ -----    ------- ------ -----   ---- --  {} -----------\n",
        scan ? "" : "s", left(scan ? "Model" : "Sequence", width), left("--------", width));
  bool included = true;
  for (const Hit* hit : query.hits) {
    if (!hit->score.reported) continue;
    if (included && !hit->score.included) {
      out += "  ------ inclusion threshold ------\n";
      included = false;
    }
    const Label target = query.target(*hit);
    print(out, "  {}  {}  {:5.1f} {:2}  {}  {}\n", score_columns(hit->score, query.space),
          score_columns(hit->best_domain().score, query.space), hit->expected_domains,
          hit->count_domains(&Score::reported), left(shown_name(target, options), width),
          fitting(target.description, width + 61, options));
  }
  if (!has_reported_hits(query)) out += "\n   [No hits detected that satisfy reporting thresholds]\n";
  out += "\n\n";
}

struct AlignmentLines {
  std::string structure, reference, model, middle, sequence, chances;

  AlignmentLines(const Profile& profile, const Domain& domain)
      : structure(along_columns(profile.structure, domain)),
        reference(along_columns(profile.reference, domain)),
        model(along_columns(profile.consensus, domain)),
        middle(model.size(), ' '),
        sequence(model.size(), '-'),
        chances(model.size(), '.') {
    // Up to this score, single-precision odds are not over 1.
    constexpr float kNeutralScore = 0x1p-24F;
    const hmm::NodeScores* node = &profile.nodes[domain.node_from - 1];
    const uint8_t* code = domain.codes.data();
    for (size_t place = 0; place < model.size(); ++place) {
      const hmm::Column column = domain.columns[place];
      if (column.state == hmm::kDelete) {
        ++node;
        continue;
      }
      const char residue = hmm::kSymbols[*code];
      chances[place] = probability_mark(column);
      sequence[place] = column.state == hmm::kInsert ? lower_case(residue) : residue;
      if (column.state == hmm::kMatch) {
        // These follow no pattern, so a choice by index is far quicker than a branch.
        const std::array marks{' ', '+', model[place], model[place]};
        const bool same = lower_case(residue) == lower_case(model[place]);
        middle[place] = marks[2 * int{same} + int{hmm::match_score(*node++, *code) > kNeutralScore}];
      }
      ++code;
    }
  }

  /// A profile's letter for each column, if it has any.
  static std::string along_columns(std::string_view letters, const Domain& domain) {
    std::string line(letters.empty() ? 0 : domain.columns.size(), '.');
    for (size_t place = 0, node = domain.node_from - 1; place < line.size(); ++place) {
      if (domain.columns[place].state != hmm::kInsert) line[place] = letters[node++];
    }
    return line;
  }
};

void append_alignment(std::string& out, const Hit& hit, const Domain& domain, const Options& options) {
  const AlignmentLines lines(*hit.profile, domain);
  const std::string_view model = shown_name(Label(*hit.profile), options), sequence = hit.sequence.name;
  const size_t name_width = std::max(model.size(), sequence.size());
  const size_t digits = std::to_string(std::max(domain.node_to, domain.to)).size();
  const int64_t room = options.text_width - static_cast<int64_t>(name_width + 2 * digits + 5);
  const size_t width = options.text_width == 0 ? domain.columns.size() : std::max<int64_t>(40, room);
  const std::string indent(name_width + digits + 4, ' ');

  int node = domain.node_from, position = domain.from;
  for (size_t first = 0; first < domain.columns.size(); first += width) {
    const auto part = [&](std::string_view line) { return line.substr(first, width); };
    const auto count_without = [&](int state) {
      const auto columns = Span<const hmm::Column>(domain.columns).subspan(first, part(lines.model).size());
      return static_cast<int>(
          std::ranges::count_if(columns, [&](hmm::Column column) { return column.state != state; }));
    };
    const int nodes = count_without(hmm::kInsert), residues = count_without(hmm::kDelete);
    if (!lines.structure.empty()) print(out, "{}{} CS\n", indent, part(lines.structure));
    if (!lines.reference.empty()) print(out, "{}{} RF\n", indent, part(lines.reference));
    print(out, "  {0} {1:{4}} {2} {3:<{4}}\n", right(model, name_width), node, part(lines.model), node + nodes - 1,
          digits);
    print(out, "{}{}\n", indent, part(lines.middle));
    if (residues > 0) {
      print(out, "  {0} {1:{4}} {2} {3:<{4}}\n", right(sequence, name_width), position, part(lines.sequence),
            position + residues - 1, digits);
    } else {
      print(out, "  {0} {1} {2} {1}\n", right(sequence, name_width), right("-", digits), part(lines.sequence));
    }
    print(out, "{}{} PP\n\n", indent, part(lines.chances));
    node += nodes;
    position += residues;
  }
}

std::string range_columns(int from, int to, int length) {
  return fmt::format("{:7} {:7} {}{}", from, to, from == 1 ? '[' : '.', to == length ? ']' : '.');
}

void append_domains(std::string& out, const Query& query, const Hit& hit, const Options& options) {
  const Label target = query.target(hit);
  const std::string_view name = shown_name(target, options);
  print(out, ">> {}  {}\n", name, fitting(target.description, name.size() + 5, options));
  if (hit.count_domains(&Score::reported) == 0) {
    out += "   [No individual domains that satisfy reporting thresholds (although complete target did)]\n\n";
    return;
  }
  out +=
      "   #    score  bias  c-Evalue  i-Evalue hmmfrom  hmm to    alifrom  ali to    envfrom  env to     acc\n"
      " ---   ------ ----- --------- --------- ------- -------    ------- -------    ------- -------    ----\n";
  int ordinal = 0;
  for (const Domain& domain : hit.domains) {
    const Score& score = domain.score;
    if (!score.reported) continue;
    print(out, " {:3} {} {:6.1f} {:5.1f} {:9.2g} {:9.2g} {} {} {} {:4.2f}\n", ++ordinal, score.included ? '!' : '?',
          score.bits, score.bias, score.evalue(query.domain_space), score.evalue(query.space),
          range_columns(domain.node_from, domain.node_to, hit.profile->length()),
          range_columns(domain.from, domain.to, hit.sequence.length),
          range_columns(domain.envelope_from, domain.envelope_to, hit.sequence.length), domain.accuracy);
  }
  out += '\n';
  if (!options.show_alignments) return;
  out += "  Alignments for each domain:\n";
  ordinal = 0;
  for (const Domain& domain : hit.domains) {
    if (!domain.score.reported) continue;
    print(out, "  == domain {}  score: {:.1f} bits;  conditional E-value: {:.2g}\n", ++ordinal, domain.score.bits,
          domain.score.evalue(query.domain_space));
    append_alignment(out, hit, domain, options);
  }
}

void append_statistics(std::string& out, const Query& query, const Options& options) {
  const bool scan = query.mode == Mode::scan;
  const auto targets = static_cast<double>(query.target_count);
  print(out,
        "Internal pipeline statistics summary:\n-------------------------------------\n"
        "{:29}{:15}  ({} {})\n{:29}{:15}  ({} {})\n",
        scan ? "Query sequence(s):" : "Query model(s):", 1, query.label.length, scan ? "residues searched" : "nodes",
        scan ? "Target model(s):" : "Target sequences:", query.target_count, query.target_length,
        scan ? "nodes" : "residues searched");
  const auto step = [&](const char* label, uint32_t count, double pvalue) {
    print(out, "{:29}{:15}  ({:.6g}); expected {:.1f} ({:.6g})\n", label, count, count / std::max(targets, 1.0),
          std::min(pvalue, 1.0) * targets, std::min(pvalue, 1.0));
  };
  step("Passed MSV filter:", query.passed.msv, options.msv_pvalue);
  step("Passed bias filter:", query.passed.bias, options.msv_pvalue);
  step("Passed Vit filter:", query.passed.viterbi, options.viterbi_pvalue);
  step("Passed Fwd filter:", query.passed.forward, options.forward_pvalue);
  print(out, "Initial search space (Z):    {:15.0f}  [{}]\nDomain search space  (domZ): {:15.0f}  [{}]\n//\n",
        query.space, options.search_space ? "as set by --Z on cmdline" : "actual number of targets", query.domain_space,
        options.domain_space ? "as set by --domZ on cmdline" : "number of targets reported over threshold");
}

void append_alignment_note(std::string& out, const Query& query, const Options& options) {
  int rows = 0;
  for (const Hit* hit : query.hits) rows += hit->count_domains(&Score::included);
  if (rows == 0) {
    out += "# No hits satisfy inclusion thresholds; no alignment saved\n";
  } else {
    print(out, "# Alignment of {} hits satisfying inclusion thresholds saved to: {}\n", rows,
          one_line({options.stockholm}));
  }
}

}  // namespace

std::string text_header(const Options& options) {
  const bool scan = options.mode == Mode::scan;
  const std::string profiles = one_line({options.profiles}), sequences = one_line(options.sequences);
  // Parsers tell from the first line which side is the query.
  return fmt::format("# {1}\n# {2} {3}, in the layout of HMMER 3.4\n{0}\n{4:35}{5}\n{6:35}{7}\n{8:35}{9}\n{0}\n\n",
                     "# - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - -",
                     scan ? "hmmscan :: search sequence(s) against a profile database"
                          : "hmmsearch :: search profile(s) against a sequence database",
                     program_name(options.mode), version(),
                     scan ? "# query sequence file:" : "# query HMM file:", scan ? sequences : profiles,
                     scan ? "# target HMM database:" : "# target sequence database:", scan ? profiles : sequences,
                     "# command line:", or_dash(options.runtime.command_line));
}

void append_text(std::string& out, const Query& query, const Options& options) {
  const bool scan = query.mode == Mode::scan;
  print(out, "Query:       {}  [{}={}]\n", query.label.name, scan ? 'L' : 'M', query.label.length);
  if (!query.label.accession.empty()) print(out, "Accession:   {}\n", query.label.accession);
  if (!query.label.description.empty()) print(out, "Description: {}\n", query.label.description);
  append_hit_list(out, query, options);
  print(out, "Domain annotation for each {}{}:\n", scan ? "model" : "sequence",
        options.show_alignments ? " (and alignments)" : "");
  for (const Hit* hit : query.hits) {
    if (hit->score.reported) append_domains(out, query, *hit, options);
  }
  if (!has_reported_hits(query)) out += "\n   [No targets detected that satisfy reporting thresholds]\n";
  out += "\n\n";
  append_statistics(out, query, options);
  if (!options.stockholm.empty()) append_alignment_note(out, query, options);
}

}  // namespace warpseq::hmmscan
