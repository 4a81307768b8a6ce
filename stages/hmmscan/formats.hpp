// The output formats. Each `append_` adds one query's part to `out`.
#pragma once

#include <fmt/format.h>

#include <string>

#include "stages/hmmscan/hits.hpp"

namespace warpseq::hmmscan {

template <class... Arguments>
void print(std::string& out, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  // Formatting straight into a string would resize it for each field.
  fmt::memory_buffer text;
  fmt::format_to(fmt::appender(text), format, std::forward<Arguments>(arguments)...);
  out.append(text.data(), text.size());
}

inline void append_residues(std::string& out, Span<const uint8_t> codes) {
  for (const uint8_t code : codes) out += hmm::kSymbols[code];
}

/// Users' text in a column, which is padded by bytes, as in HMMER.
inline std::string left(std::string_view text, size_t width) {
  return std::string(text).append(std::max(width, text.size()) - text.size(), ' ');
}
inline std::string right(std::string_view text, size_t width) {
  return std::string(std::max(width, text.size()) - text.size(), ' ').append(text);
}
inline std::string_view or_dash(std::string_view text) { return text.empty() ? "-" : text; }
inline char probability_mark(hmm::Column column) { return "0123456789*"[column.tenths]; }

/// Joined by spaces, without tabs or line ends.
std::string one_line(const std::vector<std::string>& texts);
/// "E-value score bias", as every table has them.
std::string score_columns(const Score& score, double space);

void append_table_header(std::string& out, const Query& first);
void append_table(std::string& out, const Query& query);
void append_domain_table_header(std::string& out, const Query& first);
void append_domain_table(std::string& out, const Query& query);
void append_pfam_table(std::string& out, const Query& query, const Options& options);
std::string table_trailer(const Options& options);

std::string text_header(const Options& options);
void append_text(std::string& out, const Query& query, const Options& options);

void append_stockholm(std::string& out, const Query& query, const Options& options);

void append_gff(std::string& out, const Query& query);

inline constexpr std::string_view kPatternTableHeader =
    "sequence\tpattern\taccession\tstart\tend\tmatch\tdescription\n";
void append_pattern_row(std::string& out, const Sequence& sequence, const Label& pattern, int from,
                        Span<const uint8_t> codes);
void append_pattern_feature(std::string& out, const Sequence& sequence, const Label& pattern, int from, int to);

/// A profile's included hits and domains.
struct ProfileCount {
  uint64_t hits = 0, domains = 0;
};

std::string count_table(const Profiles& profiles, const std::vector<ProfileCount>& counts);
std::string json_report(const Options& options, const Result& result, const std::string& device,
                        const Profiles& profiles, const std::vector<ProfileCount>& counts);

}  // namespace warpseq::hmmscan
