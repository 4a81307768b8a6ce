// One read's or pair's way through trimming, in fastp's order with cutadapt's steps set in: barcodes, UMI, fixed and
// quality cuts, poly-G, correction, adapters by overlap and by sequence, poly-A and poly-X, length, merging, filters.
//
// A team takes a pair and works on the text where it lies. Most of the time goes to four probe scans and one pass over
// each mate for the filters, so it is bound by integer arithmetic.
#pragma once

#include "kernels/trim/ends.hpp"
#include "kernels/trim/filters.hpp"
#include "kernels/trim/jobs.hpp"
#include "kernels/trim/match.hpp"
#include "kernels/trim/overlap.hpp"

namespace warpseq::trim {

template <class Team, class Counter>
class Decision {
 public:
  WARPSEQ_INLINE Decision(const TrimReads& job, size_t index, Tally<Team, Counter> tally)
      : job_(job), rules_(*job.rules), index_(index), tally_(tally), count_(job.batch.mate_count) {}

  WARPSEQ_INLINE void run() {
    for (int mate = 0; mate < count_; ++mate) {
      const Reads& reads = job_.batch.mates[mate];
      const int length = static_cast<int>(reads.records[index_].length);
      mates_[mate].read = {reads.bases(index_).data(), reads.qualities(index_).data(), length, 0, length};
    }
    if (has_unwanted_barcode()) {
      tally_.add(Counters::kBarcodeFiltered, count_);
    } else {
      cut();
      if (!merge()) filter();
    }
    if (Team::leads()) store();
  }

 private:
  struct Mate {
    Read read;
    stats::Stretch outer;  ///< what was kept before adapters were cut
    int first_base = 0;    ///< after the UMI
    bool emptied = false;  ///< by the fixed and window cuts, which then leave it as it was for --failed_out
    bool had_adapter = false;
    bool kept = false;
    uint8_t output = format::kNoOutput;
    format::Note note = format::Note::none;
  };

  [[nodiscard]] WARPSEQ_INLINE bool is_live_pair() const {
    return count_ == 2 && !mates_[0].emptied && !mates_[1].emptied;
  }
  [[nodiscard]] WARPSEQ_INLINE bool is_duplicate() const { return !job_.duplicates.empty() && job_.duplicates[index_]; }

  [[nodiscard]] WARPSEQ_INLINE bool has_unwanted_barcode() const {
    if (job_.unwanted_barcodes.empty()) return false;
    const Span<const uint8_t> own[] = {format::barcode(job_.batch.mates[0].header(index_), 0),
                                       format::barcode(job_.batch.mates[count_ - 1].header(index_), 1)};
    for (const Barcode& unwanted : job_.unwanted_barcodes) {
      const Span<const uint8_t> barcode = own[unwanted.mate];
      const int length = std::min<int>(unwanted.length, static_cast<int>(barcode.size()));
      if (length > 0 && count_mismatches(barcode.data(), unwanted.bases, length) <= rules_.barcode_mismatches)
        return true;
    }
    return false;
  }

  WARPSEQ_INLINE void cut() {
    const Fragment fragment = count_ == 2 ? measure_fragment() : Fragment{};
    for (int mate = 0; mate < count_; ++mate) cut_poor_ends(mate, fragment);
    if (rules_.correct && is_live_pair()) correct();
    bool cut_by_overlap = false;
    for (int mate = 0; mate < count_; ++mate) {
      cut_by_overlap |= rules_.fragment.cut && fragment.bits > 0 && fragment.ends[mate] < mates_[mate].read.length;
    }
    for (int mate = 0; mate < count_; ++mate) {
      if (!mates_[mate].emptied) cut_adapters(mate, fragment, cut_by_overlap);
    }
    if (!job_.overlaps.empty()) find_exact_overlap();
    for (int mate = 0; mate < count_; ++mate) {
      if (!mates_[mate].emptied) cut_tails(mate);
    }
  }

  /// From the whole reads, which say more than what the other cuts leave of them.
  WARPSEQ_INLINE Fragment measure_fragment() {
    const Read first = mates_[0].read, second = mates_[1].read;
    Fragment fragment = find_fragment<Team>(rules_, first, second);
    if (fragment.bits == 0) {
      const int length = find_long_fragment<Team>(first, second, rules_.overlap);
      fragment = {{length, length}};
    }
    const int size = fragment.ends[0] == kNoFragment ? kUnlimited : fragment.ends[0];
    tally_.add(Counters::kInsertSizes + std::min(size, int{Counters::kMaxInsertSize}));
    return fragment;
  }

