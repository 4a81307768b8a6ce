#include "libcore/io/input_file.hpp"

#include <fcntl.h>
#include <htslib/hfile.h>
#include <htslib/hts.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <utility>

#include "libcore/cli/fail.hpp"
#include "libcore/io/descriptors.hpp"

namespace warpseq {

void InputFile::Closer::operator()(hFILE* stream) const { hclose_abruptly(stream); }

InputFile::InputFile(const std::string& path) : name_(path == "-" ? "standard input" : path) {
  // Given the name, HTSlib would take one with a colon for a URL.
  descriptor_ = path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor_ < 0) fail_to_read(errno);
  struct stat status{};
  fstat(descriptor_, &status);
  if (S_ISREG(status.st_mode) && lseek(descriptor_, 0, SEEK_CUR) == 0) size_ = status.st_size;
  if (S_ISFIFO(status.st_mode)) fcntl(descriptor_, F_SETPIPE_SZ, 1 << 20);
  stream_.reset(hdopen(descriptor_, "r"));

  htsFormat detected{};
  if (!stream_ || hts_detect_format(stream_.get(), &detected) != 0) fail_to_read(errno);
  if (detected.format == sam || detected.format == bam || detected.format == cram) format_ = Format::alignments;
  if (detected.compression == gzip || detected.compression == razf_compression) {
    compression_ = Compression::gzip;
  } else if (detected.compression == bgzf) {
    compression_ = Compression::bgzf;
  } else if (detected.compression != no_compression && format_ == Format::text) {
    fail(Exit::bad_input, "{} is compressed with something other than gzip; decompress it, or pipe it in.", name_);
  }
  if (size_) return;
  pipe_ = std::make_shared<PipeBuffer>([stream = std::shared_ptr<hFILE>(std::move(stream_))](Span<uint8_t> bytes) {
    const int64_t count = hread(stream.get(), bytes.data(), bytes.size());
    return count < 0 ? -errno : count;
  });
}

InputFile::~InputFile() = default;

size_t InputFile::available(uint64_t offset, size_t bytes) const {
  if (size_) return std::clamp(*size_, offset, offset + bytes) - offset;
  const int64_t count = pipe_->wait_for(offset, bytes);
  if (count < 0) fail_to_read(static_cast<int>(-count));
  return count;
}

void InputFile::discard_before(uint64_t offset) const {
  if (pipe_) pipe_->discard_before(offset);
}

void InputFile::read_at(uint64_t offset, Span<uint8_t> bytes) const {
  if (pipe_) return pipe_->copy(offset, bytes);
  const int error = read_fully(descriptor_, bytes, offset);
  if (error == ENODATA) fail(Exit::bad_input, "{} shrank while it was being read.", name_);
  if (error != 0) fail_to_read(error);
}

uint64_t InputFile::decoded_bytes() const { return std::max<off_t>(lseek(descriptor_, 0, SEEK_CUR), 0); }

htsFile* InputFile::decode() {
  if (pipe_) {
    const int relayed = relay(pipe_);
    stream_.reset(relayed < 0 ? nullptr : hdopen(relayed, "r"));
    if (!stream_) fail_to_read(errno);
  }
  htsFile* file = hts_hopen(stream_.get(), name_.c_str(), "r");
  if (file == nullptr) fail(Exit::bad_input, "{} is damaged or cut off at its start.", name_);
  std::ignore = stream_.release();
  return file;
}

void InputFile::fail_to_read(int error_number) const {
  fail(Exit::no_input, "cannot read {}: {}.", name_, system_message(error_number));
}

bool same_regular_file(const std::string& one, const std::string& other) {
  struct stat first{}, second{};
  return stat(one.c_str(), &first) == 0 && stat(other.c_str(), &second) == 0 && S_ISREG(first.st_mode) &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

void require_readable(const std::string& path) {
  if (path != "-" && access(path.c_str(), R_OK) != 0)
    fail(Exit::no_input, "cannot read {}: {}.", path, system_message(errno));
}

double estimate_text_bytes(const std::vector<std::string>& paths) {
  constexpr double kTypicalRatio = 4.5;
  double bytes = 0;
  for (const std::string& path : paths) {
    struct stat status{};
    if ((path == "-" ? fstat(STDIN_FILENO, &status) : stat(path.c_str(), &status)) != 0) continue;
    if (!S_ISREG(status.st_mode)) return HUGE_VAL;
    const bool packed = path.ends_with("gz") || path.ends_with(".bam") || path.ends_with(".cram");
    bytes += static_cast<double>(status.st_size) * (packed ? kTypicalRatio : 1);
  }
  return bytes;
}

}  // namespace warpseq
