#include "stages/trim/seed_table.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <string>

namespace warpseq::trim {
namespace {

constexpr int kShortestSeed = 5, kLongestSeed = 8;
/// A look-up costs about as much as the search for this many `leftmost` adapters, or for one `best`.
constexpr int kProbesToRepay = 6;

bool is_best(const Adapter& adapter) { return adapter.choice == Adapter::Choice::best; }
bool has_gap(const Adapter& adapter) { return !is_best(adapter) && adapter.max_indels > 0; }

/// Whether each of the adapter's matches holds a seed.
bool can_seed(const Adapter& adapter, int k, bool follows_link) {
  // What is left of a read after a link's first part starts where no seed is looked up.
  if (!adapter.plain || adapter.length < k || (follows_link && adapter.freedom.adapter_before)) return false;
  for (int length = adapter.min_overlap; length <= adapter.length; ++length) {
    const int errors = adapter.max_errors[length], deleted = is_best(adapter) && adapter.max_indels > 0 ? errors : 0;
    const int pieces = has_gap(adapter) ? std::min(length / k, 1) : length / k;
    if (errors > pieces || (errors > 0 && length - deleted < k)) return false;
  }
  return true;
}

/// What a read shows at the start of `piece`, if that has at most one error.
std::set<std::string> near_copies(const std::string& piece, bool indels) {
  std::set<std::string> copies;
  for (size_t at = 0; at < piece.size(); ++at) {
    for (const char base : {'A', 'C', 'G', 'T'}) {
      copies.insert(std::string(piece).replace(at, 1, 1, base));
      if (!indels) continue;
      copies.insert(std::string(piece).erase(at, 1) + base);
      copies.insert(std::string(piece).insert(at, 1, base).substr(0, piece.size()));
    }
  }
  return copies;
}

uint64_t pack(std::string_view bases) {
  uint64_t packed = 0;
  for (size_t at = 0; at < bases.size(); ++at) packed |= uint64_t{base_code(bases[at])} << 2 * at;
  return packed;
}

using Entries = std::vector<std::pair<uint32_t, SeedIndex::Seed>>;

SeedArrays::Index sort_by_key(const Entries& entries, size_t keys) {
  SeedArrays::Index index{std::vector<uint32_t>(keys / 32), std::vector<uint32_t>(keys + 1),
                          std::vector<SeedIndex::Seed>(entries.size())};
  for (const auto& [key, seed] : entries) {
    index.known[key / 32] |= 1U << key % 32;
    ++index.starts[key];
  }
  std::partial_sum(index.starts.begin(), index.starts.end(), index.starts.begin());
  for (const auto& [key, seed] : entries) index.seeds[--index.starts[key]] = seed;
  return index;
}

/// Lists one adapter's seeds: from its start, or `backwards` from its end.
class Sower {
 public:
  Sower(const Adapter& adapter, size_t index, int k, bool backwards)
      : adapter_(adapter),
        index_(index),
        k_(k),
        backwards_(backwards),
        bases_(adapter.bases, adapter.bases + adapter.length) {
    if (backwards) std::ranges::reverse(bases_);
  }

  /// Returns how far from the read's end the seeds in `edge` may lie.
  int sow(Entries& whole, Entries& edge) const {
    const int errors = adapter_.allowed(0, adapter_.length);
    const int pieces = has_gap(adapter_) ? 1 : std::min(errors + 1, adapter_.length / k_);
    for (int offset = 0; offset < pieces * k_; offset += k_) add(whole, bases_.substr(offset, k_), offset);
    int reach = 0;
    for (int length = std::max(k_, adapter_.min_overlap); length <= adapter_.length; ++length) {
      if (adapter_.max_errors[length] >= std::min(pieces, length / k_)) reach = length + adapter_.max_errors[length];
    }
    const std::string first = bases_.substr(0, k_);
    for (const std::string& copy : near_copies(first, is_best(adapter_) && adapter_.max_indels > 0)) {
      if (reach > 0 && copy != first) add(errors >= pieces ? whole : edge, copy, 0);
    }
    for (int length = adapter_.min_overlap; length < k_; ++length) add(edge, bases_.substr(0, length), 0, !backwards_);
    for (int missing = 1; missing <= adapter_.max_missing; ++missing) {
      for (const std::string& copy : near_copies(first.substr(missing), false)) add(edge, copy, missing);
    }
    return errors >= pieces ? 0 : reach;
  }

