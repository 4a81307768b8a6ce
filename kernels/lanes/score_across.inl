// What a CPU needs when the lanes of `VectorsOf` hold neighbouring columns of one pair.
// Include it after score_vectors.inl.

template <class Lanes>
class AcrossLanes {
 public:
  using Vector = typename Lanes::Vector;
  using Score = typename Lanes::Score;

  HWY_INLINE AcrossLanes()
      : word_before_(hn::And(hn::Iota(Words(), kWords - 1), hn::Set(Words(), kWords - 1))),
        to_last_(plan([](int) { return Lanes::kCount - 1; })) {
    for (int step = 0; step < kSteps; ++step) {
      steps_[step] = plan([step](int lane) { return (lane >> step & 1) != 0 ? (lane >> step << step) - 1 : lane; });
    }
  }

  /// Each lane gets the value of the one before it, and the first keeps that of `first`.
  [[nodiscard]] HWY_INLINE Vector shift_in(Vector first, Vector values) const {
    const auto words = hn::BitCast(Words(), values);
    auto moved = hn::TableLookupLanes(words, hn::IndicesFromVec(Words(), word_before_));
    constexpr int kBits = 8 * sizeof(Score);
    if constexpr (kBits < 32) moved = hn::Or(hn::ShiftLeft<kBits>(words), hn::ShiftRight<32 - kBits>(moved));
    return Lanes::select(hn::FirstN(Tag(), 1), first, hn::BitCast(Tag(), moved));
  }

  /// Each lane gets the highest value up to it. A step gives each second group the last value of the group before.
  [[nodiscard]] HWY_INLINE Vector running_max(Vector values) const {
    WARPSEQ_UNROLL
    for (int step = 0; step < kSteps; ++step) {
      values = Lanes::max(values, move(values, steps_[step], sizeof(Score) << step >= 16));
    }
    return values;
  }

  /// The last lane's value in all.
  [[nodiscard]] HWY_INLINE Vector last(Vector values) const { return move(values, to_last_, true); }

  /// `row[code]` for each lane's code, from a row of a `Scheme`'s matrix.
  static HWY_INLINE Vector look_up(const int8_t* row, Vector codes) {
#if HWY_TARGET <= HWY_AVX3
    if constexpr (sizeof(Score) == 2) {
      const auto scores = hn::PromoteTo(Tag(), hn::LoadU(hn::Rebind<int8_t, Tag>(), row));
      return Vector{_mm512_permutexvar_epi16(codes.raw, scores.raw)};
    }
#endif
    constexpr int kToTop = 8 * sizeof(Score) - 8;
    const auto places = hn::BitCast(Bytes(), hn::ShiftLeft<kToTop>(hn::And(codes, Lanes::splat(15))));
    const auto from = [&](const int8_t* half) HWY_ATTR {
      return hn::BitCast(Tag(), hn::TableLookupBytes(hn::LoadDup128(Bytes(), half), places));
    };
    return hn::ShiftRight<kToTop>(Lanes::select(Lanes::greater(codes, Lanes::splat(15)), from(row + 16), from(row)));
  }

 private:
  using Tag = typename Lanes::Tag;
  using Words = hn::ScalableTag<uint32_t>;
  using Bytes = hn::ScalableTag<int8_t>;
  static constexpr int kWords = hn::MaxLanes(Words()), kSteps = std::countr_zero(unsigned{Lanes::kCount});

  /// Before AVX-512, only 32-bit words can leave their 128-bit block. Bytes then move within it.
  struct Move {
    Vector lanes;
    hn::Vec<Words> words;
    hn::Vec<Bytes> bytes;
  };

  /// The lanes of a block must come from one block.
  template <class Function>
  static HWY_INLINE Move plan(Function source_of) {
    constexpr int kSize = sizeof(Score);
    HWY_ALIGN uint32_t words[kWords];
    HWY_ALIGN int8_t bytes[kWords * 4];
    for (int byte = 0; byte < kWords * 4; ++byte) {
      const int source = source_of(byte / kSize) * kSize + byte % kSize;
      words[byte / 4] = source / 16 * 4 + byte / 4 % 4;
      bytes[byte] = static_cast<int8_t>(source % 16);
    }
    return {Lanes::gather(source_of), hn::Load(Words(), words), hn::Load(Bytes(), bytes)};
  }

  static HWY_INLINE Vector move(Vector values, const Move& how, bool between_blocks) {
#if HWY_TARGET <= HWY_AVX3
    if (between_blocks && sizeof(Score) > 1) {
      return Vector{sizeof(Score) == 2 ? _mm512_permutexvar_epi16(how.lanes.raw, values.raw)
                                       : _mm512_permutexvar_epi32(how.lanes.raw, values.raw)};
    }
#endif
    auto words = hn::BitCast(Words(), values);
    if (between_blocks && kWords > 4) words = hn::TableLookupLanes(words, hn::IndicesFromVec(Words(), how.words));
    return hn::BitCast(Tag(), hn::TableLookupBytes(hn::BitCast(Bytes(), words), how.bytes));
  }

  hn::Vec<Words> word_before_;
  Move to_last_, steps_[kSteps];
};
