// What map reads beside its reference: the index file, a read group, the .alt file and the tags in reads' comments.
// Input: '0' and an index file; or '1' and, parted by form feeds, a read group, an .alt file and reads.
#include <htslib/sam.h>

#include <cstring>

#include "stages/align-score/index/index.hpp"
#include "tests/fuzz/harness.hpp"
#include "warpseq/align_score.hpp"

namespace warpseq::fuzz {
namespace {

using namespace align_score;

constexpr std::string_view kGenome =
    ">one\nGATTACAGGCTTAACCGGTATCGATCCGTAAGCTAGCATGCAATTGGCCATATGCGTACGTTAGCNNNNNNNNNNNNACGTRACGTTGCA\n"
    ">one_alt\nGATTACAGGCTTAACCGGTATCGATCCGTAAGCTTGCATGCAATTGGCCATATGCGTACG\n";

/// Gives the image the checksum that fits it, which chance would never do.
void mend_checksum(std::string& image) {
  constexpr size_t kAt = offsetof(IndexHeader, checksum);
  if (image.size() < sizeof(IndexHeader)) return;
  std::memset(&image[kAt], 0, sizeof(uint64_t));
  const uint64_t checksum = fingerprint_of(runtime(), MemoryFile(image).path()).checksum;
  std::memcpy(&image[kAt], &checksum, sizeof checksum);
}

/// The large arrays are not searched: only the checksum vouches for them.
void try_index(std::string image) {
  mend_checksum(image);
  accepts([&] {
    const Index index = Index::load(runtime(), MemoryFile(image).path());
    const IndexArrays arrays = index.arrays();
    uint64_t bases = 0, name_bytes = 0;
    for (size_t contig = 0; contig < index.contig_count(); ++contig) {
      name_bytes += std::string(index.contig_name(contig)).size();
      bases += index.contig_length(contig);
    }
    require(name_bytes == arrays.names.size(), "the contigs' names fill their array");
    require(2 * bases + 1 == arrays.shape.row_count, "the contigs fill the text");
    require(arrays.stretches.back().contig < index.contig_count(), "a stretch lies in a contig");
  });
}

/// HTSlib parses what `map` wrote.
void check_sam(const std::string& path, uint64_t reads) {
  const std::unique_ptr<htsFile, int (*)(htsFile*)> file(hts_open(path.c_str(), "r"), hts_close);
  const std::unique_ptr<sam_hdr_t, void (*)(sam_hdr_t*)> header(sam_hdr_read(file.get()), sam_hdr_destroy);
  const std::unique_ptr<bam1_t, void (*)(bam1_t*)> record(bam_init1(), bam_destroy1);
  require(header && sam_hdr_count_lines(header.get(), "RG") > 0, "the header is valid");
  uint64_t primaries = 0;
  int status = 0;
  while ((status = sam_read1(file.get(), header.get(), record.get())) >= 0) {
    if ((record->core.flag & (BAM_FSECONDARY | BAM_FSUPPLEMENTARY)) == 0) ++primaries;
  }
  require(status == -1 && primaries == reads, "every read has a valid record");
}

void try_map(std::string_view input) {
  static const MemoryFile genome(kGenome);
  const std::string read_group = take_part(input), alt_text = take_part(input);
  if (is_packed(input)) return;
  const MemoryFile alt(alt_text), reads(input), output("");
  accepts([&] {
    const MapResult result = run(MapOptions{.reference = genome.path(),
                                            .lanes = {{.first = reads.path(), .read_group = read_group}},
                                            .alt_file = alt_text.empty() ? "" : alt.path(),
                                            .output = output.path(),
                                            .format = Format::sam,
                                            .runtime = runtime_options()});
    check_sam(output.path(), result.reads);
  });
}

}  // namespace

void try_input(std::string_view input) {
  if (take_choice(input, 2) == 0) return try_index(std::string(input));
  try_map(input);
}

}  // namespace warpseq::fuzz
