// What becomes of a read, and how it is to be written.
#pragma once

#include "kernels/fastq/reads.hpp"

namespace warpseq::format {

inline constexpr uint8_t kNoOutput = 0xff;

/// Why a read is among the failed ones.
enum class Note : uint8_t { none, mate_failed, too_many_n, too_short, too_long, low_quality, low_complexity, adapter };

struct Cut {
  int begin = 0, end = 0;              ///< the bases that are kept
  int outer_begin = 0, outer_end = 0;  ///< the same with the adapters around them
  uint8_t output = kNoOutput;
  Note note = Note::none;
  bool marked = false;  ///< the read or its mate lost bases
  bool merged = false;  ///< the reverse complement of the second mate's cut follows this first mate's
};

/// What happens to an adapter's bases.
enum class Crop : uint8_t { trim, softclip, mask, lowercase, none };

enum class UmiPlace : uint8_t { none, index1, index2, read1, read2, per_index, per_read };

struct Style {
  static constexpr int kMaxUmiLead = 48;

  bool fasta = false;
  bool mark_trimmed = false;
  bool detach_mate_number = false;  ///< "name/1" becomes "name /1"
  bool has_tags = false;            ///< the headers end in SAM tags
  Crop crop = Crop::trim;
  UmiPlace umi_place = UmiPlace::none;
  int umi_length = 0;
  int umi_lead_length = 0;
  uint8_t umi_lead[kMaxUmiLead] = {};  ///< what stands between the name and the UMI
};

/// The first (0) or last (1) barcode that ends an Illumina header, as in "1:N:0:ACGT+TTGA".
WARPSEQ_INLINE Span<const uint8_t> barcode(Span<const uint8_t> header, int which) {
  size_t end = header.size();
  // A barcode has at least two letters.
  for (size_t at = header.size() < 4 ? 0 : header.size() - 2; at-- > 0;) {
    if (header[at] == ':' || (header[at] == '+' && which == 1)) return header.subspan(at + 1, end - at - 1);
    if (header[at] == '+') end = at;
  }
  return {};
}

}  // namespace warpseq::format
