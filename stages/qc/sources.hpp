// From the command's inputs to the samples that get a report each.
#pragma once

#include <filesystem>
#include <future>
#include <memory>
#include <span>

#include "libcore/io/read_reader.hpp"
#include "warpseq/qc.hpp"

namespace warpseq::qc {

/// The files that one report is about.
struct Source {
  std::vector<std::string> files;
  std::string file_name;
  std::filesystem::path stem;  ///< of the reports' paths

  [[nodiscard]] bool is_pipe() const;
};

/// Throws for two reports of one name, and for a regular file that cannot be read.
std::vector<Source> find_sources(const Options& options);

/// Each source's part of their total size. A pipe counts as the largest file.
std::vector<double> shares_of_work(std::span<const Source> sources);

/// A file is opened by the first to ask for the result. A pipe may keep its reader waiting, so it gets a thread of its
/// own, which nothing needs to wait for.
std::shared_future<std::unique_ptr<ReadReader>> open_reads(const Source& source, const Options& options);

}  // namespace warpseq::qc
