#include "stages/align-score/output/record_output.hpp"

#include <fcntl.h>
#include <htslib/hfile.h>
#include <htslib/kstring.h>
#include <htslib/sam.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <vector>

#include "kernels/deflate/bgzf.hpp"
#include "libcore/cli/fail.hpp"
#include "libcore/io/batch_writer.hpp"
#include "libcore/io/input_file.hpp"
#include "libcore/io/text.hpp"

namespace warpseq::align_score {
namespace {

using bam::Extent;
using bam::RecordStart;

template <class T, auto kDestroy>
using Owned = std::unique_ptr<T, decltype([](T* owned) { kDestroy(owned); })>;

[[noreturn]] void fail_to_write(const OutputFile& file) {
  fail(Exit::output, "cannot write {}: {}.", file.name(), system_message(errno));
}

class BamOutput : public RecordOutput {
 public:
  BamOutput(const Index& index, const std::string& header, int level, OutputFile& file, Outputs* index_outputs)
      : file_(file), writer_(file, {.bgzf = true, .level = level, .content = Content::bam}) {
    std::string start = "BAM\1";
    const auto add_word = [&start](size_t value) { start.append(reinterpret_cast<const char*>(&value), 4); };
    add_word(header.size());
    start += header;
    add_word(index.contig_count());
    uint64_t longest = 0;
    for (size_t contig = 0; contig < index.contig_count(); ++contig) {
      add_word(index.contig_name(contig).size() + 1);
      start.append(index.contig_name(contig)).push_back('\0');
      add_word(index.contig_length(contig));
      longest = std::max(longest, index.contig_length(contig));
    }
    writer_.write_now(bytes_of(start));
    if (index_outputs == nullptr) return;

    constexpr int kSmallestBinBits = 14, kBaiLevels = 5;
    const bool fits_bai = longest < uint64_t{1} << (kSmallestBinBits + 3 * kBaiLevels);
    index_format_ = fits_bai ? HTS_FMT_BAI : HTS_FMT_CSI;
    index_file_ = &index_outputs->open(file.name() + (fits_bai ? ".bai" : ".csi"));
    index_.reset(hts_idx_init(static_cast<int>(index.contig_count()), index_format_, file.size() << 16,
                              kSmallestBinBits, fits_bai ? kBaiLevels : kBaiLevels + 1));
    if (!index_) throw std::bad_alloc();
  }

  void write(Worker& worker, Span<const uint8_t> records) override { writer_.write(worker, records); }

  void write_from_host(Worker& worker, Span<const uint8_t> records) override { write(worker, worker.upload(records)); }

  void write_sorted(Worker& worker, Span<const uint8_t> records, Span<const Extent> extents) override {
    if (!index_) return write(worker, records);
    extents = worker.download(extents);
    writer_.write(worker, records,
                  [&](uint64_t offset, Span<const uint8_t> blocks) { add_to_index(extents, offset, blocks); });
  }

  void finish() override {
    if (!index_) return;
    if (hts_idx_finish(index_.get(), file_.size() << 16) != 0 ||
        hts_idx_save_as(index_.get(), file_.name().c_str(), index_file_->working_path().c_str(), index_format_) != 0) {
      fail_to_write(*index_file_);
    }
  }

 private:
  /// `blocks` start at `offset` in the file.
  void add_to_index(Span<const Extent> extents, uint64_t offset, Span<const uint8_t> blocks) {
    size_t block = 0, within = 0;
    for (const Extent& extent : extents) {
      for (within += extent.bytes; within >= deflate::kBlockBytes; within -= deflate::kBlockBytes) {
        block += deflate::framed_bytes(&blocks[block]);
      }
      const uint64_t end =
          &extent == &extents.back() ? (offset + blocks.size()) << 16 : (offset + block) << 16 | within;
      if (hts_idx_push(index_.get(), extent.contig, extent.begin, extent.end, end, static_cast<int>(extent.mapped)) !=
          0) {
        fail(Exit::internal, "the sorted records of {} could not be indexed.", file_.name());
      }
    }
  }

  OutputFile& file_;
  BatchWriter writer_;
  OutputFile* index_file_ = nullptr;
  int index_format_ = HTS_FMT_BAI;
  Owned<hts_idx_t, hts_idx_destroy> index_;
};

using Header = Owned<sam_hdr_t, sam_hdr_destroy>;

Header parse_header(const std::string& text) {
  Header header(sam_hdr_parse(text.size(), text.c_str()));
  if (!header) fail(Exit::bad_input, "the contigs' names and the read groups do not make a valid SAM header.");
  return header;
}

/// Calls `visit` with each record in HTSlib's form, in which the name is padded to align the CIGAR.
template <class Visit>
void for_each_record(Span<const uint8_t> records, Visit visit) {
  std::vector<uint8_t> data;
  while (!records.empty()) {
    const RecordStart start = RecordStart::of(records.data());
    const auto padding = static_cast<uint8_t>(-start.name_bytes & 3);
    data.assign(records.data() + sizeof start, records.data() + start.bytes());
    data.insert(data.begin() + start.name_bytes, padding, 0);
    bam1_t record{};
    record.core = {start.position,
                   start.contig,
                   start.bin,
                   start.quality,
                   padding,
                   start.flags,
                   static_cast<uint16_t>(start.name_bytes + padding),
                   start.operation_count,
                   start.length,
                   start.mate_contig,
                   start.mate_position,
                   start.template_length};
    record.data = data.data();
    record.l_data = static_cast<int>(record.m_data = static_cast<uint32_t>(data.size()));
    visit(record);
    records = records.subspan(start.bytes());
  }
}

class SamOutput : public RecordOutput {
 public:
  SamOutput(const std::string& header, int level, OutputFile& file)
      : header_(parse_header(header)), writer_(file, {.bgzf = has_bgzf_extension(file.name()), .level = level}) {
    writer_.write_now(bytes_of(header));
  }

