#include "stages/align-score/score/hit_table.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>

#include "libcore/cli/fail.hpp"
#include "libcore/io/text.hpp"
#include "stages/align-score/score/aligner.hpp"

namespace warpseq::align_score {
namespace {

/// Of the queries and subjects that one batch aligns. A GPU's batch takes as long as its longest pairs, however few it
/// has.
constexpr size_t kCpuBatchResidues = size_t{1} << 19, kGpuBatchResidues = size_t{16} << 20;

/// What the fields are made of.
struct Row {
  std::string_view query, subject;
  int query_length, subject_length, score;
  double evalue, bits;
  int query_before = 0, subject_before = 0, columns = 0, rows = 0;
  int identical = 0, positive = 0, mismatches = 0, gap_count = 0, gap_residues = 0;
  const uint8_t *query_codes = nullptr, *subject_codes = nullptr;  ///< from the alignment's start
  Span<const uint32_t> path;
  std::string_view letters;

  [[nodiscard]] int length() const { return identical + mismatches + gap_residues; }

  /// One side's letters, with a '-' for each residue of the operation `missing`.
  [[nodiscard]] std::string text(const uint8_t* codes, uint32_t missing) const {
    std::string aligned;
    for (const uint32_t operation : path) {
      for (uint32_t step = 0; step < operation >> 4; ++step)
        aligned += (operation & 15) == missing ? '-' : letters[*codes++];
    }
    return aligned;
  }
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
    {"qseq", true, [](const Row& row) { return row.text(row.query_codes, align::kDeletion); }},
    {"sseq", true, [](const Row& row) { return row.text(row.subject_codes, align::kInsertion); }},
};

void follow_path(const ScoreTable& table, Row& row) {
  const uint8_t *query = row.query_codes, *subject = row.subject_codes;
  int matched = 0, identical = 0, positive = 0;
  for (const uint32_t operation : row.path) {
    const int length = static_cast<int>(operation >> 4);
    const uint32_t code = operation & 15;
    for (int step = 0; code == align::kMatch && step < length; ++step) {
      identical += query[step] == subject[step] ? 1 : 0;
      positive += table.score(subject[step], query[step]) > 0 ? 1 : 0;
    }
    (code == align::kMatch ? matched : row.gap_residues) += length;
    row.gap_count += code != align::kMatch ? 1 : 0;
    query += code != align::kDeletion ? length : 0;
    subject += code != align::kInsertion ? length : 0;
  }
  row.identical = identical;
  row.positive = positive;
  row.mismatches = matched - identical;
}

struct Listed {
  size_t query;
  const Hit* hit;
};

/// The rows point into the result.
Paths align_rows(Worker& worker, const HitTable::Search& search, Span<const Listed> listed, Span<Row> rows) {
  CodedSequences queries, subjects;
  std::vector<score::Task> tasks, without_end;
  for (size_t index = 0; index < listed.size(); ++index) {
    const auto& [query, hit] = listed[index];
    if (index == 0 || query != listed[index - 1].query) queries.add(search.queries.masked[query]);
    tasks.push_back({queries.starts[queries.size() - 1], subjects.starts.back(), rows[index].query_length,
                     rows[index].subject_length});
    without_end.push_back(hit->end.rows == 0 ? tasks.back() : score::Task{});
    subjects.add(hit->subject->codes);
  }
  const PairAligner aligner(worker, search.table, queries.codes, subjects.codes);
  std::vector<score::End> ends = aligner.find_ends(without_end, score::Bound::anywhere, score::Bound::anywhere);
  for (size_t index = 0; index < listed.size(); ++index) {
    if (listed[index].hit->end.rows != 0) ends[index] = listed[index].hit->end;
  }
  const std::vector<Alignment> alignments = aligner.align_from(tasks, ends, Mode::local);
  Paths paths = aligner.trace(alignments);
  for (size_t index = 0; index < rows.size(); ++index) {
    const score::Task& part = alignments[index].task;
    Row& row = rows[index];
    row.query_before = static_cast<int>(part.query - tasks[index].query);
    row.subject_before = static_cast<int>(part.target - tasks[index].target);
    row.columns = part.columns;
    row.rows = part.rows;
    // As it was given, so that masked residues count as identities too.
    row.query_codes = search.queries.given[listed[index].query].data() + row.query_before;
    row.subject_codes = listed[index].hit->subject->codes.data() + row.subject_before;
    row.path = paths[index];
    row.letters = search.table.letters;
    follow_path(search.table, row);
  }
  return paths;
}

size_t residues_of(const Queries& queries, const Listed& listed) {
  return queries.given.length(listed.query) + listed.hit->subject->codes.size();
}

/// Where each batch starts, and the last one ends.
std::vector<size_t> cut_batches(const Queries& queries, Span<const Listed> listed, size_t batch_residues) {
  std::vector<size_t> starts;
  for (size_t index = 0, residues = batch_residues; index < listed.size(); ++index) {
    if (residues >= batch_residues) {
      starts.push_back(index);
      residues = 0;
    }
    residues += residues_of(queries, listed[index]);
  }
  starts.push_back(listed.size());
  return starts;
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
  size_t residues = 0;
  for (size_t query = 0; query < hits.size(); ++query) {
    for (const Hit& hit : hits[query])
      residues += residues_of(search.queries, listed.emplace_back(Listed{query, &hit}));
  }
  const bool aligns = std::ranges::any_of(fields_, [](size_t field) { return kFields[field].needs_alignment; });
  const size_t full_batch = runtime.batch_bytes(kCpuBatchResidues, kGpuBatchResidues, 16);
  const bool on_gpu = aligns && runtime.on_gpu() && residues >= full_batch / 2;
  const std::vector<size_t> starts = cut_batches(
      search.queries, listed, std::min(full_batch, on_gpu ? residues / runtime.worker_count() + 1 : kCpuBatchResidues));
  const auto write_batch = [&](Worker& worker, size_t batch) {
    const auto own = Span<const Listed>(listed).subspan(starts[batch], starts[batch + 1] - starts[batch]);
    std::vector<Row> rows;
    for (const auto& [query, hit] : own) {
      rows.push_back({search.queries.names[query], hit->subject->name, search.queries.given.length(query),
                      static_cast<int>(hit->subject->codes.size()), hit->end.score,
                      std::exp(hit->log_chance) * static_cast<double>(search.database_residues), hit->bits});
    }
    const Paths paths = aligns ? align_rows(worker, search, own, rows) : Paths{};
    std::string text;
    for (const Row& row : rows) {
      for (const size_t field : fields_) text.append(kFields[field].text(row)).push_back('\t');
      text.back() = '\n';
    }
    writer.write(worker, worker.upload(bytes_of(text)));
  };
  on_gpu ? runtime.for_each(starts.size() - 1, write_batch) : runtime.for_each_on_host(starts.size() - 1, write_batch);
  return listed.size();
}

}  // namespace warpseq::align_score
