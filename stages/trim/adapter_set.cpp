#include "stages/trim/adapter_set.hpp"

#include <algorithm>
#include <sstream>

#include "libcore/cli/fail.hpp"
#include "libcore/cli/option.hpp"
#include "libcore/io/fasta.hpp"

namespace warpseq::trim {
namespace {

/// An IUPAC code's place in this text has a bit for each base that it stands for.
constexpr std::string_view kIupacCodes = "XACMGRSVTWYHKDBN";

unsigned bases_of(char code) {
  const size_t place = kIupacCodes.find(code == 'U' ? 'T' : code);
  return place == std::string_view::npos ? 0 : static_cast<unsigned>(place);
}

bool is_plain(std::string_view bases) { return bases.find_first_not_of("ACGT") == std::string_view::npos; }

bool letters_match(char own, char read, bool adapter_wildcards, bool read_wildcards) {
  if (!adapter_wildcards && !read_wildcards) return own == read;
  if (adapter_wildcards && own == 'N' && !read_wildcards) return true;
  const auto meaning = [](char letter, bool wildcards) {
    return wildcards || std::has_single_bit(bases_of(letter)) ? bases_of(letter) : 0;
  };
  return (meaning(own, adapter_wildcards) & meaning(read, read_wildcards)) != 0;
}

/// Gives a `leftmost` adapter the probe of those first bases that lie before any wildcard or gap.
void set_probe(Adapter& adapter, std::string_view sequence) {
  const size_t length =
      std::min<size_t>(sequence.find_first_not_of("ACGT"), adapter.max_indels > 0 ? kGapFlank : Probe::kMaxLength);
  adapter.probe = head_probe(sequence.substr(0, length), adapter.allowed(0, adapter.length));
}

/// "AC{3}" as "ACCC".
std::string expand_repeats(const std::string& notation) {
  std::string bases;
  for (size_t at = 0; at < notation.size(); ++at) {
    if (notation[at] != '{') {
      bases += notation[at];
      continue;
    }
    const size_t close = notation.find('}', at);
    if (bases.empty() || close == std::string::npos) {
      fail(Exit::usage, "in the adapter '{}', a repeat must be written like A{{10}}.", excerpt(notation));
    }
    int count = 0;
    Option("", &count, "", "")
        .range(0, Adapter::kMaxLength)
        .set("an adapter's repeat", {notation.substr(at + 1, close - at - 1)});
    bases.replace(bases.size() - 1, 1, count, bases.back());
    at = close;
  }
  return bases;
}

/// Removes the parameters after ';' from `notation`, and applies them.
void take_parameters(std::string& notation, AdapterOptions& options, std::optional<bool>& required, bool& anywhere) {
  for (size_t at = 0; (at = notation.rfind(';')) != std::string::npos; notation.erase(at)) {
    std::string parameter = notation.substr(at + 1);
    std::erase(parameter, ' ');
    const std::string key = parameter.substr(0, parameter.find('='));
    const std::string value = parameter.substr(std::min(key.size() + 1, parameter.size()));
    if (key == "e" || key == "max_errors" || key == "max_error_rate" || key == "error_rate") {
      Option("", &options.error_rate, "", "").range(0, 100).set(key, {value});
    } else if (key == "o" || key == "min_overlap") {
      Option("", &options.min_overlap, "", "").range(1, 1e6).set(key, {value});
    } else if (key == "indels" || key == "noindels") {
      options.no_indels = key == "noindels";
    } else if (key == "required" || key == "optional") {
      required = key == "required";
    } else if (key == "anywhere") {
      anywhere = true;
    } else if (!key.empty()) {
      fail(Exit::usage,
           "an adapter takes the parameters e, o, indels, noindels, required, optional and anywhere, not '{}'.",
           excerpt(key));
    }
  }
}

bool remove_prefix(std::string& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.erase(0, prefix.size());
  return true;
}

bool remove_suffix(std::string& text, std::string_view suffix) {
  if (!text.ends_with(suffix)) return false;
  text.resize(text.size() - suffix.size());
  return true;
}

}  // namespace

std::string clean_bases(std::string_view typed) {
  std::string bases;
  for (const char letter : typed) {
    const char upper = letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
    if (letter != ' ' && letter != '\t') bases += upper == 'U' ? 'T' : upper;
  }
  return bases;
}

Probe head_probe(std::string_view sequence, int max_mismatches) {
  uint8_t bases[Probe::kMaxLength] = {};
  const size_t length = std::min(sequence.size(), sizeof bases);
  std::copy_n(sequence.begin(), length, bases);
  return forward_probe(bases, static_cast<int>(length), max_mismatches);
}

std::vector<AdapterSet::Label> read_adapter_fasta(const std::string& path) {
  std::vector<AdapterSet::Label> records;
  const auto refuse_returns = [&] {
    fail(Exit::bad_input, "the lines of {} end in a bare CR; save it with LF or CRLF.", path);
  };
  FastaReader reader(path, {.piece_bytes = SIZE_MAX, .leading_comments = true});
  if (!reader.start().empty() && !reader.start().starts_with('>')) {
    fail(Exit::bad_input, "{}, line {}: a FASTA file of adapters starts with '>' and a name.", path,
         reader.line_number());
  }
  for (FastaBlock block; reader.next(size_t{1} << 20, block);) {
    for (size_t index = 0; index < block.size(); ++index) {
      const FastaRecord record = block[index];
      if (record.has_lone_returns) refuse_returns();
      std::string& sequence = records.emplace_back(AdapterSet::Label{std::string(record.name), ""}).sequence;
      std::istringstream lines{std::string(record.lines)};
      for (std::string line; std::getline(lines, line);) {
        if (line.ends_with('\r')) line.pop_back();
        if (line.find('\r') != std::string::npos) refuse_returns();
        if (const std::string bases = clean_bases(line); !bases.starts_with('#')) sequence += bases;
      }
    }
  }
  if (records.empty()) fail(Exit::bad_input, "{} holds no adapters.", path);
  for (const auto& [name, sequence] : records) {
    // Besides letters there may be the marks of cutadapt's notation.
    const size_t bad = sequence.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ^$.{}0123456789");
    if (sequence.empty()) fail(Exit::bad_input, "{}: the adapter '{}' has no bases.", path, excerpt(name));
    if (bad != std::string::npos)
      fail(Exit::bad_input, "{}: the adapter '{}' holds '{}', which is not a base.", path, excerpt(name),
           excerpt(sequence.substr(bad, 1)));
  }
  return records;
}

Adapter& AdapterSet::add(const Label& label, bool adapter_wildcards, bool read_wildcards) {
  const std::string sequence = clean_bases(label.sequence);
  const std::string called = excerpt(label.name.empty() ? label.sequence : label.name);
  if (sequence.empty() || sequence.size() > Adapter::kMaxLength) {
    fail(Exit::usage, "the adapter '{}' has {} bases, but 1 to {} are allowed.", called, sequence.size(),
         int{Adapter::kMaxLength});
  }
  if (adapters.size() == SeedTable::kMaxAdapters) {
    fail(Exit::usage, "at most {} adapters are allowed, those of both mates together.", int{SeedTable::kMaxAdapters});
  }
  for (const char letter : sequence) {
    if (adapter_wildcards ? kIupacCodes.find(letter) == std::string_view::npos : letter < 'A' || letter > 'Z') {
      fail(Exit::usage, "the adapter '{}' holds '{}', which is neither a base nor an IUPAC code.", called,
           excerpt({&letter, 1}));
    }
  }
  adapter_wildcards &= !is_plain(sequence);
  if (adapter_wildcards && sequence.find_first_not_of('N') == std::string::npos) {
    fail(Exit::usage, "the adapter '{}' is all N, and would match anything.", called);
  }
  labels.push_back({label.name, sequence});
  Adapter& adapter = adapters.emplace_back();
  adapter.length = static_cast<int>(sequence.size());
  adapter.plain = is_plain(sequence) && !read_wildcards;
  for (int at = 0; at < adapter.length; ++at) {
    adapter.bases[at] = sequence[at];
    adapter.n_before[at + 1] = adapter.n_before[at] + (adapter_wildcards && sequence[at] == 'N');
    for (char letter = 'A'; letter <= 'Z'; ++letter) {
      if (!letters_match(sequence[at], letter, adapter_wildcards, read_wildcards)) continue;
      adapter.letters[at] |= 1U << Adapter::letter_index(letter);
      if (at < 64) adapter.positions[Adapter::letter_index(letter)] |= uint64_t{1} << at;
    }
  }
  return adapter;
}

void AdapterSet::add_fastp(const Label& label, int min_overlap, bool unless_overlap) {
  Adapter& adapter = add(label, true, false);
  adapter.unless_overlap = unless_overlap;
  adapter.min_overlap = std::min(min_overlap, adapter.length);
  // An adapter dimer often lacks the first few bases.
  adapter.max_missing = adapter.length < 8 ? 0 : std::min(adapter.length / 4, 4);
  for (int length = 0; length <= adapter.length; ++length) adapter.max_errors[length] = length / 8;
  set_probe(adapter, labels.back().sequence);
}

void AdapterSet::add_named(const NamedAdapter& named, const AdapterOptions& options) {
  Adapter& adapter = add({named.name, named.sequence}, true, false);
  adapter.min_overlap = std::min(named.min_match_len, adapter.length);
  if (named.mismatch_tolerance >= adapter.min_overlap) {
    fail(Exit::usage, "the adapter '{}' would match anything: its mismatch_tolerance must be under its min_match_len.",
         excerpt(named.name));
  }
  adapter.max_indels = options.max_seed_dist;
  adapter.seed_length = std::min(options.min_kmer_len, adapter.length);
  std::ranges::fill(adapter.max_errors, named.mismatch_tolerance);
  set_probe(adapter, labels.back().sequence);
}

void AdapterSet::add_part(const std::string& name, std::string notation, Side side, bool required,
                          AdapterOptions options) {
  std::optional<bool> demanded;
  bool anywhere = side == Side::anywhere;
  take_parameters(notation, options, demanded, anywhere);
  const std::string typed = notation;
  notation = expand_repeats(clean_bases(notation));
  bool anchored = false, at_end_only = false;
  if (notation.find_first_not_of('X') != std::string::npos) {
    if (side == Side::front) anchored = remove_prefix(notation, "^");
    if (side == Side::back) anchored = remove_suffix(notation, "$");
    while (side == Side::front ? remove_prefix(notation, "X") : side == Side::back && remove_suffix(notation, "X"))
      at_end_only = true;
  }
  if (notation.find_first_of("^$") != std::string::npos) {
    fail(Exit::usage, "in the adapter '{}', ^ may only start a 5' adapter, and $ only end a 3' adapter.",
         excerpt(typed));
  }

  Adapter& adapter = add({name, notation}, !options.no_adapter_wildcards, options.read_wildcards);
  adapter.choice = Adapter::Choice::best;
  adapter.side = side;
  adapter.required = demanded.value_or(required || anchored || at_end_only);
  adapter.min_overlap = anchored ? adapter.length : std::min(options.min_overlap, adapter.length);
  adapter.max_indels = options.no_indels ? 0 : 1;
  const bool inside = !anchored && !at_end_only;
  adapter.freedom = {.read_before = inside || side == Side::back,
                     .read_after = inside || side == Side::front,
                     .adapter_before = !anchored && (anywhere || side == Side::front),
                     .adapter_after = !anchored && (anywhere || side == Side::back)};
  const int compared = adapter.length - adapter.n_before[adapter.length];
  const double rate = options.error_rate < 1 ? options.error_rate : options.error_rate / compared;
  for (int length = 0; length <= adapter.length; ++length) {
    adapter.max_errors[length] = static_cast<uint8_t>(std::min<double>(length * rate + 1e-9, length));
  }
}

void AdapterSet::add_cutadapt(const std::string& notation, Side side, const AdapterOptions& options) {
  std::string rest = notation;
  const bool anchor_front = remove_prefix(rest, "^file:"), anchor_back = remove_prefix(rest, "file$:");
  if (anchor_front || anchor_back || remove_prefix(rest, "file:")) {
    const size_t parameters = std::min(rest.find(';'), rest.size());
    for (const Label& record : read_adapter_fasta(files.emplace_back(rest.substr(0, parameters)))) {
      add_cutadapt(fmt::format("{}{}{}{}", anchor_front ? "^" : "", record.sequence, anchor_back ? "$" : "",
                               rest.substr(parameters)),
                   side, options);
      labels.back().name = record.name;
    }
    return;
  }

  std::string name;
  if (const size_t equals = rest.find('='); equals < rest.find(';')) {
    name = rest.substr(0, equals);
    rest.erase(0, equals + 1);
  }
  if (side == Side::back && remove_suffix(rest, "...")) side = Side::front;
  if (side == Side::back) remove_prefix(rest, "...");
  if (side == Side::front) remove_suffix(rest, "...");
  const size_t dots = rest.find("...");
  if (dots == std::string::npos) return add_part(name, rest, side, true, options);
  if (side == Side::anywhere)
    fail(Exit::usage, "a linked adapter such as '{}' needs --adapter or --front.", excerpt(notation));
  add_part(name, rest.substr(0, dots), Side::front, side == Side::front, options);
  adapters.back().linked = true;
  add_part(name, rest.substr(dots + 3), Side::back, side == Side::front, options);
}

}  // namespace warpseq::trim
