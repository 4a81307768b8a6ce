#include "stages/align-score/score/scoring.hpp"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <sstream>

#include "libcore/cli/fail.hpp"
#include "libcore/io/text_reader.hpp"
#include "stages/align-score/score/matrices.hpp"

namespace warpseq::align_score {
namespace {

using score::kCodes;

char upper_case(char letter) { return letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter; }

void set_code(ScoreTable& table, char letter, size_t code) {
  for (int byte = 0; byte < 256; ++byte) {
    if (upper_case(static_cast<char>(byte)) == letter) table.code_of[byte] = static_cast<uint8_t>(code);
  }
}

void set_letters(ScoreTable& table, std::string_view letters) {
  table.letters = letters;
  for (size_t code = 0; code < letters.size(); ++code) set_code(table, letters[code], code);
  if (table.code('X') == ScoreTable::kNoCode) return;
  for (const char rare : {'B', 'J', 'O', 'U', 'Z'}) {
    if (table.code(rare) == ScoreTable::kNoCode) set_code(table, rare, table.code('X'));
  }
}

/// The code `unknown` mismatches itself too.
void set_identity(ScoreTable& table, int match, int mismatch, size_t unknown) {
  for (size_t target = 0; target < table.letters.size(); ++target) {
    for (size_t query = 0; query < table.letters.size(); ++query) {
      table.matrix[target * kCodes + query] =
          static_cast<int8_t>(target == query && query != unknown ? match : -mismatch);
    }
  }
}

void set_dna(ScoreTable& table, int match, int mismatch) {
  table.name = "DNA";
  table.gap = {6, 1};
  table.match = match;
  table.mismatch = mismatch;
  set_letters(table, "ACGTN");
  set_code(table, 'U', table.code('T'));
  for (const char letter : std::string_view("RYSWKMBDHV")) set_code(table, letter, score::kAmbiguousBase);
  set_identity(table, match, mismatch, score::kAmbiguousBase);
}

void set_named(ScoreTable& table, const NamedMatrix& named) {
  table.name = named.name;
  table.gap = named.gap;
  set_letters(table, NamedMatrix::kLetters);
  std::istringstream numbers{std::string(named.triangle)};
  for (size_t row = 0; row < table.letters.size(); ++row) {
    for (size_t column = 0; column <= row; ++column) {
      int value = 0;
      numbers >> value;
      table.matrix[row * kCodes + column] = table.matrix[column * kCodes + row] = static_cast<int8_t>(value);
    }
  }
}

/// The NCBI's form: a line of letters, then a row for each. A row's letter is the query's.
void read_matrix(ScoreTable& table, const std::string& path) {
  TextReader reader(path);
  table.name = reader.file().name();
  table.gap = {11, 1};
  const auto refuse = [&](const std::string& cause) {
    fail(Exit::bad_input, "matrix {}, line {}: {}.", table.name, reader.line_number(), cause);
  };
  std::string letters, rows;
  while (const std::optional<std::string_view> line = reader.next_line()) {
    std::istringstream stream{std::string(line->substr(0, line->find('#')))};
    std::vector<std::string> words;
    for (std::string word; stream >> word;) words.push_back(word);
    if (words.empty()) continue;
    if (letters.empty()) {
      for (const std::string& word : words) {
        if (word.size() != 1) refuse(fmt::format("a column is headed '{}', not by one letter", excerpt(word)));
        if (letters.find(upper_case(word[0])) != std::string::npos) refuse(excerpt(word) + " heads two columns");
        letters += upper_case(word[0]);
      }
      if (letters.size() >= kCodes) refuse(fmt::format("there are more than {} letters", kCodes - 1));
      continue;
    }
    const std::string name = excerpt(words[0]);
    const size_t row = words[0].size() == 1 ? letters.find(upper_case(words[0][0])) : std::string::npos;
    if (row == std::string::npos) refuse(fmt::format("a row starts with '{}', which heads no column", name));
    if (rows.find(letters[row]) != std::string::npos) refuse(fmt::format("row {} comes twice", name));
    if (words.size() != letters.size() + 1) {
      refuse(fmt::format("row {} has {} scores for {} columns", name, words.size() - 1, letters.size()));
    }
    rows += letters[row];
    for (size_t column = 0; column < letters.size(); ++column) {
      const std::string& word = words[column + 1];
      int value = 0;
      const auto [end, error] = std::from_chars(&word[word[0] == '+' ? 1 : 0], word.data() + word.size(), value);
      if (error != std::errc() || *end != '\0' || value < -score::kLargestSubstitution ||
          value > score::kLargestSubstitution) {
        refuse(fmt::format("row {0} holds '{1}', not a whole number from -{2} to {2}", name, excerpt(word),
                           score::kLargestSubstitution));
      }
      table.matrix[column * kCodes + row] = static_cast<int8_t>(value);
    }
  }
  if (letters.empty()) fail(Exit::bad_input, "matrix {} is empty.", table.name);
  for (const char letter : letters) {
    if (rows.find(letter) != std::string::npos) continue;
    fail(Exit::bad_input, "matrix {} has no row for {}.", table.name, excerpt({&letter, 1}));
  }
  set_letters(table, letters);
}

void set_matrix(ScoreTable& table, const std::string& wanted) {
  std::string name = wanted, known;
  std::ranges::transform(name, name.begin(), upper_case);
  std::error_code error;
  const bool is_file =
      wanted == "-" || (std::filesystem::exists(wanted, error) && !std::filesystem::is_directory(wanted, error));
  if (is_file) return read_matrix(table, wanted);
  for (const NamedMatrix& named : kNamedMatrices) {
    if (named.name == name) return set_named(table, named);
    known += fmt::format("{}{}", known.empty() ? "" : ", ", named.name);
  }
  fail(Exit::no_input, "--matrix {} is neither a file nor one of {}.", wanted, known);
}

int within(const char* flag, int value, int lowest, int highest) {
  if (value < lowest || value > highest) fail(Exit::usage, "{} takes {} to {}, not {}.", flag, lowest, highest, value);
  return value;
}

}  // namespace

score::Scheme ScoreTable::scheme(const int8_t* matrix_there) const {
  return {matrix_there, static_cast<int>(letters.size()), std::ranges::max(matrix), gap, match, mismatch};
}

std::string ScoreTable::describe() const {
  return fmt::format("{}, where a gap of k costs {} + k * {}",
                     match == 0 ? name : fmt::format("DNA's +{} and -{}", match, mismatch), gap.open, gap.extend);
}

ScoreTable make_score_table(const PairScores& options, Alphabet alphabet) {
  const bool by_match = options.match || options.mismatch;
  if (by_match && !options.matrix.empty()) fail(Exit::usage, "give --matrix, or --match and --mismatch, but not both.");
  ScoreTable table;
  table.code_of.fill(ScoreTable::kNoCode);
  table.matrix.fill(-1);
  const int match = within("--match", options.match.value_or(1), 1, score::kLargestSubstitution);
  const int mismatch = within("--mismatch", options.mismatch.value_or(4), 0, score::kLargestSubstitution);
  if (by_match && alphabet == Alphabet::only_protein) {
    table.name = fmt::format("proteins' +{} and -{}", match, mismatch);
    table.gap = {11, 1};
    set_letters(table, NamedMatrix::kLetters);
    set_identity(table, match, mismatch, table.code('X'));
  } else if (by_match || (alphabet == Alphabet::dna && options.matrix.empty())) {
    set_dna(table, match, mismatch);
  } else {
    set_matrix(table, options.matrix.empty() ? "BLOSUM62" : options.matrix);
  }
  table.gap = {within("--gap-open", options.gap_open.value_or(table.gap.open), 0, score::kLargestGapCost),
               within("--gap-extend", options.gap_extend.value_or(table.gap.extend), 0, score::kLargestGapCost)};
  return table;
}

}  // namespace warpseq::align_score
