// Reads made by a test, as a batch in a worker's memory.
#pragma once

#include <random>
#include <string>
#include <vector>

#include "kernels/fastq/reads.hpp"
#include "tests/unit/support/support.hpp"

namespace warpseq::test {

struct MadeRead {
  std::string header, bases, qualities;
};
using MadeReads = std::vector<MadeRead>;

inline int pick(std::mt19937& random, int lowest, int highest) {
  return std::uniform_int_distribution(lowest, highest)(random);
}

inline std::string random_letters(std::mt19937& random, int count, std::string_view alphabet = "ACGT") {
  std::string letters;
  while (count-- > 0) letters += alphabet[random() % alphabet.size()];
  return letters;
}

inline std::string opposite_strand(const std::string& bases) {
  std::string opposite;
  for (auto base = bases.rbegin(); base != bases.rend(); ++base)
    opposite += "TGCAN"[std::string_view("ACGTN").find(*base)];
  return opposite;
}

/// Reads of up to 160 bases and of every quality; with `longest` over that, also a few long ones.
inline MadeReads random_reads(std::mt19937& random, int count, int longest) {
  MadeReads reads;
  for (int index = 0; index < count; ++index) {
    const int length = index == 1 ? longest : pick(random, 0, index % 50 == 0 ? longest : 160);
    std::string qualities;
    for (int at = 0; at < length; ++at) qualities += static_cast<char>(pick(random, '!', '~'));
    reads.push_back({"r" + std::to_string(index), random_letters(random, length, "AACCGGTTNR"), qualities});
  }
  return reads;
}

inline ReadBatch make_batch(Worker& worker, const std::vector<MadeReads>& mates) {
  ReadBatch batch;
  batch.mate_count = static_cast<int>(mates.size());
  for (size_t mate = 0; mate < mates.size(); ++mate) {
    std::vector<uint8_t> text;
    std::vector<ReadRecord> records;
    const auto add_line = [&](const std::string& line) {
      text.insert(text.end(), line.begin(), line.end());
      text.push_back('\n');
      return static_cast<uint32_t>(text.size() - line.size() - 1);
    };
    for (const auto& [header, bases, qualities] : mates[mate]) {
      records.push_back({add_line(header), static_cast<uint32_t>(header.size()), add_line(bases), add_line(qualities),
                         static_cast<uint32_t>(bases.size())});
      batch.max_length = std::max(batch.max_length, records.back().length);
    }
    batch.mates[mate] = {to_worker(worker, text), to_worker(worker, records)};
  }
  return batch;
}

}  // namespace warpseq::test
