// Banded affine extension (affine.inl) from H(-1, -1) = 0, one flank in each lane.
//
// The query is cut into strips of `kStripWidth` columns, whose H and E stay in registers while the band's rows go by.
// Only a strip's last column and the target pass through memory, so integer throughput is the bound.
//
// A group of lanes uses the union of their bands. That changes no result: only cells that beat the ungapped extension
// and `too_low` are recorded, and every path to such a cell lies within the lane's own band.
//
// Include it after affine.inl, in the same way.

template <class Lanes>
class ExtensionGroup {
 public:
  using Vector = typename Lanes::Vector;
  using Mask = typename Lanes::Mask;
  static constexpr int kVectorsPerRow = ExtendWithGaps::kScratchPerRow;

  /// Takes the extensions from `first` in `job.order`. Uses every `stride`th vector of `scratch`.
  WARPSEQ_INLINE ExtensionGroup(const ExtendWithGaps& job, size_t first, Vector* scratch, size_t stride)
      : job_(job),
        scoring_(job.context.scoring),
        scratch_(scratch),
        stride_(stride),
        recurrence_(scoring_.deletion, scoring_.insertion, kFloorScore) {
    for (int lane = 0; lane < Lanes::kCount; ++lane) {
      // Idle lanes repeat the first.
      const bool used = first + lane < job.order.size() && job.extensions[job.order[first + lane]].needs_gaps();
      Extension* const extension = &job.extensions[job.order[used ? first + lane : first]];
      extensions_[lane] = extension;
      columns_ = std::max<int>(columns_, extension->flank.length);
      rows_ = std::max<int>(rows_, extension->flank.text_room);
      max_deleted_ = std::max<int>(max_deleted_, extension->max_deleted);
      max_inserted_ = std::max<int>(max_inserted_, extension->max_inserted);
    }
  }

  WARPSEQ_INLINE void run() {
    lengths_ = Lanes::gather([this](int lane) { return extensions_[lane]->flank.length; });
    text_rooms_ = Lanes::gather([this](int lane) { return extensions_[lane]->flank.text_room; });
    too_low_ = Lanes::gather([this](int lane) { return extensions_[lane]->too_low; });
    best_score_ = Lanes::max(field<&Reach::best_score>(), too_low_);
    best_length_ = field<&Reach::best_length>();
    best_text_length_ = field<&Reach::best_text_length>();
    full_score_ = Lanes::gather([this](int lane) { return extensions_[lane]->full_score_to_beat(scoring_); });
    full_text_length_ = field<&Reach::full_text_length>();
    for (int column = 0; column < columns_; column += kStripWidth) {
      const Vector edge = run_strip(column);
      // Matches from here to the end are the most that is left to gain.
      const Vector next = Lanes::splat(column + kStripWidth);
      const Vector ceiling =
          Lanes::add(edge, Lanes::gather([&](int lane) {
                       return (extensions_[lane]->flank.length - column - kStripWidth) * scoring_.match;
                     }));
      if (!Lanes::any(Lanes::both(Lanes::greater(lengths_, next), Lanes::greater(ceiling, full_score_)))) break;
    }
    store<&Reach::best_score>(best_score_);
    store<&Reach::best_length>(best_length_);
    store<&Reach::best_text_length>(best_text_length_);
    store<&Reach::full_score>(full_score_);
    store<&Reach::full_text_length>(full_text_length_);
  }

 private:
  // A base is its code times 256, and the query's is inverted, so their xor is -1 if they match and else below -256.
  static constexpr int kNoTarget = 4 << 8, kNoQuery = ~(5 << 8);

  template <int16_t Reach::* kField>
  WARPSEQ_INLINE Vector field() const {
    return Lanes::gather([this](int lane) { return extensions_[lane]->reach.*kField; });
  }
  template <int16_t Reach::* kField>
  WARPSEQ_INLINE void store(Vector vector) const {
    int16_t values[Lanes::kCount];
    Lanes::store(Lanes::select(Lanes::greater(best_score_, too_low_), vector, field<kField>()), values);
    for (int lane = 0; lane < Lanes::kCount; ++lane) extensions_[lane]->reach.*kField = values[lane];
  }

