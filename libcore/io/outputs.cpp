#include "libcore/io/outputs.hpp"

#include <fcntl.h>
#include <htslib/bgzf.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <charconv>
#include <filesystem>
#include <random>

#include "libcore/cli/fail.hpp"
#include "libcore/io/descriptors.hpp"
#include "libcore/io/input_file.hpp"
#include "libcore/io/text.hpp"

namespace warpseq {
namespace {

namespace fs = std::filesystem;

/// The working paths of the open outputs, in a form that a signal handler can walk.
std::array<std::atomic<const char*>, 16384> unfinished;

void replace_unfinished(const char* from, const char* to) {
  for (auto& slot : unfinished) {
    const char* expected = from;
    if (slot.compare_exchange_strong(expected, to)) return;
  }
}

/// Where a file would be made, with every link followed, even one whose target does not exist yet.
fs::path resolve(const std::string& name) {
  std::error_code error;
  fs::path path = fs::absolute(name, error);
  for (int links = 0; links < 40 && fs::is_symlink(path, error); ++links) {
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  const fs::path resolved = fs::weakly_canonical(path, error);
  return error ? path : resolved;
}

/// The descriptor that the name stands for, if the shell has opened it for us; else -1.
int inherited_descriptor(const std::string& path) {
  if (path == "-" || path == "/dev/stdout") return STDOUT_FILENO;
  int descriptor = path == "/dev/stderr" ? STDERR_FILENO : -1;
  for (const std::string_view folder : {"/dev/fd/", "/proc/self/fd/"}) {
    if (path.starts_with(folder)) std::from_chars(path.data() + folder.size(), path.data() + path.size(), descriptor);
  }
  return descriptor;
}

std::vector<std::string>& protected_inputs() {
  static std::vector<std::string> paths;
  return paths;
}

}  // namespace

OutputFile::OutputFile(const std::string& path) : name_(path == "-" ? "standard output" : path), working_path_(path) {
  std::error_code error;
  if (const int inherited = inherited_descriptor(path); inherited >= 0) {
    descriptor_ = fcntl(inherited, F_DUPFD_CLOEXEC, 0);
  } else if ((fs::exists(path, error) && !fs::is_regular_file(path, error)) || path.ends_with('/')) {
    descriptor_ = ::open(path.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    const fs::path target = resolve(path);
    if (fs::exists(target, error) && access(target.c_str(), W_OK) != 0) fail_to_write(errno);
    fs::create_directories(target.parent_path(), error);
    if (error) fail_to_write(error.value());
    final_path_ = target;
    working_path_ = target.parent_path() / fmt::format(".{}.{:08x}.partial", target.filename().string().substr(0, 200),
                                                       std::random_device()());
    replace_unfinished(nullptr, working_path_.c_str());
    descriptor_ = ::open(working_path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    // A file that replaces a private one stays private.
    if (struct stat old{}; descriptor_ >= 0 && stat(target.c_str(), &old) == 0) fchmod(descriptor_, old.st_mode & 0777);
  }
  if (struct stat status{}; descriptor_ >= 0) {
    if (fstat(descriptor_, &status) == 0 && S_ISFIFO(status.st_mode))
      pipe_ = std::make_unique<PipeWriter>(std::exchange(descriptor_, -1));
    return;
  }
  replace_unfinished(working_path_.c_str(), nullptr);
  fail_to_write(errno);
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
  if (!is_regular()) return;
  if (!published_) unlink(working_path_.c_str());
  replace_unfinished(working_path_.c_str(), nullptr);
}

void OutputFile::append(Span<const uint8_t> bytes, bool last) {
  if (is_regular()) return write_at(reserve(bytes.size()), bytes);
  check(pipe_ ? pipe_->write(bytes, last) : write_fully(descriptor_, bytes));
}

void OutputFile::write(Span<const uint8_t> bytes) {
  if (!is_regular()) size_ += bytes.size();
  if (is_regular() || trailer_.empty() || bytes.empty()) return append(bytes);
  held_back_.insert(held_back_.end(), bytes.begin(), bytes.end() - 1);
  append(held_back_);
  held_back_.assign(1, bytes.back());
}

void OutputFile::write(std::string_view text) {
  if (!has_bgzf_extension(name_)) return write(bytes_of(text));
  set_trailer(kBgzfEnd);
  std::vector<uint8_t> block(BGZF_MAX_BLOCK_SIZE);
  for (size_t start = 0; start < text.size(); start += BGZF_BLOCK_SIZE) {
    const std::string_view part = text.substr(start, BGZF_BLOCK_SIZE);
    size_t size = block.size();
    if (bgzf_compress(block.data(), &size, part.data(), part.size(), -1) != 0) throw std::bad_alloc();
    write(Span<const uint8_t>(block).first(size));
  }
}

uint64_t OutputFile::reserve(size_t bytes) { return std::exchange(size_, size_ + bytes); }

void OutputFile::write_at(uint64_t offset, Span<const uint8_t> bytes) const {
  // A local file takes one write at a time anyway, and threads that wait for it inside the system spin.
  const std::scoped_lock lock(writing_);
  check(write_fully(descriptor_, bytes, static_cast<int64_t>(offset)));
}

void OutputFile::finish() {
  if (is_regular()) close();
}

void OutputFile::close() {
  if (is_regular() && descriptor_ < 0) return;
  held_back_.insert(held_back_.end(), trailer_.begin(), trailer_.end());
  append(held_back_, true);
  if (pipe_) return;
  // A network file system may report a full disk only now.
  if (::close(std::exchange(descriptor_, -1)) != 0) fail_to_write(errno);
}

void OutputFile::publish() {
  if (!is_regular()) return check(pipe_ ? pipe_->wait() : 0);
  if (rename(working_path_.c_str(), final_path_.c_str()) != 0) fail_to_write(errno);
  published_ = true;
}

void OutputFile::check(int error_number) const {
  if (error_number != 0) fail_to_write(error_number);
}

void OutputFile::fail_to_write(int error_number) const {
  fail(Exit::output, "cannot write {}: {}.", name_, system_message(error_number));
}

OutputFile& Outputs::open(const std::string& path) {
  if (path.empty()) fail(Exit::usage, "an output has an empty name.");
  const std::string file = path == "-" ? "/dev/stdout" : path;
  const auto is_it = [&](const std::string& input) {
    return same_regular_file(input == "-" ? "/dev/stdin" : input, file);
  };
  if (std::error_code unreadable; fs::exists(file, unreadable) && (std::ranges::any_of(inputs_, is_it) ||
                                                                   std::ranges::any_of(protected_inputs(), is_it))) {
    fail(Exit::usage, "the output {} is also an input; give it another name.", path);
  }
  const std::string target = resolve(path);
  const int inherited = inherited_descriptor(path);
  for (const OutputFile& other : files_) {
    const bool same_stream =
        inherited < 0 ? other.working_path_ == path : inherited_descriptor(other.working_path_) == inherited;
    if (other.final_path_ == target || (same_stream && path != "/dev/null")) {
      fail(Exit::usage, "two outputs are both {}; give each a name of its own.", other.name());
    }
  }
  return files_.emplace_back(path);
}

void Outputs::commit() {
  // A pipe's trailer cannot be taken back, so it waits until every file is safely written; and a file gets its name
  // only when every pipe is.
  const auto each = [&](bool regular, void (OutputFile::*step)()) {
    for (OutputFile& file : files_) {
      if (file.is_regular() == regular) (file.*step)();
    }
  };
  each(true, &OutputFile::close);
  each(false, &OutputFile::close);
  each(false, &OutputFile::publish);
  each(true, &OutputFile::publish);
}

bool has_bgzf_extension(std::string_view path) {
  const std::string extension = in_lower_case(std::string(path.substr(std::min(path.rfind('.'), path.size()))));
  return extension == ".gz" || extension == ".bgz" || extension == ".bam";
}

void protect_input(std::string path) {
  if (std::ranges::count(protected_inputs(), path) == 0) protected_inputs().push_back(std::move(path));
}

void remove_unfinished_outputs() noexcept {
  for (const auto& slot : unfinished) {
    if (const char* path = slot.load(); path != nullptr) unlink(path);
  }
}

}  // namespace warpseq
