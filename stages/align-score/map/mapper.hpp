#pragma once

#include <functional>

#include "kernels/bam/records.hpp"
#include "libcore/runtime/resident.hpp"
#include "stages/align-score/index/index.hpp"
#include "stages/align-score/map/inserts.hpp"

namespace warpseq::align_score {

/// Takes batches of reads through the kernels to their placements. Any number of workers may call it at once.
class Mapper {
 public:
  /// The device memory that a batch needs for each byte of its text, with ordinary reads on a large genome.
  static constexpr double kExpansion = 40;

  /// `alternate_contigs` has a flag for each contig, or is empty. `gpu_worker_bytes` is a GPU worker's memory, or 0 on
  /// the CPU; a batch whose hits might not fit it is mapped in pieces. `index` must outlive this.
  Mapper(const Index& index, const Scores& scores, std::vector<uint8_t> alternate_contigs, size_t gpu_worker_bytes);

  /// The index in the worker's memory.
  [[nodiscard]] IndexArrays arrays(Worker& worker) const;

  /// Appends each pair's insert. The batch is in the worker's memory.
  void measure_inserts(Worker& worker, const ReadBatch& batch, std::vector<align::Insert>& inserts) const;

  /// Calls `use` with each piece of the batch in turn, most often the whole. `model` is in the worker's memory.
  /// `file` is for messages.
  void map(Worker& worker, const ReadBatch& batch, const align::InsertModel& model, bool rescue,
           const std::string& file, const std::function<void(const bam::MappedBatch&)>& use) const;

 private:
  class Piece;

  /// Seeds the batch, and calls `visit` with it or, if it has too many hits, with each of its pieces. `visit` may
  /// return false to get smaller ones.
  void for_pieces(Worker& worker, const ReadBatch& batch, const std::function<bool(Piece&)>& visit) const;

  const Index& index_;
  align::Scoring scoring_;
  seed::SeedRules seed_rules_;
  uint64_t max_hits_;
  size_t gpu_scratch_bytes_;
  std::vector<uint8_t> alternate_contigs_;
  std::vector<align::QualityTables> quality_tables_;
  Resident<std::byte> resident_image_;
  Resident<uint8_t> resident_alternates_;
  Resident<align::QualityTables> resident_tables_;
};

/// Throws `Exit::usage` for scores that the kernels' 16 bits cannot hold, or that make no sense.
void check_scores(const Scores& scores);

/// Pairs or single reads `first` to `last` of a batch.
ReadBatch part_of(ReadBatch batch, size_t first, size_t last);

}  // namespace warpseq::align_score
