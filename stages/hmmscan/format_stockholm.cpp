// A profile's included domains as one multiple alignment, in HMMER's Stockholm layout.

#include <algorithm>

#include "stages/hmmscan/formats.hpp"
#include "stages/hmmscan/words.hpp"

namespace warpseq::hmmscan {
namespace {

struct Row {
  const Hit* hit;
  const Domain* domain;
  std::string name, residues, chances;
};

/// Calls `visit(node, columns, codes)` for each match or delete column and for each run of inserts. A run belongs to
/// the node before it; nodes count from 0.
template <class Visit>
void for_each_run(const Domain& domain, Visit visit) {
  int node = domain.node_from - 2;
  const uint8_t* codes = domain.codes.data();
  for (auto column = domain.columns.begin(), end = column; column != domain.columns.end(); column = end) {
    const bool inserted = column->state == hmm::kInsert;
    for (++end; inserted && end->state == hmm::kInsert;) ++end;
    visit(inserted ? node : ++node, Span<const hmm::Column>(column, end), codes);
    if (column->state != hmm::kDelete) codes += end - column;
  }
}

/// Fills the rows' text, and returns the lines for their mean probability and for the match columns.
std::pair<std::string, std::string> lay_out(std::vector<Row>& rows, int nodes) {
  std::vector<size_t> inserts(nodes), place{0};
  for (const Row& row : rows) {
    for_each_run(*row.domain, [&](int node, Span<const hmm::Column> run, const uint8_t*) {
      if (run[0].state == hmm::kInsert) inserts[node] = std::max(inserts[node], run.size());
    });
  }
  for (const size_t count : inserts) place.push_back(place.back() + 1 + count);
  const std::string dots(place.back(), '.');
  std::string gaps = dots, reference = dots, means = dots;
  for (int node = 0; node < nodes; ++node) gaps[place[node]] = '-', reference[place[node]] = 'x';

  std::vector<double> sums(nodes), counts(nodes);
  for (Row& row : rows) {
    row.residues = gaps;
    row.chances = dots;
    for_each_run(*row.domain, [&](int node, Span<const hmm::Column> run, const uint8_t* codes) {
      if (run[0].state == hmm::kMatch) {
        row.residues[place[node]] = hmm::kSymbols[codes[0]];
        row.chances[place[node]] = probability_mark(run[0]);
        sums[node] += run[0].tenths == 0 ? 0.01F : static_cast<float>(run[0].tenths / 10.0);
        ++counts[node];
      }
      for (size_t index = 0; run[0].state == hmm::kInsert && index < run.size(); ++index) {
        const size_t column = index < run.size() / 2 ? place[node] + 1 + index : place[node + 1] - run.size() + index;
        row.residues[column] = lower_case(hmm::kSymbols[codes[index]]);
        row.chances[column] = probability_mark(run[index]);
      }
    });
  }
  for (int node = 0; node < nodes; ++node) {
    if (counts[node] == 0) continue;
    means[place[node]] = probability_mark(hmm::make_column(hmm::kMatch, static_cast<float>(sums[node] / counts[node])));
  }
  return {means, reference};
}

}  // namespace

void append_stockholm(std::string& out, const Query& query, const Options& options) {
  std::vector<Row> rows;
  size_t name_width = 0;
  for (const Hit* hit : query.hits) {
    for (const Domain& domain : hit->domains) {
      if (!domain.score.included) continue;
      rows.push_back({hit, &domain, fmt::format("{}/{}-{}", hit->sequence.name, domain.from, domain.to)});
      name_width = std::max(name_width, rows.back().name.size());
    }
  }
  if (rows.empty()) return;
  const auto [means, reference] = lay_out(rows, query.label.length);

  print(out, "# STOCKHOLM 1.0\n#=GF ID {}\n", query.label.name);
  if (!query.label.accession.empty()) print(out, "#=GF AC {}\n", query.label.accession);
  if (!query.label.description.empty()) print(out, "#=GF DE {}\n", query.label.description);
  print(out, "#=GF AU warpseq-hmmsearch {}\n\n", version());
  for (const Row& row : rows) {
    const Sequence& sequence = row.hit->sequence;
    print(out, "#=GS {} DE [subseq from] {}\n", left(row.name, name_width),
          sequence.description.empty() ? sequence.name : sequence.description);
  }
  const size_t margin = name_width + 9, width = options.text_width == 0 ? means.size() : 200;
  for (size_t first = 0; first < means.size(); first += width) {
    const auto line = [&](std::string_view label, std::string_view text) {
      print(out, "{}{}\n", left(label, margin), text.substr(first, width));
    };
    out += '\n';
    for (const Row& row : rows) {
      line(row.name, row.residues);
      line("#=GR " + left(row.name, name_width) + " PP", row.chances);
    }
    line("#=GC PP_cons", means);
    line("#=GC RF", reference);
  }
  out += "//\n";
}

}  // namespace warpseq::hmmscan
