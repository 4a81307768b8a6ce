// --tblout, --domtblout and --pfamtblout, in HMMER's layout.

#include <fmt/chrono.h>

#include <algorithm>
#include <filesystem>

#include "stages/hmmscan/command.hpp"
#include "stages/hmmscan/formats.hpp"

namespace warpseq::hmmscan {
namespace {

struct Widths {
  size_t target = 20, target_accession = 10, query = 20, query_accession = 10;

  explicit Widths(const Query& of) {
    query = std::max(query, of.label.name.size());
    query_accession = std::max(query_accession, of.label.accession.size());
    for (const Hit* hit : of.hits) {
      target = std::max(target, of.target(*hit).name.size());
      target_accession = std::max(target_accession, of.target(*hit).accession.size());
    }
  }

  [[nodiscard]] size_t total() const { return target + target_accession + query + query_accession; }
};

std::string names(std::string_view name, size_t name_width, std::string_view accession, size_t accession_width) {
  return left(name, name_width) + " " + left(or_dash(accession), accession_width);
}
std::string rules(size_t dashes, size_t name_width, size_t accession_width) {
  return right(std::string(dashes, '-'), name_width) + " " + right("----------", accession_width);
}

}  // namespace

std::string score_columns(const Score& score, double space) {
  return fmt::format("{:9.2g} {:6.1f} {:5.1f}", score.evalue(space), score.bits, score.bias);
}

void append_table_header(std::string& out, const Query& first) {
  const Widths widths(first);
  print(
      out,
      "#{} --- full sequence ---- --- best 1 domain ---- --- domain number estimation ----\n"
      "{} {}   E-value  score  bias   E-value  score  bias   exp reg clu  ov env dom rep inc description of target\n"
      "#{} {} --------- ------ ----- --------- ------ -----   --- --- --- --- --- --- --- --- ---------------------\n",
      left("", widths.total() + 2), names("# target name", widths.target, "accession", widths.target_accession),
      names("query name", widths.query, "accession", widths.query_accession),
      rules(19, widths.target - 1, widths.target_accession), rules(20, widths.query, widths.query_accession));
}

void append_table(std::string& out, const Query& query) {
  const Widths widths(query);
  for (const Hit* hit : query.hits) {
    if (!hit->score.reported) continue;
    const Label target = query.target(*hit);
    print(out, "{} {} {} {} {:5.1f} {:3} {:3} {:3} {:3} {:3} {:3} {:3} {}\n",
          names(target.name, widths.target, target.accession, widths.target_accession),
          names(query.label.name, widths.query, query.label.accession, widths.query_accession),
          score_columns(hit->score, query.space), score_columns(hit->best_domain().score, query.space),
          hit->expected_domains, hit->regions, hit->split_regions, hit->overlaps, hit->envelopes, hit->domains.size(),
          hit->count_domains(&Score::reported), hit->count_domains(&Score::included), or_dash(target.description));
  }
}

void append_domain_table_header(std::string& out, const Query& first) {
  const Widths widths(first);
  print(out,
        "#{} --- full sequence --- -------------- this domain -------------   hmm coord   ali coord   env coord\n"
        "{}  tlen {}  qlen   E-value  score  bias   #  of  c-Evalue  i-Evalue  score  bias  from    to  from    to  "
        "from    to  acc description of target\n"
        "#{} ----- {} ----- --------- ------ ----- --- --- --------- --------- ------ ----- ----- ----- ----- ----- "
        "----- ----- ---- ---------------------\n",
        left("", widths.total() + 15), names("# target name", widths.target, "accession", widths.target_accession),
        names("query name", widths.query, "accession", widths.query_accession),
        rules(19, widths.target - 1, widths.target_accession), rules(20, widths.query, widths.query_accession));
}

void append_domain_table(std::string& out, const Query& query) {
  const Widths widths(query);
  for (const Hit* hit : query.hits) {
    if (!hit->score.reported) continue;
    const Label target = query.target(*hit);
    const std::string start =
        fmt::format("{} {:5} {} {:5} {}", names(target.name, widths.target, target.accession, widths.target_accession),
                    target.length, names(query.label.name, widths.query, query.label.accession, widths.query_accession),
                    query.label.length, score_columns(hit->score, query.space));
    const int reported = hit->count_domains(&Score::reported);
    int ordinal = 0;
    for (const Domain& domain : hit->domains) {
      if (!domain.score.reported) continue;
      print(out, "{} {:3} {:3} {:9.2g} {} {:5} {:5} {:5} {:5} {:5} {:5} {:4.2f} {}\n", start, ++ordinal, reported,
            domain.score.evalue(query.domain_space), score_columns(domain.score, query.space), domain.node_from,
            domain.node_to, domain.from, domain.to, domain.envelope_from, domain.envelope_to, domain.accuracy,
            or_dash(target.description));
    }
  }
}

void append_pfam_table(std::string& out, const Query& query, const Options& options) {
  struct Row {
    Label target;
    const Domain* domain;
    int ordinal;
  };
  std::vector<Row> rows;
  const size_t width = Widths(query).target;
  const std::string rule = "#" + right(std::string(19, '-'), width);
  print(out,
        "# Sequence scores\n# ---------------\n#\n{}    bits   E-value   n   exp  bias    description\n"
        "{} ------ --------- --- ----- -----    ---------------------\n",
        left("# name", width), rule);
  for (const Hit* hit : query.hits) {
    if (!hit->score.reported) continue;
    const Label target = query.target(*hit);
    print(out, "{}  {:6.1f} {:9.2g} {:3} {:5.1f} {:5.1f}    {}\n", left(target.name, width), hit->score.bits,
          hit->score.evalue(query.space), hit->domains.size(), hit->expected_domains, hit->score.bias,
          or_dash(target.description));
    int ordinal = 0;
    for (const Domain& domain : hit->domains) {
      if (domain.score.reported) rows.push_back({target, &domain, ++ordinal});
    }
  }

  std::ranges::stable_sort(rows, [&](const Row& one, const Row& other) {
    if (ranks_higher(one.domain->score, other.domain->score, options)) return true;
    return !ranks_higher(other.domain->score, one.domain->score, options) &&
           std::pair(one.target.name, one.domain->from) < std::pair(other.target.name, other.domain->from);
  });
  print(out,
        "\n# Domain scores\n# -------------\n#\n"
        "{}    bits   E-value   hit  bias env-st env-en ali-st ali-en hmm-st hmm-en     description\n"
        "{} ------ --------- ----- ----- ------ ------ ------ ------ ------ ------      ---------------------\n",
        left("#  name", width), rule);
  for (const auto& [target, domain, ordinal] : rows) {
    print(out, "{}  {:6.1f} {:9.2g} {:5} {:5.1f} {:6} {:6} {:6} {:6} {:6} {:6}     {}\n", left(target.name, width),
          domain->score.bits, domain->score.evalue(query.space), ordinal, domain->score.bias, domain->envelope_from,
          domain->envelope_to, domain->from, domain->to, domain->node_from, domain->node_to,
          or_dash(target.description));
  }
}

std::string table_trailer(const Options& options) {
  const bool scan = options.mode == Mode::scan;
  const std::string profiles = one_line({options.profiles}), sequences = one_line(options.sequences);
  std::error_code no_folder;
  return fmt::format(
      "#\n# Program:         {}\n# Version:         {}\n# Pipeline mode:   {}\n# Query file:      {}\n"
      "# Target file:     {}\n# Option settings: {}\n# Current dir:     {}\n# Date:            {:%a %b %e %T %Y}\n"
      "# [ok]\n",
      program_name(options.mode), version(), scan ? "SCAN" : "SEARCH", scan ? sequences : profiles,
      scan ? profiles : sequences, options.runtime.command_line, one_line({std::filesystem::current_path(no_folder)}),
      fmt::localtime(std::time(nullptr)));
}

std::string one_line(const std::vector<std::string>& texts) {
  std::string line = fmt::to_string(fmt::join(texts, " "));
  std::ranges::replace_if(line, [](unsigned char letter) { return letter < ' '; }, ' ');
  return line;
}

}  // namespace warpseq::hmmscan