  WARPSEQ_INLINE Vector& target(int row) const { return scratch_[(row * kVectorsPerRow) * stride_]; }
  WARPSEQ_INLINE Vector& edge_h(int row) const { return scratch_[(row * kVectorsPerRow + 1) * stride_]; }
  WARPSEQ_INLINE Vector& edge_f(int row) const { return scratch_[(row * kVectorsPerRow + 2) * stride_]; }

  /// H on the matrix's border, after a gap of `length`.
  static WARPSEQ_INLINE Vector border(GapCost cost, int length) {
    return Lanes::splat(length == 0 ? 0 : std::max(-cost.of(length), int{kFloorScore}));
  }

  /// The 8 bases that lie `offset` into a flank, in the low 16 bits.
  static WARPSEQ_INLINE int eight_bases(const uint64_t* words, int64_t edge, bool leftwards, int offset, int limit) {
    return offset < limit ? seed::bases_from(words, leftwards ? edge - offset : edge + offset, leftwards) >> 48 : 0;
  }

  /// Brings rows up to `end` into the band, for the strip at `column`.
  WARPSEQ_INLINE void add_rows(int end, int column) {
    for (; loaded_rows_ < end; ++loaded_rows_) {
      const int row = loaded_rows_;
      if (row % 8 == 0) {
        next_targets_ = Lanes::gather([&](int lane) {
          const Flank& flank = extensions_[lane]->flank;
          return eight_bases(job_.context.reference.text, flank.text_position, flank.leftwards, row, flank.text_room);
        });
      }
      target(row) = Lanes::select(Lanes::greater(text_rooms_, Lanes::splat(row)),
                                  Lanes::two_bits(next_targets_, 14 - 2 * (row % 8)), Lanes::splat(kNoTarget));
      const Vector h = column == 0 ? border(scoring_.deletion, row + 1) : recurrence_.floor;
      edge_h(row) = h;
      edge_f(row) = Lanes::add(h, recurrence_.open_insertion);
    }
  }

  WARPSEQ_INLINE Vector query_bases(Span<const uint64_t> words, int column) const {
    return Lanes::gather([&](int lane) {
      const Flank& flank = extensions_[lane]->flank;
      const uint64_t* own = words.data() + job_.context.queries.slots[extensions_[lane]->read];
      return eight_bases(own, flank.read_position, flank.leftwards, column, flank.length);
    });
  }

  /// Returns the highest H in the strip's last column.
  WARPSEQ_INLINE Vector run_strip(int column) {
    const int first_row = std::max(0, column - max_inserted_);
    const int end_row = std::min(rows_, column + kStripWidth + max_deleted_);
    if (first_row >= end_row) return recurrence_.floor;
    add_rows(end_row, column);

    const Vector bases = query_bases(job_.context.queries.bases, column);
    const Vector unknown = query_bases(job_.context.queries.unknown, column);
    Vector query[kStripWidth], mismatch[kStripWidth], h[kStripWidth], e[kStripWidth];
    WARPSEQ_UNROLL
    for (int k = 0; k < kStripWidth; ++k) {
      const Mask inside = Lanes::greater(lengths_, Lanes::splat(column + k));
      const Mask is_unknown =
          Lanes::both(inside, Lanes::greater(Lanes::two_bits(unknown, 14 - 2 * k), Lanes::splat(0)));
      const Vector code = Lanes::bit_xor(Lanes::two_bits(bases, 14 - 2 * k), Lanes::splat(-1));
      query[k] = Lanes::select(is_unknown, Lanes::splat(kNoQuery), Lanes::select(inside, code, Lanes::splat(kNoQuery)));
      mismatch[k] = Lanes::select(is_unknown, Lanes::splat(-kUnknownPenalty), Lanes::splat(-scoring_.mismatch));
      h[k] = first_row == 0 ? border(scoring_.insertion, column + k + 1) : recurrence_.floor;
      e[k] = Lanes::add(h[k], recurrence_.open_deletion);
    }

    const Vector match = Lanes::splat(scoring_.match + 1);
    const Vector lengths_in_strip = Lanes::add(lengths_, Lanes::splat(-column));
    const bool ends_here = Lanes::any(Lanes::both(Lanes::greater(lengths_in_strip, Lanes::splat(0)),
                                                  Lanes::greater(Lanes::splat(kStripWidth + 1), lengths_in_strip)));
    Vector corner = first_row == 0 ? border(scoring_.insertion, column) : edge_h(first_row - 1);
    Vector edge = h[kStripWidth - 1];
    // Each row's inputs are loaded during the row before, which hides a GPU's memory latency.
    Vector next_base = target(first_row), next_h = edge_h(first_row), next_f = edge_f(first_row);
    for (int row = first_row; row < end_row; ++row) {
      const Vector base = next_base;
      Vector diagonal = corner, f = next_f, top = best_score_;
      corner = next_h;
      const int next_row = std::min(row + 1, end_row - 1);
      next_base = target(next_row);
      next_h = edge_h(next_row);
      next_f = edge_f(next_row);
      WARPSEQ_UNROLL
      for (int k = 0; k < kStripWidth; ++k) {
        const Vector above = h[k];
        h[k] = recurrence_.cell(diagonal, Lanes::add_max(Lanes::bit_xor(query[k], base), match, mismatch[k]), e[k], f);
        diagonal = above;
        if (k % 2 == 1) top = Lanes::max3(top, h[k - 1], h[k]);
      }
      edge_h(row) = h[kStripWidth - 1];
      edge_f(row) = f;
      edge = Lanes::max(edge, h[kStripWidth - 1]);
      if (Lanes::any_greater(top, best_score_)) record_best(h, top, row, column);
      if (ends_here) record_full(h, lengths_in_strip, row);
    }
    return edge;
  }

