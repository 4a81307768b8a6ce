#include "stages/align-score/output/duplicates.hpp"

#include <algorithm>
#include <atomic>
#include <tuple>

namespace warpseq::align_score {

using bam::Signature;

std::vector<Signature> Duplicates::Partition::take_held() {
  std::vector<Signature> all;
  all.reserve(std::exchange(held_bytes, 0) / sizeof(Signature));
  for (const std::vector<Signature>& some : std::exchange(held, {})) all.insert(all.end(), some.begin(), some.end());
  return all;
}

void Duplicates::add(Span<const Signature> signatures) {
  std::array<std::vector<Signature>, kPartitions> dealt;
  for (std::vector<Signature>& some : dealt) some.reserve(signatures.size() / kPartitions * 9 / 8);
  for (const Signature& signature : signatures) {
    if (signature.own_end != Signature::kUnplaced)
      dealt[mix_bits(signature.own_end) % kPartitions].push_back(signature);
  }
  for (size_t index = 0; index < kPartitions; ++index) {
    if (dealt[index].empty()) continue;
    Partition& partition = partitions_[index];
    const std::scoped_lock lock(partition.mutex);
    partition.held_bytes += dealt[index].capacity() * sizeof(Signature);
    partition.held.push_back(std::move(dealt[index]));
    if (partition.held_bytes <= partition_bytes_) continue;
    const std::vector<Signature> all = partition.take_held();
    partition.spilled.push_back(spill_.append(std::as_bytes(Span<const Signature>(all))));
  }
}

uint64_t Duplicates::find(Runtime& runtime, uint64_t fragment_count) {
  marks_.assign(fragment_count / 64 + 1, 0);
  std::atomic<uint64_t> reads = 0;
  runtime.for_each_on_host(kPartitions, [&](Worker&, size_t index) {
    std::vector<Signature> signatures = partitions_[index].take_held();
    for (const SpillFile::Piece piece : partitions_[index].spilled) {
      const size_t before = signatures.size();
      signatures.resize(before + piece.bytes / sizeof(Signature));
      spill_.read(piece, reinterpret_cast<std::byte*>(&signatures[before]));
    }
    reads += mark(signatures);
  });
  return reads;
}

uint64_t Duplicates::mark(std::vector<Signature>& signatures) {
  // At each place, the reads without a mate come last.
  std::ranges::sort(signatures, {}, [](const Signature& one) { return std::tie(one.own_end, one.mate_end, one.rank); });
  uint64_t reads = 0;
  const Signature* best = nullptr;
  for (const Signature& signature : signatures) {
    if (best == nullptr || signature.own_end != best->own_end ||
        (signature.mate_end != best->mate_end && signature.mate_end != Signature::kUnplaced)) {
      best = &signature;
    }
    if (signature.fragment() == best->fragment()) continue;
    std::atomic_ref(marks_[signature.fragment() / 64]).fetch_or(uint64_t{1} << signature.fragment() % 64);
    ++reads;
  }
  return reads;
}

}  // namespace warpseq::align_score
