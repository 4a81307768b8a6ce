// Parallel inflate.
//
// BGZF blocks stand alone, and are simply decoded side by side. Other gzip data is cut into tiles. Each tile is
// searched for a block's start, and decoded from there to the first start beyond the tile: a segment. The 32 KB before
// a segment are unknown, so its output is 16-bit symbols: a byte, or a marker that names a place in that window. Once
// the text before the first segment is known, the markers are replaced.
//
// All of this is a guess until the caller has seen that each segment starts where the one before it ends. Damaged data
// only ends a segment early.
#pragma once

#include "kernels/base/stream.hpp"

namespace warpseq::gzip {

inline constexpr uint32_t kWindowBytes = 1U << 15;
/// How far past its tile a segment may run.
inline constexpr uint32_t kOverrunBytes = 1U << 20;

/// A byte, or `kWindowBytes` plus an index into the window. As 16 bits, that is the negative offset from the segment.
using Symbol = uint16_t;

/// For each tile, the bit at which its first dynamic block seems to start, or `kNoStart`.
struct FindStarts {
  Span<const uint8_t> input;  ///< aligned to 4 bytes, and less than 2^29 long
  uint32_t searched_bytes;
  uint32_t tile_bytes;  ///< a multiple of 4
  Span<uint32_t> starts;

  [[nodiscard]] WARPSEQ_HD uint32_t end_bit(size_t tile) const {
    const size_t end = (tile + 1) * tile_bytes;
    return 8 * static_cast<uint32_t>(end < searched_bytes ? end : searched_bytes);
  }
};

struct Segment {
  uint32_t first_bit = 0;
  uint32_t stop_bit = 0;  ///< the tile's end; for a BGZF block, where its trailer starts
  uint64_t output = 0;    ///< its offset in the job's output
  uint32_t room = 0;      ///< output beyond this is counted but not stored
};

/// The last boundary that a segment reached with all well.
struct Outcome {
  uint32_t end_bit = 0;
  uint32_t size = 0;
  bool between_members = false;  ///< the boundary is a member's end, not a block's start
};

/// A gzip trailer that a segment passed.
struct MemberEnd {
  uint32_t segment, end_bit, offset, crc, size;
};

struct InflateSegments {
  Span<const uint8_t> input;
  Span<const Segment> segments;
  Span<Symbol> output;
  Span<Outcome> outcomes;
  Span<MemberEnd> member_ends;  ///< in any order
  uint32_t* member_count;       ///< starts at 0; may end up beyond `member_ends`
};

/// Inflates whole members of known size. `intact` is cleared unless each has just its `room` and ends at its trailer.
struct InflateMembers {
  Span<const uint8_t> input;
  Span<const Segment> members;
  Span<uint8_t> output;
  uint32_t* intact;
};

/// A segment that has its place in the text.
struct Placed {
  uint64_t symbols;
  uint32_t text, size;
};

/// The last `kWindowBytes` symbols up to each segment's end, with markers for what lies before the segment.
struct CopyWindows {
  Span<const Symbol> symbols;
  Span<const Placed> segments;
  Span<Symbol> windows;

  [[nodiscard]] WARPSEQ_HD size_t size() const { return windows.size(); }
  WARPSEQ_INLINE void operator()(size_t item) const {
    const Placed& segment = segments[item / kWindowBytes];
    const int64_t offset = int64_t{segment.size} - kWindowBytes + static_cast<int64_t>(item % kWindowBytes);
    windows[item] = offset < 0 ? static_cast<Symbol>(offset) : symbols[segment.symbols + offset];
  }
};

/// Looks each window's markers up in the window `distance` before it, so that they then reach twice as far back.
/// Doubling the distance from 1, all markers end up naming places in the text before the first segment.
struct ComposeWindows {
  Span<const Symbol> from;
  size_t distance;
  Span<Symbol> to;

  [[nodiscard]] WARPSEQ_HD size_t size() const { return to.size(); }
  WARPSEQ_INLINE void operator()(size_t item) const {
    const size_t window = item / kWindowBytes;
    const Symbol symbol = from[item];
    const bool settled = symbol < kWindowBytes || window < distance;
    to[item] = settled ? symbol : from[(window - distance) * kWindowBytes + symbol - kWindowBytes];
  }
};

/// The byte that a symbol stands for, given the `kWindowBytes` of text that its markers name.
WARPSEQ_INLINE uint8_t resolve(Symbol symbol, const uint8_t* window) {
  return symbol < kWindowBytes ? static_cast<uint8_t>(symbol) : window[symbol - kWindowBytes];
}

/// Turns the segments' symbols into text.
struct ResolveSegments {
  Span<const Symbol> symbols;
  Span<const Placed> segments;
  Span<const Symbol> windows;  ///< fully composed
  Span<const uint8_t> first_window;
  Span<uint8_t> text;

  /// A byte of the window before a segment.
  [[nodiscard]] WARPSEQ_INLINE uint8_t window_byte(size_t segment, uint32_t index) const {
    return segment == 0 ? first_window[index]
                        : resolve(windows[(segment - 1) * kWindowBytes + index], first_window.data());
  }
};

void run_cpu(const FindStarts& job);
void run_cpu(const InflateSegments& job);
void run_cpu(const InflateMembers& job);
void run_cpu(const CopyWindows& job);
void run_cpu(const ComposeWindows& job);
void run_cpu(const ResolveSegments& job);
void run_gpu(Stream stream, const FindStarts& job);
void run_gpu(Stream stream, const InflateSegments& job);
void run_gpu(Stream stream, const InflateMembers& job);
void run_gpu(Stream stream, const CopyWindows& job);
void run_gpu(Stream stream, const ComposeWindows& job);
void run_gpu(Stream stream, const ResolveSegments& job);

}  // namespace warpseq::gzip
