#include "compress.hpp"

#include <isa-l/igzip_lib.h>
#include <libdeflate.h>
#include <zlib.h>

#include <cstdint>
#include <memory>
#include <new>
#include <stdexcept>
#include <vector>

namespace warpseq::simulate {
namespace {

using namespace std::string_view_literals;

// Both libraries take their input through pointers that are not const.
std::uint8_t* bytes_of(std::string_view text) {
  return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
}

std::size_t deflate_with_isal(std::string_view room, std::string_view window, std::string_view text) {
  // This size gives blocks of some 32,000 symbols, as gzip's are.
  std::vector<std::uint8_t> scratch(ISAL_DEF_LVL2_MEDIUM);
  const auto stream = std::make_unique<isal_zstream>();
  isal_deflate_init(stream.get());
  stream->level = 2;
  stream->level_buf = scratch.data();
  stream->level_buf_size = static_cast<std::uint32_t>(scratch.size());
  stream->flush = SYNC_FLUSH;
  if (!window.empty()) isal_deflate_set_dict(stream.get(), bytes_of(window), static_cast<std::uint32_t>(window.size()));
  stream->next_in = bytes_of(text);
  stream->avail_in = static_cast<std::uint32_t>(text.size());
  stream->next_out = bytes_of(room);
  stream->avail_out = static_cast<std::uint32_t>(room.size());
  if (isal_deflate(stream.get()) != COMP_OK || stream->avail_out == 0) throw std::logic_error("ISA-L failed");
  return room.size() - stream->avail_out;
}

std::size_t deflate_with_zlib(std::string_view room, std::string_view window, std::string_view text, int level) {
  z_stream stream{};
  if (deflateInit2(&stream, level, Z_DEFLATED, -15, 9, Z_DEFAULT_STRATEGY) != Z_OK) throw std::bad_alloc();
  if (!window.empty()) deflateSetDictionary(&stream, bytes_of(window), static_cast<uInt>(window.size()));
  stream.next_in = bytes_of(text);
  stream.avail_in = static_cast<uInt>(text.size());
  stream.next_out = bytes_of(room);
  stream.avail_out = static_cast<uInt>(room.size());
  const bool done = deflate(&stream, Z_SYNC_FLUSH) == Z_OK && stream.avail_out > 0;
  deflateEnd(&stream);
  if (!done) throw std::logic_error("zlib failed");
  return room.size() - stream.avail_out;
}

}  // namespace

void append_little_endian(std::string& out, std::size_t value, int bytes) {
  for (int byte = 0; byte < bytes; ++byte) out += static_cast<char>(value >> (8 * byte));
}

void append_bgzf(std::string& out, std::string_view text, int level) {
  constexpr auto kHeader = "\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0"sv;
  constexpr std::size_t kBlockText = 0xff00;
  constexpr std::size_t kFraming = kHeader.size() + 2 + 8;
  const std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> compressor(
      libdeflate_alloc_compressor(level), libdeflate_free_compressor);
  if (!compressor) throw std::bad_alloc();
  std::string room(0x10000 - kFraming, '\0');
  do {
    const std::string_view block = text.substr(0, kBlockText);
    text.remove_prefix(block.size());
    const std::string_view body =
        block.empty()
            ? "\x03\0"sv
            : std::string_view(room.data(), libdeflate_deflate_compress(compressor.get(), block.data(), block.size(),
                                                                        room.data(), room.size()));
    out += kHeader;
    append_little_endian(out, body.size() + kFraming - 1, 2);
    out += body;
    append_little_endian(out, libdeflate_crc32(0, block.data(), block.size()), 4);
    append_little_endian(out, block.size(), 4);
  } while (!text.empty());
}

void append_deflate(std::string& out, std::string_view window, std::string_view text, int level) {
  const std::size_t start = out.size();
  out.resize(start + text.size() + text.size() / 8 + 1024);
  const std::string_view room = std::string_view(out).substr(start);
  out.resize(start +
             (level == 1 ? deflate_with_isal(room, window, text) : deflate_with_zlib(room, window, text, level)));
}

}  // namespace warpseq::simulate
