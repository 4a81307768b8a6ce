#include <algorithm>
#include <cmath>
#include <deque>
#include <filesystem>

#include "kernels/bam/jobs.hpp"
#include "libcore/cli/fail.hpp"
#include "libcore/io/batch_writer.hpp"
#include "libcore/io/fastq_text.hpp"
#include "libcore/io/input_file.hpp"
#include "libcore/io/read_reader.hpp"
#include "libcore/io/text.hpp"
#include "libcore/report/cycle_table.hpp"
#include "libcore/report/totals.hpp"
#include "libcore/runtime/algorithms.hpp"
#include "stages/align-score/map/mapper.hpp"
#include "stages/align-score/map/reference_files.hpp"
#include "stages/align-score/output/header.hpp"
#include "stages/align-score/output/report.hpp"
#include "stages/align-score/output/sorter.hpp"

namespace warpseq::align_score {
namespace {

constexpr BatchSize kBatchSize{.on_cpu = size_t{1} << 20, .on_gpu = size_t{96} << 20, .expansion = Mapper::kExpansion};
/// A lane's insert sizes and quality encoding are judged by this many of its first pairs or reads.
constexpr size_t kSampleSize = 16384;
/// For a lane with too few placed pairs to measure.
constexpr InsertSize kUsualInserts{.mean = 400, .deviation = 200, .low = 1, .high = 1200};

std::vector<std::string> read_files(const MapOptions& options) {
  std::vector<std::string> files;
  for (const Lane& lane : options.lanes) {
    files.push_back(lane.first);
    if (!lane.second.empty()) files.push_back(lane.second);
  }
  return files;
}

double mapping_seconds(const MapOptions& options) {
  constexpr double kCpuSecondsPerByte = 3e-8;
  return estimate_text_bytes(read_files(options)) * kCpuSecondsPerByte;
}

Workload workload_of(const MapOptions& options, const ReferenceFiles& reference) {
  const double unindexed = reference.index.empty() ? estimate_text_bytes({reference.fasta}) : 0;
  return {.cpu_seconds = mapping_seconds(options) + (std::isfinite(unindexed) ? unindexed * kIndexSecondsPerBase : 0),
          .resident_bytes = reference.index_bytes()};
}

std::deque<ReadReader> open_lanes(const MapOptions& options) {
  if (options.lanes.empty()) fail(Exit::usage, "no file of reads was given.");
  const std::vector<std::string> files = read_files(options);
  if (std::ranges::count(files, "-") + (options.reference == "-" ? 1 : 0) > 1) {
    fail(Exit::usage, "standard input can serve as only one of the inputs.");
  }
  std::deque<ReadReader> readers;
  for (const Lane& lane : options.lanes) {
    ReadInputs inputs{.first = {lane.first}, .second = {}, .interleaved = options.interleaved};
    if (!lane.second.empty()) inputs.second = {lane.second};
    inputs.max_length = seed::kMaxReadLength;
    readers.emplace_back(std::move(inputs));
  }
  return readers;
}

ReadGroups read_groups_of(const MapOptions& options, const std::deque<ReadReader>& readers) {
  ReadGroups groups;
  for (size_t lane = 0; lane < readers.size(); ++lane) groups.add(options.lanes[lane], readers[lane].sam_header());
  return groups;
}

/// Every file that the run writes. They are opened before any work, so that a wrong name costs no time.
struct OutputFiles {
  OutputFiles(const MapOptions& options, const ReferenceFiles& reference, const std::deque<ReadReader>& readers)
      : all([&] {
          std::vector<std::string> inputs = read_files(options);
          inputs.insert(inputs.end(), {reference.fasta, reference.index, reference.alt});
          return inputs;
        }()),
        records(all.open(options.output)),
        json(options.json.empty() ? nullptr : &all.open(options.json)),
        flagstat(options.flagstat.empty() ? nullptr : &all.open(options.flagstat)) {
    output_format(options);
    if (options.unmapped_prefix.empty()) return;
    const Encoding encoding{.bgzf = true, .level = options.compression_level, .content = Content::fastq};
    for (const ReadReader& reader : readers) {
      for (int mate = 0; mate < (reader.paired() ? 2 : 1); ++mate) {
        std::optional<BatchWriter>& writer = unmapped[reader.paired() ? mate + 1 : 0];
        const std::string suffix = reader.paired() ? fmt::format("_{}", mate + 1) : "";
        if (!writer) writer.emplace(all.open(options.unmapped_prefix + suffix + ".fq.gz"), encoding);
      }
    }
  }

