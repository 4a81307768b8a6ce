#include "libcore/cli/command_line.hpp"
#include "warpseq/qc.hpp"

namespace warpseq::qc {

std::optional<Options> parse_options(const std::vector<std::string>& arguments) {
  Options options;
  CommandLine line("warpseq-qc", "Reports the quality of reads, with FastQC's modules and flags.",
                   "  warpseq-qc R1.fq.gz R2.fq.gz -o qc\n"
                   "  samtools fastq calls.bam | warpseq-qc stdin:sample1 -o qc");
  line.add("READS", &options.inputs, "FASTQ, FASTA, BAM or CRAM files; - or stdin:NAME is standard input").required();
  line.add("-o,--outdir", &options.output_folder, "Where the reports go; by default, beside each input").value("DIR");
  line.add("-f,--format", &options.format, "Refuse inputs of another kind").one_of({"fastq", "bam", "sam"});
  line.add("--extract", &options.extract, "Also write the zip file's content as a folder");
  bool no_extract = false, quiet = false;
  line.add("--noextract", &no_extract, "Undo --extract");
  line.add("--delete", &options.delete_zip, "With --extract, write no zip file");
  line.add("--casava", &options.casava, "Join NAME_001, NAME_002 and so on, and leave out reads flagged :Y:");
  line.add("--nofilter", &options.no_filter, "With --casava, keep those reads");
  line.add("--nogroup", &options.no_groups, "A row for each position, not for groups of them");
  line.add("--expgroup", &options.exponential_groups, "Groups that widen along the read");
  line.add("--min_length", &options.min_length, "Group positions as if the longest read had at least this length")
      .range(0, 1 << 26);
  line.add("--dup_length", &options.duplicate_length,
           "Bases compared for duplicates; 0 is 50, or all of a read of up to 75")
      .range(0, 1000);
  line.add("-k,--kmers", &options.kmer_length, "Run the Kmer Content module with this length").range(2, 8);
  line.add("-a,--adapters", &options.adapters, "Adapters to look for: a name, a tab and a sequence a line")
      .value("FILE");
  line.add("-c,--contaminants", &options.contaminants, "Sources of overrepresented sequences, in the same form")
      .value("FILE");
  line.add("-l,--limits", &options.limits, "Limits for warnings and failures, as in FastQC's limits.txt").value("FILE");
  line.add_runtime(&options.runtime, "-t,--threads");
  line.add("-q", &quiet, "--quiet");
  line.group("Taken so that FastQC's command lines run");
  std::string needless;
  bool svg = false;
  line.add("--memory,--java,-d,--dir", &needless, "Needless: there is no Java and no temporary file");
  line.add("--svg", &svg, "The plots are always SVG");
  if (!line.parse(arguments)) return std::nullopt;
  options.extract &= !no_extract;
  options.runtime.quiet |= quiet;
  return options;
}

}  // namespace warpseq::qc
