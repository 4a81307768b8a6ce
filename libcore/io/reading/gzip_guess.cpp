#include "libcore/io/reading/gzip_guess.hpp"

#include <algorithm>

#include "kernels/inflate/block_starts.hpp"
#include "kernels/inflate/gzip_header.hpp"

namespace warpseq {
namespace {

using namespace gzip;

/// The size of the BGZF block that `bytes` start with; 0 if there is none, or it is not all there.
uint32_t bgzf_block_size(Span<const uint8_t> bytes) {
  if (!is_bgzf_header(bytes)) return 0;
  const uint32_t size = little_endian16(&bytes[16]) + 1;
  return size > kBgzfHeaderBytes + kTrailerBytes && size <= bytes.size() ? size : 0;
}

template <class T>
Span<const T> upload_copy(Worker& worker, const std::vector<T>& items) {
  const Span<T> staged = worker.staging<T>(items.size());
  std::ranges::copy(items, staged.begin());
  return worker.upload(staged);
}

/// A segment for each tile in which a block seems to start, with room for half as much again as it should need.
std::vector<Segment> find_segments(Worker& worker, Span<const uint8_t> input, const Claim& claim) {
  // A GPU wants all the blocks it can get; a thread loses time with every segment.
  const uint32_t tile_bytes = worker.on_gpu() ? 16U << 10 : kOverrunBytes;
  const FindStarts search{input, static_cast<uint32_t>(claim.file_bytes), tile_bytes,
                          worker.alloc<uint32_t>(divide_up(claim.file_bytes, tile_bytes))};
  worker.run(search);
  const Span<uint32_t> starts = worker.download(search.starts);
  std::vector<Segment> segments;
  for (size_t tile = 0; tile < starts.size(); ++tile) {
    if (starts[tile] != kNoStart) segments.push_back({starts[tile], search.end_bit(tile)});
  }
  const double room_per_bit = 1.5 * static_cast<double>(claim.text_bytes) / (8 * static_cast<double>(claim.file_bytes));
  for (size_t index = 0; index < segments.size(); ++index) {
    const size_t end = index + 1 < segments.size() ? segments[index + 1].first_bit : 8 * input.size();
    const size_t bits = std::min(end - segments[index].first_bit, 16 * size_t{kOverrunBytes});
    segments[index].room = static_cast<uint32_t>(std::min(room_per_bit, 16.0) * static_cast<double>(bits));
  }
  return segments;
}

struct Decoded {
  Span<const Symbol> symbols;
  Span<Outcome> outcomes;       ///< on the host
  Span<MemberEnd> member_ends;  ///< on the host
};

/// Gives the segments their places in the output, and decodes them.
Decoded decode(Worker& worker, Span<const uint8_t> input, std::vector<Segment>& segments) {
  size_t room = 0;
  for (Segment& segment : segments) segment.output = std::exchange(room, room + segment.room);
  const InflateSegments job{input,
                            upload_copy(worker, segments),
                            worker.alloc<Symbol>(room),
                            worker.alloc<Outcome>(segments.size()),
                            worker.alloc<MemberEnd>(16 + input.size() / 64),
                            worker.alloc_zeroed<uint32_t>(1).data()};
  worker.run(job);
  const Span<Outcome> outcomes = worker.start_download(job.outcomes);
  const size_t members = std::min<size_t>(worker.fetch(job.member_count), job.member_ends.size());
  return {job.output, outcomes, members == 0 ? Span<MemberEnd>() : worker.download(job.member_ends.first(members))};
}

/// The first segment, the one that starts where that ends, and so on, while they fit `most_text`.
std::vector<uint32_t> follow_chain(const std::vector<Segment>& segments, Span<const Outcome> outcomes,
                                   size_t most_text) {
  std::vector<uint32_t> chain;
  uint32_t bit = segments.front().first_bit;
  for (uint32_t index = 0; index < segments.size(); ++index) {
    if (segments[index].first_bit != bit) continue;
    const Outcome& outcome = outcomes[index];
    if (outcome.end_bit == bit || outcome.size > most_text) break;
    chain.push_back(index);
    if (outcome.between_members) break;
    most_text -= outcome.size;
    bit = outcome.end_bit;
  }
  return chain;
}

Span<const Symbol> compose_windows(Worker& worker, Span<const Symbol> symbols, Span<const Placed> segments) {
  Span<Symbol> windows = worker.alloc<Symbol>(segments.size() * kWindowBytes);
  Span<Symbol> spare = worker.alloc<Symbol>(windows.size());
  worker.run(CopyWindows{symbols, segments, windows});
  for (size_t distance = 1; distance < segments.size(); distance *= 2) {
    worker.run(ComposeWindows{windows, distance, spare});
    std::swap(windows, spare);
  }
  return windows;
}

}  // namespace

std::optional<Guess> guess_bgzf(Worker& worker, const InputFile& file, const Claim& claim, size_t most_text) {
  const size_t size = file.available(claim.offset, claim.file_bytes + kLargestBgzfBlock);
  const Span<uint8_t> input = worker.alloc<uint8_t>(size);
  Guess guess;
  std::vector<Segment> members;
  {
    // A CPU worker has the bytes where it needs them; a GPU worker soon needs its pinned memory for other things.
    const Worker::Scratch scratch(worker);
    const Span<uint8_t> bytes = worker.on_gpu() ? worker.staging<uint8_t>(size) : input;
    file.read_at(claim.offset, bytes);
    worker.copy(input, bytes);

    uint32_t at = 0;
    const size_t searched = std::min(claim.file_bytes, kLargestBgzfBlock);
    while (at < searched && (bytes[at] != 0x1f || bgzf_block_size(bytes.subspan(at)) == 0)) ++at;
    guess.start = {8 * (claim.offset + at), true};
    for (uint32_t block = 0; at < claim.file_bytes && (block = bgzf_block_size(bytes.subspan(at))) != 0; at += block) {
      const uint32_t trailer = at + block - kTrailerBytes, text_bytes = little_endian32(&bytes[trailer + 4]);
      if (text_bytes > kLargestBgzfBlock || guess.text_bytes + text_bytes > most_text) break;
      members.push_back({8 * (at + kBgzfHeaderBytes), 8 * trailer, guess.text_bytes, text_bytes});
      guess.text_bytes += text_bytes;
      guess.trailers.push_back({guess.text_bytes, little_endian32(&bytes[trailer]), text_bytes});
    }
    guess.end = {8 * (claim.offset + at), true};
  }
  if (members.empty()) return std::nullopt;

  guess.text = alloc_text(worker, guess.text_bytes);
  const Span<uint32_t> intact = worker.alloc<uint32_t>(1);
  worker.fill_bytes(intact, 1);
  worker.run(InflateMembers{input, upload_copy(worker, members), guess.text, intact.data()});
  if (worker.fetch(intact.data()) == 0) return std::nullopt;
  return guess;
}

std::optional<Guess> guess_blocks(Worker& worker, const InputFile& file, const Claim& claim, size_t most_text) {
  // The last block runs past the claim. Reading far beyond it would cost a thread more than a rare long block does.
  const size_t beyond = worker.on_gpu() ? kOverrunBytes : kOverrunBytes / 8;
  const Span<const uint8_t> input =
      load_range(worker, file, claim.offset, file.available(claim.offset, claim.file_bytes + beyond));
  std::vector<Segment> segments = find_segments(worker, input, claim);
  if (segments.empty()) return std::nullopt;
  Decoded decoded = decode(worker, input, segments);
  std::vector<uint32_t> chain = follow_chain(segments, decoded.outcomes, most_text);

  const auto fits = [&](uint32_t index) { return decoded.outcomes[index].size <= segments[index].room; };
  if (!std::ranges::all_of(chain, fits)) {
    std::vector<Segment> exact;
    for (const uint32_t index : chain) {
      exact.push_back(segments[index]);
      exact.back().room = decoded.outcomes[index].size;
    }
    segments = exact;
    decoded = decode(worker, input, segments);
    chain = follow_chain(segments, decoded.outcomes, most_text);
    chain.erase(std::ranges::find_if_not(chain, fits), chain.end());
  }
  if (chain.empty()) return std::nullopt;

  Guess guess;
  std::vector<Placed> placed;
  std::ranges::sort(decoded.member_ends, {}, [](const MemberEnd& end) { return std::pair(end.segment, end.end_bit); });
  for (const uint32_t index : chain) {
    for (const MemberEnd& end : std::ranges::equal_range(decoded.member_ends, index, {}, &MemberEnd::segment)) {
      guess.trailers.push_back({guess.text_bytes + end.offset, end.crc, end.size});
    }
    placed.push_back({segments[index].output, static_cast<uint32_t>(guess.text_bytes), decoded.outcomes[index].size});
    guess.text_bytes += placed.back().size;
  }
  const Outcome& last = decoded.outcomes[chain.back()];
  guess.start = {8 * claim.offset + segments[chain.front()].first_bit, false};
  guess.end = {8 * claim.offset + last.end_bit, last.between_members};
  guess.resolve.symbols = decoded.symbols;
  guess.resolve.segments = upload_copy(worker, placed);
  guess.resolve.windows = compose_windows(worker, decoded.symbols, guess.resolve.segments);
  guess.last_window = worker.download(guess.resolve.windows.last(kWindowBytes));
  return guess;
}

}  // namespace warpseq