  Outputs all;
  OutputFile& records;
  OutputFile *json, *flagstat;
  std::optional<BatchWriter> unmapped[3];  ///< single reads, first mates and second mates
};

std::string temporary_folder(const MapOptions& options, const OutputFile& records) {
  namespace fs = std::filesystem;
  if (std::error_code error; options.temporary_folder.empty()) {
    return records.is_regular() ? fs::path(records.working_path()).parent_path() : fs::temp_directory_path(error);
  } else if (!fs::is_directory(options.temporary_folder, error)) {
    fail(Exit::usage, "the --tmp-dir {} is not a folder.", options.temporary_folder);
  }
  return options.temporary_folder;
}

/// These six letters are over a third of a protein, and no code for bases.
void refuse_proteins(const ReadBatch& sample, const std::string& file) {
  constexpr uint32_t kAminoAcids =
      1U << ('E' & 31) | 1U << ('F' & 31) | 1U << ('I' & 31) | 1U << ('L' & 31) | 3U << ('P' & 31);
  size_t letters = 0, amino_acids = 0;
  for (size_t read = 0; read < sample.size(); ++read) {
    letters += sample.mates[0].bases(read).size();
    for (const uint8_t letter : sample.mates[0].bases(read)) amino_acids += kAminoAcids >> (letter & 31) & 1;
  }
  if (10 * amino_acids > letters) fail(Exit::bad_input, "{} holds proteins, not reads of DNA.", file);
}

/// BAM would keep such qualities 31 too high.
void refuse_phred64(const ReadBatch& sample, const std::string& file) {
  uint8_t lowest = '~', highest = '!';
  for (size_t read = 0; read < sample.size(); ++read) {
    for (const uint8_t quality : sample.mates[0].qualities(read)) {
      lowest = std::min(lowest, quality);
      highest = std::max(highest, quality);
    }
  }
  if (!report::is_phred64(lowest - '!', highest - '!', sample.max_length)) return;
  fail(Exit::bad_input, "the qualities of {} look like Phred+64. Convert them with 'warpseq-trim --phred64'.", file);
}

class MapRun {
 public:
  explicit MapRun(const MapOptions& options)
      : options_(options),
        reference_(options),
        runtime_("warpseq-align-score", options.runtime, workload_of(options, reference_)),
        readers_(open_lanes(options)),
        groups_(read_groups_of(options, readers_)),
        files_(options, reference_, readers_),
        temporary_folder_(temporary_folder(options, files_.records)),
        index_(reference_.open_index(runtime_, mapping_seconds(options))),
        alternates_(reference_.alternate_contigs(index_)),
        mapper_(index_, options.scores, alternates_, runtime_.bytes_per_gpu_worker()),
        totals_(runtime_) {
    const bool sorted = options.sort || options.mark_duplicates;
    const std::string header = make_header(index_, alternates_, groups_, sorted, options.runtime.command_line);
    output_ = make_record_output(options, index_, header, files_.records, files_.all, runtime_.threads());
    if (!sorted) return;
    const uint64_t spare = available_memory() - std::min<uint64_t>(available_memory() / 4 * 3, index_.host_bytes());
    const uint64_t memory = options.memory_bytes != 0 ? options.memory_bytes : spare / 3;
    const uint64_t for_runs = memory / 4, for_duplicates = options.mark_duplicates ? memory / 16 : 0;
    store_.emplace(memory - for_runs - for_duplicates, temporary_folder_);
    sorter_.emplace(runtime_, index_.arrays().contig_begins, for_runs, *store_);
    if (options.mark_duplicates) duplicates_.emplace(for_duplicates, *store_);
  }

