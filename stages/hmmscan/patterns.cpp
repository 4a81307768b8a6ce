#include "stages/hmmscan/patterns.hpp"

#include <charconv>
#include <utility>

#include "libcore/cli/fail.hpp"
#include "libcore/io/text.hpp"
#include "libcore/io/text_reader.hpp"
#include "stages/hmmscan/words.hpp"

namespace warpseq::hmmscan {
namespace {

using namespace hmm;

constexpr uint32_t kAnyCode = (1U << kCodes) - 1;

/// Reads PROSITE's notation, such as <A-x(2,4)-[ST]-{P}>. A letter matches only itself, and x matches anything.
class Notation {
 public:
  explicit Notation(std::string_view text) : rest_(text) {}

  /// False if the text is no pattern; `rest` is then where it went wrong.
  bool parse(Pattern& pattern, std::vector<PatternElement>& elements) {
    pattern.at_start = take('<');
    do {
      if (pattern.may_end_early) return false;
      PatternElement& element = elements.emplace_back();
      if (!take_set(element, pattern) || !take_repeats(element)) return false;
      ++pattern.element_count;
    } while (take('-'));
    pattern.at_end = take('>');
    take('.');
    return rest_.empty();
  }

  [[nodiscard]] std::string_view rest() const { return rest_; }

 private:
  bool take(char mark) {
    if (!rest_.starts_with(mark)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  bool take_letter(uint32_t& codes) {
    for (int code = 0; code < kCodes; ++code) {
      if (members(code) == 0 || !(take(kSymbols[code]) || take(lower_case(kSymbols[code])))) continue;
      codes |= kSymbols[code] == 'X' ? kAnyCode : 1U << code;
      return true;
    }
    return false;
  }

  bool take_set(PatternElement& element, Pattern& pattern) {
    const bool excluded = take('{');
    if (!excluded && !take('[')) return take_letter(element.codes);
    for (;;) {
      if (!excluded && take('>')) {
        pattern.may_end_early = true;
      } else if (!take_letter(element.codes)) {
        break;
      }
    }
    if (element.codes == 0) return false;
    if (excluded) element.codes ^= kAnyCode;
    return take(excluded ? '}' : ']');
  }

  bool take_number(int& number) {
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), number);
    rest_ = {end, rest_.end()};
    return error == std::errc() && number >= 0;
  }

  bool take_repeats(PatternElement& element) {
    if (!take('(')) return true;
    if (!take_number(element.least)) return false;
    element.most = element.least;
    return (!take(',') || take_number(element.most)) && element.least <= element.most && take(')');
  }

  std::string_view rest_;
};

void set_opening(Pattern& pattern, Span<const PatternElement> elements) {
  for (const PatternElement& element : elements.first(elements.size() - (pattern.may_end_early ? 1 : 0))) {
    for (int repeat = 0; repeat < element.least && pattern.opening_length < 32; ++repeat, ++pattern.opening_length) {
      for (int code = 0; code < kCodes; ++code) {
        pattern.accepts[code] |= (element.codes >> code & 1) << pattern.opening_length;
      }
    }
    if (element.least != element.most) return;
  }
}

}  // namespace

void PatternLibrary::add(Entry entry, std::string_view notation, const std::string& file) {
  Pattern pattern{static_cast<uint32_t>(elements.size())};
  if (Notation parser(notation); !parser.parse(pattern, elements)) {
    fail(Exit::bad_input, "{}: pattern {} is not in PROSITE's notation at {}.", file, excerpt(entry.name),
         parser.rest().empty() ? "its end" : "'" + excerpt(parser.rest()) + "'");
  }
  const auto own = Span<const PatternElement>(elements).subspan(pattern.first_element);
  int64_t span = 0;
  for (const PatternElement& element : own) span += element.most;
  if (span > kLongestMatch) {
    fail(Exit::bad_input, "{}: pattern {} can span more than the limit of {} residues.", file, excerpt(entry.name),
         with_commas(kLongestMatch));
  }
  set_opening(pattern, own);
  patterns.push_back(pattern);
  entries.push_back(std::move(entry));
}

PatternLibrary read_patterns(const std::string& path) {
  TextReader reader(path);
  const std::string& file = reader.file().name();
  PatternLibrary library;
  PatternLibrary::Entry entry;
  std::string notation;
  bool is_pattern = false;
  const auto require_closed = [&] {
    if (entry.name.empty()) return;
    fail(Exit::bad_input, "{}: entry {} is cut off before its closing //.", file, excerpt(entry.name));
  };
  while (std::optional<std::string_view> line = reader.next_line()) {
    const std::string tag = in_lower_case(std::string(take_word(*line)));
    const std::string_view value = trim(*line);
    if (tag == "id") {
      require_closed();
      entry.name = value.substr(0, value.find(';'));
      is_pattern = in_lower_case(std::string(value)).find("; pattern") != std::string::npos;
    }
    if (tag == "ac") entry.accession = value.substr(0, value.find(';'));
    if (tag == "de") entry.description.append(entry.description.empty() ? "" : " ").append(value);
    if (tag == "pa" && entry.name.empty()) {
      fail(Exit::bad_input, "{}, line {}: a pattern has no ID line.", file, with_commas(reader.line_number()));
    }
    if (tag == "pa") notation += value;
    if (tag != "//") continue;
    if (is_pattern || !notation.empty()) library.add(entry, notation, file);
    entry = {};
    notation.clear();
    is_pattern = false;
  }
  require_closed();
  if (library.patterns.empty()) fail(Exit::bad_input, "{} holds no patterns in the layout of prosite.dat.", file);
  return library;
}

std::vector<PatternMatch> find_patterns(Worker& worker, const PatternLibrary& library, size_t first, size_t end,
                                        const Targets& set) {
  if (first == end) return {};
  const Worker::Scratch scratch(worker);
  FindPatterns job{worker.upload(Span<const Pattern>(library.patterns).subspan(first, end - first)),
                   worker.upload(Span<const PatternElement>(library.elements)), set};
  uint64_t count = 4 * set.targets.size();
  do {
    job.matches = worker.alloc<PatternMatch>(count);
    job.count = worker.alloc_zeroed<uint64_t>(1).data();
    worker.run(job);
    count = worker.fetch(job.count);
  } while (count > job.matches.size());
  const Span<const PatternMatch> found = worker.download(job.matches.first(count));
  std::vector<PatternMatch> matches(found.begin(), found.end());
  for (PatternMatch& match : matches) match.pattern += first;
  return matches;
}

}  // namespace warpseq::hmmscan
