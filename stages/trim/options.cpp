// warpseq-trim's flags and config file.
#include <yaml-cpp/yaml.h>

#include <array>
#include <set>

#include "kernels/trim/adapter.hpp"
#include "libcore/cli/command_line.hpp"
#include "libcore/cli/fail.hpp"
#include "warpseq/trim.hpp"

namespace warpseq::trim {
namespace {

constexpr int kMaxLength = 1 << 27;
constexpr int kMaxQuality = 93;

const std::vector<std::pair<std::string, CropMode>> kCropModes = {{"trim", CropMode::trim},
                                                                  {"softclip", CropMode::softclip},
                                                                  {"mask", CropMode::mask},
                                                                  {"lowercase", CropMode::lowercase},
                                                                  {"none", CropMode::none}};

void add_files(CommandLine& line, Options& options) {
  auto& [first, second] = options.mates;
  FileOptions& files = options.files;
  line.group("Input");
  line.add("-i,--in1", &first.inputs, "Reads, or first mates: FASTQ, FASTA, BAM or CRAM. Repeat it for each lane")
      .value("FILE");
  line.add("-I,--in2", &second.inputs, "Second mates, a file for each lane").value("FILE");
  line.add("--stdin", &files.from_stdin, "Read standard input");
  line.add("--interleaved_in", &files.interleaved_in, "The input holds pairs, mate after mate");
  line.add("--interleaved", &files.interleaved, "Pairs are interleaved wherever there is one file for both mates");
  line.add("-6,--phred64", &files.phred64, "Qualities are Phred+64; write them as Phred+33");
  line.add("--quality-base", &files.quality_base,
           "The qualities' offset, which the output keeps; 33 holds even if they look like Phred+64")
      .one_of({"33", "64"});
  line.add("--reads_to_process", &files.reads_to_process, "Stop after this many reads or pairs; 0 is all")
      .range(0, 1e18);

  line.group("Output");
  line.add("-o,--out1,--output", &first.output, "Reads that pass; without it, only the reports are written")
      .value("FILE");
  line.add("-O,--out2,--paired-output", &second.output, "Their second mates").value("FILE");
  line.add("--stdout", &files.to_stdout,
           "Write to standard output: pairs interleaved, or with --merge the merged reads");
  line.add("--unpaired1", &first.unpaired_output, "First mates that pass while the second fails").value("FILE");
  line.add("--unpaired2", &second.unpaired_output, "The same for second mates; by default they join --unpaired1")
      .value("FILE");
  line.add("--failed_out", &files.failed_output, "Reads that fail, with the reason in the header").value("FILE");
  line.add("--overlapped_out", &files.overlapped_output, "The overlap of each pair, where it has no mismatch")
      .value("FILE");
  line.add_choice("--output-format", &files.format,
                  {{"auto", OutputFormat::by_name},
                   {"fastq", OutputFormat::fastq},
                   {"fastq.gz", OutputFormat::fastq_gz},
                   {"fasta", OutputFormat::fasta},
                   {"fasta.gz", OutputFormat::fasta_gz},
                   {"bam", OutputFormat::bam}},
                  "auto goes by each output's extension")
      .value("FORMAT");
  line.add("-z,--compression", &files.compression, "1 is fastest, 9 smallest").range(1, 9);
  line.add("--dont_overwrite", &files.dont_overwrite, "Refuse to replace a file");
  line.add("-s,--split", &files.split, "Deal the reads out to this many files, named 0001.NAME and so on")
      .range(0, 999);
  line.add("-S,--split_by_lines", &files.split_by_lines, "Start a new file after this many lines").range(0, 1e18);
  line.add("-d,--split_prefix_digits", &files.split_digits, "Digits of those files' numbers").range(0, 10);
}

/// One mate's values of --adapter, --front and --anywhere.
using Notations = std::array<std::vector<std::string>, 3>;

/// In the order of their flags, which decides between equal matches.
std::vector<NotedAdapter> in_given_order(const Notations& lists, const std::vector<std::string>& arguments, int mate) {
  std::vector<NotedAdapter> adapters;
  std::array<size_t, 3> taken{};
  const auto take = [&](size_t place) {
    if (taken[place] == lists[place].size()) return false;
    adapters.push_back({static_cast<NotedAdapter::Place>(place), lists[place][taken[place]++]});
    return true;
  };
  const std::string flags[] = {"--adapter", "--front", "--anywhere"};
  for (const std::string& word : arguments) {
    for (size_t place = 0; place < lists.size(); ++place) {
      if (word.substr(0, word.find('=')) == flags[place] + (mate == 0 ? "" : "2")) take(place);
    }
  }
  // Those of a config file.
  for (size_t place = 0; place < lists.size();) place += take(place) ? 0 : 1;
  return adapters;
}

void add_adapters(CommandLine& line, Options& options, std::array<Notations, 2>& notations) {
  auto& [first, second] = options.mates;
  AdapterOptions& adapters = options.adapters;
  line.group("Adapters");
  line.add("-A,--disable_adapter_trimming", &adapters.disabled, "Cut no adapters");
  line.add("-a,--adapter_sequence", &first.adapter_sequence, "The adapter of read 1").value("BASES");
  line.add("--adapter_sequence_r2", &second.adapter_sequence, "The adapter of read 2; by default that of read 1")
      .value("BASES");
  line.add("--adapter_fasta", &adapters.fasta, "Adapters to cut from both mates").value("FILE");
  line.add("-2,--detect_adapter_for_pe", &adapters.detect_for_pairs,
           "Also cut the detected adapters from pairs that show no overlap");
  line.add("--overlap_len_require", &adapters.overlap_length, "Mates overlap if they share more bases than this [30]")
      .range(0, kMaxLength);
  line.add("--overlap_diff_limit", &adapters.overlap_mismatches,
           "The most mismatches in an overlap's first 50 bases [5]")
      .range(0, 1000);
  line.add("--overlap_diff_percent_limit", &adapters.overlap_mismatch_percent,
           "The same as a percentage of the overlap [20]")
      .range(0, 100);
  line.add("--allow_gap_overlap_trimming", &adapters.gap_overlaps,
           "Keep cutting short and gapped overlaps when one of those three is given");
  line.add_choice("--crop-mode,--action", &adapters.crop_mode, kCropModes, "What happens to an adapter's bases");
  line.add("--min-kmer-len", &adapters.min_kmer_len,
           "Exact bases in a row that a config file's adapter needs inside a read")
      .range(1, Adapter::kMaxLength);
  line.add("--max-seed-dist", &adapters.max_seed_dist, "The longest insertion or deletion within such an adapter")
      .range(0, 16);

  line.group("Adapters in cutadapt's notation");
  line.add("--adapter", &notations[0][0], "A 3' adapter, cut with all that follows it").value("SPEC");
  line.add("--front", &notations[0][1], "A 5' adapter, cut with all before it").value("SPEC");
  line.add("--anywhere", &notations[0][2], "A 5' adapter at the read's start, else a 3' adapter").value("SPEC");
  line.add("--adapter2", &notations[1][0], "--adapter for read 2").value("SPEC");
  line.add("--front2", &notations[1][1], "--front for read 2").value("SPEC");
  line.add("--anywhere2", &notations[1][2], "--anywhere for read 2").value("SPEC");
  line.add("--error-rate,--errors", &adapters.error_rate,
           "Errors for each matched base, or from 1 on, in a whole match")
      .range(0, 100);
  line.add("--overlap", &adapters.min_overlap, "The shortest match").range(1, kMaxLength);
  line.add("--times", &adapters.times, "Cut up to this many adapters from a read").range(1, 1000);
  line.add("--no-indels", &adapters.no_indels, "Allow only mismatches");
  line.add("--match-read-wildcards", &adapters.read_wildcards, "IUPAC codes in reads are wildcards");
  line.add("--no-match-adapter-wildcards", &adapters.no_adapter_wildcards, "IUPAC codes in adapters are plain letters");
}

void add_cuts(CommandLine& line, Options& options) {
  auto& [first, second] = options.mates;
  CutOptions& cuts = options.cuts;
  line.group("Cuts");
  line.add("-f,--trim_front1", &first.trim_front, "Bases to cut from the start of read 1").range(0, kMaxLength);
  line.add("-t,--trim_tail1", &first.trim_tail, "Bases to cut from its end").range(0, kMaxLength);
  line.add("-b,--max_len1,--length", &first.max_length, "Shorten it to this length at last; 0 does not")
      .range(0, kMaxLength);
  line.add("-F,--trim_front2", &second.trim_front, "-f for read 2; by default the same").range(0, kMaxLength);
  line.add("-T,--trim_tail2", &second.trim_tail, "-t for read 2; by default the same").range(0, kMaxLength);
  line.add("-B,--max_len2", &second.max_length, "-b for read 2; by default the same").range(0, kMaxLength);
  line.add("--cut", &first.cuts, "Bases to cut from the start of read 1 alone, or if negative from its end").value("N");
  line.add("--cut2", &second.cuts, "--cut for read 2").value("N");
  line.add("-5,--cut_by_quality5,--cut_front", &cuts.front.enabled, "Cut poor windows from the start");
  line.add("-3,--cut_by_quality3,--cut_tail", &cuts.tail.enabled, "Cut poor windows from the end");
  line.add("-r,--cut_by_quality_aggressive,--cut_right", &cuts.right.enabled, "Cut from the first poor window on");
  line.add("-W,--cut_window_size", &cuts.window_size, "Bases in a window").range(1, 1000);
  line.add("-M,--cut_mean_quality", &cuts.window_quality, "A window under this mean quality is poor")
      .range(1, kMaxQuality);
  for (const auto& [name, window] :
       {std::pair{"--cut_front", &cuts.front}, {"--cut_tail", &cuts.tail}, {"--cut_right", &cuts.right}}) {
    line.add(fmt::format("{}_window_size", name), &window->size, fmt::format("-W for {} alone", name)).range(1, 1000);
    line.add(fmt::format("{}_mean_quality", name), &window->quality, fmt::format("-M for {} alone", name))
        .range(1, kMaxQuality);
  }
  line.add("--quality-cutoff", &first.quality_cutoff, "Cut poor ends by BWA's rule").value("[5',]3'");
  line.add("--quality-cutoff2", &second.quality_cutoff, "The same for read 2, if it differs").value("[5',]3'");
  line.add("--nextseq-trim", &cuts.nextseq_quality, "BWA's rule for the 3' end, with every G taken as poor")
      .range(0, kMaxQuality);
  line.add("-g,--trim_poly_g", &cuts.poly_g, "Cut poly-G tails; the default for two-colour instruments");
  line.add("-G,--disable_trim_poly_g", &cuts.no_poly_g, "Never cut them");
  line.add("--poly_g_min_len", &cuts.poly_g_length, "The shortest poly-G tail").range(1, kMaxLength);
  line.add("-x,--trim_poly_x", &cuts.poly_x, "Cut tails of any one base");
  line.add("--poly_x_min_len", &cuts.poly_x_length, "The shortest such tail").range(1, kMaxLength);
  line.add("--poly-a", &cuts.poly_a, "Cut poly-A tails from read 1 and poly-T heads from read 2");
  line.add("--trim-n", &cuts.trim_n, "Cut N from both ends");
}

void add_filters(CommandLine& line, Options& options) {
  FilterOptions& filters = options.filters;
  line.group("Filters");
  line.add("-Q,--disable_quality_filtering", &filters.no_quality_filter,
           "Turn off -u, -n, -e and the preset's quality rules");
  line.add("-q,--qualified_quality_phred", &filters.qualified_quality, "A base under this quality is low")
      .range(0, kMaxQuality);
  line.add("-u,--unqualified_percent_limit", &filters.unqualified_percent,
           "Drop reads with a higher percentage of low bases [40]")
      .range(0, 100);
  line.add("--max-low-quality-percent", &filters.low_quality_percent,
           "Drop reads with this percentage of low bases or more")
      .range(0, 100);
  line.add("-e,--average_qual", &filters.mean_quality, "Drop reads under this mean quality").range(0, kMaxQuality);
  line.add("--min-base-quality", &filters.min_base_quality, "Drop reads with any base under this quality")
      .range(0, kMaxQuality);
  line.add("--low-quality-run", &filters.low_quality_run, "Drop reads with LEN bases in a row under quality Q")
      .value("LEN:Q");
  line.add("--max-expected-errors,--max-ee", &filters.max_expected_errors, "Drop reads with more expected errors")
      .range(0, 1e8);
  line.add("-n,--n_base_limit", &filters.n_bases, "Drop reads with more N [5]").range(0, kMaxLength);
  line.add("--max-n-percent", &filters.n_percent, "Drop reads with this percentage of N or more").range(0, 100);
  line.add("--max-n", &filters.max_n, "Drop reads with more N, or if under 1, with a higher fraction")
      .range(0, kMaxLength);
  line.add("-L,--disable_length_filtering", &filters.no_length_filter, "Turn off -l and --length_limit");
  line.add("-l,--length_required,--minimum-length", &filters.min_length, "Drop shorter reads [15]")
      .range(0, kMaxLength);
  line.add("--length_limit,--maximum-length", &filters.max_length, "Drop longer reads; 0 does not")
      .range(0, kMaxLength);
  line.add("--dimer_max_len", &filters.dimer_length, "Drop reads that an adapter leaves no longer than this, as dimers")
      .range(0, kMaxLength);
  line.add("-y,--low_complexity_filter", &filters.low_complexity,
           "Drop reads in which too few bases differ from the next");
  line.add("-Y,--complexity_threshold", &filters.complexity_percent, "The percentage that must differ").range(0, 100);
  line.add("--discard-trimmed", &filters.discard_trimmed, "Drop reads that have an adapter");
  line.add("--discard-untrimmed,--trimmed-only", &filters.discard_untrimmed, "Drop reads that have none");
  line.add_choice("--pair-filter", &filters.failing_mates,
                  {{"any", FailingMates::any}, {"both", FailingMates::both}, {"first", FailingMates::first}},
                  "Which mates must fail for a pair to be dropped");
  line.add("--filter_by_index1", &options.mates[0].unwanted_barcodes,
           "Drop reads with these first barcodes, one a line")
      .value("FILE");
  line.add("--filter_by_index2", &options.mates[1].unwanted_barcodes, "Drop reads with these second barcodes")
      .value("FILE");
  line.add("--filter_by_index_threshold", &filters.barcode_mismatches, "Mismatches allowed in a barcode")
      .range(0, Barcode::kMaxLength);
  line.add("-D,--dedup", &filters.deduplicate, "Keep only the first of the reads or pairs that have the same bases");
}

void add_edits(CommandLine& line, Options& options) {
  NameOptions& names = options.names;
  line.group("Pairs and names");
  line.add("-c,--correction", &options.correct, "In an overlap, let a sure base correct an unsure one");
  line.add("-m,--merge", &options.merge, "Merge overlapping mates, with correction");
  line.add("--merged_out", &options.files.merged_output, "The merged reads").value("FILE");
  line.add("--include_unmerged", &options.include_unmerged, "Write all other reads that pass there too");
  line.add("-U,--umi", &names.umi, "Move a UMI into the names");
  line.add_choice("--umi_loc", &names.umi_location,
                  {{"index1", UmiLocation::index1},
                   {"index2", UmiLocation::index2},
                   {"read1", UmiLocation::read1},
                   {"read2", UmiLocation::read2},
                   {"per_index", UmiLocation::per_index},
                   {"per_read", UmiLocation::per_read}},
                  "index1, index2, read1, read2, per_index or per_read")
      .value("PLACE");
  line.add("--umi_len", &names.umi_length, "The bases of a UMI in a read").range(0, 100);
  line.add("--umi_skip", &names.umi_skip, "Bases to cut after it").range(0, 1000);
  line.add("--umi_prefix", &names.umi_prefix, "Written before the UMI, with an underscore");
  line.add("--umi_delim", &names.umi_delimiter, "Written between the name and the UMI");
  line.add("--fix_mgi_id", &names.fix_mgi, "Put a space before a name's closing /1 or /2");
  line.add("--mark-trimmed", &names.mark_trimmed, "Add _trimmed to the names of both mates if either lost bases");
}

void add_reports(CommandLine& line, ReportOptions& report) {
  line.group("Reports");
  line.add("-j,--json", &report.json, "The figures, in fastp's form; '' for none").value("FILE");
  line.add("-h,--html", &report.html, "The page; '' for none").value("FILE");
  line.add("-R,--report_title", &report.title, "The page's title");
  line.add("--dont_eval_duplication", &report.no_duplication, "Leave the duplication rate out");
  line.add("--dup_calc_accuracy", &report.duplication_accuracy, "Each step doubles the reads that it rests on")
      .range(1, 6);
  line.add("-p,--overrepresentation_analysis", &report.overrepresentation,
           "List the commonest starts of the first reads");
  line.add("-P,--overrepresentation_sampling", &report.overrepresentation_sampling, "From one read in this many")
      .range(1, 10000);
  line.add("-V,--verbose", &report.verbose, "Log the count of each filter");
}

/// Sets options from a map in the config file. Each one's last name is its key.
void read_keys(const YAML::Node& map, const std::string& what, const std::vector<Option>& keys) {
  if (!map.IsMap()) fail(Exit::usage, "{} takes keys with values, such as {}.", what, keys.back().names.back());
  std::vector<std::string> known;
  for (const Option& key : keys) known.push_back(key.names.back());
  std::set<std::string> seen;
  for (const auto& entry : map) {
    const auto name = entry.first.as<std::string>();
    const auto key = std::ranges::find(known, config_key(name));
    if (key == known.end()) fail_unknown_key(name, known);
    if (!seen.insert(*key).second) fail(Exit::usage, "{} is set twice.", name);
    if (!entry.second.IsScalar()) fail(Exit::usage, "{} takes one value.", name);
    keys[key - known.begin()].set(name, {entry.second.Scalar()});
  }
}

Option key(std::string name, Option::Target target) { return {std::move(name), std::move(target), "", ""}; }

void add_config_sections(CommandLine& line, AdapterOptions& adapters) {
  line.add_config_section("adapters", [&](const YAML::Node& list) {
    if (!list.IsSequence()) fail(Exit::usage, "adapters takes a list, in which each has a name and a sequence.");
    for (const YAML::Node& map : list) {
      NamedAdapter& adapter = adapters.named.emplace_back();
      read_keys(map, "an adapter",
                {key("name", &adapter.name), key("min_match_len", &adapter.min_match_len).range(1, Adapter::kMaxLength),
                 key("mismatch_tolerance", &adapter.mismatch_tolerance).range(0, Adapter::kMaxLength),
                 key("sequence", &adapter.sequence)});
      if (adapter.sequence.empty()) fail(Exit::usage, "the adapter '{}' has no sequence.", excerpt(adapter.name));
    }
  });
  line.add_config_section("gpu_params", [&](const YAML::Node& map) {
    const auto set_crop_mode = [&](const std::string& word) {
      adapters.crop_mode = std::ranges::find(kCropModes, word, [](const auto& mode) { return mode.first; })->second;
    };
    read_keys(map, "gpu_params",
              {key("min_kmer_len", &adapters.min_kmer_len).range(1, Adapter::kMaxLength),
               key("max_seed_dist", &adapters.max_seed_dist).range(0, 16),
               key("crop_mode", set_crop_mode).one_of({"trim", "softclip", "mask", "lowercase", "none"})});
  });
}

}  // namespace

std::optional<Options> parse_options(const std::vector<std::string>& arguments) {
  Options options;
  CommandLine line("warpseq-trim", "Cuts adapters and poor ends from reads and filters them, with fastp's flags.",
                   "  warpseq-trim -i R1.fq.gz -I R2.fq.gz -o T1.fq.gz -O T2.fq.gz -j trim.json -h trim.html\n"
                   "  warpseq-trim -i reads.fq.gz -o clean.fq.gz --preset metagenome\n"
                   "  warpseq-trim -i reads.fq.gz -o insert.fq.gz --preset cutadapt --adapter '^ACGTTGCA...TGGAATTC'");
  line.add_choice("--preset", &options.preset,
                  {{"fastp", Preset::fastp}, {"metagenome", Preset::metagenome}, {"cutadapt", Preset::cutadapt}},
                  "The defaults: fastp's, stricter quality filters, or nothing that is not asked for");
  add_files(line, options);
  std::array<Notations, 2> notations;
  add_adapters(line, options, notations);
  add_cuts(line, options);
  add_filters(line, options);
  add_edits(line, options);
  add_reports(line, options.report);
  line.add_runtime(&options.runtime, "-w,--thread,--threads");
  add_config_sections(line, options.adapters);
  if (!line.parse(arguments)) return std::nullopt;
  for (int mate = 0; mate < 2; ++mate) options.mates[mate].adapters = in_given_order(notations[mate], arguments, mate);
  return options;
}

}  // namespace warpseq::trim
