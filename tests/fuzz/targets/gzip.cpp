// Both inflaters, the one that batches share and the serial one, against zlib: the same bytes, or all refuse.
// Input: a digit that says whether to mend the members' trailers, a byte for the size of a claim, and the file.
#include <zlib.h>

#include <cstring>
#include <optional>

#include "kernels/inflate/gzip_header.hpp"
#include "libcore/io/reading/gzip_source.hpp"
#include "libcore/io/serial_inflater.hpp"
#include "libcore/io/text.hpp"
#include "tests/fuzz/harness.hpp"

namespace warpseq::fuzz {
namespace {

constexpr size_t kMostText = size_t{256} << 10;

using Text = std::optional<std::string>;

struct Inflated {
  std::string text;  ///< also what came before a fault
  bool valid = true;
  /// A match starts before its member. The batches take those bytes from their window, and let the checksum decide.
  bool reaches_too_far = false;
};

/// Inflates the member at `offset` onto `result`, and moves `offset` past it. With `mend`, it first gives the member
/// the trailer and BGZF size that fit, which chance would never do.
void inflate_member(std::string& file, size_t& offset, bool mend, Inflated& result) {
  static std::vector<uint8_t> room(kMostText);
  auto* const member = reinterpret_cast<uint8_t*>(&file[offset]);
  z_stream stream{.next_in = member,
                  .avail_in = static_cast<uInt>(file.size() - offset),
                  .next_out = room.data(),
                  .avail_out = kMostText};
  require(inflateInit2(&stream, 16 + MAX_WBITS) == Z_OK, "zlib starts");
  inflateValidate(&stream, mend ? 0 : 1);
  result.valid = inflate(&stream, Z_FINISH) == Z_STREAM_END;
  result.reaches_too_far = stream.msg != nullptr && std::string_view(stream.msg).ends_with("too far back");
  inflateEnd(&stream);
  result.text += text_of({room.data(), stream.total_out});
  offset += stream.total_in;
  if (!result.valid || !mend) return;

  const uint32_t trailer[] = {static_cast<uint32_t>(crc32(0, room.data(), stream.total_out)),
                              static_cast<uint32_t>(stream.total_out)};
  std::memcpy(member + stream.total_in - sizeof trailer, trailer, sizeof trailer);
  const auto block_size = static_cast<uint16_t>(stream.total_in - 1);
  if (gzip::is_bgzf_header({member, stream.total_in})) std::memcpy(member + 16, &block_size, sizeof block_size);
}

/// Zeros may follow any member.
Inflated inflate_with_zlib(std::string& file, bool mend) {
  Inflated result;
  for (size_t offset = 0; offset != std::string::npos && result.valid && result.text.size() < kMostText;) {
    inflate_member(file, offset, mend, result);
    offset = file.find_first_not_of('\0', offset);
  }
  return result;
}

Text inflate_in_batches(const InputFile& file, size_t claim_bytes) {
  std::string text;
  const bool accepted = accepts([&] {
    GzipSource source(file);
    runtime().run_batches([&](Worker& worker) {
      const Chunk chunk = source.load(worker, source.claim(claim_bytes));
      text += text_of(chunk.text);
      return !chunk.last;
    });
  });
  return accepted ? Text(text) : std::nullopt;
}

Text inflate_serially(const InputFile& file, size_t step_bytes) {
  std::string text;
  const bool accepted = accepts([&] {
    SerialInflater inflater(file);
    std::vector<uint8_t> step(step_bytes);
    while (const size_t size = inflater.read(step)) text += text_of({step.data(), size});
  });
  return accepted ? Text(text) : std::nullopt;
}

}  // namespace

void try_input(std::string_view input) {
  const bool mend = take_choice(input, 2) != 0;
  const size_t claim_choice = take_choice(input, 256);
  std::string packed(input);
  if (!packed.starts_with("\x1f\x8b")) return;
  if (mend) inflate_with_zlib(packed, true);
  const auto [text, valid, reaches_too_far] = inflate_with_zlib(packed, false);
  const Text expected = valid ? Text(text) : std::nullopt;
  if (text.size() >= kMostText) return;

  const MemoryFile stored(packed);
  std::optional<InputFile> file;
  if (!accepts([&] { file.emplace(stored.path()); })) return require(!expected, "a valid file opens");
  if (file->format() != InputFile::Format::text) return;
  if (file->compression() == InputFile::Compression::none) return require(!expected, "a valid file is seen as gzip");
  // A batch is slow under the sanitizers, so there are only a few.
  const size_t claim_bytes = 1 + text.size() / 8 + claim_choice * claim_choice;
  require(inflate_in_batches(*file, claim_bytes) == expected || reaches_too_far, "the batches agree with zlib");
  require(inflate_serially(*file, claim_bytes) == expected, "the serial inflater agrees with zlib");
}

}  // namespace warpseq::fuzz
