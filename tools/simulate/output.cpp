#include "output.hpp"

#include <libdeflate.h>
#include <zlib.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <deque>
#include <exception>
#include <limits>
#include <thread>
#include <utility>

#include "compress.hpp"

namespace warpseq::simulate {
namespace {

using namespace std::string_view_literals;

/// Lets chunks through one at a time, in order, until it is cancelled.
class Turnstile {
 public:
  template <class Action>
  void pass(std::size_t chunk, Action action) {
    for (std::size_t now = next_; now != chunk; now = next_) {
      if (now == kCancelled) return;
      next_.wait(now);
    }
    action();
    next_.compare_exchange_strong(chunk, chunk + 1);
    next_.notify_all();
  }

  void cancel() {
    next_ = kCancelled;
    next_.notify_all();
  }

 private:
  static constexpr std::size_t kCancelled = std::numeric_limits<std::size_t>::max();
  std::atomic<std::size_t> next_ = 0;
};

class File {
 public:
  File(const Common& common, const std::string& path)
      : path_(path),
        format_(common.format),
        level_(common.level),
        stream_(path == "-" ? stdout : std::fopen(path.c_str(), "wb")) {
    if (stream_ == nullptr) fail();
    if (format_ == Format::by_extension) format_ = path.ends_with(".gz") ? Format::bgzf : Format::plain;
    // A format is for the sequences: a table beside them stays plain unless its own name says otherwise.
    if (path.ends_with(".tsv")) format_ = Format::plain;
    if (format_ == Format::gzip) put("\x1f\x8b\x08\0\0\0\0\0\0\x03"sv);
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;

  ~File() {
    if (stream_ == stdout) return;
    std::fclose(stream_);
    std::error_code ignored;
    if (!finished_ && std::filesystem::is_regular_file(std::filesystem::symlink_status(path_, ignored))) {
      std::filesystem::remove(path_, ignored);
    }
  }

  /// Hands this chunk's end to the next chunk, and returns the text before this one.
  std::string exchange_window(std::size_t chunk, std::string_view text) {
    constexpr std::size_t kWindow = 32768;
    std::string window(text.substr(text.size() - std::min(text.size(), kWindow)));
    if (format_ == Format::gzip) windows_.pass(chunk, [&] { window_.swap(window); });
    return window;
  }

  void write(std::size_t chunk, std::string_view window, std::string_view text, std::string& scratch) {
    scratch.clear();
    if (format_ == Format::bgzf && !text.empty()) append_bgzf(scratch, text, level_);
    if (format_ == Format::gzip && !text.empty()) append_deflate(scratch, window, text, level_);
    const uLong checksum = format_ == Format::gzip ? libdeflate_crc32(0, text.data(), text.size()) : 0;
    writes_.pass(chunk, [&] {
      put(format_ == Format::plain ? text : scratch);
      checksum_ = crc32_combine(checksum_, checksum, static_cast<z_off_t>(text.size()));
      text_size_ += text.size();
    });
  }

  void finish() {
    std::string end;
    if (format_ == Format::bgzf) append_bgzf(end, {}, level_);
    if (format_ == Format::gzip) {
      end = "\x03\0"sv;  // An empty last block.
      append_little_endian(end, checksum_, 4);
      append_little_endian(end, text_size_, 4);
    }
    put(end);
    if (std::fflush(stream_) != 0) fail();
    finished_ = true;
  }

  void cancel() {
    windows_.cancel();
    writes_.cancel();
  }

 private:
  [[noreturn]] void fail() const {
    throw Failure(Failure::output, "cannot write " + path_ + ": " + std::strerror(errno) + ".");
  }

  void put(std::string_view bytes) {
    if (std::fwrite(bytes.data(), 1, bytes.size(), stream_) != bytes.size()) fail();
  }

  std::string path_;
  Format format_;
  int level_;
  std::FILE* stream_;
  Turnstile windows_, writes_;
  std::string window_;
  uLong checksum_ = 0;
  std::size_t text_size_ = 0;
  bool finished_ = false;
};

}  // namespace

void write_chunks(const Common& common, const std::vector<std::string>& paths, std::size_t chunks,
                  const MakeChunk& make) {
  std::deque<File> files;
  for (const std::string& path : paths) files.emplace_back(common, path);
  std::atomic<std::size_t> next_chunk = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr first_error;

  const auto work = [&] {
    std::vector<std::string> texts(files.size()), windows(files.size());
    std::string scratch;
    try {
      for (std::size_t chunk = next_chunk++; chunk < chunks && !failed; chunk = next_chunk++) {
        for (std::string& text : texts) text.clear();
        make(chunk, texts);
        for (std::size_t i = 0; i < files.size(); ++i) windows[i] = files[i].exchange_window(chunk, texts[i]);
        for (std::size_t i = 0; i < files.size(); ++i) files[i].write(chunk, windows[i], texts[i], scratch);
      }
    } catch (...) {
      if (!failed.exchange(true)) first_error = std::current_exception();
      for (File& file : files) file.cancel();
    }
  };
  {
    std::vector<std::jthread> threads;
    while (threads.size() < std::min<std::size_t>(common.threads, chunks)) threads.emplace_back(work);
  }
  if (first_error) std::rethrow_exception(first_error);
  for (File& file : files) file.finish();
}

}  // namespace warpseq::simulate
