// The passes over a read, a vector at a time. Table look-ups by each base's low four bits rule out the motifs in nearly
// every read, eight motifs to a byte.
#include "kernels/stats/survey.hpp"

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
  explicit MotifFilter(const Motifs& motifs) : word_length_(motifs.word_length) {
    for (int at = word_length_; at < kWordBytes; ++at) std::ranges::fill(tables_[at], 0xff);
    for (int motif = 0; motif < motifs.count; ++motif) {
      for (int at = 0; at < word_length_; ++at) tables_[at][motifs.bases[motif][at] & 15] |= 1 << motif % 8;
    }
  }

  [[nodiscard]] HWY_INLINE bool passes(const uint8_t* bases, int length) const {
    const Bytes bytes;
    auto found = hn::Zero(bytes);
    const int starts = length - word_length_ + 1;
    for (int start = 0; start < starts; start += static_cast<int>(Lanes(bytes))) {
      auto alive = hn::VecFromMask(bytes, hn::FirstN(bytes, std::min(starts - start, 64)));
#pragma GCC unroll 8
      for (int at = 0; at < kWordBytes; ++at) {
        const auto index = hn::And(hn::LoadU(bytes, bases + start + at), hn::Set(bytes, 15));
        alive = hn::And(alive, hn::TableLookupBytes(hn::LoadDup128(bytes, tables_[at]), index));
      }
      found = hn::Or(found, alive);
    }
    return !hn::AllTrue(bytes, hn::Eq(found, hn::Zero(bytes)));
  }

 private:
  static constexpr int kWordBytes = 8;

  alignas(16) uint8_t tables_[kWordBytes][16] = {};
  int word_length_;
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
    if (filter.passes(bases, sums.length)) count_motifs<Solo>(job, bases, sums.length);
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
  for (size_t item = 0; item < job.sample.size(); ++item) job.add(item, 0, 1);
}

}  // namespace warpseq::stats
#endif
