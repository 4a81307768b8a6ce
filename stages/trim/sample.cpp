#include "stages/trim/sample.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <string_view>

#include "kernels/trim/jobs.hpp"
#include "libcore/io/text.hpp"
#include "libcore/report/kits.hpp"

namespace warpseq::trim {
namespace {

using Pieces = std::vector<std::string_view>;

constexpr size_t kSeedLength = 10, kKitSeedLength = 16, kMaxAdapterLength = 33, kMinSupport = 5, kEnoughAdapters = 1000;

/// The commonest of some bases, and whether at least `percent` of them, and `kMinSupport`, are it.
struct Vote {
  std::array<size_t, 4> counts{};

  void add(char base) { counts[base_code(base)] += base != 'N'; }
  [[nodiscard]] size_t total() const { return counts[0] + counts[1] + counts[2] + counts[3]; }
  [[nodiscard]] char winner() const { return kCodedBases[std::ranges::max_element(counts) - counts.begin()]; }
  [[nodiscard]] bool reaches(size_t percent) const {
    return total() >= kMinSupport && 100 * std::ranges::max(counts) >= percent * total();
  }
};

/// The bases on which the pieces agree, from their start.
std::string consensus(const Pieces& pieces, size_t percent) {
  std::string bases;
  while (bases.size() < kMaxAdapterLength) {
    Vote vote;
    for (const std::string_view piece : pieces) {
      if (piece.size() > bases.size()) vote.add(piece[bases.size()]);
    }
    if (!vote.reaches(percent)) break;
    bases += vote.winner();
  }
  return bases;
}

/// The adapter that a good part of the overhangs start with.
std::string adapter_of_overhangs(const Pieces& overhangs) {
  std::map<std::string_view, Pieces> by_seed;
  for (const std::string_view overhang : overhangs) by_seed[overhang.substr(0, kSeedLength)].push_back(overhang);
  const auto commonest = std::ranges::max_element(by_seed, {}, [](const auto& entry) { return entry.second.size(); });
  if (commonest == by_seed.end() || 4 * commonest->second.size() < overhangs.size()) return {};
  const std::string adapter = consensus(commonest->second, 70);
  return adapter.size() >= kSeedLength ? adapter : std::string();
}

/// The kit's adapter that most reads hold. Of those that start alike, the one that they follow furthest.
std::string adapter_of_kit(const Reads& reads) {
  Pieces adapters;
  for (const report::LibraryKit& kit : report::kLibraryKits)
    adapters.insert(adapters.end(), kit.adapters, kit.adapters + 2);
  const auto word = [](std::string_view text) { return load_word(reinterpret_cast<const uint8_t*>(text.data())); };
  // Of any 8 places in a row one is looked at, and there an adapter shows one of its first 8 words.
  std::vector<bool> known(1 << 16);
  const auto slot = [&](std::string_view text) { return mix_bits(word(text)) % known.size(); };
  for (const std::string_view adapter : adapters) {
    for (size_t at = 0; at < 8; ++at) known[slot(adapter.substr(at))] = true;
  }
  std::vector<size_t> counts(adapters.size()), matched(adapters.size());
  for (size_t read = 0; read < reads.size() && std::ranges::max(counts) < kEnoughAdapters; ++read) {
    const std::string_view bases = text_of(reads.bases(read));
    bool promising = false;
    for (size_t at = 0; at + 8 <= bases.size(); at += 8) promising |= known[slot(bases.substr(at))];
    for (size_t index = 0; promising && index < adapters.size(); ++index) {
      const size_t start = bases.find(adapters[index].substr(0, kKitSeedLength));
      if (start == std::string_view::npos) continue;
      ++counts[index];
      matched[index] += std::ranges::mismatch(adapters[index], bases.substr(start)).in1 - adapters[index].begin();
    }
  }
  const size_t best = std::ranges::max_element(matched) - matched.begin();
  // A stray read decides nothing, unless the reads are few.
  return counts[best] > std::min<size_t>(2, reads.size() / 100) ? std::string(adapters[best]) : std::string();
}

/// The commonest varied 10-mer, if 2% of the reads hold it. An adapter lies on one strand, which sets it apart from a
/// genome's repeats.
std::string common_one_sided_seed(const Reads& reads) {
  constexpr unsigned kSeeds = 1U << 2 * kSeedLength;
  const size_t count = std::min<size_t>(reads.size(), 10'000);
  std::vector<uint16_t> counts(kSeeds);
  for (size_t read = 0; read < count; ++read) {
    unsigned seed = 0, length = 0;
    for (const uint8_t base : reads.bases(read)) {
      seed = (seed << 2 | base_code(base)) % kSeeds;
      length = base == 'N' ? 0 : length + 1;
      if (length >= kSeedLength && counts[seed] < UINT16_MAX) ++counts[seed];
    }
  }
  std::string best;
  size_t most = std::max<size_t>(count / 50, 4 * kMinSupport);
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    if (counts[seed] <= most) continue;
    std::string bases;
    unsigned opposite = 0, pairs = 0;
    for (size_t at = 0; at < kSeedLength; ++at) {
      bases.insert(bases.begin(), kCodedBases[seed >> 2 * at & 3]);
      opposite = opposite << 2 | ((seed >> 2 * at & 3) ^ 2);
      if (at + 1 < kSeedLength) pairs |= 1U << (seed >> 2 * at & 15);
    }
    if (count_ones(pairs) >= 6 && 10U * counts[opposite] < counts[seed]) most = counts[seed], best = bases;
  }
  return best;
}

/// An adapter of no known kit: it starts at many places, after many different inserts, and goes on alike in all reads.
std::string adapter_of_reads(const Reads& reads) {
  const std::string seed = common_one_sided_seed(reads);
  std::vector<std::pair<std::string_view, size_t>> places;
  for (size_t read = 0; read < reads.size() && !seed.empty() && places.size() < 2000; ++read) {
    const std::string_view bases = text_of(reads.bases(read));
    if (const size_t at = bases.find(seed); at != std::string_view::npos) places.emplace_back(bases, at);
  }
  size_t back = 0;
  for (;; ++back) {
    Vote vote;
    for (const auto& [bases, at] : places) {
      if (at > back) vote.add(bases[at - back - 1]);
    }
    if (2 * vote.total() <= places.size()) return {};
    if (!vote.reaches(80)) break;
  }
  Pieces adapters;
  std::map<size_t, size_t> starts;
  std::set<std::string_view> insert_ends;
  for (const auto& [bases, at] : places) {
    if (at < back + kSeedLength) continue;
    adapters.push_back(bases.substr(at - back));
    insert_ends.insert(bases.substr(at - back - kSeedLength, kSeedLength));
    ++starts[at - back];
  }
  const bool fixed_place =
      std::ranges::any_of(starts, [&](const auto& start) { return 2 * start.second > adapters.size(); });
  const std::string adapter = consensus(adapters, 85);
  return !fixed_place && 4 * insert_ends.size() >= adapters.size() && adapter.size() >= 12 ? adapter : std::string();
}

/// Names the kit of adapters that were seen in part, and completes them.
void complete_from_kits(DetectedAdapters& detected) {
  for (const report::LibraryKit& kit : report::kLibraryKits) {
    for (int mate = 0; mate < 2; ++mate) {
      if (detected.sequences[0].size() < kKitSeedLength ||
          !kit.adapters[mate].starts_with(detected.sequences[0].substr(0, kit.adapters[mate].size()))) {
        continue;
      }
      detected.kit = kit.name;
      detected.sequences[0] = kit.adapters[mate];
      if (kit.adapters[1 - mate].starts_with(detected.sequences[1])) detected.sequences[1] = kit.adapters[1 - mate];
      return;
    }
  }
}

}  // namespace

DetectedAdapters detect_adapters(const ReadBatch& sample) {
  DetectedAdapters detected;
  // Long reads have their adapters in front and between joined molecules, where a cut would lose what follows.
  if (sample.max_length > 1000) return detected;
  Pieces overhangs[2];
  size_t pairs = 0;
  for (; sample.mate_count == 2 && pairs < sample.size() && overhangs[0].size() < kEnoughAdapters; ++pairs) {
    const int fragment = overlap_fragment(sample.mates[0].bases(pairs), sample.mates[1].bases(pairs));
    for (int mate = 0; mate < 2 && fragment >= 0; ++mate) {
      const std::string_view bases = text_of(sample.mates[mate].bases(pairs));
      const size_t start = fragment;
      // An overhang that the insert also holds is a tandem repeat.
      if (start + kSeedLength <= bases.size() && bases.find(bases.substr(start, kSeedLength)) == start) {
        overhangs[mate].push_back(bases.substr(start));
      }
    }
  }
  for (int mate = 0; mate < sample.mate_count; ++mate) {
    std::string& sequence = detected.sequences[mate];
    sequence = adapter_of_overhangs(overhangs[mate]);
    if (sequence.empty()) sequence = adapter_of_kit(sample.mates[mate]);
    if (sequence.empty() && sample.mate_count == 1) sequence = adapter_of_reads(sample.mates[mate]);
  }
  complete_from_kits(detected);
  detected.overhangs_are_adapters =
      detected.sequences[0].empty() && (pairs < 1000 || 100 * overhangs[0].size() > pairs);
  return detected;
}

bool is_two_colour(const ReadBatch& sample) {
  if (sample.size() == 0) return false;
  const std::string_view header = text_of(sample.mates[0].header(0));
  // The serial numbers of iSeq, MiniSeq, MiSeq i100, NextSeq and NovaSeq: these letters, then digits.
  for (const std::string_view model : {"FS", "MN", "SH", "NS", "NB", "NDX", "VL", "VH", "A", "NA", "LH"}) {
    if (header.starts_with(model) && header.size() > model.size() &&
        std::isdigit(static_cast<unsigned char>(header[model.size()])))
      return true;
  }
  return false;
}

bool any_header_holds(const ReadBatch& sample, std::string_view text) {
  for (size_t read = 0; read < sample.size(); ++read) {
    if (text_of(sample.mates[0].header(read)).find(text) != std::string_view::npos) return true;
  }
  return false;
}

CountedSequences common_starts(const Reads& reads, int step) {
  std::map<std::string_view, uint64_t> counts;
  for (size_t read = 0; read < reads.size(); read += step) ++counts[text_of(reads.bases(read)).substr(0, 50)];
  CountedSequences common;
  for (const auto& [start, count] : counts) {
    if (count > 2 && 1000 * count * step > reads.size()) common.emplace_back(start, count);
  }
  std::ranges::stable_sort(common, std::greater{}, [](const auto& entry) { return entry.second; });
  return common;
}

}  // namespace warpseq::trim
