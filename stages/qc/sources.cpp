#include "stages/qc/sources.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <thread>

#include "libcore/cli/fail.hpp"
#include "libcore/io/input_file.hpp"

namespace warpseq::qc {
namespace {

namespace fs = std::filesystem;

/// "NAME_001.fastq.gz" as "NAME.fastq.gz".
std::string casava_name(std::string name) {
  const size_t extension = std::min(name.rfind(".fastq"), name.rfind(".fq"));
  if (extension == std::string::npos || extension < 4) return name;
  const size_t mark = name.find_last_not_of("0123456789", extension - 1);
  return mark == extension - 4 && name[mark] == '_' ? name.erase(mark, 4) : name;
}

bool names_pipe(const std::string& file) {
  std::error_code unreadable;
  return file == "-" || fs::is_other(file, unreadable);
}

}  // namespace

bool Source::is_pipe() const { return std::ranges::any_of(files, names_pipe); }

std::vector<Source> find_sources(const Options& options) {
  std::vector<Source> sources;
  for (const std::string& input : options.inputs) {
    const bool streamed = input == "-" || input == "stdin" || input.starts_with("stdin:");
    const fs::path path = !streamed ? input : input.size() > 6 ? input.substr(6) : "stdin";
    const std::string file_name = options.casava ? casava_name(path.filename()) : path.filename().string();
    std::string stem = file_name;
    for (const std::string_view extension :
         {".gz", ".bgz", ".txt", ".fastq", ".fq", ".fasta", ".fa", ".sam", ".bam", ".ubam", ".cram"}) {
      if (stem.ends_with(extension)) stem.resize(stem.size() - extension.size());
    }
    const fs::path folder = !options.output_folder.empty() ? fs::path(options.output_folder)
                            : input.starts_with("/dev/") && !input.starts_with("/dev/shm/") ? fs::path()
                                                                                            : path.parent_path();
    const auto same = std::ranges::find(sources, folder / stem, &Source::stem);
    if (same == sources.end()) {
      sources.push_back({{streamed ? "-" : input}, file_name, folder / stem});
    } else if (options.casava && file_name != path.filename() && std::ranges::count(same->files, input) == 0) {
      same->files.push_back(input);
    } else {
      fail(Exit::usage, "the reports of {} and {} would have the same name; give each its own run and --outdir.",
           same->files[0], input);
    }
  }
  for (const Source& source : sources) {
    for (const std::string& file : source.files) {
      // A pipe can be opened only once.
      if (!names_pipe(file)) const InputFile readable(file);
    }
  }
  return sources;
}

std::vector<double> shares_of_work(std::span<const Source> sources) {
  std::vector<double> shares;
  double largest = 1;
  for (const Source& source : sources) {
    shares.push_back(1 + estimate_text_bytes(source.files));
    if (std::isfinite(shares.back())) largest = std::max(largest, shares.back());
  }
  for (double& share : shares) share = std::min(share, largest);
  const double total = std::reduce(shares.begin(), shares.end());
  for (double& share : shares) share /= total;
  return shares;
}

std::shared_future<std::unique_ptr<ReadReader>> open_reads(const Source& source, const Options& options) {
  const auto open = [files = source.files, format = options.format] {
    auto reader = std::make_unique<ReadReader>(ReadInputs{.first = files, .second = {}, .pair_alignments = false});
    if (!format.empty() && (format == "fastq") != (reader->sam_header() == nullptr)) {
      fail(Exit::bad_input, "{} is not {}, as --format says.", files[0], format);
    }
    return reader;
  };
  if (!source.is_pipe()) return std::async(std::launch::deferred, open);
  std::packaged_task task(open);
  std::future opened = task.get_future();
  std::thread(std::move(task)).detach();
  return opened;
}

}  // namespace warpseq::qc
