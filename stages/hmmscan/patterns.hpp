#pragma once

#include <string>
#include <vector>

#include "kernels/hmm/patterns.hpp"
#include "libcore/runtime/worker.hpp"

namespace warpseq::hmmscan {

struct PatternLibrary {
  struct Entry {
    std::string name, accession, description;
  };

  std::vector<Entry> entries;
  std::vector<hmm::Pattern> patterns;
  std::vector<hmm::PatternElement> elements;

  /// Adds a pattern in PROSITE's notation. Throws `Exit::bad_input`, naming `file`.
  void add(Entry entry, std::string_view notation, const std::string& file);
};

/// Reads the patterns of a prosite.dat file; its matrices are passed over.
PatternLibrary read_patterns(const std::string& path);

/// The matches of patterns `first` up to `end`. `set` is in the worker's memory.
std::vector<hmm::PatternMatch> find_patterns(Worker& worker, const PatternLibrary& library, size_t first, size_t end,
                                             const hmm::Targets& set);

}  // namespace warpseq::hmmscan
