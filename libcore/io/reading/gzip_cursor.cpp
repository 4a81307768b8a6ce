#include "libcore/io/reading/gzip_cursor.hpp"

#include <algorithm>
#include <new>

#include "kernels/inflate/gzip_header.hpp"
#include "kernels/inflate/jobs.hpp"
#include "libcore/io/serial_inflater.hpp"

namespace warpseq {
namespace {

constexpr size_t kStepBytes = size_t{1} << 16;
// The parts of zlib's `data_type` after a call with Z_BLOCK.
constexpr int kUnusedBits = 63, kFinalBlock = 64, kAtBoundary = 128;

}  // namespace

GzipCursor::GzipCursor(const InputFile& file) : file_(file), window_(gzip::kWindowBytes) {
  if (inflateInit2(&zlib_, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
}

GzipCursor::~GzipCursor() { inflateEnd(&zlib_); }

std::optional<Boundary> GzipCursor::boundary() const { return in_block_ ? std::nullopt : std::optional(at_); }

Span<const uint8_t> GzipCursor::input_at(uint64_t offset, size_t least) {
  if (offset < input_offset_ || offset + least > input_offset_ + input_.size()) {
    input_offset_ = offset;
    input_.resize(file_.available(offset, kStepBytes));
    if (input_.size() < least) fail_cut_off_gzip(file_);
    file_.read_at(offset, input_);
  }
  return Span<const uint8_t>(input_).subspan(offset - input_offset_);
}

bool GzipCursor::step(Span<uint8_t>& room) {
  const uint64_t offset = byte();
  const Span<const uint8_t> input = input_at(offset, 1);
  zlib_.next_in = const_cast<uint8_t*>(input.data());
  zlib_.avail_in = input.size();
  zlib_.next_out = room.data();
  zlib_.avail_out = room.size();
  const int status = inflate(&zlib_, Z_BLOCK);
  if (status == Z_MEM_ERROR) throw std::bad_alloc();
  if (status != Z_OK) fail_damaged_gzip(file_);
  room = room.last(zlib_.avail_out);
  const bool at_boundary = (zlib_.data_type & kAtBoundary) != 0;
  at_.bit = 8 * (offset + input.size() - zlib_.avail_in) - (at_boundary ? zlib_.data_type & kUnusedBits : 0);
  return at_boundary;
}

void GzipCursor::pass_header() {
  // Tape archives and some downloaders pad a file with zeros.
  while (!ended() && input_at(byte(), 1)[0] == 0) at_.bit += 8;
  if (ended()) return;
  inflateReset2(&zlib_, 16 + MAX_WBITS);
  uint8_t unused = 0;
  for (Span<uint8_t> room(&unused, 1); !step(room);) {
  }
  at_.between_members = false;
}

void GzipCursor::enter_block() {
  inflateReset2(&zlib_, -MAX_WBITS);
  inflateSetDictionary(&zlib_, window_.data(), window_.size());
  const auto used = static_cast<int>(at_.bit % 8);
  if (used != 0) inflatePrime(&zlib_, 8 - used, input_at(at_.bit / 8, 1)[0] >> used);
  in_block_ = true;
}

Trailer GzipCursor::pass_trailer(size_t text_end) {
  const uint8_t* const trailer = input_at(byte(), gzip::kTrailerBytes).data();
  at_ = {8 * (byte() + gzip::kTrailerBytes), true};
  return {text_end, gzip::little_endian32(trailer), gzip::little_endian32(trailer + 4)};
}

void GzipCursor::advance(uint64_t bit, size_t most_text, std::vector<uint8_t>& text, std::vector<Trailer>& trailers) {
  while ((in_block_ || at_.bit < bit) && !ended()) {
    if (at_.between_members) {
      pass_header();
      continue;
    }
    if (text.size() >= most_text) break;
    if (!in_block_) enter_block();
    const size_t before = text.size();
    text.resize(std::min(before + kStepBytes, most_text));
    Span<uint8_t> room = Span<uint8_t>(text).subspan(before);
    in_block_ = !step(room);
    text.resize(text.size() - room.size());

    const auto fresh = static_cast<std::ptrdiff_t>(std::min(text.size() - before, window_.size()));
    window_.erase(window_.begin(), window_.begin() + fresh);
    window_.insert(window_.end(), text.end() - fresh, text.end());
    if (!in_block_ && (zlib_.data_type & kFinalBlock) != 0) trailers.push_back(pass_trailer(text.size()));
  }
}

void GzipCursor::jump(Boundary to, Span<const uint8_t> window) {
  at_ = to;
  std::ranges::copy(window, window_.begin());
}

}  // namespace warpseq
