// An index is one image, the same in its file, in host memory and on a GPU: a header, then the arrays of `IndexArrays`
// in that order, each at a multiple of 256 bytes. Numbers are little-endian. Any change needs a new `kVersion`,
// and belongs in docs/index-format.md.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/seed/fm_index.hpp"
#include "libcore/io/input_file.hpp"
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
  /// Throws `Exit::bad_input` if the file is of another version, cut off or damaged. With GPUs the image goes straight
  /// to them, and the host keeps only the tables of contigs. Else the file is mapped, which costs no memory of our own,
  /// unless `cpu_seconds` of mapping reads repay a copy in huge pages.
  static Index load(Runtime& runtime, const std::string& path, double cpu_seconds = 0);
  /// Makes part of the image zero, and gives its memory back to the system until it is written to again.
  static void clear(Span<std::byte> part);

  [[nodiscard]] IndexHeader& header() const { return *reinterpret_cast<IndexHeader*>(image_.data()); }
  [[nodiscard]] Span<std::byte> image() const { return image_; }
  /// Null unless `load` has put the image on the worker's GPU.
  [[nodiscard]] std::byte* image_on(const Worker& worker) const;
  [[nodiscard]] size_t host_bytes() const { return on_cards_.empty() ? image_.size() : 0; }
  [[nodiscard]] IndexArrays arrays() const { return {header(), image_.data()}; }

  [[nodiscard]] size_t contig_count() const { return header().contig_count; }
  [[nodiscard]] std::string_view contig_name(size_t contig) const;
  [[nodiscard]] uint64_t contig_length(size_t contig) const;

 private:
  /// The file, mapped and read-only.
  Index(const std::string& path, size_t bytes);

  /// Each returns the checksum of what it has loaded.
  uint64_t load_to_host(Runtime& runtime, const InputFile& file);
  uint64_t load_to_cards(Runtime& runtime, const InputFile& file);

  Buffer memory_;
  std::shared_ptr<void> mapping_;
  Span<std::byte> image_;  ///< in one of those two
  std::map<int, Buffer> on_cards_;
};

/// Writes an index while it is built, so that its largest array need never be in memory as a whole.
class IndexWriter {
 public:
  IndexWriter(Runtime& runtime, OutputFile& file) : runtime_(runtime), file_(file) {}

  /// `finished` is a part of the image that will not change again. It is written, unless the file is a pipe, and then
  /// cleared if it is `spent`. Needs nothing of the runtime, so it may run beside other work.
  void write_early(const Index& index, Span<const std::byte> finished, bool spent);
  /// Writes the rest, and the checksum.
  void finish(const Index& index);

 private:
  void prepare(const Index& index);

  Runtime& runtime_;
  OutputFile& file_;
  std::vector<uint32_t> sums_;
  std::vector<bool> written_;  ///< for each piece
};

/// What building an index roughly takes on one core.
inline constexpr double kIndexSecondsPerBase = 1e-7;

/// The shape that suits a text of both strands of this many bases; `start_row` is left open.
seed::IndexShape shape_for(uint64_t bases);

/// Sorts about `block_size` suffixes at a time, which take 8 bytes each; by default a 24th of them, or 2^24 if that is
/// more. With a `writer`, the result is good for nothing but that writer's `finish`.
Index build_index(Runtime& runtime, Genome genome, seed::IndexShape shape, uint64_t block_size = 0,
                  IndexWriter* writer = nullptr);

}  // namespace warpseq::align_score