  WARPSEQ_INLINE void record_best(const Vector (&h)[kStripWidth], Vector top, int row, int column) {
    Vector length = Lanes::splat(0);
    WARPSEQ_UNROLL
    for (int k = kStripWidth - 1; k >= 0; --k)
      length = Lanes::select(Lanes::equal(h[k], top), Lanes::splat(k + 1), length);
    const Mask better = Lanes::greater(top, best_score_);
    best_length_ = Lanes::select(better, Lanes::add(length, Lanes::splat(column)), best_length_);
    best_text_length_ = Lanes::select(better, Lanes::splat(row + 1), best_text_length_);
    best_score_ = top;
  }

  WARPSEQ_INLINE void record_full(const Vector (&h)[kStripWidth], Vector lengths_in_strip, int row) {
    Vector score = recurrence_.floor;
    WARPSEQ_UNROLL
    for (int k = 0; k < kStripWidth; ++k) {
      score = Lanes::select(Lanes::equal(lengths_in_strip, Lanes::splat(k + 1)), h[k], score);
    }
    const Mask better = Lanes::both(Lanes::greater(score, full_score_), Lanes::greater(text_rooms_, Lanes::splat(row)));
    full_score_ = Lanes::select(better, score, full_score_);
    full_text_length_ = Lanes::select(better, Lanes::splat(row + 1), full_text_length_);
  }

  const ExtendWithGaps& job_;
  const Scoring scoring_;
  Vector* scratch_;
  size_t stride_;
  Extension* extensions_[Lanes::kCount];
  int columns_ = 0, rows_ = 0, loaded_rows_ = 0, max_deleted_ = 0, max_inserted_ = 0;
  AffineRecurrence<Lanes> recurrence_;
  Vector too_low_, lengths_, text_rooms_, next_targets_;
  Vector best_score_, best_length_, best_text_length_, full_score_, full_text_length_;
};

/// Runs every `step`th group from `group` on, until the extensions that need no gaps begin.
template <class Lanes>
WARPSEQ_INLINE void extend_groups(const ExtendWithGaps& job, size_t group, size_t step) {
  auto* const scratch = reinterpret_cast<typename Lanes::Vector*>(job.scratch.data()) + group;
  for (size_t first = group * Lanes::kCount; first < job.order.size(); first += step * Lanes::kCount) {
    if (!job.extensions[job.order[first]].needs_gaps()) return;
    ExtensionGroup<Lanes>(job, first, scratch, step).run();
  }
}
