#include "stages/qc/sequence_counts.hpp"

#include "kernels/stats/survey.hpp"

namespace warpseq::qc {

SequenceCounts::Slot& SequenceCounts::find(uint64_t key) {
  size_t slot = (key >> 1) % kSlots;
  while (slots_[slot].key != 0 && slots_[slot].key != key) slot = (slot + 1) % kSlots;
  return slots_[slot];
}

void SequenceCounts::add(Span<const uint64_t> keys, Span<const uint8_t> bases) {
  const auto bit_of = [](uint64_t key) { return (key >> 32) % kFilterBits; };
  size_t read = 0;
  for (; read < keys.size() && !full_; ++read) {
    if (keys[read] == stats::kFilteredKey) continue;
    ++reads_until_full_;
    Slot& slot = find(keys[read]);
    if (slot.key == 0) {
      slot = {keys[read], static_cast<uint32_t>(size_++)};
      filter_[bit_of(slot.key)] = true;
      bases_.append(reinterpret_cast<const char*>(&bases[read * key_length_]), key_length_);
    }
    ++counts_[slot.index];
    if (size_ == kLimit) full_ = true;
  }
  for (; read < keys.size(); ++read) {
    if (!filter_[bit_of(keys[read])]) continue;
    const Slot& slot = find(keys[read]);
    if (slot.key != 0) std::atomic_ref(counts_[slot.index]).fetch_add(1, std::memory_order_relaxed);
  }
}

std::string SequenceCounts::sequence(size_t index) const {
  const std::string room = bases_.substr(index * key_length_, key_length_);
  return room.substr(0, room.find('\0'));
}

}  // namespace warpseq::qc
