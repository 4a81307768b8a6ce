#include "stages/trim/writers.hpp"

#include <filesystem>

#include "libcore/cli/fail.hpp"
#include "libcore/io/text.hpp"

namespace warpseq::trim {
namespace {

/// The extension before any .gz, in lower case.
std::string format_extension(const std::string& path) {
  std::filesystem::path name(in_lower_case(path));
  if (name.extension() == ".gz" || name.extension() == ".bgz") name = name.stem();
  return name.extension();
}

}  // namespace

OutputFile& open_output(Outputs& outputs, const std::string& path, const FileOptions& options) {
  std::error_code unreadable;
  if (options.dont_overwrite && std::filesystem::is_regular_file(path, unreadable)) {
    fail(Exit::usage, "{} exists, and --dont_overwrite forbids replacing it.", path);
  }
  return outputs.open(path);
}

Writers::Writers(const Options& options, Source source, const format::Style& style, Outputs& outputs)
    : options_(options), source_(source), style_(style), outputs_(outputs) {
  const FileOptions& files = options.files;
  const auto& [first, second] = options.mates;

  const bool split = files.split > 0 || files.split_by_lines > 0;
  if (files.split > 0 && files.split_by_lines > 0)
    fail(Exit::usage, "give either --split or --split_by_lines, not both.");
  if (files.split_by_lines % 4 != 0) fail(Exit::usage, "--split_by_lines takes a multiple of 4, the lines of a read.");
  if (split && (first.output.empty() || first.output == "-"))
    fail(Exit::usage, "splitting needs a file's name, from --out1.");

  const std::string& streamed = options.merge ? files.merged_output : first.output;
  if (files.to_stdout && !streamed.empty())
    fail(Exit::usage, "--stdout and {} are two places for the same reads.", streamed);
  if (options.merge && !files.to_stdout && streamed.empty())
    fail(Exit::usage, "--merge needs --merged_out or --stdout.");
  const std::string output = files.to_stdout && !options.merge ? "-" : first.output;
  if (output.empty() && !second.output.empty()) fail(Exit::usage, "--out2 needs --out1 for the first mates.");
  const bool interleaved = source.reader.paired() && second.output.empty();
  if (interleaved && !output.empty() && output != "-" && !second.inputs.empty() && !files.interleaved &&
      format_extension(output) != ".bam" && files.format != OutputFormat::bam) {
    fail(Exit::usage, "the second mates have no output: add --out2, or --interleaved to write both to {}.", output);
  }

  routes_.passed[0] = add_stream(output,
                                 interleaved              ? Mates::interleaved
                                 : source.reader.paired() ? Mates::first
                                                          : Mates::single,
                                 split);
  routes_.passed[1] = interleaved ? routes_.passed[0] : add_stream(second.output, Mates::second, split);
  routes_.unpaired[0] = add_stream(first.unpaired_output, Mates::single);
  const bool shared = second.unpaired_output.empty() || second.unpaired_output == first.unpaired_output;
  routes_.unpaired[1] = shared ? routes_.unpaired[0] : add_stream(second.unpaired_output, Mates::single);
  routes_.failed = add_stream(files.failed_output, Mates::single);
  if (options.merge) routes_.merged = add_stream(files.to_stdout ? "-" : files.merged_output, Mates::single);
  overlaps_ = add_stream(files.overlapped_output, Mates::single);
}

uint8_t Writers::add_stream(const std::string& path, Mates mates, bool split) {
  if (path.empty()) return format::kNoOutput;
  Stream& stream = streams_.emplace_back();
  stream.path = path;
  stream.mates = mates;
  stream.split = split;
  if (const OutputFormat format = options_.files.format; format != OutputFormat::by_name) {
    stream.bam = format == OutputFormat::bam;
    stream.fasta = format == OutputFormat::fasta || format == OutputFormat::fasta_gz;
    stream.bgzf = format != OutputFormat::fastq && format != OutputFormat::fasta;
  } else {
    const std::string extension = format_extension(path);
    for (const char* unsupported : {".bz2", ".xz", ".zst", ".sam", ".cram"}) {
      if (extension == unsupported)
        fail(Exit::usage, "{} cannot be written: reads go to FASTQ or FASTA, plain or .gz, or to BAM.", path);
    }
    stream.bam = extension == ".bam";
    stream.fasta = extension == ".fa" || extension == ".fasta" || extension == ".fna" ||
                   (!source_.has_qualities && !stream.bam && extension != ".fq" && extension != ".fastq");
    stream.bgzf = has_bgzf_extension(path);
  }
  if (stream.bam && bam_header_.empty()) {
    std::vector<LaneHeader> headers;
    for (size_t lane = 0; lane < source_.lanes.size(); ++lane) {
      if (const std::string* text = source_.reader.sam_header(lane)) headers.push_back({source_.lanes[lane], *text});
    }
    bam_header_ = unaligned_bam_header(headers, options_.runtime.command_line);
  }
  for (int part = 0; part < (split ? std::max(options_.files.split, 1) : 1); ++part) open_part(stream);
  return static_cast<uint8_t>(streams_.size() - 1);
}

void Writers::open_part(Stream& stream) {
  const std::scoped_lock lock(opening_);
  std::filesystem::path path(stream.path);
  if (stream.split) {
    path.replace_filename(fmt::format("{:0{}}.{}", stream.parts.size() + 1, std::max(options_.files.split_digits, 1),
                                      path.filename().string()));
  }
  const Content content = stream.bam ? Content::bam : stream.fasta ? Content::other : Content::fastq;
  BatchWriter& writer = stream.parts.emplace_back(open_output(outputs_, path, options_.files),
                                                  Encoding{stream.bgzf, options_.files.compression, content});
  if (stream.bam) writer.write_now(bytes_of(bam_header_));
}

/// The part of the batch's text for each of a split output's files.
std::vector<Writers::Slice> Writers::slice(Worker& worker, Stream& stream, const FastqText& text) {
  const Span<const uint32_t> offsets = worker.download(text.offsets());
  const size_t slots = offsets.size() - 1;
  std::vector<Slice> slices;
  if (const size_t parts = options_.files.split; parts > 0) {
    for (size_t part = 0; part < parts; ++part) {
      slices.push_back({&stream.parts[part], offsets[slots / parts * part], offsets[slots / parts * (part + 1)]});
    }
    return slices;
  }
  const uint64_t per_file =
      std::max<int64_t>(options_.files.split_by_lines / (stream.mates == Mates::interleaved ? 8 : 4), 1);
  worker.in_order(stream.gate, [&] {
    for (size_t slot = 0; slot < slots; ++slot) {
      if (offsets[slot] == offsets[slot + 1]) continue;
      if (stream.written++ == per_file * stream.parts.size()) open_part(stream);
      if (slices.empty() || slices.back().writer != &stream.parts.back())
        slices.push_back({&stream.parts.back(), offsets[slot], 0});
      slices.back().end = offsets[slot + 1];
    }
  });
  return slices;
}

void Writers::write(Worker& worker, const TrimReads& job) {
  std::vector<FastqText> texts;
  for (size_t index = 0; index < streams_.size(); ++index) {
    format::Selection selection{job.batch, {job.cuts[0], job.cuts[1]}, static_cast<uint8_t>(index), 0b11, {}, style_};
    if (index == overlaps_) selection = {job.batch, {job.overlaps, {}}, 0, 0b01, {}, style_};
    if (streams_[index].mates == Mates::first) selection.mates = 0b01;
    if (streams_[index].mates == Mates::second) selection.mates = 0b10;
    selection.style.fasta = streams_[index].fasta;
    if (streams_[index].split) selection.parts = std::max(options_.files.split, 1);
    texts.emplace_back(worker, selection);
  }
  worker.synchronize();
  for (size_t index = 0; index < streams_.size(); ++index) {
    const Worker::Scratch scratch(worker);
    Stream& stream = streams_[index];
    const Span<const uint8_t> text = texts[index].write(worker);
    const std::vector<Slice> slices =
        stream.split ? slice(worker, stream, texts[index]) : std::vector<Slice>{{&stream.parts[0], 0, text.size()}};
    for (const auto& [writer, begin, end] : slices) {
      const Span<const uint8_t> part = text.subspan(begin, end - begin);
      if (!stream.bam) {
        writer->write(worker, part);
        continue;
      }
      const Span<const uint8_t> fastq = worker.download(part);
      const std::string records = unaligned_bam_records(text_of(fastq), stream.mates, source_.has_qualities);
      const Span<uint8_t> there = worker.alloc<uint8_t>(records.size());
      worker.copy(there, bytes_of(records));
      writer->write(worker, there);
    }
  }
}

}  // namespace warpseq::trim
