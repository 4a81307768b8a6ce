#include <libdeflate.h>

#include <algorithm>
#include <array>
#include <memory>
#include <new>

#include "kernels/inflate/decoder.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/inflate/cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace warpseq::gzip::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// Stores symbols while there is room for the longest match and the whole steps in which matches are copied.
struct FastSink {
  static constexpr uint32_t kStep = 16;
  static constexpr uint32_t kMargin = 258 + 2 * kStep;

  Symbol* output;
  uint32_t safe_room;
  uint32_t size = 0;

  [[nodiscard]] bool has_room() const { return size < safe_room; }
  void literal(uint32_t byte) { output[size++] = static_cast<Symbol>(byte); }
  void match(uint32_t length, uint32_t distance) {
    Symbol* to = output + size;
    const int64_t source = int64_t{size} - distance;
    size += length;
    const Symbol* const end = output + size;
    if (source < 0) [[unlikely]] {
      for (int64_t from = source; to < end; ++from) *to++ = from < 0 ? static_cast<Symbol>(from) : output[from];
      return;
    }
    // A step of an overlapping match gets only `distance` symbols right; then the pattern is there twice over.
    while (distance < kStep && to < end) {
      copy_step(to, to - distance);
      to += distance;
      distance *= 2;
    }
    do {
      copy_step(to, to - distance);
      to += kStep;
    } while (to < end);
  }

  static void copy_step(Symbol* to, const Symbol* from) {
    const hn::CappedTag<Symbol, kStep> symbols;
    for (size_t done = 0; done < kStep; done += Lanes(symbols))
      hn::StoreU(hn::LoadU(symbols, from + done), symbols, to + done);
  }
};

/// Fills the last of the room, and counts what does not fit.
struct CarefulSink {
  Symbol* output;
  uint32_t room;
  uint32_t size;

  [[nodiscard]] static bool has_room() { return true; }
  void literal(uint32_t byte) {
    if (size < room) output[size] = static_cast<Symbol>(byte);
    ++size;
  }
  void match(uint32_t length, uint32_t distance) {
    for (uint32_t to = size; to < std::min(size + length, room); ++to) {
      output[to] = to < distance ? static_cast<Symbol>(to - distance) : output[to - distance];
    }
    size += length;
  }
};

HWY_FLATTEN void inflate_segments(const InflateSegments& job) {
  Tables tables;
  for (uint32_t index = 0; index < job.segments.size(); ++index) {
    const Segment segment = job.segments[index];
    Decoder decoder(job.input, segment, &job, index);
    FastSink fast{job.output.data() + segment.output, segment.room - std::min(segment.room, FastSink::kMargin)};
    decoder.run(tables, fast);
    CarefulSink careful{fast.output, segment.room, fast.size};
    decoder.run(tables, careful);
    job.outcomes[index] = decoder.outcome();
  }
}

void find_starts(const FindStarts& job) {
  const auto limit = static_cast<uint32_t>(8 * job.input.size());
  for (uint32_t tile = 0; tile < job.starts.size(); ++tile) {
    uint32_t start = kNoStart;
    for (uint32_t bit = 8 * tile * job.tile_bytes; bit < job.end_bit(tile) && start == kNoStart; bit += 32) {
      start = first_start(job.input.data(), bit, limit);
    }
    job.starts[tile] = start < job.end_bit(tile) ? start : kNoStart;
  }
}

void resolve_segments(const ResolveSegments& job) {
  const hn::CappedTag<int16_t, 16> words;
  const hn::Rebind<uint8_t, decltype(words)> bytes;
  std::array<uint8_t, 2 * size_t{kWindowBytes}> meaning;
  for (uint32_t byte = 0; byte < 256; ++byte) meaning[byte] = static_cast<uint8_t>(byte);
  for (size_t index = 0; index < job.segments.size(); ++index) {
    for (uint32_t at = 0; at < kWindowBytes; ++at) meaning[kWindowBytes + at] = job.window_byte(index, at);
    const Placed segment = job.segments[index];
    const Symbol* const symbols = job.symbols.data() + segment.symbols;
    uint8_t* const text = job.text.data() + segment.text;
    size_t done = 0;
    for (; done + Lanes(words) <= segment.size; done += Lanes(words)) {
      const auto group = hn::LoadU(words, reinterpret_cast<const int16_t*>(symbols + done));
      if (hn::AllFalse(words, hn::Lt(group, hn::Zero(words)))) {
        hn::StoreU(hn::DemoteTo(bytes, group), bytes, text + done);
      } else {
        for (size_t at = done; at < done + Lanes(words); ++at) text[at] = meaning[symbols[at]];
      }
    }
    for (; done < segment.size; ++done) text[done] = meaning[symbols[done]];
  }
}

}  // namespace warpseq::gzip::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpseq::gzip {

HWY_EXPORT(find_starts);
HWY_EXPORT(inflate_segments);
HWY_EXPORT(resolve_segments);

void run_cpu(const FindStarts& job) { HWY_DYNAMIC_DISPATCH(find_starts)(job); }
void run_cpu(const InflateSegments& job) { HWY_DYNAMIC_DISPATCH(inflate_segments)(job); }
void run_cpu(const ResolveSegments& job) { HWY_DYNAMIC_DISPATCH(resolve_segments)(job); }
void run_cpu(const CopyWindows& job) { for_each_item(job); }
void run_cpu(const ComposeWindows& job) { for_each_item(job); }

// Whole members of known size are what libdeflate is best at.
void run_cpu(const InflateMembers& job) {
  const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> decompressor(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!decompressor) throw std::bad_alloc();
  for (const Segment& member : job.members) {
    const size_t bytes = (member.stop_bit - member.first_bit) / 8;
    size_t used = 0;
    const libdeflate_result result =
        libdeflate_deflate_decompress_ex(decompressor.get(), job.input.data() + member.first_bit / 8, bytes,
                                         job.output.data() + member.output, member.room, &used, nullptr);
    if (result != LIBDEFLATE_SUCCESS || used != bytes) *job.intact = 0;
  }
}

}  // namespace warpseq::gzip
#endif
