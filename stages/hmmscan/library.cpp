// Each thread reads or inflates a piece of the text, and parses the profiles that end in it.

#include "stages/hmmscan/library.hpp"

#include <cstring>

#include "libcore/cli/fail.hpp"
#include "libcore/io/reading/text_source.hpp"
#include "libcore/io/serial_inflater.hpp"
#include "libcore/io/text.hpp"
#include "libcore/io/text_reader.hpp"

namespace warpseq::hmmscan {
namespace {

/// A piece stays near the cache. Inflating wants more, because each piece must first find a deflate block.
constexpr size_t kPlainPieceBytes = size_t{1} << 20, kGzipPieceBytes = size_t{4} << 20;
constexpr std::string_view kClosing = "\n//";
/// More than the largest profile takes, so text of this size without a closing line is something else.
constexpr size_t kMostProfileBytes = size_t{1024} * kMostNodes;

/// `text` has one. Unlike `rfind`, this skips a vector at a time.
size_t find_last_closing(std::string_view text) {
  for (size_t end = text.size();; --end) {
    end = static_cast<const char*>(memrchr(text.data(), '/', end)) + 1 - text.data();
    if (text.substr(0, end).ends_with(kClosing)) return end - kClosing.size();
  }
}

/// A piece's whole profiles, and the text around them.
struct Piece {
  std::string_view head, body, tail;
  bool closes = false;  ///< whether the head ends a profile

  Piece(std::string_view text, bool last) : head(text), closes(last) {
    const size_t first_closing = text.find(kClosing);
    if (first_closing == std::string_view::npos) return;
    const size_t begin = first_closing + kClosing.size();
    const size_t end = last ? text.size() : find_last_closing(text) + kClosing.size();
    head = text.substr(0, begin);
    body = text.substr(begin, end - begin);
    tail = text.substr(end);
    closes = true;
  }
};

}  // namespace

Library::Library(const Options& options, int threads) {
  for (int thread = 0; thread < threads; ++thread) node_memory_.emplace_back(Memory::host);
  thread_ = std::jthread([this, &options, threads] {
    std::exception_ptr failure;
    try {
      read(options, threads);
    } catch (...) {
      failure = std::current_exception();
    }
    const std::scoped_lock lock(mutex_);
    failure_ = failure;
    ended_ = true;
    grown_.notify_all();
  });
}

Library::~Library() { abandoned_ = true; }

void Library::read(const Options& options, int threads) {
  const InputFile file(options.profiles);
  if (file.format() == InputFile::Format::alignments) {
    fail(Exit::bad_input, "{} is SAM, BAM or CRAM. The profiles come first, and then the sequences.", file.name());
  }
  const bool plain = file.compression() == InputFile::Compression::none;
  const size_t piece_bytes = plain ? kPlainPieceBytes : kGzipPieceBytes;
  if (plain && file.size()) threads = static_cast<int>(std::min<uint64_t>(threads, *file.size() / piece_bytes + 1));
  Runtime runtime(threads);
  const std::unique_ptr<TextSource> source = open_text_source(file, guessing_pays(threads));

  Gate claiming, joining, keeping;
  std::string unclosed;
  bool at_start = true;
  runtime.run_host_batches([&](Worker& worker) {
    Claim claim;
    worker.in_order(claiming, [&] { claim = source->claim(piece_bytes); });
    const auto chunk = source->load(worker, claim);
    if (chunk.last && chunk.lacks_bgzf_end) fail_cut_off_gzip(file);
    const Piece piece(text_of(chunk.text), chunk.last);

    std::string joined;
    worker.in_order(joining, [&] {
      unclosed += piece.head;
      if (std::exchange(at_start, false)) {
        refuse_utf16(file, unclosed);
        if (unclosed.starts_with(kByteOrderMark)) unclosed.erase(0, kByteOrderMark.size());
      }
      if (piece.closes || unclosed.size() > kMostProfileBytes) joined = std::exchange(unclosed, piece.tail);
    });
    std::vector<Profile> parsed;
    for (const std::string_view text : {std::string_view(joined), piece.body}) {
      parse_profiles(text, file.name(), options, node_memory_[worker.index()], parsed);
    }
    worker.in_order(keeping, [&] { keep(parsed); });
    return !chunk.last && !abandoned_;
  });
  if (profiles_.empty()) fail(Exit::bad_input, "{} holds no profiles.", file.name());
}

void Library::keep(std::vector<Profile>& parsed) {
  const std::scoped_lock lock(mutex_);
  for (Profile& profile : parsed) {
    profile.index = profiles_.size();
    waiting_nodes_ += profile.length();
    profiles_.push_back(std::move(profile));
  }
  grown_.notify_all();
}

Library::Part Library::next_part(uint64_t least_nodes) {
  std::unique_lock lock(mutex_);
  // The newest profile is held back, so that the last part has one.
  grown_.wait(lock, [&] { return ended_ || (waiting_nodes_ > least_nodes && profiles_.size() > given_ + 1); });
  if (failure_) std::rethrow_exception(failure_);
  Part part{{}, ended_};
  for (; given_ < profiles_.size() - (ended_ ? 0 : 1); ++given_) {
    part.profiles.push_back(&profiles_[given_]);
    waiting_nodes_ -= profiles_[given_].length();
  }
  return part;
}

}  // namespace warpseq::hmmscan
