// Cuts a library into pieces of whole profiles, which the host's threads parse at once.

#include <iterator>

#include "libcore/cli/fail.hpp"
#include "libcore/io/text_reader.hpp"
#include "stages/hmmscan/profile.hpp"

namespace warpseq::hmmscan {
namespace {

constexpr size_t kPieceBytes = size_t{1} << 20;
constexpr std::string_view kClosing = "\n//";
/// More than the largest profile takes, so text of this size without a closing line is something else.
constexpr size_t kMostProfileBytes = size_t{1024} * kMostNodes;

/// The piece of a plain file that follows the first closing in its block `index`, up to the first in a later block.
/// Threads read their own pieces, because one alone could not keep the others busy.
std::string_view read_piece(const InputFile& file, size_t index, std::string& buffer) {
  size_t filled = 0;
  const auto read_more = [&](size_t bytes) {
    if (buffer.size() < filled + bytes) buffer.resize(filled + bytes);
    const size_t count = file.available(index * kPieceBytes + filled, bytes);
    file.read_at(index * kPieceBytes + filled, {reinterpret_cast<uint8_t*>(&buffer[filled]), count});
    filled += count;
    return count > 0;
  };
  const auto text = [&] { return std::string_view(buffer.data(), filled); };
  read_more(kPieceBytes + kClosing.size());
  size_t begin = text().starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
  if (index > 0) {
    begin = text().find(kClosing);
    if (begin >= kPieceBytes) return {};
    begin += kClosing.size();
  }
  for (size_t searched = kPieceBytes;;) {
    const size_t end = text().find(kClosing, searched);
    if (end != std::string_view::npos) return text().substr(begin, end + kClosing.size() - begin);
    searched = std::max(searched + kClosing.size(), filled) - kClosing.size();
    if (filled > kMostProfileBytes || !read_more(kPieceBytes / 8)) return text().substr(begin);
  }
}

/// The same from a stream. `rest` keeps what was read beyond the piece. False if this is the last one.
bool read_piece(TextReader& reader, std::string& rest, std::string& piece) {
  piece = rest;
  while (reader.read(piece, kPieceBytes) && piece.size() < kMostProfileBytes) {
    const size_t end = piece.rfind(kClosing);
    if (end == std::string::npos) continue;
    rest = piece.substr(end + kClosing.size());
    piece.resize(end + kClosing.size());
    return true;
  }
  rest.clear();
  return piece.size() >= kMostProfileBytes;
}

}  // namespace

std::vector<Profile> read_profiles(Runtime& runtime, const Options& options) {
  TextReader reader(options.profiles);
  const InputFile& file = reader.file();
  std::vector<std::vector<Profile>> pieces;
  std::vector<std::string> buffers(runtime.threads());

  if (file.size() && file.compression() == InputFile::Compression::none) {
    pieces.resize(divide_up(*file.size(), kPieceBytes));
    runtime.for_each_on_host(pieces.size(), [&](Worker& worker, size_t index) {
      pieces[index] = parse_profiles(read_piece(file, index, buffers[worker.index()]), file.name(), options);
    });
  } else {
    Gate reading, keeping;
    std::string rest;
    runtime.run_host_batches([&](Worker& worker) {
      std::string& text = buffers[worker.index()];
      bool more = false;
      worker.in_order(reading, [&] { more = read_piece(reader, rest, text); });
      std::vector<Profile> parsed = parse_profiles(text, file.name(), options);
      worker.in_order(keeping, [&] { pieces.push_back(std::move(parsed)); });
      return more;
    });
  }

  std::vector<Profile> profiles;
  for (std::vector<Profile>& piece : pieces) std::ranges::move(piece, std::back_inserter(profiles));
  if (profiles.empty()) fail(Exit::bad_input, "{} holds no profiles.", file.name());
  return profiles;
}

}  // namespace warpseq::hmmscan
