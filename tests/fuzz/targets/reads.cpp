// The read reader on FASTQ, FASTA, SAM and BAM. A large batch takes regular records through the kernels' strict parser,
// and a tiny one takes them through the lenient parser, so each is the other's oracle.
// Input: a digit for the layout, a digit for the rules, a byte for the small batch's size, and the text. A form feed
// parts the texts of two files. For BAM the text is the records.
#include <htslib/bgzf.h>

#include <algorithm>
#include <optional>

#include "kernels/fastq/logic.hpp"
#include "libcore/io/reading/lane.hpp"
#include "libcore/io/text.hpp"
#include "tests/fuzz/harness.hpp"

namespace warpseq::fuzz {
namespace {

constexpr size_t kLargeBatch = size_t{1} << 16;

void append_read(std::string& text, const Reads& reads, size_t index, const ReadInputs& inputs) {
  const std::string_view header = text_of(reads.header(index)), bases = text_of(reads.bases(index)),
                         qualities = text_of(reads.qualities(index));
  require(header.find('\n') == std::string_view::npos, "a header is one line");
  require(bases.size() <= inputs.max_length, "no read is longer than the limit");
  require(inputs.keep_case || bases.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ.") == std::string_view::npos,
          "bases are upper-case letters");
  require(std::ranges::all_of(qualities, fastq::is_quality), "qualities are printable");
  text.append("@").append(header).append("\n").append(bases).append("\n+\n").append(qualities).append("\n");
}

/// The reads as plain FASTQ, mate after mate; none if they are refused.
std::optional<std::string> read_all(const ReadInputs& inputs, size_t batch_bytes) {
  std::string text;
  const bool accepted = accepts([&] {
    Lane lane(inputs, 0);
    lane.start(runtime(), 1);
    runtime().run_batches([&](Worker& worker) {
      const std::optional<ReadBatch> batch = lane.next(worker, batch_bytes);
      for (size_t index = 0; batch && index < batch->size(); ++index) {
        for (int mate = 0; mate < batch->mate_count; ++mate) append_read(text, batch->mates[mate], index, inputs);
      }
      return batch.has_value();
    });
  });
  return accepted ? std::optional(text) : std::nullopt;
}

std::string as_bgzf_block(std::string_view bytes) {
  std::string block(BGZF_MAX_BLOCK_SIZE, '\0');
  size_t size = block.size();
  require(bgzf_compress(block.data(), &size, bytes.data(), bytes.size(), 0) == 0, "the bytes fit a block");
  return block.substr(0, size);
}

/// We cut the records out of BGZF ourselves, and leave a file without compression to HTSlib, which checks more.
void try_bam(std::string_view records, size_t small_batch) {
  const std::string plain = std::string("BAM\1\0\0\0\0\0\0\0\0", 12).append(records.substr(0, 60'000));
  const size_t half = plain.size() / 2;
  const MemoryFile for_htslib(plain),
      for_us(as_bgzf_block(plain.substr(0, half)) + as_bgzf_block(plain.substr(half)) + as_bgzf_block(""));
  const std::optional<std::string> ours = read_all({.first = {for_us.path()}}, 8 * small_batch),
                                   theirs = read_all({.first = {for_htslib.path()}}, kLargeBatch);
  require(!theirs || ours == theirs, "BAM gives HTSlib's reads");
}

}  // namespace

void try_input(std::string_view input) {
  enum Layout : uint8_t { single, interleaved, two_files, bam };
  const unsigned layout = take_choice(input, 4), rules = take_choice(input, 4);
  const size_t small_batch = 8 + 2 * size_t{take_choice(input, 256)};
  if (layout == bam) return try_bam(input, small_batch);
  const std::string first_text = layout == two_files ? take_part(input) : std::string(input);
  if (is_packed(first_text) || is_packed(input)) return;

  const MemoryFile first(first_text), second(input);
  ReadInputs inputs{.first = {first.path()}, .interleaved = layout == interleaved, .keep_case = (rules & 1) != 0};
  if (layout == two_files) inputs.second = {second.path()};
  if ((rules & 2) != 0) inputs.max_length = 20;
  require(read_all(inputs, kLargeBatch) == read_all(inputs, small_batch), "the batch size changes nothing");
}

}  // namespace warpseq::fuzz
