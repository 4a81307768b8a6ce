// HMMER's text formats 3/b to 3/f.

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

#include "libcore/cli/fail.hpp"
#include "stages/hmmscan/profile.hpp"
#include "stages/hmmscan/words.hpp"

namespace warpseq::hmmscan {
namespace {

using namespace hmm;

class Parser {
 public:
  Parser(std::string_view text, const std::string& file, const Options& options)
      : rest_(text), file_(file), options_(options) {}

  std::vector<Profile> parse() {
    std::vector<Profile> profiles;
    while (advance()) {
      read_format();
      profile_ = {};
      read_nodes(read_header());
      profiles.push_back(std::move(profile_));
    }
    return profiles;
  }

 private:
  struct Header {
    int length = 0;
    bool amino = false, reference = false, structure = false, consensus = false;
  };

  [[noreturn]] void refuse(const std::string& cause) const {
    fail(Exit::bad_input, "{}: {}{} {}.", file_,
         profile_.name.empty() ? "a profile" : "profile " + excerpt(profile_.name),
         node_ > 0 ? fmt::format(", at node {},", node_) : "", cause);
  }
  [[noreturn]] void refuse_word(std::string_view word, std::string_view expected) const {
    if (rest_.empty() && line_.empty()) refuse("is cut off; check that the download is complete");
    refuse(fmt::format("is damaged: it has {} where {} should be",
                       word.empty() ? "the end of a line" : "'" + excerpt(word) + "'", expected));
  }

  /// Moves to the next line that is neither blank nor a comment.
  bool advance() {
    while (!rest_.empty()) {
      const size_t end = std::min(rest_.find('\n'), rest_.size());
      line_ = trim(rest_.substr(0, end));
      rest_.remove_prefix(std::min(end + 1, rest_.size()));
      if (!line_.empty() && line_[0] != '#') return true;
    }
    line_ = {};
    return false;
  }
  void require_line() {
    if (!advance()) refuse_word({}, {});
  }

  template <class Number>
  Number to_number(std::string_view word, std::string_view expected) const {
    Number number = 0;
    const auto [end, error] = std::from_chars(word.begin(), word.end(), number);
    if (error != std::errc() || end != word.end() || !std::isfinite(number)) refuse_word(word, expected);
    return number;
  }
  float take_float(std::string_view expected) {
    std::string_view word = take_word(line_);
    if (word.ends_with(';')) word.remove_suffix(1);
    return static_cast<float>(to_number<double>(word, expected));
  }
  bool take_yes() {
    const std::string_view word = take_word(line_);
    if (!equal_in_any_case(word, "yes") && !equal_in_any_case(word, "no")) refuse_word(word, "yes or no");
    return word.size() == 3;
  }

  /// The next value, which is a negative natural logarithm or '*'.
  float take_probability() {
    const std::string_view word = take_word(line_);
    // Nearly all of a library's bytes have the form d.ddddd, and the quotient rounds as the general parser would.
    if (word.size() == 7 && word[1] == '.') {
      unsigned digits = 0, highest = 0;
      for (const int place : {0, 2, 3, 4, 5, 6}) {
        const auto digit = static_cast<unsigned>(word[place] - '0');
        highest = std::max(highest, digit);
        digits = digits * 10 + digit;
      }
      if (highest <= 9) return std::exp(static_cast<float>(digits / -1e5));
    }
    if (word == "*") return 0;
    const auto value = to_number<double>(word, "a score");
    if (value < 0) refuse_word(word, "a score of 0 or more");
    return std::exp(static_cast<float>(-value));
  }
  /// Rounding and hand edits stay far below this limit; beyond it every residue would be a domain.
  void check_sum(float probabilities) const {
    if (probabilities > 1.5F) refuse("is damaged: its probabilities add up to more than 1");
  }
  void finish_line() {
    if (!line_.empty()) refuse_word(take_word(line_), "the end of a line");
  }

  void read_format() {
    if (line_.starts_with("HMMER") && line_.find('\r') != std::string_view::npos) {
      fail(Exit::bad_input, "{}: {}.", file_, kOldLineEnds);
    }
    const std::string_view tag = take_word(line_);
    if (tag.size() == 8 && tag.starts_with("HMMER3/") && tag[7] >= 'b' && tag[7] <= 'f') {
      format_ = tag[7];
    } else if (tag.starts_with("HMMER") || tag.substr(1).starts_with("\xed\xed\xe8")) {
      fail(Exit::bad_input,
           "{} holds a profile that is binary or not in formats 3/b to 3/f; convert it with hmmconvert.", file_);
    } else {
      fail(Exit::bad_input, "{} has '{}' where a profile should start with HMMER3/f.{}", file_, excerpt(tag),
           tag[0] == '>' || tag[0] == '@' ? " The profiles come first, and then the sequences." : "");
    }
  }