 private:
  /// `shown` stands for the bases from `offset`. If it is short, it lies at the read's start, or `at_end`.
  void add(Entries& entries, std::string shown, int offset, bool at_end = false) const {
    const int length = static_cast<int>(shown.size());
    if (backwards_) {
      std::ranges::reverse(shown);
      offset = adapter_.length - offset - length;
    }
    const bool indels = is_best(adapter_) && adapter_.max_indels > 0;
    // A near copy that is read backwards may start a base off, so nothing can be compared from there.
    const bool shifted = indels && backwards_ && offset + length == adapter_.length;
    const int compared = shifted ? 1 : has_gap(adapter_) ? length : std::min(32, adapter_.length - offset);
    const SeedIndex::Seed seed{
        pack({reinterpret_cast<const char*>(adapter_.bases) + offset, static_cast<size_t>(compared)}),
        static_cast<uint16_t>(index_),
        static_cast<uint8_t>(offset),
        static_cast<uint8_t>(compared),
        static_cast<uint8_t>(adapter_.allowed(0, adapter_.length)),
        indels};
    const auto key = static_cast<uint32_t>(pack(shown));
    entries.emplace_back(length < k_ ? SeedTable::end_key(k_, at_end, length, key) : key, seed);
  }

  const Adapter& adapter_;
  size_t index_;
  int k_;
  bool backwards_;
  std::string bases_;
};

}  // namespace

SeedArrays make_seed_table(const std::vector<Adapter>& adapters) {
  const auto seeded = [&](size_t index, int k) {
    return can_seed(adapters[index], k, index > 0 && adapters[index - 1].linked);
  };
  // Longer seeds hit far less often, so a few odd adapters are rather searched for without.
  int k = 0, most_saved = 0;
  for (int length = kShortestSeed; length <= kLongestSeed; ++length) {
    int saved = 0;
    for (size_t index = 0; index < adapters.size(); ++index) {
      // The search for a `best` adapter that is tied to an end of the read is short.
      const Freedom freedom = adapters[index].freedom;
      const bool is_slow = is_best(adapters[index]) && freedom.read_before && freedom.read_after;
      if (seeded(index, length)) saved += is_slow ? kProbesToRepay : 1;
    }
    most_saved = std::max(most_saved, saved);
    if (saved >= kProbesToRepay && 10 * saved >= 9 * most_saved) k = length;
  }
  SeedArrays arrays;
  if (k == 0) return arrays;

  SeedTable& table = arrays.table;
  table.k = k;
  table.shortest_read = 2 * kLongestSeed;
  arrays.unseeded.resize(divide_up<size_t>(adapters.size(), 64));
  Entries whole, edge;
  for (size_t index = 0; index < adapters.size(); ++index) {
    const Adapter& adapter = adapters[index];
    if (!seeded(index, k)) {
      arrays.unseeded[index / 64] |= uint64_t{1} << index % 64;
      continue;
    }
    const Freedom freedom = adapter.freedom;
    if (freedom.adapter_after || !freedom.adapter_before)
      table.back_reach = std::max(table.back_reach, Sower(adapter, index, k, false).sow(whole, edge));
    if (freedom.adapter_before)
      table.front_reach = std::max(table.front_reach, Sower(adapter, index, k, true).sow(whole, edge));
    // A read that lies within the adapter holds neither of its ends.
    if (freedom.adapter_before && freedom.adapter_after)
      table.shortest_read = std::max(table.shortest_read, adapter.length + adapter.allowed(0, adapter.length));
  }
  arrays.whole = sort_by_key(whole, size_t{1} << 2 * k);
  arrays.edge = sort_by_key(edge, size_t{2} << 2 * k);
  return arrays;
}

}  // namespace warpseq::trim