  WARPSEQ_INLINE void cut_poor_ends(int mate, const Fragment& fragment) {
    const MateRules& rules = rules_.mates[mate];
    Read read = mates_[mate].read;
    read.begin = mates_[mate].first_base = std::max(0, std::min(rules.umi_bases, read.length - 1));
    if (cut_ends<Team>(rules_, rules, read)) {
      cut_by_quality_sums(rules_, rules, read);
      const int start = rules_.poly_g > 0 ? poly_g_start(read, rules_.poly_g) : read.end;
      if (start < read.end &&
          !(rules_.fragment.cut && mate_confirms(read, mates_[1 - mate].read, fragment.ends[mate], start, read.end))) {
        tally_.add(Counters::kPolyGReads);
        tally_.add(Counters::kPolyGBases, read.end - start);
        read.end = start;
      }
    } else if (rules_.filters.min_length > 0) {
      mates_[mate].emptied = true;
    } else {
      read.end = read.begin;
    }
    mates_[mate].read = read;
  }

  WARPSEQ_INLINE void correct() {
    const int fragment = find_overlap<Team>(mates_[0].read, mates_[1].read, rules_.overlap);
    if (fragment == kNoFragment) return;
    int corrected[2] = {};
    Team::wait();
    if (Team::leads()) correct_overlap(mates_[0].read, mates_[1].read, fragment, corrected);
    Team::wait();
    tally_.add(Counters::kCorrectedReads, (corrected[0] > 0) + (corrected[1] > 0));
    tally_.add(Counters::kCorrectedBases, corrected[0] + corrected[1]);
  }

  WARPSEQ_INLINE void cut_adapters(int mate, const Fragment& fragment, bool cut_by_overlap) {
    const MateRules& rules = rules_.mates[mate];
    Read read = mates_[mate].read;
    const int size = read.size();
    mates_[mate].outer = {read.begin, read.end};
    bool found = false;
    if (rules_.fragment.cut && fragment.ends[mate] != kNoFragment) {
      // A read that runs to the fragment's end also runs through its mate's UMI.
      const int umi = mates_[1 - mate].first_base;
      if (fragment.bits > 0 || (umi > 0 && fragment.ends[mate] >= read.length)) read.cut_at(fragment.ends[mate] - umi);
      found = read.size() < size;
      if (found) tally_.add(Counters::kOverlapCuts + mate);
    }
    if (rules.first_adapter < rules.adapter_end) {
      Matcher<Team> matcher(job_.adapters.data(), rules, job_.seed_table, job_.adapter_counts.data());
      found |= matcher.cut(read, rules_.adapter_rounds, cut_by_overlap);
    }
    if (!found) return;
    mates_[mate].read = read;
    mates_[mate].had_adapter = true;
    tally_.add(Counters::kAdapterReads);
    tally_.add(Counters::kAdapterBases, size - read.size());
  }

  WARPSEQ_INLINE void find_exact_overlap() {
    const Read &first = mates_[0].read, &second = mates_[1].read;
    const int fragment =
        is_live_pair() ? find_overlap<Team>(first, second, {rules_.overlap.min_length, 0, 0}) : kNoFragment;
    if (fragment == kNoFragment) return;
    const Overlap overlap(first, second, fragment);
    if (overlap.mismatches(overlap.length) > 0) return;
    exact_overlap_ = {first.begin + overlap.offset, first.begin + overlap.offset + overlap.length};
  }

  WARPSEQ_INLINE void cut_tails(int mate) {
    Read& read = mates_[mate].read;
    if (rules_.poly_a) cut_poly_a(read, mate == 1);
    const int end = read.end, code = rules_.poly_x > 0 ? cut_poly_x(read, rules_.poly_x) : -1;
    if (code >= 0) {
      tally_.add(Counters::kPolyXReads + code);
      tally_.add(Counters::kPolyXBases + code, end - read.end);
    }
    read.end = read.begin + std::min(read.size(), rules_.mates[mate].max_length);
    if (rules_.trim_n) cut_flanking_n(read);
  }

  /// Counts the faults of `reads` reads, and returns the main one.
  WARPSEQ_INLINE int judge(const Measures& measures, bool had_adapter, int reads) {
    const Faults faults = find_faults(rules_.filters, measures, had_adapter);
    for (Faults rest = faults; rest != 0; rest &= rest - 1) tally_.add(Counters::kBreaking + lowest_bit(rest), reads);
    return main_fault(faults);
  }

