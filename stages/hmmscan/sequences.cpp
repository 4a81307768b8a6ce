#include "stages/hmmscan/sequences.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace warpseq::hmmscan {
namespace {

hmm::Target target_of_length(int length) {
  const auto residues = static_cast<float>(length);
  const float stays = residues / (residues + 1), move = std::log(3 / (residues + 3));
  return {0,
          length,
          static_cast<float>(residues * std::log(double{stays}) + std::log(1.0 - stays)),
          residues * std::log(stays),
          std::log(1 - stays),
          static_cast<int16_t>(-hmm::to_units(move, hmm::kByteScale, -255, 0)),
          static_cast<int16_t>(hmm::to_word(move))};
}

}  // namespace

void Chunk::add(std::string_view name, std::string_view description, Span<const uint8_t> codes, Frame frame) {
  entries_.push_back({text_.size(), static_cast<uint32_t>(name.size()), static_cast<uint32_t>(description.size()),
                      static_cast<uint32_t>(codes_.size()), static_cast<int>(codes.size()), frame});
  text_.append(name).append(description);
  codes_.insert(codes_.end(), codes.begin(), codes.end());
  codes_.resize(round_up<size_t>(codes_.size(), hmm::kTargetAlignment), hmm::kPaddingCode);
  residues_ += codes.size();
}

void Chunk::add(const Chunk& other, size_t entry) {
  const Entry& source = other.entries_[entry];
  add(other.name(source), other.description(source), other.codes(entry), source.frame);
}

void Chunk::finish() {
  // The filters fetch codes a few steps ahead.
  codes_.resize(codes_.size() + hmm::kTargetAlignment, hmm::kPaddingCode);
  // A counting sort, because the reader waits for it, and reads give a great many translations of few lengths.
  const int longest = entries_.empty() ? 0 : std::ranges::max(entries_, {}, &Entry::length).length;
  std::vector<uint32_t> starts(longest + 1);
  for (const Entry& entry : entries_) ++starts[longest - entry.length];
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0U);
  entry_of_.resize(starts.back());
  for (uint32_t entry = 0; entry < size(); ++entry) {
    if (entries_[entry].length > 0) entry_of_[starts[longest - entries_[entry].length]++] = entry;
  }
  targets_.reserve(entry_of_.size());
  hmm::Target target;
  for (const uint32_t index : entry_of_) {
    const Entry& entry = entries_[index];
    if (entry.length != target.length) target = target_of_length(entry.length);
    target.offset = entry.codes;
    targets_.push_back(target);
  }
}

Sequence Chunk::sequence(size_t entry) const {
  const Entry& found = entries_[entry];
  Sequence sequence{first_index_ + entry, std::string(name(found)), std::string(description(found)), found.length,
                    found.frame,          found.name_length};
  if (found.frame.strand != 0) {
    const auto [first, last] = found.frame.bases(1, found.length);
    sequence.name += fmt::format(":{}-{}({})", std::min(first, last), std::max(first, last), found.frame.sign());
  }
  return sequence;
}

void ChunkMaker::flush() {
  if (chunk_.size() == 0) return;
  chunk_.finish();
  deliver_(std::exchange(chunk_, Chunk(chunk_.first_index() + chunk_.size())), progress_);
}

}  // namespace warpseq::hmmscan
