// From options and the first reads to the rules of a run.
#pragma once

#include "stages/trim/adapter_set.hpp"
#include "stages/trim/sample.hpp"
#include "stages/trim/seed_table.hpp"

namespace warpseq::trim {

struct Plan {
  Rules rules;
  format::Style style;
  AdapterSet adapters;
  SeedArrays seeds;
  std::vector<Barcode> unwanted_barcodes;
  DetectedAdapters library;  ///< the adapters that the reads run into, as given or detected
  bool cuts_adapters = false;
  int quality_shift = 0;  ///< makes the input Phred+33

  /// Whether every kept read is a prefix of the read that came in.
  [[nodiscard]] bool keeps_prefixes() const;
};

/// Refuses options that contradict each other, or that need pairs and have none.
void check_options(const Options& options, bool paired);

/// Whether the reads' lower case is to be kept.
bool keeps_case(const Options& options);

/// Throws `Error` for a bad adapter, barcode or value. The rules' routes are left to the caller.
Plan make_plan(const Options& options, const ReadBatch& sample);

}  // namespace warpseq::trim
