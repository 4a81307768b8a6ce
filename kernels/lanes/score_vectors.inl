// The CPU's lane types of signed scores: a full Highway vector. Sums wrap. `ScorePairs` documents the operations.
// Include it once for each Highway target, inside that target's namespace.

template <class Number>
struct VectorsOf {
  using Score = Number;
  using Tag = hwy::HWY_NAMESPACE::ScalableTag<Score>;
  using Vector = hwy::HWY_NAMESPACE::Vec<Tag>;
  using Mask = hwy::HWY_NAMESPACE::Mask<Tag>;
  static constexpr int kCount = hwy::HWY_NAMESPACE::MaxLanes(Tag());

  static HWY_INLINE Vector splat(int value) { return Set(Tag(), static_cast<Score>(value)); }
  template <class Function>
  static HWY_INLINE Vector gather(Function value_of) {
    HWY_ALIGN Score values[kCount];
    for (int lane = 0; lane < kCount; ++lane) values[lane] = static_cast<Score>(value_of(lane));
    return Load(Tag(), values);
  }
  static HWY_INLINE void store(Vector vector, Score* values) { StoreU(vector, Tag(), values); }

  static HWY_INLINE Vector add(Vector a, Vector b) { return Add(a, b); }
  static HWY_INLINE Vector max(Vector a, Vector b) { return Max(a, b); }
  static HWY_INLINE Vector max3(Vector a, Vector b, Vector c) { return Max(Max(a, c), b); }
  static HWY_INLINE Vector add_max(Vector a, Vector b, Vector c) { return Max(Add(a, b), c); }
  static HWY_INLINE Vector bit_xor(Vector a, Vector b) { return Xor(a, b); }
  static HWY_INLINE Vector two_bits(Vector a, int lowest) {
    return And(lowest < 8 ? ShiftLeftSame(a, 8 - lowest) : ShiftRightSame(a, lowest - 8), splat(0x300));
  }

  static HWY_INLINE Mask greater(Vector a, Vector b) { return Gt(a, b); }
  static HWY_INLINE Mask equal(Vector a, Vector b) { return Eq(a, b); }
  static HWY_INLINE Mask both(Mask a, Mask b) { return And(a, b); }
  static HWY_INLINE bool any(Mask mask) { return !AllFalse(Tag(), mask); }
  static HWY_INLINE bool any_greater(Vector a, Vector b) { return any(Gt(a, b)); }
  static HWY_INLINE Vector select(Mask mask, Vector yes, Vector no) { return IfThenElse(mask, yes, no); }
};

using ScoreVectors = VectorsOf<int16_t>;

/// For local alignments whose floor is 0. A gap's opening stops there, so E and F hold every cell up to it.
struct LocalVectors : ScoreVectors {
  static constexpr bool kGapsStopAtFloor = true;

  /// `score` is not negative, and `penalty` not positive.
  static HWY_INLINE Vector add(Vector score, Vector penalty) {
    const hwy::HWY_NAMESPACE::RebindToUnsigned<Tag> words;
    return BitCast(Tag(), SaturatedSub(BitCast(words, score), BitCast(words, Neg(penalty))));
  }
};

/// For local alignments whose floor is `kFloor`. Sums saturate, so no score needs raising to it.
struct ByteVectors : VectorsOf<int8_t> {
  static constexpr int kFloor = -128;
  static constexpr bool kSumsStopAtFloor = true;

  static HWY_INLINE Vector add(Vector a, Vector b) { return SaturatedAdd(a, b); }
  static HWY_INLINE Vector add_max(Vector a, Vector b, Vector c) { return Max(add(a, b), c); }
};
