// The output formats. Each `append_` adds one query's part to `out`.
#pragma once

#include <fmt/core.h>

#include <string>

#include "stages/hmmscan/hits.hpp"

namespace warpseq::hmmscan {

template <class... Arguments>
void print(std::string& out, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  fmt::format_to(std::back_inserter(out), format, std::forward<Arguments>(arguments)...);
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

/// File names, fit for a comment line.
std::string one_line(const std::vector<std::string>& paths);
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

/// A profile's included hits and domains.
struct ProfileCount {
  uint64_t hits = 0, domains = 0;
};

std::string count_table(const std::vector<Profile>& profiles, const std::vector<ProfileCount>& counts);
std::string json_report(const Options& options, const Result& result, const std::string& device,
                        const std::vector<Profile>& profiles, const std::vector<ProfileCount>& counts);

}  // namespace warpseq::hmmscan
