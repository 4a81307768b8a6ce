#include <fmt/core.h>

#include <charconv>
#include <cmath>
#include <filesystem>
#include <sstream>

#include "libcore/cli/command_line.hpp"
#include "libcore/cli/fail.hpp"
#include "warpseq/align_score.hpp"

namespace warpseq::align_score {
namespace {

using Arguments = std::vector<std::string>;

Arguments split_at_commas(const std::string& text) {
  Arguments parts;
  std::istringstream stream(text + ",");
  for (std::string part; std::getline(stream, part, ',');) parts.push_back(part);
  return parts;
}

template <class Number>
std::vector<Number> numbers_in(const char* flag, const std::string& text, size_t most, const char* form) {
  std::vector<Number> numbers;
  for (const std::string& part : split_at_commas(text)) {
    const auto [end, error] = std::from_chars(part.data(), part.data() + part.size(), numbers.emplace_back());
    if (error != std::errc() || end != part.data() + part.size() || numbers.size() > most) {
      fail(Exit::usage, "{} takes {}, not '{}'.", flag, form, excerpt(text));
    }
  }
  return numbers;
}

/// A flag such as bwa's -O, with one value for both targets or one for each.
void add_pair(CommandLine& command, const char* names, int& first, int& second, const std::string& help) {
  const auto set = [names, &first, &second](const std::string& text) {
    const std::vector<int> numbers = numbers_in<int>(names, text, 2, "one or two whole numbers");
    first = numbers.front();
    second = numbers.back();
  };
  command.add(names, set, help).value("N[,N]").default_text = std::to_string(first);
}

InsertSize parse_insert_size(const std::string& text) {
  constexpr double kLargest = 100000;
  const std::vector<double> numbers = numbers_in<double>("-I", text, 4, "MEAN[,DEVIATION[,MAX[,MIN]]]");
  const double mean = numbers[0], deviation = numbers.size() > 1 ? numbers[1] : mean / 10;
  const double high = numbers.size() > 2 ? numbers[2] : mean + 4 * deviation;
  const double low = numbers.size() > 3 ? numbers[3] : std::max(mean - 4 * deviation, 1.0);
  if (!(deviation > 0 && low >= 0 && low <= mean && mean <= high && high <= kLargest)) {
    fail(Exit::usage, "-I needs a positive deviation, and 0 <= MIN <= MEAN <= MAX <= 100,000.");
  }
  return {mean, deviation, static_cast<int>(std::lround(low)), static_cast<int>(std::lround(high))};
}

uint64_t parse_memory(const std::string& text) {
  double amount = 0;
  const char* const end = std::from_chars(text.data(), text.data() + text.size(), amount).ptr;
  std::string_view unit(end, text.data() + text.size());
  if (unit.starts_with(' ')) unit.remove_prefix(1);
  const size_t power = unit.empty() ? std::string_view::npos : std::string_view("KkMmGgTt").find(unit[0]);
  const bool known =
      power != std::string_view::npos && (unit.size() == 1 || unit.substr(1) == "B" || unit.substr(1) == "iB");
  if (known) amount = std::ldexp(amount, 10 * (static_cast<int>(power / 2) + 1));
  if (!known || !(amount >= 1 << 20 && amount < 1e18)) {
    fail(Exit::usage, "--memory takes a size of at least 1M, such as 800M or 8G, not '{}'.", excerpt(text));
  }
  return static_cast<uint64_t>(amount);
}

/// A list of files, unless one file has that very name.
Arguments files_in(const std::string& list) {
  if (list.empty()) return {};
  std::error_code error;
  return std::filesystem::exists(list, error) ? Arguments{list} : split_at_commas(list);
}

std::vector<Lane> lanes_of(const std::string& first_list, const std::string& second_list, const Arguments& groups) {
  const Arguments first = files_in(first_list), second = files_in(second_list);
  if (!second.empty() && second.size() != first.size()) {
    fail(Exit::usage, "R1 names {} files, but R2 names {}.", first.size(), second.size());
  }
  if (!groups.empty() && groups.size() != first.size()) {
    fail(Exit::usage, "give one -R for each lane: there are {} of them for {} files in R1.", groups.size(),
         first.size());
  }
  std::vector<Lane> lanes;
  for (size_t lane = 0; lane < first.size(); ++lane) {
    lanes.push_back({first[lane], second.empty() ? "" : second[lane], groups.empty() ? "" : groups[lane]});
  }
  return lanes;
}

void add_scores(CommandLine& command, Scores& scores) {
  command.group("Scores, as in bwa mem");
  command.add("-A,--match", &scores.match,
              "Score of a match; it scales those of -B, -O, -E, -L, -U and -T that are not given");
  command.add("-B,--mismatch", &scores.mismatch, "Penalty for a mismatch");
  add_pair(command, "-O,--gap-open", scores.deletion_open, scores.insertion_open,
           "Penalty for opening a deletion, and an insertion");
  add_pair(command, "-E,--gap-extend", scores.deletion_extend, scores.insertion_extend,
           "Penalty for each base of a deletion, and of an insertion");
  add_pair(command, "-L,--clip", scores.clip_start, scores.clip_end, "Penalty for clipping the 5' end, and the 3' end");
  command.add("-U,--unpaired", &scores.unpaired, "Penalty for mates that are not a proper pair");
  command.add("-T,--min-score", &scores.min_score, "Lowest score of a record, unless it is half of a proper pair");
  command.add("-k,--min-seed-length", &scores.min_seed_length, "Shortest seed");
  command.add("-w,--max-gap", &scores.max_gap, "Longest gap that is sure to be sought");
  command.add("-r,--split-factor", &scores.split_factor,
              "Look for seeds inside those that are this many times the shortest");
  command.add("-y,--rare-hits", &scores.rare_hits, "Also seed with the shortest pieces that have fewer hits than this");
  command.add("-c,--max-hits", &scores.max_hits, "Use at most this many hits of a seed");
}

void scale_by_match(const CommandLine& command, Scores& scores) {
  const auto scale = [&](const char* flag, std::initializer_list<int*> values) {
    if (command.given(flag)) return;
    for (int* value : values) *value *= std::clamp(scores.match, 1, 100);
  };
  scale("--mismatch", {&scores.mismatch});
  scale("--gap-open", {&scores.deletion_open, &scores.insertion_open});
  scale("--gap-extend", {&scores.deletion_extend, &scores.insertion_extend});
  scale("--clip", {&scores.clip_start, &scores.clip_end});
  scale("--unpaired", {&scores.unpaired});
  scale("--min-score", {&scores.min_score});
}

void run_map(const Arguments& arguments) {
  CommandLine command(
      "warpseq-align-score map", "Maps short reads to a reference, with bwa mem's scores.",
      "  warpseq-align-score map ref.fa r1.fq.gz r2.fq.gz -o sample.bam\n"
      "  warpseq-align-score map ref.fa.wsi a_1.fq.gz,b_1.fq.gz a_2.fq.gz,b_2.fq.gz -o sample.bam \\\n"
      "      -R '@RG\\tID:a\\tSM:s' -R '@RG\\tID:b\\tSM:s' --sort --mark-duplicates --json sample.json\n"
      "  warpseq-align-score map host.fa r1.fq.gz r2.fq.gz -o /dev/null --unmapped microbes");
  MapOptions options;
  std::string first, second;
  Arguments groups;
  command.group("Input");
  command
      .add("REFERENCE", &options.reference,
           "An index, or FASTA: its .wsi is used if there is one, and else one is built in memory")
      .required();
  command.add("R1", &first, "Reads or first mates in FASTQ, FASTA or unaligned BAM; several lanes are parted by commas")
      .required();
  command.add("R2", &second, "The second mates of each lane");
  command.add("-p,--interleaved", &options.interleaved, "R1 holds pairs, mate after mate");
  command.add("-R,--read-group", &groups, R"(A header line such as '@RG\tID:a\tSM:s'; once for each lane)")
      .value("LINE");
  command.add("--alt", &options.alt_file, "Names of the alternate contigs; by default the reference's .alt file")
      .value("FILE");
  command.add("-j,--ignore-alt", &options.ignore_alt, "Treat alternate contigs like the others");
  command.group("Output");
  command.add("-o,--output", &options.output, "The BAM, SAM or CRAM file, or - for standard output")
      .value("FILE")
      .required();
  command.add_choice(
      "--output-format", &options.format,
      {{"auto", Format::by_extension}, {"bam", Format::bam}, {"sam", Format::sam}, {"cram", Format::cram}},
      "By default .sam, .sam.gz and .cram decide, and all else is BAM");
  command.add("--compression", &options.compression_level, "From 1, the fastest, to 9, the smallest").range(1, 9);
  command.add("--sort", &options.sort, "Sort by position, and write an index beside BAM or CRAM");
  command.add("--mark-duplicates", &options.mark_duplicates, "Flag duplicates as Picard does; implies --sort");
  command
      .add(
          "--memory", [&](const std::string& text) { options.memory_bytes = parse_memory(text); },
          "Memory for sorting, such as 8G; by default a third of what the job has beside the index")
      .value("SIZE");
  command.add("--tmp-dir", &options.temporary_folder, "Where sorting spills to; by default the output's folder")
      .value("DIR");
  command.add("-Y,--soft-clip-supplementary", &options.soft_clip_supplementary,
              "Keep all bases in supplementary records");
  command
      .add("--unmapped", &options.unmapped_prefix,
           "Also write pairs with neither mate mapped to PREFIX_1.fq.gz and PREFIX_2.fq.gz, and single reads to "
           "PREFIX.fq.gz")
      .value("PREFIX");
  command.add("--json", &options.json, "Write a summary, with each contig's reads and depth").value("FILE");
  command.add("--flagstat", &options.flagstat, "Write the counts as samtools flagstat does, for MultiQC").value("FILE");
  command.group("Pairing");
  command
      .add(
          "-I,--insert-size", [&](const std::string& text) { options.insert_size = parse_insert_size(text); },
          "MEAN[,DEVIATION[,MAX[,MIN]]]; by default measured on each lane's first pairs")
      .value("LIST");
  command.add("-S,--skip-rescue", &options.skip_rescue, "Do not search for a mate near its partner");
  add_scores(command, options.scores);
  command.add_runtime(&options.runtime, "-t,--threads");
  if (!command.parse(arguments)) return;

  scale_by_match(command, options.scores);
  options.lanes = lanes_of(first, second, groups);
  run(options);
}

void run_index(const Arguments& arguments) {
  CommandLine command("warpseq-align-score index", "Builds the index that 'map' searches.",
                      "  warpseq-align-score index ref.fa\n"
                      "  warpseq-align-score index ref.fa.gz -o indexes/ref.wsi --threads 16");
  IndexOptions options;
  command.add("REFERENCE", &options.reference, "FASTA, plain or gzipped").required();
  command.add("-o,--output", &options.output, "The index; by default the reference's name with .wsi added")
      .value("FILE");
  command.add_runtime(&options.runtime, "-t,--threads");
  if (command.parse(arguments)) run(options);
}

void add_pair_scores(CommandLine& command, PairScores& scores) {
  command.group("Scores");
  command
      .add("--matrix", &scores.matrix,
           "BLOSUM45, 50, 62, 80 or 90, PAM30, 70 or 250, or a file in the NCBI's form; BLOSUM62 for proteins")
      .value("NAME");
  command.add("--match", &scores.match, "Score of equal residues, in place of a matrix; 1 for DNA");
  command.add("--mismatch", &scores.mismatch, "Penalty for other residues; 4 for DNA");
  command.add("--gap-open", &scores.gap_open,
              "Penalty for a gap, beside that for its residues; 6 for DNA, 11 for BLOSUM62");
  command.add("--gap-extend", &scores.gap_extend, "Penalty for each residue of a gap; 1 for DNA and BLOSUM62");
}

void run_pairs(const Arguments& arguments) {
  CommandLine command("warpseq-align-score pairs", "Aligns record i of one file with record i of another, exactly.",
                      "  warpseq-align-score pairs reads.fa windows.fa --cigar -o scores.tsv\n"
                      "  warpseq-align-score pairs human.faa mouse.faa --mode global --matrix PAM250");
  PairsOptions options;
  command.add("QUERIES", &options.queries, "DNA or proteins in FASTA, plain or gzipped").required();
  command.add("TARGETS", &options.targets, "The same number of records").required();
  command.add("-o,--output", &options.output, "The table, or - for standard output").value("FILE");
  command.add_choice("--mode", &options.mode,
                     {{"local", Mode::local}, {"global", Mode::global}, {"semiglobal", Mode::semiglobal}},
                     "Semi-global leaves what overhangs at either end free");
  command.add("--cigar", &options.cigar, "Add each alignment's CIGAR");
  add_pair_scores(command, options.scores);
  command.add_runtime(&options.runtime, "-t,--threads");
  if (command.parse(arguments)) run(options);
}

void run_search(const Arguments& arguments) {
  CommandLine command("warpseq-align-score search", "Searches a FASTA file of proteins, and writes BLAST's table.",
                      "  warpseq-align-score search queries.faa uniprot.faa.gz --evalue 1e-5 -o hits.tsv\n"
                      "  warpseq-align-score search queries.faa db.faa --exhaustive --outfmt 'qseqid sseqid score'");
  SearchOptions options;
  bool no_mask = false, no_composition = false;
  command.add("QUERIES", &options.queries, "Proteins in FASTA, plain or gzipped").required();
  command.add("DATABASE", &options.database, "The same, of any size").required();
  command.add("-o,--output", &options.output, "The table, or - for standard output").value("FILE");
  command.add("--outfmt", &options.format, "BLAST's format 6, or its fields, such as '6 std qlen slen'")
      .value("FIELDS");
  command.add("--evalue", &options.evalue, "Highest E-value of a hit");
  command.add("--top", &options.top, "Most hits for each query");
  command.add("--exhaustive", &options.exhaustive, "Align every pair, not only those that pass the ungapped filter");
  command.add("--no-mask", &no_mask, "Let the queries' stretches of low complexity score");
  command.add("--no-composition", &no_composition, "Do not adjust E-values and bit scores for biased compositions");
  add_pair_scores(command, options.scores);
  command.add_runtime(&options.runtime, "-t,--threads");
  if (!command.parse(arguments)) return;
  options.mask = !no_mask;
  options.composition = !no_composition;
  run(options);
}

constexpr const char* kHelp = R"(Aligns reads to a reference, and sequences to each other.

Usage: warpseq-align-score COMMAND [OPTIONS]

Commands:
  index   Builds the index of a reference
  map     Maps short reads to a reference
  pairs   Aligns record i of one file with record i of another
  search  Searches a FASTA file of proteins

Each command has its own --help.

Examples:
  warpseq-align-score index ref.fa
  warpseq-align-score map ref.fa r1.fq.gz r2.fq.gz -o sample.bam --sort --mark-duplicates
)";

}  // namespace

void run_command(const Arguments& arguments) {
  if (arguments.empty()) fail(Exit::usage, "give a command, index, map, pairs or search; --help says more.");
  const std::string& name = arguments.front();
  const Arguments rest(arguments.begin() + 1, arguments.end());
  if (name == "index") return run_index(rest);
  if (name == "map") return run_map(rest);
  if (name == "pairs") return run_pairs(rest);
  if (name == "search") return run_search(rest);
  if (name == "--help" || name == "-h") return fmt::print("{}", kHelp);
  if (name == "--version") return fmt::print("warpseq-align-score {}\n", version());
  fail(Exit::usage, "'{}' is not a command; the commands are index, map, pairs and search.", excerpt(name));
}

}  // namespace warpseq::align_score