  /// Counts `reads` reads under their fault, and returns whether they are to be written.
  WARPSEQ_INLINE bool settle(int fault, int reads) {
    tally_.add(fault < 0 ? Counters::kPassed : Counters::kFailed + fault, reads);
    if (fault < 0 && is_duplicate()) tally_.add(Counters::kDuplicates, reads);
    return fault < 0 && !is_duplicate();
  }

  WARPSEQ_INLINE void keep(int mate, uint8_t output) {
    mates_[mate].output = output;
    mates_[mate].kept = true;
    tally_.add(Counters::kKept + mate);
  }

  WARPSEQ_INLINE void reject(int mate, int fault) {
    if (is_duplicate()) return;
    mates_[mate].output = rules_.routes.failed;
    mates_[mate].note = note_for(fault);
  }

  /// Joins overlapping mates: the first up to the fragment's end, then what only the second holds.
  WARPSEQ_INLINE bool merge() {
    if (!rules_.merge || !is_live_pair()) return false;
    Read &first = mates_[0].read, &second = mates_[1].read;
    const int fragment = find_overlap<Team>(first, second, rules_.overlap);
    if (fragment == kNoFragment) return false;
    first.cut_at(first.begin + fragment);
    second.end = second.begin + (fragment > second.size() ? fragment - first.size() : 0);
    Measures measures;
    for (int mate = 0; mate < count_; ++mate) measures.template add<Team>(rules_.filters, mates_[mate].read);
    if (first.size() > 0 && second.size() > 0) {
      measures.base_changes += first.bases[first.end - 1] != complement(second.bases[second.end - 1]);
    }
    merged_ = true;
    const int fault = judge(measures, mates_[0].had_adapter || mates_[1].had_adapter, 2);
    if (settle(fault, 2)) {
      keep(0, rules_.routes.merged);
      tally_.add(Counters::kMergedPairs);
    } else {
      reject(0, fault);
    }
    return true;
  }

  WARPSEQ_INLINE void filter() {
    int faults[2] = {-1, -1};
    for (int mate = 0; mate < count_; ++mate) {
      Measures measures;
      if (!mates_[mate].emptied) measures.template add<Team>(rules_.filters, mates_[mate].read);
      faults[mate] = judge(measures, mates_[mate].had_adapter, 1);
    }
    const bool singly = rules_.merge_includes_unmerged;
    int worst = std::max(faults[0], faults[1]);
    if (count_ == 2 && rules_.pair_filter == PairFilter::first) worst = faults[0];
    if (count_ == 2 && rules_.pair_filter == PairFilter::both && std::min(faults[0], faults[1]) < 0) worst = -1;
    for (int mate = 0; mate < count_; ++mate) {
      if (settle(singly ? faults[mate] : worst, 1)) {
        if (mates_[mate].emptied) mates_[mate].read.end = mates_[mate].read.begin;
        keep(mate, singly ? rules_.routes.merged : rules_.routes.passed[mate]);
      } else if (faults[mate] < 0 && rules_.routes.unpaired[mate] != format::kNoOutput && !is_duplicate()) {
        mates_[mate].output = rules_.routes.unpaired[mate];
      } else {
        reject(mate, faults[mate]);
      }
    }
  }

  WARPSEQ_INLINE void store() const {
    bool marked = false;
    for (int mate = 0; mate < count_; ++mate) {
      marked |= mates_[mate].read.size() < mates_[mate].read.length - mates_[mate].first_base;
    }
    for (int index = 0; index < count_; ++index) {
      const Mate& mate = mates_[index];
      const stats::Stretch inner{mate.read.begin, mate.read.end}, outer = mate.had_adapter ? mate.outer : inner;
      job_.cuts[index][index_] = {inner.begin, inner.end, outer.begin, outer.end,
                                  mate.output, mate.note, marked,      merged_ && index == 0};
      job_.kept[index][index_] = mate.kept ? inner : stats::Stretch{};
      job_.lost[index][index_] = {mate.kept ? inner.end : 0, mate.read.length};
    }
    if (job_.overlaps.empty()) return;
    const auto [begin, end] = exact_overlap_;
    job_.overlaps[index_] = {begin, end, begin, end, begin < end ? uint8_t{0} : format::kNoOutput};
  }

  const TrimReads& job_;
  const Rules& rules_;
  size_t index_;
  Tally<Team, Counter> tally_;
  int count_;
  Mate mates_[2];
  stats::Stretch exact_overlap_;
  bool merged_ = false;
};

template <class Team, class Counter>
WARPSEQ_INLINE void visit_read(const TrimReads& job, size_t read, Tally<Team, Counter> tally) {
  Decision<Team, Counter>(job, read, tally).run();
}

}  // namespace warpseq::trim