  MapResult run() {
    for (size_t lane = 0; lane < readers_.size(); ++lane) map_lane(lane);
    collect_totals();
    if (duplicates_) result_.duplicates = duplicates_->find(runtime_, fragments_);
    if (sorter_) sorter_->write(*output_, duplicates_ ? &*duplicates_ : nullptr);
    if (store_ && store_->file_bytes() > 0) {
      runtime_.log().info(fmt::format("sorting spilled {} MiB to {}",
                                      with_commas(divide_up(store_->file_bytes(), uint64_t{1} << 20)),
                                      store_->folder()));
    }
    if (files_.json != nullptr) files_.json->write(json_report(result_, options_.runtime.command_line));
    if (files_.flagstat != nullptr) files_.flagstat->write(flagstat_report(result_));
    output_->finish();
    files_.all.commit();
    runtime_.log().info(summary_line(result_, runtime_.log().seconds()));
    return std::move(result_);
  }

 private:
  /// What the batches of one lane share.
  struct LaneState {
    const std::string& file;
    const ReadGroup& group;
    InsertTable inserts;
    Resident<int16_t> bonuses{inserts.bonuses};
    Resident<uint8_t> group_id{bytes_of(group.id)};
  };

  void map_lane(size_t lane) {
    ReadReader& reader = readers_[lane];
    const ReadBatch& sample = reader.sample(runtime_, kSampleSize);
    refuse_proteins(sample, options_.lanes[lane].first);
    if (reader.sam_header() == nullptr) refuse_phred64(sample, options_.lanes[lane].first);
    const Inserts inserts = reader.paired() ? inserts_of(sample, options_.lanes[lane].first) : Inserts{};
    const LaneState state{options_.lanes[lane].first, groups_[lane], InsertTable(inserts, options_.scores.match)};
    std::atomic<uint64_t> fragments = 0;
    reader.for_each_batch(runtime_, kBatchSize, [&](Worker& worker, const ReadBatch& batch) {
      map_batch(worker, batch, state);
      fragments += batch.size();
    });
    fragments_ += fragments;
    result_.lanes.push_back({state.group.id, fragments * (reader.paired() ? 2 : 1), inserts.sizes[align::kInward]});
  }

  Inserts inserts_of(const ReadBatch& sample, const std::string& file) {
    Inserts inserts;
    inserts.sizes[align::kInward] = options_.insert_size;
    if (options_.insert_size) return inserts;
    const size_t parts = runtime_.on_gpu() ? std::min<size_t>(sample.size(), 1) : divide_up<size_t>(sample.size(), 512);
    std::vector<std::vector<align::Insert>> found(parts + 1);
    runtime_.for_each(parts, [&](Worker& worker, size_t part) {
      ReadBatch batch = part_of(sample, sample.size() * part / parts, sample.size() * (part + 1) / parts);
      for (Reads& reads : batch.mates) reads = {worker.upload(reads.text), worker.upload(reads.records)};
      mapper_.measure_inserts(worker, batch, found[part]);
    });
    for (size_t part = 0; part < parts; ++part)
      found.back().insert(found.back().end(), found[part].begin(), found[part].end());
    inserts = fit_inserts(found.back());
    if (std::ranges::none_of(inserts.sizes, &std::optional<InsertSize>::has_value)) {
      inserts.sizes[align::kInward] = kUsualInserts;
      runtime_.log().info(
          fmt::format("too few of the first pairs of {} map to measure their inserts; allowing up to {} bases", file,
                      kUsualInserts.high));
    }
    return inserts;
  }

  void map_batch(Worker& worker, const ReadBatch& batch, const LaneState& lane) {
    align::InsertModel model = lane.inserts.model;
    model.bonuses = lane.bonuses.on(worker);
    const IndexArrays arrays = mapper_.arrays(worker);
    const bam::RecordLabels labels{arrays.names, arrays.name_offsets, lane.group_id.on(worker), lane.group.from_input,
                                   options_.soft_clip_supplementary};
    const Span<uint8_t> unmapped = worker.alloc<uint8_t>(options_.unmapped_prefix.empty() ? 0 : batch.size());
    std::vector<uint8_t> pieces;
    mapper_.map(worker, batch, model, !options_.skip_rescue, lane.file, [&](const bam::MappedBatch& mapped) {
      const Span<uint64_t> offsets = worker.alloc_zeroed<uint64_t>(mapped.size() + 1);
      worker.run(bam::MeasureRecords{mapped, labels, offsets});
      exclusive_sum(worker, offsets);
      const Span<uint8_t> records = worker.alloc<uint8_t>(worker.fetch(&offsets.back()));
      worker.run(bam::WriteRecords{mapped, labels, offsets, records});
      worker.run(bam::AddTotals{mapped, totals_.on(worker, total_count())});
      if (!unmapped.empty()) {
        worker.run(bam::ChooseUnmapped{
            mapped, unmapped.subspan(mapped.reads.first_index - batch.first_index, mapped.reads.size())});
      }
      if (sorter_) return keep_for_sorting(worker, mapped, lane.group, records, offsets);
      if (mapped.reads.size() == batch.size()) return output_->write(worker, records);
      const Span<const uint8_t> piece = worker.download(records);
      pieces.insert(pieces.end(), piece.begin(), piece.end());
    });
    if (!pieces.empty()) output_->write_from_host(worker, pieces);
    for (int mate = 0; mate < batch.mate_count && !unmapped.empty(); ++mate) {
      format::Selection selection;
      selection.batch = batch;
      selection.mates = 1 << mate;
      selection.chosen = unmapped;
      const FastqText text(worker, selection);
      worker.synchronize();
      files_.unmapped[batch.mate_count == 2 ? mate + 1 : 0]->write(worker, text.write(worker));
    }
    if (sorter_) sorter_->end_batch(worker);
  }

