// Formats a selection of a batch's reads on its worker. Link warpseq-kernels-format.
#pragma once

#include "kernels/format/fastq.hpp"
#include "libcore/runtime/algorithms.hpp"

namespace warpseq {

/// Measures when it is made and writes when it is asked, so that several outputs share one synchronisation.
class FastqText {
 public:
  FastqText(Worker& worker, const format::Selection& selection) : count_(selection.batch.size()) {
    const Span<format::Selection> staged = worker.staging<format::Selection>(1);
    std::construct_at(staged.data(), selection);
    selection_ = worker.upload(staged).data();
    offsets_ = worker.alloc_zeroed<uint32_t>(selection.slots() + 1);
    worker.run(format::MeasureFastq{selection_, count_, offsets_});
    exclusive_sum(worker, offsets_);
    total_ = worker.start_download(offsets_.last(1)).data();
  }

  /// Where each slot's text starts, and where the last ends; in the worker's memory.
  [[nodiscard]] Span<const uint32_t> offsets() const { return offsets_; }

  /// The text, in the worker's memory. The worker has synchronised since this was made.
  Span<uint8_t> write(Worker& worker) const {
    const Span<uint8_t> text = worker.alloc<uint8_t>(*total_);
    if (!text.empty()) worker.run(format::WriteFastq{selection_, count_, offsets_, text});
    return text;
  }

 private:
  size_t count_;
  const format::Selection* selection_;
  Span<uint32_t> offsets_;
  const uint32_t* total_;
};

}  // namespace warpseq
