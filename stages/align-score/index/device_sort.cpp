#include "stages/align-score/index/device_sort.hpp"

#include "kernels/seed/jobs.hpp"
#include "libcore/runtime/algorithms.hpp"

namespace warpseq::align_score {

using namespace seed;

Span<const uint64_t> sort_on_device(Worker& worker, SuffixOrder order, Buckets buckets, size_t count) {
  const KeyedSuffixes suffixes{worker.alloc<uint64_t>(count), worker.alloc<uint32_t>(count)};
  const Span<uint32_t> firsts = worker.alloc<uint32_t>(divide_up(order.length, ListSuffixes::kPieceBases));
  worker.run(ListSuffixes{order, buckets, firsts, {}});
  exclusive_sum(worker, firsts);
  worker.run(ListSuffixes{order, buckets, firsts, suffixes});
  sort_by_key(worker, suffixes.keys, suffixes.low_bits, KeyedSuffixes::kKeyBits);

  const Span<uint64_t> result = worker.alloc<uint64_t>(count);
  const Span<uint32_t> member_of = worker.alloc_zeroed<uint32_t>(count + 1);
  worker.run(MarkTies{suffixes, member_of});
  exclusive_sum(worker, member_of);
  const Span<TieMember> members = worker.alloc<TieMember>(worker.fetch(&member_of.back()));
  Span<uint64_t> from = worker.alloc<uint64_t>(members.size());
  uint32_t* const largest = worker.alloc_zeroed<uint32_t>(1).data();
  worker.run(GatherTies{suffixes, member_of, result, from, members, largest});

  Span<uint64_t> to = suffixes.keys;
  for (uint32_t width = 1, largest_tie = std::max(worker.fetch(largest), 2U); width < largest_tie; width *= 2) {
    worker.run(MergeTies{order, members, width, from, to, result});
    std::swap(from, to);
  }
  return result;
}

}  // namespace warpseq::align_score
