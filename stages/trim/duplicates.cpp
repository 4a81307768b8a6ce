#include "stages/trim/duplicates.hpp"

#include <utility>

namespace warpseq::trim {
namespace {

/// How many items ahead a table's slot is fetched.
constexpr size_t kLookAhead = 16;

}  // namespace

// In both tables a hash has its lowest bit set, so that 0 marks a free slot.

void DistinctCounter::insert(uint64_t hash) {
  if (hash > ~uint64_t{0} >> halvings_) return;
  const size_t mask = slots_.size() - 1;
  size_t slot = hash >> 1 & mask;
  while (slots_[slot] != 0 && slots_[slot] != hash) slot = (slot + 1) & mask;
  size_ += std::exchange(slots_[slot], hash) == 0;
}

void DistinctCounter::rebuild(size_t slots) {
  size_ = 0;
  for (const uint64_t hash : std::exchange(slots_, std::vector<uint64_t>(slots))) {
    if (hash != 0) insert(hash);
  }
}

void DistinctCounter::add(Span<const uint64_t> hashes) {
  const uint64_t threshold = ~uint64_t{0} >> halvings_;
  std::vector<uint64_t> low;
  for (const uint64_t hash : hashes) {
    if (hash <= threshold) low.push_back(hash | 1);
  }
  const std::scoped_lock lock(mutex_);
  for (size_t index = 0; index < low.size(); ++index) {
    if (index + kLookAhead < low.size())
      __builtin_prefetch(&slots_[low[index + kLookAhead] >> 1 & (slots_.size() - 1)]);
    insert(low[index]);
    while (size_ > capacity_) {
      ++halvings_;
      rebuild(slots_.size());
    }
    if (2 * size_ > slots_.size()) rebuild(2 * slots_.size());
  }
}

bool SeenReads::insert(Hash hash) {
  const size_t mask = slots_.size() - 1;
  size_t slot = hash.second & mask;
  for (; slots_[slot].first != 0; slot = (slot + 1) & mask) {
    if (slots_[slot].first == hash.first && slots_[slot].second == hash.second) return false;
  }
  slots_[slot] = hash;
  return true;
}

void SeenReads::add(Span<const uint64_t> hashes, Span<uint8_t> seen) {
  for (size_t read = 0; read < seen.size(); ++read) {
    if (10 * size_ > 7 * slots_.size()) {
      for (const Hash hash : std::exchange(slots_, std::vector<Hash>(2 * slots_.size()))) {
        if (hash.first != 0) insert(hash);
      }
    }
    if (read + kLookAhead < seen.size())
      __builtin_prefetch(&slots_[hashes[2 * (read + kLookAhead) + 1] & (slots_.size() - 1)]);
    seen[read] = !insert({hashes[2 * read] | 1, hashes[2 * read + 1]});
    size_ += !seen[read];
  }
}

}  // namespace warpseq::trim
