#include "libcore/io/reading/parse_batch.hpp"

#include <algorithm>

#include "kernels/fastq/logic.hpp"
#include "libcore/cli/fail.hpp"

namespace warpseq {
namespace {

using fastq::Fault;
using fastq::Findings;

std::string to_string(Worker& worker, Span<uint8_t> bytes) {
  const Span<uint8_t> here = worker.download(bytes);
  return {here.begin(), here.end()};
}

struct Culprit {
  std::string header, bases, qualities;
};

Culprit fetch_read(Worker& worker, Span<uint8_t> text, const ReadRecord* record) {
  const ReadRecord read = worker.fetch(record);
  return {to_string(worker, text.subspan(read.header, read.header_length)),
          to_string(worker, text.subspan(read.bases, read.length)),
          to_string(worker, text.subspan(read.qualities, read.length))};
}

std::string first_bad(const std::string& letters, bool (*is_good)(uint8_t), const char* what) {
  const size_t at = std::ranges::find_if_not(letters, is_good) - letters.begin();
  return fmt::format("'{}' at position {} is not a {}.", excerpt(letters.substr(at, 1)), with_commas(at + 1), what);
}

[[noreturn]] void fail_record(Worker& worker, const fastq::ParseRecords& job, const FileRecords& file, uint64_t fault) {
  const size_t record = fault >> 8;
  const Culprit read = fetch_read(worker, job.text, &job.slot(record));
  std::string cause;
  switch (static_cast<Fault>(fault & 0xff)) {
    case Fault::base:
      cause = first_bad(read.bases, fastq::is_base, "base");
      break;
    case Fault::quality:
      cause = first_bad(read.qualities, fastq::is_quality, "quality");
      break;
    case Fault::too_long:
      cause = too_long_cause(job.length_limit);
      break;
    case Fault::bare_cr:
      cause = kBareCrCause;
      break;
    case Fault::nul:
      cause = "its header holds a NUL byte. Is the file damaged?";
      break;
    default:
      cause = "the name after its '+' is not the one after its '@'.";
  }
  fail_at_record(*file.file, file.first_record + record, read.header, cause);
}

[[noreturn]] void fail_mates(Worker& worker, const ReadBatch& batch, Span<const FileRecords> files, size_t pair) {
  const std::string first = fetch_read(worker, batch.mates[0].text, &batch.mates[0].records[pair]).header;
  const std::string second = fetch_read(worker, batch.mates[1].text, &batch.mates[1].records[pair]).header;
  const std::string mate = excerpt(second.substr(0, second.find_first_of(" \t")));
  const bool interleaved = files.size() == 1;
  fail_at_record(*files[0].file, files[0].first_record + (interleaved ? 2 * pair : pair), first,
                 interleaved
                     ? fmt::format("the next read, {}, is not its mate. Is the file interleaved?", mate)
                     : fmt::format("its mate in {} is {}. Are the files a pair, in one order?", *files[1].file, mate));
}

}  // namespace

ReadBatch parse_batch(Worker& worker, Span<const FileRecords> files, const ParseRules& rules) {
  // One for each file, and the last for the pairs.
  const Span<Findings> blank = worker.staging<Findings>(files.size() + 1);
  std::ranges::fill(blank, Findings{});
  const Span<Findings> findings = worker.upload(blank);

  ReadBatch batch{.mate_count = files.size() == 2 || rules.interleaved ? 2 : 1};
  fastq::ParseRecords jobs[2]{};
  for (size_t file = 0; file < files.size(); ++file) {
    const auto [text, line_ends] = files[file].records;
    const Span<ReadRecord> records = worker.alloc<ReadRecord>(line_ends.size() / fastq::kLinesPerRecord);
    jobs[file] = {text, line_ends, records, &findings[file], rules.max_length, rules.interleaved, rules.keep_case};
    worker.run(jobs[file]);
    batch.mates[file] = {text, records};
  }
  if (rules.interleaved) {
    const Reads both = batch.mates[0];
    batch.mates[0] = {both.text, both.records.first(both.size() / 2)};
    batch.mates[1] = {both.text, both.records.last(both.size() / 2)};
  }
  if (batch.mate_count == 2) worker.run(fastq::CheckMates{batch.mates[0], batch.mates[1], &findings.back()});

  const Span<Findings> found = worker.download(findings);
  for (size_t file = 0; file < files.size(); ++file) {
    if (found[file].first_fault != Findings::kNoFault)
      fail_record(worker, jobs[file], files[file], found[file].first_fault);
    batch.max_length = std::max(batch.max_length, found[file].max_length);
  }
  if (found.back().first_fault != Findings::kNoFault) fail_mates(worker, batch, files, found.back().first_fault >> 8);
  return batch;
}

}  // namespace warpseq
