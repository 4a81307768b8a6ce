// HMMER's text formats 3/b to 3/f.

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <numeric>

#include "kernels/hmm/log_odds.hpp"
#include "libcore/cli/fail.hpp"
#include "stages/hmmscan/profile.hpp"
#include "stages/hmmscan/words.hpp"

namespace warpseq::hmmscan {
namespace {

using namespace hmm;

/// Takes values in the layout that HMMER writes, "d.ddddd" with two blanks between them, which is nearly all of a
/// library's bytes. Each is negated, and rounds as the general parser would round it. False for any other text.
bool take_usual_values(std::string_view& line, Span<float> values) {
  constexpr size_t kWidth = 9;
  constexpr uint64_t kZeros = 0x30303030'302e3020, kToOverflow = 0x76767676'767f767f, kTopBits = 0x80808080'80808080;
  // Each value is read with the blank before it. The first is given one.
  const std::string_view text = skip_blanks(line);
  const size_t size = kWidth * values.size() - 2;
  if (text.size() < size || (text.size() > size && !is_blank(text[size]))) return false;
  uint64_t faults = 0;
  const auto convert = [&](uint64_t bytes) {
    uint64_t digits = bytes ^ kZeros;
    faults |= (digits | (digits + kToOverflow)) & kTopBits;
    digits += (digits & 0xff00) * 255;
    digits = (digits * (10 << 8 | 1)) >> 8 & 0x00ff00ff'00ff00ff;
    digits = (digits * (100 << 16 | 1)) >> 16 & 0x0000ffff'0000ffff;
    return static_cast<float>(static_cast<int>((digits * (uint64_t{10'000} << 32 | 1)) >> 32) * -1e-5);
  };
  const auto bytes_at = [&](size_t place) {
    uint64_t bytes = 0;
    std::memcpy(&bytes, &text[place], sizeof bytes);
    return bytes;
  };
  values[0] = convert(bytes_at(0) << 8 | ' ');
  for (size_t index = 1; index < values.size(); ++index) {
    faults |= text[kWidth * index - 2] ^ ' ';
    values[index] = convert(bytes_at(kWidth * index - 1));
  }
  if (faults == 0) line = text.substr(size);
  return faults == 0;
}

class Parser {
 public:
  Parser(std::string_view text, const std::string& file, const Options& options, Arena& memory)
      : rest_(text), file_(file), options_(options), memory_(memory) {}

  void parse(std::vector<Profile>& profiles) {
    while (advance()) {
      read_format();
      profile_ = {};
      read_nodes(read_header());
      profiles.push_back(std::move(profile_));
    }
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

  /// The file has negated natural logarithms of probabilities, or '*' for a probability of 0.
  void take_logarithms(Span<float> logarithms) {
    if (take_usual_values(line_, logarithms)) return;
    for (float& logarithm : logarithms) {
      const std::string_view word = take_word(line_);
      logarithm = word == "*" ? -kInfinity : static_cast<float>(-to_number<double>(word, "a score"));
      if (logarithm > 0) refuse_word(word, "a score of 0 or more");
    }
  }
  /// Rounding and hand edits stay far below this limit; beyond it every residue would be a domain.
  void check_sums(const NodeScores& chances) const {
    const float* out = chances.transition;
    const float largest = std::max({std::reduce(std::begin(chances.match), std::end(chances.match)),
                                    out[kMM] + out[kMI] + out[kMD], out[kIM] + out[kII], out[kDM] + out[kDD]});
    if (largest > 1.5F) refuse("is damaged: its probabilities add up to more than 1");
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
  void read_inserts_and_transitions(NodeScores& node) {
    if (line_ != checked_inserts_) {
      checked_inserts_ = line_;
      std::array<float, kResidues> unused{};
      take_logarithms(unused);
      finish_line();
    }
    require_line();
    // The file has no entry, and any ordinary value will hold its place.
    node.transition[kBM] = -1;
    take_logarithms(Span<float>(node.transition).subspan(kMM));
    finish_line();
  }

  char take_annotation() {
    const std::string_view word = take_word(line_);
    if (word.empty()) refuse_word(word, "an annotation");
    return word[0];
  }

  void read_match_line(const Header& header, NodeScores& node) {
    const std::string_view number = take_word(line_);
    if (to_number<int>(number, "the node's number") != node_) refuse_word(number, "the node's number");
    take_logarithms(node.match);
    take_annotation();
    if (const char letter = format_ >= 'e' ? take_annotation() : '-'; header.consensus) profile_.consensus += letter;
    if (const char letter = take_annotation(); header.reference) profile_.reference += letter;
    if (format_ >= 'f') take_annotation();
    if (const char letter = take_annotation(); header.structure) profile_.structure += letter;
  }

  void read_nodes(const Header& header) {
    std::array<float, kResidues> composition{};
    const auto exponentiate = [](Span<float> values) {
      for (float& value : values) value = std::exp(value);
    };
    require_line();
    if (line_.starts_with("COMPO")) {
      take_word(line_);
      take_logarithms(composition);
      exponentiate(composition);
      require_line();
    }
    NodeScores begin{};
    read_inserts_and_transitions(begin);
    exponentiate(begin.transition);
    check_sums(begin);

    const auto length = static_cast<size_t>(header.length);
    profile_.nodes = {reinterpret_cast<NodeScores*>(memory_.allocate(length * sizeof(NodeScores))), length};
    for (NodeScores& node : profile_.nodes) {
      ++node_;
      require_line();
      if (line_ == "//") refuse("ends sooner than its LENG line says");
      read_match_line(header, node);
      require_line();
      read_inserts_and_transitions(node);
    }
    node_ = 0;
    require_line();
    if (line_ != "//") refuse_word(take_word(line_), "the closing //");
    configure(profile_, score_nodes(header), begin.transition[kMI] + begin.transition[kMM], composition, options_);
  }

  /// Turns the nodes' logarithms into scores, and returns their probabilities.
  Span<const NodeScores> score_nodes(const Header& header) {
    if (chances_.size() < profile_.nodes.size()) chances_.resize(profile_.nodes.size());
    const Span<NodeScores> chances(chances_.data(), profile_.nodes.size());
    take_log_odds(profile_.nodes, chances);
    for (const NodeScores& node : chances) {
      ++node_;
      check_sums(node);
      if (header.consensus) continue;
      const float* likeliest = std::ranges::max_element(node.match);
      const char letter = kSymbols[likeliest - node.match];
      profile_.consensus += *likeliest < 0.5F ? lower_case(letter) : letter;
    }
    node_ = 0;
    return chances;
  }

  std::string_view rest_, line_, checked_inserts_;
  const std::string& file_;
  const Options& options_;
  Arena& memory_;
  Profile profile_;
  std::vector<NodeScores> chances_;
  char format_ = 'f';
  int node_ = 0;
};

}  // namespace

void parse_profiles(std::string_view text, const std::string& file, const Options& options, Arena& memory,
                    std::vector<Profile>& profiles) {
  Parser(text, file, options, memory).parse(profiles);
}

}  // namespace warpseq::hmmscan
