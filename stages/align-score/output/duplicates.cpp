#include "stages/align-score/output/duplicates.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <numeric>

namespace warpseq::align_score {
namespace {

using bam::Signature;

size_t partition_of(uint64_t end) { return mix_bits(end) % Partitions<uint64_t>::kCount; }
size_t partition_of(const Signature& signature) { return partition_of(signature.own_end); }

/// A hash table with the best signature for each two ends.
class BestSignatures {
 public:
  BestSignatures(Worker& worker, size_t most)
      : slots_(worker.alloc_zeroed<const Signature*>(std::bit_ceil(2 * most))) {}

  /// Keeps the better of `signature` and the best so far with its ends, and returns the other, or null.
  const Signature* offer(const Signature& signature) {
    const Signature*& best = slot(signature.own_end, signature.mate_end);
    return best == nullptr || signature.rank < best->rank ? std::exchange(best, &signature) : &signature;
  }
  /// Null if there is none.
  const Signature* lone_read_at(uint64_t end) { return slot(end, Signature::kUnplaced); }
  void prefetch(const Signature& coming) const { __builtin_prefetch(&slots_[home(coming.own_end, coming.mate_end)]); }

 private:
  [[nodiscard]] size_t home(uint64_t own_end, uint64_t mate_end) const {
    return mix_bits(own_end + std::rotl(mate_end, 29)) & (slots_.size() - 1);
  }

  const Signature*& slot(uint64_t own_end, uint64_t mate_end) {
    for (size_t index = home(own_end, mate_end);; index = (index + 1) & (slots_.size() - 1)) {
      const Signature*& found = slots_[index];
      if (found == nullptr || (found->own_end == own_end && found->mate_end == mate_end)) return found;
    }
  }

  Span<const Signature*> slots_;
};

}  // namespace

template <class Item>
Partitions<Item>::Partitions(uint64_t memory_bytes, SpillStore& store)
    : most_held_(std::clamp<uint64_t>(memory_bytes / kCount, 256, 64 << 10) / sizeof(Item)), store_(store) {}

template <class Item>
void Partitions<Item>::add(Worker& worker, Span<const Item> items) {
  std::array<size_t, kCount> cursors{};
  for (const Item& item : items) ++cursors[partition_of(item)];
  std::exclusive_scan(cursors.begin(), cursors.end(), cursors.begin(), size_t{0});
  const Span<Item> dealt = worker.staging<Item>(items.size());
  for (const Item& item : items) dealt[cursors[partition_of(item)]++] = item;

  for (size_t index = 0, next = 0; index < kCount; ++index) {
    Partition& partition = partitions_[index];
    const std::scoped_lock lock(partition.mutex);
    while (next < cursors[index]) {
      const Span<Item> some = dealt.subspan(next, std::min(cursors[index] - next, most_held_ - partition.held.size()));
      next += some.size();
      partition.held.reserve(most_held_);
      partition.held.insert(partition.held.end(), some.begin(), some.end());
      if (partition.held.size() < most_held_) break;
      partition.stored.push_back(store_.append(std::as_bytes(Span<const Item>(partition.held))));
      partition.held.clear();
    }
  }
}

template <class Item>
Span<Item> Partitions<Item>::take(Worker& worker, size_t index) {
  Partition& partition = partitions_[index];
  const Span<Item> items = worker.alloc<Item>(partition.stored.size() * most_held_ + partition.held.size());
  Item* to = items.data();
  for (const SpillStore::Piece piece : std::exchange(partition.stored, {})) {
    store_.read(piece, reinterpret_cast<std::byte*>(std::exchange(to, to + most_held_)));
  }
  std::ranges::copy(std::exchange(partition.held, {}), to);
  return items;
}

template class Partitions<Signature>;
template class Partitions<uint64_t>;

void Duplicates::add(Worker& worker, Span<const Signature> signatures, int mate_count) {
  const Worker::Scratch scratch(worker);
  const Span<Signature> fragments = worker.staging<Signature>(signatures.size() / mate_count);
  const Span<uint64_t> far_ends = worker.staging<uint64_t>(fragments.size());
  size_t placed = 0, pairs = 0;
  for (size_t read = 0; read < signatures.size(); read += mate_count) {
    const Signature& first = signatures[read];
    const uint64_t near = std::min(first.own_end, first.mate_end), far = std::max(first.own_end, first.mate_end);
    if (near != Signature::kUnplaced) fragments[placed++] = {near, far, first.rank};
    if (far != Signature::kUnplaced) far_ends[pairs++] = far;
  }
  fragments_.add(worker, fragments.first(placed));
  far_ends_.add(worker, far_ends.first(pairs));
}

uint64_t Duplicates::find(Runtime& runtime, uint64_t fragment_count) {
  marks_.assign(fragment_count / 64 + 1, 0);
  std::atomic<uint64_t> reads = 0;
  runtime.for_each_on_host(Partitions<Signature>::kCount,
                           [&](Worker& worker, size_t index) { reads += mark_partition(worker, index); });
  return reads;
}

uint64_t Duplicates::mark_partition(Worker& worker, size_t index) {
  const auto is_pair = [](const Signature& signature) { return signature.mate_end != Signature::kUnplaced; };
  uint64_t reads = 0;
  const auto mark = [&](const Signature* loser) {
    if (loser == nullptr) return;
    const uint64_t bit = uint64_t{1} << loser->fragment() % 64;
    if ((std::atomic_ref(marks_[loser->fragment() / 64]).fetch_or(bit) & bit) == 0) reads += is_pair(*loser) ? 2 : 1;
  };
  const auto keep_best = [&](Span<const Signature> signatures) {
    constexpr size_t kAhead = 16;
    BestSignatures best(worker, signatures.size());
    for (size_t at = 0; at < signatures.size(); ++at) {
      if (at + kAhead < signatures.size()) best.prefetch(signatures[at + kAhead]);
      mark(best.offer(signatures[at]));
    }
    return best;
  };

  const Span<Signature> all = fragments_.take(worker, index);
  const Span<const Signature> lone_reads = std::ranges::partition(all, is_pair);
  const Span<const Signature> pairs = all.first(all.size() - lone_reads.size());
  keep_best(pairs);
  if (lone_reads.empty()) return reads;
  BestSignatures best = keep_best(lone_reads);
  for (const Signature& pair : pairs) mark(best.lone_read_at(pair.own_end));
  for (const uint64_t end : far_ends_.take(worker, index)) mark(best.lone_read_at(end));
  return reads;
}

}  // namespace warpseq::align_score
