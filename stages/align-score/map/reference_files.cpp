#include "stages/align-score/map/reference_files.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <unordered_set>

#include "libcore/cli/fail.hpp"
#include "libcore/io/text_reader.hpp"

namespace warpseq::align_score {
namespace {

std::string if_exists(const std::string& path) {
  std::error_code error;
  return std::filesystem::exists(path, error) ? path : "";
}

}  // namespace

ReferenceFiles::ReferenceFiles(const MapOptions& options) : alt(options.alt_file), alt_was_named(!alt.empty()) {
  require_readable(options.reference);
  std::string stem = options.reference;
  if (stem.ends_with(Index::kExtension) || Index::is_index(stem)) {
    index = stem;
    if (stem.ends_with(Index::kExtension)) stem.resize(stem.size() - Index::kExtension.size());
  } else {
    fasta = stem;
    index = if_exists(stem + std::string(Index::kExtension));
  }
  if (alt.empty()) alt = if_exists(stem + ".alt");
  if (options.ignore_alt) alt.clear();
  if (!alt.empty()) require_readable(alt);
}

size_t ReferenceFiles::index_bytes() const {
  if (std::error_code error; !index.empty()) {
    const uintmax_t bytes = std::filesystem::file_size(index, error);
    return error ? 0 : bytes;
  }
  const double bases = estimate_text_bytes({fasta});
  IndexHeader header;
  header.shape = shape_for(bases <= Genome::kMaxBases ? static_cast<uint64_t>(bases) : 0);
  return IndexArrays(header, nullptr).bytes;
}

Index ReferenceFiles::open_index(Runtime& runtime, double cpu_seconds) const {
  if (index.empty()) {
    Genome genome = read_genome(fasta);
    const seed::IndexShape shape = shape_for(genome.length());
    return build_index(runtime, std::move(genome), shape);
  }
  Index loaded = Index::load(runtime, index, cpu_seconds);
  if (!fasta.empty() && loaded.header().source != fingerprint_of(runtime, fasta)) {
    fail(Exit::bad_input,
         "the index {} was not made from {} as it is now. Build it again with 'warpseq-align-score index'.", index,
         fasta);
  }
  return loaded;
}

std::vector<uint8_t> ReferenceFiles::alternate_contigs(const Index& loaded) const {
  if (alt.empty()) return {};
  std::unordered_set<std::string> names;
  std::ifstream file(alt);
  for (std::string line; std::getline(file, line);) {
    if (line.find('\0') != std::string::npos)
      fail(Exit::bad_input, "{} is compressed or UTF-16; save it as plain UTF-8 or ASCII.", alt);
    if (line.find('\r') < line.find_last_not_of('\r') && line.front() != '\r')
      fail(Exit::bad_input, "the lines of {} end in a bare CR; save it with LF or CRLF.", alt);
    if (line.starts_with(kByteOrderMark)) line.erase(0, kByteOrderMark.size());
    if (!line.starts_with('@')) names.insert(line.substr(0, line.find_first_of(" \t\r")));
  }
  if (file.bad()) fail(Exit::no_input, "cannot read {}: {}.", alt, system_message(errno));
  std::vector<uint8_t> flags(loaded.contig_count());
  for (size_t contig = 0; contig < flags.size(); ++contig) {
    flags[contig] = static_cast<uint8_t>(names.contains(std::string(loaded.contig_name(contig))));
  }
  if (alt_was_named && std::ranges::count(flags, 1) == 0) {
    fail(Exit::bad_input, "the first column of {} names no contig of the reference.", alt);
  }
  return flags;
}

}  // namespace warpseq::align_score
