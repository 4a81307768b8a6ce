#include "stages/align-score/output/header.hpp"

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "kernels/bam/summaries.hpp"
#include "libcore/cli/fail.hpp"

namespace warpseq::align_score {
namespace {

bool is_printable(char letter) { return letter >= ' ' && letter <= '~'; }

/// Empty if the line has no such field.
std::string field_of(const std::string& line, const std::string& key) {
  const size_t found = line.find("\t" + key + ":");
  return found == std::string::npos ? "" : line.substr(found + 4, line.find('\t', found + 1) - (found + 4));
}

/// As on bwa's command line, a tab may be typed as \t.
std::string checked_line(std::string line) {
  for (size_t at = 0; (at = line.find("\\t", at)) != std::string::npos;) line.replace(at, 2, "\t");
  bool valid = line.starts_with("@RG\t") && !field_of(line, "ID").empty();
  std::istringstream fields(valid ? line.substr(4) : "");
  for (std::string field; std::getline(fields, field, '\t');) {
    valid = valid && field.size() > 3 && field[2] == ':';
    const auto is_allowed = [&](char letter) {
      return is_printable(letter) || (field.starts_with("DS") && (letter & 0x80) != 0);
    };
    if (valid && !std::ranges::all_of(field, is_allowed)) {
      fail(Exit::usage, "the read group's {} may hold only ASCII letters, digits and punctuation.", excerpt(field));
    }
  }
  if (!valid || line.ends_with('\t')) {
    fail(Exit::usage, R"(the read group '{}' should look like '@RG\tID:lane1\tSM:sample1', in quotes.)", excerpt(line));
  }
  return line;
}

std::string name_from_file(const std::string& path) {
  if (std::error_code error; !std::filesystem::is_regular_file(path, error)) return "reads";
  std::filesystem::path file = std::filesystem::path(path).filename();
  if (file.extension() == ".gz" || file.extension() == ".bgz") file = file.stem();
  std::string name = file.stem();
  std::ranges::replace_if(name, [](char letter) { return !is_printable(letter); }, '_');
  return name;
}

}  // namespace

bool ReadGroups::declare(const std::string& line) {
  const auto same =
      std::ranges::find(lines_, field_of(line, "ID"), [](const std::string& old) { return field_of(old, "ID"); });
  if (same != lines_.end()) return *same == line;
  lines_.push_back(line);
  return true;
}

void ReadGroups::use(const std::string& line, bool from_input) {
  const std::string library = field_of(line, "LB");
  const auto number = static_cast<uint32_t>(std::ranges::find(libraries_, library) - libraries_.begin());
  if (number == libraries_.size()) libraries_.push_back(library);
  if (number >= bam::Signature::kMaxLibraries) {
    fail(Exit::usage, "a sample can have at most {} libraries.", bam::Signature::kMaxLibraries);
  }
  groups_.push_back({field_of(line, "ID"), number, from_input});
}

void ReadGroups::add(const Lane& lane, const std::string* input_header) {
  std::vector<std::string> given;
  if (!lane.read_group.empty()) {
    given.push_back(checked_line(lane.read_group));
  } else if (input_header != nullptr) {
    std::istringstream header(*input_header);
    for (std::string line; std::getline(header, line);) {
      if (line.starts_with("@RG\t")) given.push_back(line);
    }
  }
  for (const std::string& line : given) {
    if (declare(line)) continue;
    fail(Exit::usage, "two different read groups have the ID '{}'; give each lane its own with -R.",
         excerpt(field_of(line, "ID")));
  }
  if (!given.empty()) return use(given.front(), lane.read_group.empty());

  const std::string name = name_from_file(lane.first);
  if (default_sample_.empty()) default_sample_ = name;
  const size_t declared = lines_.size();
  for (int copy = 1; lines_.size() == declared; ++copy) {
    declare(fmt::format("@RG\tID:{}\tSM:{}\tPL:ILLUMINA", copy == 1 ? name : fmt::format("{}.{}", name, copy),
                        default_sample_));
  }
  use(lines_.back(), false);
}

std::string make_header(const Index& index, Span<const uint8_t> alternate_contigs, const ReadGroups& groups,
                        bool sorted, std::string command_line) {
  std::string text = sorted ? "@HD\tVN:1.6\tSO:coordinate\n" : "@HD\tVN:1.6\tSO:unsorted\tGO:query\n";
  for (size_t contig = 0; contig < index.contig_count(); ++contig) {
    const bool alternate = !alternate_contigs.empty() && alternate_contigs[contig] != 0;
    text += fmt::format("@SQ\tSN:{}\tLN:{}{}\n", index.contig_name(contig), index.contig_length(contig),
                        alternate ? "\tAH:*" : "");
  }
  for (const std::string& line : groups.lines()) text += line + "\n";
  std::ranges::replace_if(command_line, [](char letter) { return static_cast<uint8_t>(letter) < ' '; }, ' ');
  text += fmt::format("@PG\tID:warpseq-align-score\tPN:warpseq-align-score\tVN:{}", version());
  return text + (command_line.empty() ? "" : "\tCL:" + command_line) + "\n";
}

}  // namespace warpseq::align_score
