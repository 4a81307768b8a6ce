#include "stages/hmmscan/command.hpp"

#include <algorithm>
#include <limits>

#include "libcore/cli/command_line.hpp"
#include "libcore/cli/fail.hpp"
#include "libcore/cli/main_function.hpp"

namespace warpseq::hmmscan {
namespace {

constexpr double kNoLimit = std::numeric_limits<int>::max();

/// Flags that stand for a change of other options.
struct Switches {
  bool no_alignments = false, no_width = false;
  bool gathering = false, noise = false, trusted = false;
  bool max = false, no_bias = false, no_null2 = false;
  std::string format;
};

void declare_outputs(CommandLine& line, Options& options, Switches& switches) {
  line.group("Output");
  line.add("-o,--output", &options.text,
           "The main text; by default on standard output, unless that is taken or --translate is given")
      .value("FILE");
  if (options.mode == Mode::search) {
    line.add("-A,--alignment", &options.stockholm, "A Stockholm alignment of each profile's included domains")
        .value("FILE");
  }
  line.add("--tblout", &options.table, "A table of hits").value("FILE");
  line.add("--domtblout", &options.domain_table, "A table of domains").value("FILE");
  line.add("--pfamtblout", &options.pfam_table, "Both tables in Pfam's layout").value("FILE");
  line.add("--gff", &options.gff, "The reported domains as GFF3").value("FILE");
  line.add("--counts", &options.counts, "How many included hits and domains each profile has, as TSV").value("FILE");
  line.add("--json", &options.json, "The run's figures and those counts").value("FILE");
  line.add("--acc", &options.prefer_accessions, "Show accessions instead of names in the main text");
  line.add("--noali", &switches.no_alignments, "Leave alignments out of the main text");
  line.add("--notextw", &switches.no_width, "Neither wrap nor cut lines");
  line.add("--textw", &options.text_width, "The width of the main text").range(120, kNoLimit);
}

void declare_thresholds(CommandLine& line, Options& options, Switches& switches) {
  line.group("Thresholds");
  const auto add = [&](const char* by_evalue, const char* by_bits, Threshold& threshold, const std::string& what) {
    line.add(by_evalue, &threshold.evalue, what + " with at most this E-value");
    line.add(by_bits, &threshold.bits, what + " with at least this score, instead");
  };
  add("-E,--evalue", "-T,--score", options.report, "Report hits");
  add("--domE", "--domT", options.report_domain, "Report domains");
  add("--incE", "--incT", options.include, "Include, as significant, hits");
  add("--incdomE", "--incdomT", options.include_domain, "Include domains");
  line.add("--cut_ga", &switches.gathering, "Use each profile's GA (gathering) cutoffs for all four");
  line.add("--cut_nc", &switches.noise, "Use its NC (noise) cutoffs");
  line.add("--cut_tc", &switches.trusted, "Use its TC (trusted) cutoffs");
  line.add("--best-per-region", &options.best_per_region,
           "Of domains whose alignments overlap in a protein, report only the one with the top score");
  line.add("-Z,--search-space", &options.search_space, "The number of comparisons behind E-values");
  line.add("--domZ", &options.domain_space, "The number of hits behind conditional E-values");
}

void declare_search(CommandLine& line, Options& options, Switches& switches) {
  line.group("Filters and scores");
  line.add("--max", &switches.max, "Turn all filters off: a little more sensitive, and far slower");
  line.add("--F1", &options.msv_pvalue, "The greatest P-value that passes the MSV filter").range(0, kNoLimit);
  line.add("--F2", &options.viterbi_pvalue, "The same for the Viterbi filter").range(0, kNoLimit);
  line.add("--F3", &options.forward_pvalue, "The same for the Forward filter").range(0, kNoLimit);
  line.add("--nobias", &switches.no_bias, "Turn the composition filter off");
  line.add("--nonull2", &switches.no_null2, "Do not correct scores for composition");
  line.add("--seed", &options.seed, "For splitting regions into domains; 0 takes an arbitrary one").range(0, kNoLimit);
  line.add(options.mode == Mode::scan ? "--qformat" : "--tformat", &switches.format, "The format of the proteins")
      .one_of({"fasta", "FASTA"});

  line.group("Patterns");
  line.add("--patterns", &options.patterns, "Also find the PROSITE patterns of this prosite.dat").value("FILE");
  line.add("--pattern-table", &options.pattern_table, "Their matches, as TSV; --gff has them too").value("FILE");

  line.group("DNA");
  line.add("--translate", &options.translate, "Search the six frames of contigs or reads (FASTA, FASTQ, BAM)");
  line.add("--min-orf", &options.min_orf, "The fewest residues between two stops that are searched").range(1, 1e6);
  line.add("--genetic-code", &options.genetic_code, "NCBI's number of the translation table");
  line.add("--sample-reads", &options.sample_reads, "Search only this many reads, evenly spaced; 0 is all")
      .range(0, 1e15);
  line.add("--save-orfs", &options.orfs, "Write the translations as FASTA").value("FILE");
}

void refuse_conflicts(const CommandLine& line, Options& options, const Switches& switches) {
  const auto exclude = [&](bool set, const char* one, std::initializer_list<const char*> others) {
    for (const std::string_view other : others) {
      if (set && other != one && line.given(std::string(other))) {
        fail(Exit::usage, "{} and {} cannot be used together.", one, other);
      }
    }
  };
  for (const auto& [one, other] :
       {std::pair{"-E", "-T"}, {"--domE", "--domT"}, {"--incE", "--incT"}, {"--incdomE", "--incdomT"}}) {
    exclude(line.given(one), one, {other});
  }
  for (const auto& [set, name] :
       {std::pair{switches.gathering, "--cut_ga"}, {switches.noise, "--cut_nc"}, {switches.trusted, "--cut_tc"}}) {
    exclude(set, name,
            {"-E", "-T", "--domE", "--domT", "--incE", "--incT", "--incdomE", "--incdomT", "--cut_ga", "--cut_nc",
             "--cut_tc"});
  }
  exclude(switches.max, "--max", {"--F1", "--F2", "--F3", "--nobias"});
  exclude(switches.no_width, "--notextw", {"--textw"});
  for (const char* name : {"--min-orf", "--genetic-code", "--sample-reads", "--save-orfs"}) {
    if (line.given(name) && !options.translate) fail(Exit::usage, "{} needs --translate.", name);
  }
  for (const auto& [value, name] : {std::pair{options.report.evalue, "-E"},
                                    {options.report_domain.evalue, "--domE"},
                                    {options.include.evalue, "--incE"},
                                    {options.include_domain.evalue, "--incdomE"},
                                    {options.search_space.value_or(1), "-Z"},
                                    {options.domain_space.value_or(1), "--domZ"}}) {
    if (!(value > 0)) fail(Exit::usage, "{} must be greater than 0.", name);
  }
}

void apply(const Switches& switches, Options& options) {
  options.show_alignments = !switches.no_alignments;
  if (switches.no_width) options.text_width = 0;
  if (switches.gathering) options.curated = Curated::gathering;
  if (switches.noise) options.curated = Curated::noise;
  if (switches.trusted) options.curated = Curated::trusted;
  if (switches.max) options.msv_pvalue = options.viterbi_pvalue = options.forward_pvalue = 1;
  options.bias_filter = !switches.max && !switches.no_bias;
  options.null2 = !switches.no_null2;

  const std::vector others{options.table, options.domain_table, options.pfam_table, options.stockholm,    options.gff,
                           options.json,  options.counts,       options.orfs,       options.pattern_table};
  const auto is = [](std::string_view name) { return [name](const std::string& path) { return path == name; }; };
  if (options.text == "/dev/null") {
    // This is how HMMER's users ask for tables alone.
    options.text.clear();
  } else if (!options.text.empty() || std::ranges::any_of(others, is("-"))) {
    return;
  } else if (!options.translate) {
    options.text = "-";
  } else if (std::ranges::all_of(others, is(""))) {
    options.domain_table = "-";
  }
}

}  // namespace

int run_command(Mode mode, int argc, char** argv) {
  const auto body = [mode](const std::vector<std::string>& arguments) {
    Options options;
    options.mode = mode;
    Switches switches;
    CommandLine line(program_name(mode),
                     mode == Mode::scan ? "Finds the profile HMMs that match each sequence, as HMMER's hmmscan does."
                                        : "Finds the sequences that match each profile HMM, as HMMER's hmmsearch does.",
                     fmt::format("{0} --cut_ga --domtblout domains.txt -o hits.txt Pfam-A.hmm.gz proteins.faa\n"
                                 "{0} --translate --cut_ga --counts counts.tsv Pfam-A.hmm.gz reads.fq.gz",
                                 program_name(mode)));
    line.add("PROFILES", &options.profiles, "Protein profiles in HMMER3's text format, plain or gzipped").required();
    line.add("SEQUENCES", &options.sequences, "Proteins in FASTA, plain or gzipped; DNA with --translate").required();
    declare_outputs(line, options, switches);
    declare_thresholds(line, options, switches);
    declare_search(line, options, switches);
    line.add_runtime(&options.runtime, "--cpu,--threads");
    if (!line.parse(arguments)) return;
    refuse_conflicts(line, options, switches);
    apply(switches, options);
    run(options);
  };
  return run_main(program_name(mode), argc, argv, body, GpuQueues::usual);
}

}  // namespace warpseq::hmmscan