  void write_from_host(Worker& worker, Span<const uint8_t> records) override {
    std::string text;
    kstring_t line = KS_INITIALIZE;
    const Owned<kstring_t, ks_free> owner(&line);
    for_each_record(records, [&](const bam1_t& record) {
      if (sam_format1(header_.get(), &record, &line) < 0) throw std::bad_alloc();
      text.append(line.s, line.l).push_back('\n');
    });
    writer_.write(worker, worker.upload(bytes_of(text)));
  }

 private:
  Header header_;
  BatchWriter writer_;
};

class CramOutput : public RecordOutput {
 public:
  CramOutput(const MapOptions& options, const std::string& header, OutputFile& file, Outputs* index_outputs,
             int threads)
      : reference_(options.reference), file_(file), header_(parse_header(header)) {
    descriptor_ = options.output == "-" ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                                        : open(file.working_path().c_str(), O_WRONLY | O_CLOEXEC);
    hFILE* const stream = descriptor_ < 0 ? nullptr : hdopen(descriptor_, "w");
    const std::string mode = fmt::format("wc{}", options.compression_level);
    if (stream != nullptr) cram_.reset(hts_hopen(stream, file.name().c_str(), mode.c_str()));
    if (!cram_) fail_to_write(file);
    if (hts_set_fai_filename(cram_.get(), options.reference.c_str()) != 0) {
      fail(Exit::bad_input, "CRAM needs the index of 'samtools faidx {}', which could not be made.", options.reference);
    }
    hts_set_threads(cram_.get(), threads);
    checked([&] { return sam_hdr_write(cram_.get(), header_.get()); });
    if (index_outputs == nullptr) return;
    index_file_ = &index_outputs->open(file.name() + ".crai");
    if (sam_idx_init(cram_.get(), header_.get(), 0, index_file_->working_path().c_str()) != 0)
      fail_to_write(*index_file_);
  }

  /// After a failure, the end-of-file mark that closing writes must not reach a pipe.
  ~CramOutput() override {
    const int nowhere = cram_ ? open("/dev/null", O_WRONLY | O_CLOEXEC) : -1;
    if (nowhere < 0) return;
    dup2(nowhere, descriptor_);
    close(nowhere);
  }

  void write_from_host(Worker& worker, Span<const uint8_t> records) override {
    worker.in_order(gate_, [&] {
      for_each_record(records, [&](const bam1_t& record) {
        checked([&] { return sam_write1(cram_.get(), header_.get(), &record); });
      });
    });
  }

  void finish() override {
    if (index_file_ != nullptr) checked([&] { return sam_idx_save(cram_.get()); });
    checked([&] { return hts_close(cram_.release()); });
  }

 private:
  /// An encoder that fails without a system error could not make sense of the reference.
  void checked(const std::function<int()>& call) const {
    errno = 0;
    if (call() >= 0) return;
    if (errno != 0) fail_to_write(file_);
    fail(Exit::bad_input, "{0}.fai does not fit {0}; make it again with samtools faidx.", reference_);
  }

  std::string reference_;
  OutputFile& file_;
  OutputFile* index_file_ = nullptr;
  Header header_;
  int descriptor_ = -1;
  Owned<htsFile, hts_close> cram_;
  Gate gate_;
};

}  // namespace

Format output_format(const MapOptions& options) {
  Format format = options.format;
  if (format == Format::by_extension) {
    const std::string name = in_lower_case(options.output);
    const bool sam = name.ends_with(".sam") || name.ends_with(".sam.gz");
    format = sam ? Format::sam : name.ends_with(".cram") ? Format::cram : Format::bam;
  }
  if (format != Format::cram) return format;
  if (std::error_code error; !std::filesystem::is_regular_file(options.reference, error) ||
                             Index::is_index(options.reference) ||
                             InputFile(options.reference).compression() == InputFile::Compression::gzip) {
    fail(Exit::usage,
         "CRAM refers to its reference, so give that as a FASTA file, plain or from bgzip, in place of {}.",
         options.reference);
  }
  return format;
}

std::unique_ptr<RecordOutput> make_record_output(const MapOptions& options, const Index& index,
                                                 const std::string& header, OutputFile& file, Outputs& outputs,
                                                 int threads) {
  Outputs* const index_outputs = (options.sort || options.mark_duplicates) && file.is_regular() ? &outputs : nullptr;
  switch (output_format(options)) {
    case Format::sam:
      return std::make_unique<SamOutput>(header, options.compression_level, file);
    case Format::cram:
      return std::make_unique<CramOutput>(options, header, file, index_outputs, threads);
    default:
      return std::make_unique<BamOutput>(index, header, options.compression_level, file, index_outputs);
  }
}

}  // namespace warpseq::align_score
