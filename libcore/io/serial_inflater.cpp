#include "libcore/io/serial_inflater.hpp"

#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <cstring>

#include "kernels/inflate/gzip_header.hpp"
#include "libcore/cli/fail.hpp"

namespace warpseq {

void fail_cut_off_gzip(const InputFile& file) {
  fail(Exit::bad_input, "{} is cut off in the middle of its gzip data. Is the download complete?", file.name());
}

void fail_damaged_gzip(const InputFile& file) {
  fail(Exit::bad_input, "{} holds damaged gzip data. Compare its checksum with the original's.", file.name());
}

SerialInflater::SerialInflater(const InputFile& file) : file_(file) {
  if (file.compression() == InputFile::Compression::none) return;
  state_ = std::make_unique<inflate_state>();
  isal_inflate_init(state_.get());
  input_.resize(size_t{1} << 18);
}

SerialInflater::~SerialInflater() = default;

size_t SerialInflater::read_raw(Span<uint8_t> bytes) {
  bytes = bytes.first(file_.available(position_, bytes.size()));
  file_.read_at(position_, bytes);
  file_.discard_before(position_ += bytes.size());
  return bytes.size();
}

bool SerialInflater::refill() {
  if (state_->avail_in == 0) {
    state_->next_in = input_.data();
    state_->avail_in = read_raw(input_);
  }
  return state_->avail_in > 0;
}

bool SerialInflater::start_member() {
  constexpr size_t kHeaderRoom = 4096;
  // Tape archives and some downloaders pad a file with zeros.
  for (; refill() && *state_->next_in == 0; --state_->avail_in) ++state_->next_in;
  if (state_->avail_in == 0) return false;
  // ISA-L miscomputes the checksum of a header that it gets in two parts.
  if (state_->avail_in < kHeaderRoom) {
    std::memmove(input_.data(), state_->next_in, state_->avail_in);
    state_->next_in = input_.data();
    state_->avail_in += read_raw(Span<uint8_t>(input_).subspan(state_->avail_in));
  }
  // ISA-L passes over the reserved flags, which announce fields that nobody can read.
  if (state_->avail_in > 3 && (state_->next_in[3] & 0xe0) != 0) fail_damaged_gzip(file_);
  in_bgzf_block_ = gzip::is_bgzf_header({state_->next_in, state_->avail_in});
  isal_inflate_reset(state_.get());
  state_->crc_flag = ISAL_GZIP;
  return true;
}

bool SerialInflater::lacks_bgzf_end() const { return in_bgzf_block_ && state_->total_out > 0; }

size_t SerialInflater::read(Span<uint8_t> text) {
  if (!state_) return read_raw(text);
  size_t done = 0;
  while (done < text.size()) {
    if (!in_member_ && !start_member()) break;
    const bool has_input = refill();
    state_->next_out = &text[done];
    state_->avail_out = std::min<size_t>(text.size() - done, size_t{1} << 30);
    if (isal_inflate(state_.get()) < 0) fail_damaged_gzip(file_);
    const size_t inflated = state_->next_out - &text[done];
    in_member_ = state_->block_state != ISAL_BLOCK_FINISH;
    if (in_member_ && !has_input && inflated == 0) fail_cut_off_gzip(file_);
    done += inflated;
  }
  return done;
}

}  // namespace warpseq