  void keep_for_sorting(Worker& worker, const bam::MappedBatch& mapped, const ReadGroup& group, Span<uint8_t> records,
                        Span<uint64_t> offsets) {
    const uint64_t first_fragment = fragments_ + mapped.reads.first_index;
    sorter_->add(worker, records, offsets, mapped.reads.mate_count, first_fragment);
    if (!duplicates_) return;
    const Span<bam::Signature> signatures = worker.alloc<bam::Signature>(mapped.size());
    worker.run(bam::SignReads{mapped, first_fragment, group.library, signatures});
    duplicates_->add(worker, worker.download(signatures), mapped.reads.mate_count);
  }

  [[nodiscard]] size_t total_count() const { return bam::kFirstContig + bam::kPerContig * index_.contig_count(); }

  void collect_totals() {
    const std::vector<uint64_t> sums = totals_.sum(total_count());
    result_.device = runtime_.device_name();
    result_.reads = sums[bam::kReads];
    result_.bases = sums[bam::kBases];
    result_.paired = sums[bam::kPairedReads];
    result_.mapped = sums[bam::kMappedReads];
    result_.properly_paired = sums[bam::kProperReads];
    result_.with_mate_mapped = sums[bam::kReadsWithMateMapped];
    result_.singletons = sums[bam::kSingletons];
    result_.mate_on_other_contig = sums[bam::kMateOnOtherContig];
    result_.mate_on_other_contig_quality_5 = sums[bam::kMateOnOtherContigSure];
    result_.supplementary_records = sums[bam::kSupplementaryRecords];
    result_.aligned_bases = sums[bam::kAlignedBases];
    result_.edits = sums[bam::kEdits];
    result_.reads_at_quality.assign(&sums[bam::kFirstQuality], &sums[bam::kFirstContig]);
    for (size_t contig = 0; contig < index_.contig_count(); ++contig) {
      const uint64_t* own = &sums[bam::kFirstContig + bam::kPerContig * contig];
      result_.contigs.push_back({std::string(index_.contig_name(contig)), index_.contig_length(contig),
                                 own[bam::kContigReads], own[bam::kContigBases]});
    }
  }

  const MapOptions& options_;
  ReferenceFiles reference_;
  Runtime runtime_;
  std::deque<ReadReader> readers_;
  ReadGroups groups_;
  OutputFiles files_;
  std::string temporary_folder_;
  Index index_;
  std::vector<uint8_t> alternates_;
  Mapper mapper_;
  report::Totals totals_;
  std::unique_ptr<RecordOutput> output_;
  std::optional<SpillStore> store_;
  std::optional<Sorter> sorter_;
  std::optional<Duplicates> duplicates_;
  uint64_t fragments_ = 0;  ///< the pairs and single reads of the lanes that are done
  MapResult result_;
};

}  // namespace

MapResult run(const MapOptions& options) {
  check_scores(options.scores);
  if (!options.sort && !options.mark_duplicates && (options.memory_bytes != 0 || !options.temporary_folder.empty())) {
    fail(Exit::usage, "--memory and --tmp-dir are for sorting; add --sort, or leave them out.");
  }
  return MapRun(options).run();
}

}  // namespace warpseq::align_score
