// An index is one image, the same in its file, in host memory and on a GPU: a header, then the arrays of `IndexArrays`
// in that order, each at a multiple of 256 bytes. Numbers are little-endian. Any change needs a new `kVersion`.
#pragma once

#include <string>
#include <string_view>

#include "kernels/seed/fm_index.hpp"
#include "libcore/io/outputs.hpp"
#include "libcore/runtime/runtime.hpp"
#include "stages/align-score/index/genome.hpp"

namespace warpseq::align_score {

/// A file's size and checksum; all zero for a pipe.
struct Fingerprint {
  uint64_t bytes = 0, checksum = 0;

  bool operator==(const Fingerprint&) const = default;
};

Fingerprint fingerprint_of(Runtime& runtime, const std::string& path);

struct IndexHeader {
  static constexpr std::string_view kMagic = "\x89WSI\r\n\x1a\n";
  static constexpr uint64_t kVersion = 1;

  char magic[8] = {};
  uint64_t version = kVersion;
  uint64_t checksum = 0;  ///< of the whole image, with this field zero
  Fingerprint source;     ///< of the FASTA file
  uint64_t contig_count = 0, name_bytes = 0, stretch_count = 0, ambiguity_count = 0;
  seed::IndexShape shape;
};

/// The arrays of an image that lies at some address, of the host or of a GPU.
struct IndexArrays {
  IndexArrays(const IndexHeader& header, std::byte* image);

  [[nodiscard]] seed::Reference reference() const;
  [[nodiscard]] seed::FmIndex fm_index() const;

  seed::IndexShape shape;
  Span<uint64_t> contig_begins, name_offsets;
  Span<uint8_t> names;
  Span<seed::Stretch> stretches;
  Span<seed::Ambiguity> ambiguities;
  Span<uint64_t> padded_text;
  Span<seed::BwtBlock> blocks;
  Span<uint64_t> sections, samples;
  Span<seed::PackedRows> table;
  size_t bytes = 0;  ///< of the whole image
};

class Index {
 public:
  static constexpr std::string_view kExtension = ".wsi";

  /// An image with this header and all else uninitialised.
  explicit Index(const IndexHeader& header);

  /// Whether `path` is a regular file that starts as an index does.
  static bool is_index(const std::string& path);
  /// Throws `Exit::bad_input` if the file is of another version, cut off or damaged.
  static Index load(Runtime& runtime, const std::string& path);
  void save(Runtime& runtime, OutputFile& file);

  [[nodiscard]] IndexHeader& header() const { return image_.as<IndexHeader>()[0]; }
  [[nodiscard]] Span<std::byte> image() const { return image_.as<std::byte>(); }
  [[nodiscard]] IndexArrays arrays() const { return {header(), image_.data()}; }

  [[nodiscard]] size_t contig_count() const { return header().contig_count; }
  [[nodiscard]] std::string_view contig_name(size_t contig) const;
  [[nodiscard]] uint64_t contig_length(size_t contig) const;

 private:
  Buffer image_;
};

/// The shape that suits a text of both strands of this many bases; `start_row` is left open.
seed::IndexShape shape_for(uint64_t bases);

/// Sorts about `block_size` suffixes at a time, which take 8 bytes each; by default a quarter of them, within limits.
Index build_index(Runtime& runtime, Genome genome, seed::IndexShape shape, uint64_t block_size = 0);

}  // namespace warpseq::align_score
