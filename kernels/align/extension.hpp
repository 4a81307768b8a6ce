// Grows anchors into regions. Each flank is first extended without gaps. A path with a gap of g scores at most
// length * match - cost(g), so that result gives the widest band in which a better one can lie, and often none.
// The read's allowance bounds it too, which spares most of the work on the far copies of a repeat.
#pragma once

#include "kernels/align/ungapped.hpp"
#include "kernels/base/stream.hpp"

namespace warpseq::align {

/// The columns that the extension kernel keeps in registers.
inline constexpr int kStripWidth = 8;

struct Extension {
  Flank flank;
  uint32_t read = 0;
  Reach reach;
  int16_t max_deleted = 0, max_inserted = 0;  ///< the band
  int16_t too_low = -1;                       ///< gaps are of no use unless they bring a better score than this

  [[nodiscard]] WARPSEQ_HD bool needs_gaps() const { return max_deleted > 0 || max_inserted > 0; }
  /// Reaching the end at no more than this loses to clipping, or is too low.
  [[nodiscard]] WARPSEQ_HD int full_score_to_beat(const Scoring& scoring) const {
    return std::max<int>(reach.full_score, std::max(reach.best_score, too_low) - scoring.clip[flank.leftwards ? 0 : 1]);
  }
};

/// Makes extensions 2a and 2a + 1 for anchor a, with keys that put those of like shape together, the largest first.
struct PlanExtensions {
  static constexpr int kKeyBits = 16;

  Context context;
  Span<const Anchor> anchors;
  Span<Extension> extensions;
  Span<uint32_t> keys, order;
  Span<const Allowance> allowances;  ///< for each read, or empty

  [[nodiscard]] WARPSEQ_HD size_t size() const { return extensions.size(); }

  WARPSEQ_HD void operator()(size_t index) const {
    const Anchor anchor = anchors[index / 2];
    const Extension extension = anchor.span.length() > 0 ? plan(anchor, index % 2 == 0) : Extension{};
    const int band = std::min(extension.max_deleted + extension.max_inserted, 255);
    const int shape = divide_up<int>(extension.flank.length, kStripWidth) << 8 | band;
    extensions[index] = extension;
    keys[index] = 0xffff - (extension.needs_gaps() ? shape : 0);
    order[index] = static_cast<uint32_t>(index);
  }

 private:
  [[nodiscard]] WARPSEQ_HD Extension plan(const Anchor& anchor, bool leftwards) const {
    const Scoring& scoring = context.scoring;
    Extension extension{flank_of(context, anchor, leftwards), anchor.read, {}};
    Flank& flank = extension.flank;
    extension.reach = reach_without_gaps(context, context.queries[anchor.read], flank);
    if (!allowances.empty() && !context.is_alternate(anchor.stretch)) {
      const int too_low = flank.length * scoring.match - allowances[anchor.read] - 1;
      if (too_low > extension.reach.best_score) extension.too_low = static_cast<int16_t>(too_low);
    }
    const int budget =
        flank.text_room == 0 ? 0 : flank.length * scoring.match - extension.full_score_to_beat(scoring) - 1;
    const int deleted = std::clamp<int>((budget - scoring.deletion.open) / scoring.deletion.extend, 0, flank.text_room);
    const int inserted = std::clamp<int>((budget - scoring.insertion.open) / (scoring.insertion.extend + scoring.match),
                                         0, flank.length);
    flank.text_room = static_cast<int16_t>(std::min<int>(flank.text_room, flank.length + deleted));
    extension.max_deleted = static_cast<int16_t>(deleted);
    extension.max_inserted = static_cast<int16_t>(inserted);
    return extension;
  }
};

/// Improves each extension's `reach` with gaps; see extension_kernel.inl.
struct ExtendWithGaps {
  static constexpr int kScratchPerRow = 3;  ///< scores, in each lane
  static constexpr int kWidestCpuVector = 32;

  Context context;
  Span<Extension> extensions;
  Span<const uint32_t> order;
  int max_rows;  ///< no flank has more `text_room`
  Span<std::byte> scratch;

  /// On a GPU, `most_bytes` bounds how many lanes work at once.
  [[nodiscard]] size_t scratch_bytes(Stream stream, size_t most_bytes) const;
};

struct JoinExtensions {
  Scoring scoring;
  int min_score;
  Span<const Anchor> anchors;
  Span<const Extension> extensions;
  Span<Region> regions;

  [[nodiscard]] WARPSEQ_HD size_t size() const { return anchors.size(); }

  WARPSEQ_HD void operator()(size_t index) const {
    const Anchor anchor = anchors[index];
    int score = anchor.span.length() * scoring.match, path_score = score;
    int lengths[2], text_lengths[2];
    bool gapped = false;
    for (int side = 0; side < 2; ++side) {
      const Extension& extension = extensions[2 * index + side];
      const Reach reach = extension.reach;
      const bool full = reach.full_score > reach.best_score - scoring.clip[side];
      score += reach.best_score;
      path_score += full ? reach.full_score : reach.best_score;
      lengths[side] = full ? extension.flank.length : reach.best_length;
      text_lengths[side] = full ? reach.full_text_length : reach.best_text_length;
      gapped = gapped || extension.needs_gaps();
    }
    const Interval span = Interval::of(anchor.span.begin - lengths[0], anchor.span.end + lengths[1]);
    const int reference_length = anchor.span.length() + text_lengths[0] + text_lengths[1];
    // Between ends on one diagonal, gaps come in twos.
    const int two_gaps = scoring.deletion.of(1) + scoring.insertion.of(1) + scoring.match;
    if (reference_length == span.length() && span.length() * scoring.match - path_score < two_gaps) gapped = false;
    regions[index] = {anchor.diagonal + anchor.span.begin - text_lengths[0],
                      anchor.read,
                      anchor.stretch,
                      span,
                      static_cast<uint16_t>(reference_length),
                      static_cast<int16_t>(anchor.span.length() > 0 && score >= min_score ? score : 0),
                      static_cast<int16_t>(path_score),
                      gapped,
                      false};
  }
};

}  // namespace warpseq::align
