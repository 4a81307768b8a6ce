#include "stages/align-score/score/hit_table.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>

#include "libcore/cli/fail.hpp"
#include "libcore/io/text.hpp"
#include "stages/align-score/score/aligner.hpp"

namespace warpseq::align_score {
namespace {

/// Of the queries and subjects that one batch aligns.
constexpr size_t kBatchResidues = size_t{1} << 19;

/// What the fields are made of.
struct Row {
  std::string_view query, subject;
  int query_length, subject_length, score;
  double evalue, bits;
  int query_before = 0, subject_before = 0, columns = 0, rows = 0;
  int identical = 0, positive = 0, mismatches = 0, gap_count = 0, gap_residues = 0;
  std::string query_text, subject_text;

  [[nodiscard]] int length() const { return static_cast<int>(query_text.size()); }
};

struct Field {
  std::string_view name;
  bool needs_alignment;
  std::string (*text)(const Row&);
};

using std::to_string;

/// The first twelve are the default.
constexpr size_t kStandardFields = 12;
constexpr Field kFields[] = {
    {"qseqid", false, [](const Row& row) { return std::string(row.query); }},
    {"sseqid", false, [](const Row& row) { return std::string(row.subject); }},
    {"pident", true, [](const Row& row) { return fmt::format("{:.3f}", 100.0 * row.identical / row.length()); }},
    {"length", true, [](const Row& row) { return to_string(row.length()); }},
    {"mismatch", true, [](const Row& row) { return to_string(row.mismatches); }},
    {"gapopen", true, [](const Row& row) { return to_string(row.gap_count); }},
    {"qstart", true, [](const Row& row) { return to_string(row.query_before + 1); }},
    {"qend", true, [](const Row& row) { return to_string(row.query_before + row.columns); }},
    {"sstart", true, [](const Row& row) { return to_string(row.subject_before + 1); }},
    {"send", true, [](const Row& row) { return to_string(row.subject_before + row.rows); }},
    {"evalue", false, [](const Row& row) { return row.evalue < 1e-180 ? "0.0" : fmt::format("{:.3g}", row.evalue); }},
    {"bitscore", false, [](const Row& row) { return fmt::format("{:.1f}", row.bits); }},
    {"score", false, [](const Row& row) { return to_string(row.score); }},
    {"qlen", false, [](const Row& row) { return to_string(row.query_length); }},
    {"slen", false, [](const Row& row) { return to_string(row.subject_length); }},
    {"nident", true, [](const Row& row) { return to_string(row.identical); }},
    {"positive", true, [](const Row& row) { return to_string(row.positive); }},
    {"ppos", true, [](const Row& row) { return fmt::format("{:.2f}", 100.0 * row.positive / row.length()); }},
    {"gaps", true, [](const Row& row) { return to_string(row.gap_residues); }},
    {"qcovhsp", true, [](const Row& row) { return to_string(std::lround(100.0 * row.columns / row.query_length)); }},
    {"qseq", true, [](const Row& row) { return row.query_text; }},
    {"sseq", true, [](const Row& row) { return row.subject_text; }},
};

/// `query` is as it was given, so masked residues count as identities too.
void follow_path(const ScoreTable& table, const uint8_t* query, const uint8_t* subject, Span<const uint32_t> path,
                 Row& row) {
  for (const uint32_t operation : path) {
    const uint32_t code = operation & 15;
    row.gap_count += code != align::kMatch ? 1 : 0;
    for (uint32_t step = 0; step < operation >> 4; ++step) {
      ++(code != align::kMatch ? row.gap_residues : *query == *subject ? row.identical : row.mismatches);
      if (code == align::kMatch && table.score(*subject, *query) > 0) ++row.positive;
      row.query_text += code == align::kDeletion ? '-' : table.letters[*query++];
      row.subject_text += code == align::kInsertion ? '-' : table.letters[*subject++];
    }
  }
}

struct Listed {
  size_t query;
  const Hit* hit;
};

void align_rows(Worker& worker, const HitTable::Search& search, Span<const Listed> listed, Span<Row> rows) {
  CodedSequences subjects;
  std::vector<score::Task> tasks;
  for (const auto& [query, hit] : listed) {
    tasks.push_back({search.queries.masked.starts[query], subjects.starts.back(), search.queries.masked.length(query),
                     static_cast<int>(hit->subject->codes.size())});
    subjects.add(hit->subject->codes);
  }
  const PairAligner aligner(worker, search.table, search.queries.masked.codes, subjects.codes);
  const std::vector<Alignment> alignments = aligner.align(tasks, Mode::local);
  const Paths paths = aligner.trace(alignments);
  for (size_t index = 0; index < rows.size(); ++index) {
    const score::Task& part = alignments[index].task;
    Row& row = rows[index];
    row.query_before = static_cast<int>(part.query - tasks[index].query);
    row.subject_before = static_cast<int>(part.target - tasks[index].target);
    row.columns = part.columns;
    row.rows = part.rows;
    follow_path(search.table, &search.queries.given.codes[part.query], &subjects.codes[part.target], paths[index], row);
  }
}

}  // namespace

HitTable::HitTable(const std::string& format) {
  std::string spaced = format;
  std::ranges::replace(spaced, ',', ' ');
  std::istringstream words(spaced);
  const auto add_standard = [&] {
    for (size_t field = 0; field < kStandardFields; ++field) fields_.push_back(field);
  };
  for (std::string word; words >> word;) {
    const auto* const field = std::ranges::find(kFields, word, &Field::name);
    if (field != std::end(kFields)) {
      fields_.push_back(field - kFields);
    } else if (word == "std") {
      add_standard();
    } else if (word != "6" || !fields_.empty()) {
      std::string known;
      for (const Field& other : kFields) known += fmt::format(" {}", other.name);
      fail(Exit::usage, "--outfmt does not know '{}'; it takes format 6 and the fields std{}.", excerpt(word), known);
    }
  }
  if (fields_.empty()) add_standard();
}

uint64_t HitTable::write(Runtime& runtime, const Search& search, const std::vector<std::vector<Hit>>& hits,
                         BatchWriter& writer) const {
  std::vector<Listed> listed;
  std::vector<size_t> starts;
  size_t residues = kBatchResidues;
  for (size_t query = 0; query < hits.size(); ++query) {
    for (const Hit& hit : hits[query]) {
      if (residues >= kBatchResidues) starts.push_back(listed.size());
      residues =
          (residues >= kBatchResidues ? 0 : residues) + search.queries.given.length(query) + hit.subject->codes.size();
      listed.push_back({query, &hit});
    }
  }
  starts.push_back(listed.size());
  runtime.for_each_on_host(starts.size() - 1, [&](Worker& worker, size_t batch) {
    const auto own = Span<const Listed>(listed).subspan(starts[batch], starts[batch + 1] - starts[batch]);
    std::vector<Row> rows;
    for (const auto& [query, hit] : own) {
      rows.push_back({search.queries.names[query], hit->subject->name, search.queries.given.length(query),
                      static_cast<int>(hit->subject->codes.size()), hit->score,
                      std::exp(hit->log_chance) * static_cast<double>(search.database_residues),
                      search.statistics.bits(hit->score)});
    }
    if (std::ranges::any_of(fields_, [](size_t field) { return kFields[field].needs_alignment; })) {
      align_rows(worker, search, own, rows);
    }
    std::string text;
    for (const Row& row : rows) {
      for (const size_t field : fields_) text.append(kFields[field].text(row)).push_back('\t');
      text.back() = '\n';
    }
    writer.write(worker, bytes_of(text));
  });
  return listed.size();
}

}  // namespace warpseq::align_score