  Header read_header() {
    static constexpr std::string_view kCuratedTags[] = {"", "GA", "NC", "TC"};
    const std::string_view curated_tag = kCuratedTags[static_cast<int>(options_.curated)];
    Header header;
    for (require_line();; require_line()) {
      const std::string_view tag = take_word(line_);
      if (tag == "HMM") break;
      if (tag == "//" || tag.starts_with("HMMER")) refuse_word(tag, "the rest of its header");
      if (tag == "NAME") profile_.name = take_word(line_);
      if (tag == "ACC") profile_.accession = take_word(line_);
      if (tag == "DESC") profile_.description = trim(line_);
      if (tag == "LENG") header.length = to_number<int>(take_word(line_), "its length");
      if (tag == "ALPH") header.amino = equal_in_any_case(take_word(line_), "amino");
      if (tag == "ALPH" && !header.amino) refuse("is not a protein profile; its ALPH line must say amino");
      if (tag == "RF") header.reference = take_yes();
      if (tag == "CS") header.structure = take_yes();
      if (tag == "CONS") header.consensus = take_yes() && format_ >= 'e';
      if (tag == curated_tag) profile_.curated = {take_float("a cutoff"), take_float("a second cutoff")};
      if (tag == "STATS") read_statistics();
    }
    if (profile_.name.empty()) refuse("has no NAME line");
    if (!header.amino) refuse("has no ALPH line");
    if (header.length < 1) refuse("has no LENG line with a length of 1 or more");
    if (header.length > kMostNodes) refuse(fmt::format("has more than the limit of {} nodes", with_commas(kMostNodes)));
    if (profile_.msv.slope <= 0 || profile_.viterbi.slope <= 0 || profile_.forward.slope <= 0) {
      refuse("lacks one of its three STATS lines; calibrate it with hmmbuild");
    }
    if (!curated_tag.empty() && !profile_.curated) {
      refuse(fmt::format("has no {} cutoffs; use an E-value or score threshold instead", curated_tag));
    }
    require_line();
    return header;
  }

  void read_statistics() {
    if (const std::string_view mode = take_word(line_); mode != "LOCAL") refuse_word(mode, "LOCAL");
    const std::string_view step = take_word(line_);
    if (step != "MSV" && step != "VITERBI" && step != "FORWARD") refuse_word(step, "MSV, VITERBI or FORWARD");
    Distribution& distribution = step == "MSV" ? profile_.msv : step == "VITERBI" ? profile_.viterbi : profile_.forward;
    distribution = {take_float("a number"), take_float("a number")};
  }

  /// Reads the current line of insert emissions, which no search uses, and the line of transitions after it.
  std::array<float, kTransitions> read_inserts_and_transitions() {
    if (line_ != checked_inserts_) {
      checked_inserts_ = line_;
      for (int residue = 0; residue < kResidues; ++residue) take_probability();
      finish_line();
    }
    require_line();
    std::array<float, kTransitions> transitions{};
    for (int which = kMM; which < kTransitions; ++which) transitions[which] = take_probability();
    finish_line();
    check_sum(std::max({transitions[kMM] + transitions[kMI] + transitions[kMD], transitions[kIM] + transitions[kII],
                        transitions[kDM] + transitions[kDD]}));
    return transitions;
  }

  char take_annotation() {
    const std::string_view word = take_word(line_);
    if (word.empty()) refuse_word(word, "an annotation");
    return word[0];
  }

  void read_match_line(const Header& header, NodeScores& node) {
    const std::string_view number = take_word(line_);
    if (to_number<int>(number, "the node's number") != node_) refuse_word(number, "the node's number");
    std::array<float, kResidues> chances{};
    for (float& chance : chances) chance = take_probability();
    check_sum(std::accumulate(chances.begin(), chances.end(), 0.0F));
    for (int residue = 0; residue < kResidues; ++residue) {
      node.match[residue] = static_cast<float>(std::log(double{chances[residue]} / background(residue)));
    }
    take_annotation();
    char consensus = format_ >= 'e' ? take_annotation() : '-';
    if (!header.consensus) {
      const auto* likeliest = std::ranges::max_element(chances);
      consensus = kSymbols[likeliest - chances.begin()];
      if (*likeliest < 0.5F) consensus = lower_case(consensus);
    }
    profile_.consensus += consensus;
    if (const char letter = take_annotation(); header.reference) profile_.reference += letter;
    if (format_ >= 'f') take_annotation();
    if (const char letter = take_annotation(); header.structure) profile_.structure += letter;
  }

  void read_nodes(const Header& header) {
    std::array<float, kResidues> composition{};
    require_line();
    if (line_.starts_with("COMPO")) {
      take_word(line_);
      for (float& share : composition) share = take_probability();
      require_line();
    }
    std::vector transitions{read_inserts_and_transitions()};
    profile_.nodes.resize(header.length);
    for (NodeScores& node : profile_.nodes) {
      ++node_;
      require_line();
      if (line_ == "//") refuse("ends sooner than its LENG line says");
      read_match_line(header, node);
      require_line();
      transitions.push_back(read_inserts_and_transitions());
    }
    node_ = 0;
    require_line();
    if (line_ != "//") refuse_word(take_word(line_), "the closing //");
    configure(profile_, transitions, composition, options_);
  }

  std::string_view rest_, line_, checked_inserts_;
  const std::string& file_;
  const Options& options_;
  Profile profile_;
  char format_ = 'f';
  int node_ = 0;
};

}  // namespace

std::vector<Profile> parse_profiles(std::string_view text, const std::string& file, const Options& options) {
  return Parser(text, file, options).parse();
}

}  // namespace warpseq::hmmscan
