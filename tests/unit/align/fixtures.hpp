// Small references and reads as plain strings, and their forms for the kernels.
#pragma once

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "kernels/seed/jobs.hpp"
#include "libcore/runtime/algorithms.hpp"
#include "stages/align-score/index/index.hpp"
#include "tests/unit/support/support.hpp"

namespace warpseq::test {

using Random = std::mt19937_64;

inline std::string random_bases(Random& random, size_t length) {
  std::string bases(length, 'A');
  for (char& base : bases) base = "ACGT"[random() % 4];
  return bases;
}

inline std::string reverse_complement(std::string bases) {
  std::ranges::reverse(bases);
  for (char& base : bases) base = "TGCAN"[std::string_view("ACGTN").find(base)];
  return bases;
}

/// With substitutions, N and gaps, together at `percent` of the bases.
inline std::string mutated(Random& random, const std::string& bases, unsigned percent) {
  std::string result;
  for (size_t at = 0; at < bases.size(); ++at) {
    const uint64_t kind = random() % 100 < percent ? random() % 10 : 10;
    if (kind == 0) at += random() % 12;
    if (kind == 1) result += random_bases(random, 1 + random() % 8);
    if (kind > 0) result += kind == 2 ? 'N' : kind < 10 ? "ACGT"[random() % 4] : bases[at];
  }
  return result;
}

/// Unique sequence, diverged copies of one element, an exact duplication and tandem repeats.
inline std::string repetitive_bases(Random& random) {
  const std::string element = random_bases(random, 300), duplicated = random_bases(random, 2500);
  std::string bases = duplicated + std::string(1500, 'A');
  for (unsigned copy = 0; copy < 30; ++copy) bases += random_bases(random, 150) + mutated(random, element, copy % 6);
  for (int unit = 0; unit < 400; ++unit) bases += "ACGTT";
  std::erase(bases, 'N');
  return bases + duplicated + std::string(40, 'T');
}

/// `sample_shift` and a small section give a small reference the shape of a large one.
inline align_score::Index index_of(const std::string& bases, uint32_t sample_shift = 0, uint64_t block_size = 1 << 20,
                                   Device device = Device::cpu) {
  const TempFolder folder;
  Runtime runtime("test", quiet_options(device), {});
  seed::IndexShape shape = align_score::shape_for(bases.size());
  shape.sample_shift = sample_shift;
  shape.section_bits = 10;
  shape.position_bits = 35;
  return build_index(runtime, align_score::read_genome(folder.write("ref.fa", ">a\n" + bases + "\n")), shape,
                     block_size);
}

inline align_score::IndexArrays arrays_on(Worker& worker, const align_score::Index& index) {
  return {index.header(), worker.upload(index.image()).data()};
}

/// Single reads, in the worker's memory.
inline ReadBatch batch_of(Worker& worker, const std::vector<std::string>& reads) {
  std::vector<uint8_t> text;
  std::vector<ReadRecord> records;
  ReadBatch batch;
  for (const std::string& read : reads) {
    const std::string name = std::to_string(records.size()), all = name + read + std::string(read.size(), 'I');
    const auto start = static_cast<uint32_t>(text.size()), length = static_cast<uint32_t>(read.size());
    const auto name_size = static_cast<uint32_t>(name.size());
    records.push_back({start, name_size, start + name_size, start + name_size + length, length});
    text.insert(text.end(), all.begin(), all.end());
    batch.max_length = std::max(batch.max_length, length);
  }
  batch.mates[0] = {to_worker(worker, text), to_worker(worker, records)};
  return batch;
}

inline seed::Queries queries_of(Worker& worker, const std::vector<std::string>& reads) {
  const ReadBatch batch = batch_of(worker, reads);
  seed::Queries queries{
      worker.alloc<seed::ReadInfo>(reads.size()), worker.alloc_zeroed<uint32_t>(reads.size() + 1), {}, {}};
  worker.run(seed::MeasureReads{batch, queries, worker.alloc_zeroed<uint32_t>(1).data()});
  exclusive_sum(worker, queries.slots);
  queries.bases = worker.alloc<uint64_t>(worker.fetch(&queries.slots.back()));
  queries.unknown = worker.alloc<uint64_t>(queries.bases.size());
  worker.run(seed::PackReads{batch, queries});
  return queries;
}

}  // namespace warpseq::test
