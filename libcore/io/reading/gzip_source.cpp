#include "libcore/io/reading/gzip_source.hpp"

#include <algorithm>

#include "kernels/crc/crc.hpp"
#include "libcore/io/serial_inflater.hpp"

namespace warpseq {
namespace {

using gzip::kWindowBytes;

/// Keeps a claim's bit positions and its text's offsets inside 32 bits.
constexpr size_t kLargestClaim = size_t{256} << 20, kLargestText = size_t{1} << 30;

/// How much text a batch may give where the file is denser than it was so far. As this is more than a batch claims, a
/// cursor that has fallen behind catches up.
size_t most_text(const Claim& claim) { return std::min(3 * claim.text_bytes, kLargestText); }

}  // namespace

GzipSource::GzipSource(const InputFile& file) : file_(file), cursor_(file) {
  GzipCursor probe(file);
  std::vector<uint8_t> text;
  std::vector<Trailer> trailers;
  probe.advance(UINT64_MAX, size_t{256} << 10, text, trailers);
  note_ratio(text.size(), probe.byte());
}

void GzipSource::note_ratio(size_t text_bytes, uint64_t file_bytes) {
  if (text_bytes == 0) return;
  recent_text_ = recent_text_ / 2 + static_cast<double>(text_bytes);
  recent_file_ = recent_file_ / 2 + static_cast<double>(file_bytes);
  ratio_ = recent_text_ / recent_file_;
}

Claim GzipSource::claim(size_t text_bytes) {
  const size_t wanted = text_bytes == 0 ? 0 : 1 + static_cast<size_t>(static_cast<double>(text_bytes) / ratio_);
  const size_t bytes = std::min(wanted, kLargestClaim);
  return {next_.fetch_add(bytes), bytes, text_bytes};
}

GzipSource::Link GzipSource::link(Worker& worker, const Claim& claim, bool reaches_end, std::optional<Guess>& guess) {
  Link link{.window = worker.staging<uint8_t>(kWindowBytes)};
  worker.in_order(link_gate_, [&] {
    const uint64_t before = cursor_.byte(), claim_end = claim.offset + claim.file_bytes;
    // At the file's end the cursor must go on until it has seen a whole member, or found the file cut off.
    const uint64_t goal = guess ? guess->start.bit : (reaches_end ? UINT64_MAX : 8 * claim_end);
    cursor_.advance(goal, most_text(claim), link.gap, link.trailers);
    if (guess && cursor_.boundary() != guess->start) guess.reset();
    if (guess) {
      std::ranges::copy(cursor_.window(), link.window.begin());
      std::vector<uint8_t> window(guess->last_window.size());
      std::ranges::transform(guess->last_window, window.begin(),
                             [&](gzip::Symbol symbol) { return gzip::resolve(symbol, link.window.data()); });
      cursor_.jump(guess->end, window);
    }
    note_ratio(link.gap.size() + (guess ? guess->text_bytes : 0), cursor_.byte() - before);
    if (guess || !link.trailers.empty())
      lacks_bgzf_end_ = guess && guess->start.between_members && guess->trailers.back().size > 0;
    link.lacks_bgzf_end = lacks_bgzf_end_;
    link.last = cursor_.ended();
    file_.discard_before(std::min(claim_end, cursor_.byte() - std::min<uint64_t>(cursor_.byte(), 1)));
  });
  return link;
}

Chunk GzipSource::load(Worker& worker, const Claim& asked) {
  const Claim claim{asked.offset, file_.available(asked.offset, asked.file_bytes), asked.text_bytes};
  const bool is_bgzf = file_.compression() == InputFile::Compression::bgzf;
  const size_t most_guessed = most_text(claim) + (size_t{1} << 20);
  // Symbols take several times the memory of their text. If the text fits here, they go as soon as it is made.
  const Span<uint8_t> room = alloc_text(worker, is_bgzf ? 0 : claim.text_bytes + claim.text_bytes / 4);
  Worker::Scratch scratch(worker);
  std::optional<Guess> guess;
  if (is_bgzf && claim.file_bytes > 0) guess = guess_bgzf(worker, file_, claim, most_guessed);
  // A range larger than a block that starts none is ordinary gzip, joined on with cat.
  if (!guess && claim.file_bytes > (is_bgzf ? kLargestBgzfBlock : 0))
    guess = guess_blocks(worker, file_, claim, most_guessed);
  Link linked = link(worker, claim, claim.file_bytes < asked.file_bytes, guess);

  const Guess found = std::move(guess).value_or(Guess{});
  Span<uint8_t> text = found.text;
  const size_t size = linked.gap.size() + found.text_bytes;
  if (size <= room.size()) {
    text = room.first(size);
  } else {
    scratch.keep();
    if (text.size() != size) text = alloc_text(worker, size);
  }
  worker.copy(text, linked.gap);
  worker.copy(text.subspan(linked.gap.size()), found.text);
  if (gzip::ResolveSegments job = found.resolve; !job.segments.empty()) {
    job.first_window = worker.upload(linked.window);
    job.text = text.subspan(linked.gap.size());
    worker.run(job);
  }
  for (const Trailer& trailer : found.trailers) {
    linked.trailers.push_back({linked.gap.size() + trailer.text_end, trailer.crc, trailer.size});
  }
  check_members(worker, text, linked.trailers);
  return {text, linked.last, linked.lacks_bgzf_end};
}

void GzipSource::check_members(Worker& worker, Span<const uint8_t> text, const std::vector<Trailer>& trailers) {
  constexpr size_t kRangeBytes = size_t{256} << 10;
  const auto end_of = [&](size_t member) { return member < trailers.size() ? trailers[member].text_end : text.size(); };
  const Span<crc::Range> room = worker.staging<crc::Range>(trailers.size() + 1 + text.size() / kRangeBytes);
  size_t count = 0;
  for (size_t member = 0, at = 0; member <= trailers.size(); ++member) {
    for (; at < end_of(member); at += room[count++].size) {
      room[count] = {static_cast<uint32_t>(at), static_cast<uint32_t>(std::min(kRangeBytes, end_of(member) - at))};
    }
  }
  const crc::Checksum job{text, worker.upload(room.first(count)), worker.alloc<uint32_t>(count)};
  worker.run(job);
  const Span<uint32_t> crcs = worker.download(job.crcs);

  constexpr uint32_t kRangeFactor = crc::shift_factor(kRangeBytes);
  worker.in_order(check_gate_, [&] {
    for (size_t member = 0, range = 0; member <= trailers.size(); ++member) {
      for (; range < count && room[range].begin < end_of(member); ++range) {
        const uint32_t bytes = room[range].size;
        if (member_crc_ != 0) {
          member_crc_ = crc::multiply(member_crc_, bytes == kRangeBytes ? kRangeFactor : crc::shift_factor(bytes));
        }
        member_crc_ ^= crcs[range];
        member_size_ += bytes;
      }
      if (member == trailers.size()) break;
      if (member_crc_ != trailers[member].crc || member_size_ != trailers[member].size) fail_damaged_gzip(file_);
      member_crc_ = member_size_ = 0;
    }
  });
}

}  // namespace warpseq
