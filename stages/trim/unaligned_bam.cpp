#include "stages/trim/unaligned_bam.hpp"

#include <htslib/kstring.h>
#include <htslib/sam.h>

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <sstream>

#include "libcore/cli/fail.hpp"
#include "warpseq/runtime_options.hpp"

namespace warpseq::trim {
namespace {

using Header = std::unique_ptr<sam_hdr_t, decltype(&sam_hdr_destroy)>;

template <class Number>
void append(std::string& bytes, std::type_identity_t<Number> number) {
  static_assert(std::endian::native == std::endian::little);
  bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
}

void append_record(std::string& bytes, const bam1_t& record) {
  constexpr int kFixedBytes = 32, kUnmappedBin = 4680;
  const bam1_core_t& core = record.core;
  const int name_bytes = core.l_qname - core.l_extranul;
  append<int32_t>(bytes, kFixedBytes + record.l_data - core.l_extranul);
  append<int64_t>(bytes, -1);  // reference and position
  append<uint16_t>(bytes, name_bytes);
  append<uint32_t>(bytes, kUnmappedBin);
  append<uint16_t>(bytes, core.flag);
  append<int32_t>(bytes, core.l_qseq);
  append<int64_t>(bytes, -1);  // the mate's
  append<int32_t>(bytes, 0);
  const auto* data = reinterpret_cast<const char*>(record.data);
  bytes.append(data, name_bytes).append(data + core.l_qname, record.l_data - core.l_qname);
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(line.size() + 1);
  return line;
}

std::string merge_headers(const std::vector<LaneHeader>& lanes) {
  std::string text = "@HD\tVN:1.6\tSO:unsorted\n";
  std::set<std::string> lines;
  std::map<std::string, std::string_view> file_of_id;
  for (const LaneHeader& lane : lanes) {
    std::istringstream header{std::string(lane.text)};
    for (std::string line; std::getline(header, line);) {
      const std::string type = line.substr(0, 3);
      if (!type.starts_with('@') || type == "@HD" || type == "@SQ" || !lines.insert(line).second) continue;
      if (const size_t tag = line.find("\tID:"); tag != std::string::npos && type != "@CO") {
        const std::string id = line.substr(tag + 4, line.find('\t', tag + 1) - tag - 4);
        const auto [owner, is_new] = file_of_id.try_emplace(type + id, lane.file);
        if (!is_new && type == "@RG") {
          fail(Exit::bad_input,
               "{} and {} have different read groups with the ID '{}'; rename one, or trim them apart.", owner->second,
               lane.file, excerpt(id));
        }
        // Two lanes' runs of one program share its ID.
        if (!is_new) text += "@CO\t";
      }
      text.append(line) += '\n';
    }
  }
  return text;
}

}  // namespace

std::string unaligned_bam_header(const std::vector<LaneHeader>& lanes, const std::string& command_line) {
  std::string text = merge_headers(lanes);
  const Header header(sam_hdr_parse(text.size(), text.c_str()), sam_hdr_destroy);
  if (!header ||
      sam_hdr_add_pg(header.get(), "warpseq-trim", "VN", version(), "CL", command_line.c_str(), nullptr) != 0) {
    fail(Exit::bad_input, "the input's header is not valid SAM.");
  }
  text = sam_hdr_str(header.get());
  std::string bytes = "BAM\1";
  append<uint32_t>(bytes, text.size());
  append<uint32_t>(bytes += text, 0);
  return bytes;
}

std::string unaligned_bam_records(std::string_view fastq, Mates mates, bool has_qualities) {
  const Header no_header(sam_hdr_init(), sam_hdr_destroy);
  const std::unique_ptr<bam1_t, decltype(&bam_destroy1)> record(bam_init1(), bam_destroy1);
  if (!no_header || !record) throw std::bad_alloc();
  std::string bytes, line, bases;
  for (bool second = mates == Mates::second; !fastq.empty(); second ^= mates == Mates::interleaved) {
    const std::string_view header = take_line(fastq).substr(1);
    bases = take_line(fastq);
    // BAM has no letter for U.
    for (char& base : bases) base = base == 'U' || base == 'u' ? 'T' : base;
    take_line(fastq);
    const std::string_view qualities = take_line(fastq);
    const size_t tags = std::min(header.find('\t'), header.size()), name_end = std::min(header.find(' '), tags);
    std::string_view name = header.substr(0, name_end);
    int flag = BAM_FUNMAP;
    if (mates != Mates::single) {
      flag |= BAM_FPAIRED | BAM_FMUNMAP | (second ? BAM_FREAD2 : BAM_FREAD1);
      if (name.ends_with(second ? "/2" : "/1")) name.remove_suffix(2);
    }
    line =
        fmt::format("{}\t{}\t*\t0\t0\t*\t*\t0\t0\t{}\t{}{}", name, flag, bases.empty() ? "*" : std::string_view(bases),
                    bases.empty() || !has_qualities ? "*" : qualities, header.substr(tags));
    if (name_end < tags) line.append("\tCO:Z:").append(header.substr(name_end + 1, tags - name_end - 1));
    kstring_t parsed{line.size(), line.size() + 1, line.data()};
    if (sam_parse1(&parsed, no_header.get(), record.get()) < 0) {
      fail(Exit::bad_input,
           "the read '{}' cannot be written as BAM: its name is too long, or what follows a tab is not a SAM tag.",
           excerpt(header));
    }
    append_record(bytes, *record);
  }
  return bytes;
}

}  // namespace warpseq::trim
