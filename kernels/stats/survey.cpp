// The passes over a read, a vector at a time. Table look-ups by each base's low four bits rule out the motifs at nearly
// every place, eight motifs to a byte.
#include "kernels/stats/survey.hpp"

#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/stats/survey.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace warpseq::stats::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Bytes = hn::CappedTag<uint8_t, 64>;

class MotifFilter {
 public:
  explicit MotifFilter(const Motifs& motifs) : motifs_(motifs), mask_(first_bytes(motifs.word_length)) {
    for (int at = motifs.word_length; at < kWordBytes; ++at) std::ranges::fill(tables_[at], 0xff);
    for (int motif = 0; motif < motifs.count; ++motif) {
      for (int at = 0; at < motifs.word_length; ++at) tables_[at][motifs.bases[motif][at] & 15] |= 1 << motif % 8;
    }
  }

  HWY_INLINE void count_motifs(const SurveyReads& job, const uint8_t* bases, int length) const {
    const Bytes bytes;
    uint64_t found = 0, spent_word = 0;
    const int starts = length - motifs_.word_length + 1;
    for (int first = 0; first < starts; first += static_cast<int>(Lanes(bytes))) {
      auto alive = hn::VecFromMask(bytes, hn::FirstN(bytes, std::min(starts - first, 64)));
#pragma GCC unroll 8
      for (int at = 0; at < kWordBytes; ++at) {
        const auto index = hn::And(hn::LoadU(bytes, bases + first + at), hn::Set(bytes, 15));
        alive = hn::And(alive, hn::TableLookupBytes(hn::LoadDup128(bytes, tables_[at]), index));
      }
      uint64_t places = 0;
      hn::StoreMaskBits(bytes, hn::Ne(alive, hn::Zero(bytes)), reinterpret_cast<uint8_t*>(&places));
      for (; places != 0; places &= places - 1) {
        const int start = first + std::countr_zero(places);
        // A tail of one base offers the same word at every place.
        const uint64_t word = load_word(bases + start) & mask_;
        if (word == spent_word) continue;
        count_motifs_at<Solo>(job, motifs_, bases, length, start, mask_, found);
        if (!starts_another(word, found)) spent_word = word;
      }
    }
  }

 private:
  static constexpr int kWordBytes = 8;

  [[nodiscard]] bool starts_another(uint64_t word, uint64_t found) const {
    for (int motif = 0; motif < motifs_.count; ++motif) {
      if ((found >> motif & 1) == 0 && word == (load_word(motifs_.bases[motif]) & mask_)) return true;
    }
    return false;
  }

  alignas(16) uint8_t tables_[kWordBytes][16] = {};
  const Motifs& motifs_;
  uint64_t mask_;
};

HWY_INLINE int count_gc(const uint8_t* bases, int length) {
  const Bytes bytes;
  size_t count = 0;
  for (int at = 0; at < length; at += static_cast<int>(Lanes(bytes))) {
    const auto found = hn::Eq(hn::Or(hn::LoadU(bytes, bases + at), hn::Set(bytes, 'C' ^ 'G')), hn::Set(bytes, 'G'));
    count += hn::CountTrue(bytes, hn::And(found, hn::FirstN(bytes, std::min(length - at, 64))));
  }
  return static_cast<int>(count);
}

HWY_INLINE int64_t add_qualities(const uint8_t* qualities, int length) {
  const Bytes bytes;
  const hn::Repartition<uint64_t, Bytes> words;
  auto sums = hn::Zero(words);
  for (int at = 0; at < length; at += static_cast<int>(Lanes(bytes))) {
    const auto inside = hn::FirstN(bytes, std::min(length - at, 64));
    sums = hn::Add(sums, hn::SumsOf8(hn::IfThenElseZero(inside, hn::LoadU(bytes, qualities + at))));
  }
  return static_cast<int64_t>(hn::GetLane(hn::SumOfLanes(words, sums))) - int64_t{kPhredOffset} * length;
}

void survey_reads(const SurveyReads& job) {
  const MotifFilter filter(*job.motifs);
  for (size_t read = 0; read < job.size(); ++read) {
    const uint8_t* bases = job.reads.bases(read).data();
    ReadSums sums = start_sums(job, read);
    sums.gc = count_gc(bases, gc_length(sums.length));
    sums.qualities = add_qualities(job.reads.qualities(read).data(), sums.length);
    filter.count_motifs(job, bases, sums.length);
    record_read(job, read, sums, Tally<Solo, uint64_t>{job.counters.data()});
  }
}

}  // namespace warpseq::stats::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpseq::stats {

HWY_EXPORT(survey_reads);

void run_cpu(const SurveyReads& job) { HWY_DYNAMIC_DISPATCH(survey_reads)(job); }

void run_cpu(const ListKmers& job) { for_each_item(job); }

void run_cpu(const FindTiles& job) { for_each_item(job); }

void run_cpu(const SumTiles& job) {
  for (size_t item = 0; item < job.sample.size(); ++item) {
    uint64_t* sum = job.row(item);
    for (const uint8_t quality : job.qualities(item)) *sum++ += SumTiles::term(quality);
  }
}

}  // namespace warpseq::stats
#endif
