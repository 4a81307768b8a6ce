#include <sched.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <map>

#include "simulate.hpp"

namespace warpseq::simulate {
namespace {

unsigned usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? static_cast<unsigned>(CPU_COUNT(&cores)) : 1;
}

void refuse_to_overwrite(const std::string& input, const std::vector<std::string>& outputs) {
  for (const std::string& output : outputs) {
    std::error_code missing;
    if (std::filesystem::equivalent(input, output, missing) ||
        (!output.empty() && std::ranges::count(outputs, output) > 1)) {
      throw Failure(Failure::usage, output + " is named twice.");
    }
  }
}

template <class Enum>
CLI::Option* add_choice(CLI::App& app, const char* flag, Enum& value, std::map<std::string, Enum> names,
                        const char* help) {
  return app
      .add_option_function<std::string>(
          flag, [&value, names](const std::string& name) { value = names.at(name); }, help)
      ->check(CLI::IsMember(names));
}

void add_count(CLI::App& app, const char* flag, std::size_t& value, const char* help) {
  const std::map<std::string, std::size_t> units{{"k", 1000}, {"m", 1'000'000}, {"g", 1'000'000'000}};
  app.add_option(flag, value, help)->transform(CLI::AsNumberWithUnit(units).description("[k|M|G]"));
}

CLI::Option* add_fraction(CLI::App& app, const char* flag, double& value, const char* help) {
  return app.add_option(flag, value, help)->check(CLI::Range(0.0, 1.0));
}

CLI::App& add_command(CLI::App& app, const char* name, const char* help, Common& common, bool compresses = true) {
  CLI::App& command = *app.add_subcommand(name, help);
  command.add_option("--seed", common.seed, "The same seed and options give the same text");
  command.add_option("--threads", common.threads, "Threads; they do not change the output")->check(CLI::Range(1, 4096));
  if (compresses) {
    add_choice(command, "--format", common.format,
               {{"plain", Format::plain}, {"bgzf", Format::bgzf}, {"gzip", Format::gzip}},
               "gzip is one member. By default .gz is BGZF and the rest is plain");
    command.add_option("--level", common.level, "Compression level. For gzip, 1 is ISA-L and 2 to 9 are zlib")
        ->check(CLI::Range(1, 9));
  }
  return command;
}

void add_reads(CLI::App& app, Common& common, ReadOptions& options) {
  CLI::App& command = add_command(app, "reads", "Reads of known origin", common);
  command.add_option("reference", options.reference, "FASTA, plain or gzip")->required();
  command.add_option("-o,--out1", options.out1, "FASTQ, or - for standard output")->required();
  command.add_option("--truth", options.truth, "A table of where each read came from");
  add_count(command, "-n,--count", options.count, "Reads, or pairs");
  add_choice(command, "--platform", options.platform,
             {{"novaseq", Platform::novaseq}, {"hiseq", Platform::hiseq}, {"nanopore", Platform::nanopore}},
             "Binned qualities and poly-G (the default), unbinned qualities, or long reads");
  const auto* length =
      command.add_option("--length", options.length, "Read length; for nanopore the mean, by default 8000")
          ->check(CLI::Range(1, 10'000'000));
  add_fraction(command, "--divergence", options.mutation.substitutions, "Substitutions per base, shared by both mates");
  const auto* indels =
      add_fraction(command, "--indels", options.mutation.indels, "Indels per base; for nanopore by default 0.015");
  command.add_option("--error-scale", options.error_scale, "Miscalls, as a multiple of what the qualities say")
      ->check(CLI::Range(0.0, 1000.0));
  add_fraction(command, "--duplicates", options.duplicates, "Share of reads that repeat an earlier molecule");
  const auto* poly_g = add_fraction(command, "--poly-g", options.poly_g, "Share of NovaSeq reads that go dark early");
  const std::vector<const CLI::Option*> illumina_only{
      command.add_option("-O,--out2", options.out2, "FASTQ of the second mates; makes the reads paired"),
      command.add_option("--insert", options.insert_mean, "Mean insert size")->check(CLI::Range(1.0, 1e7)),
      command.add_option("--insert-deviation", options.insert_deviation, "Its standard deviation")
          ->check(CLI::Range(0.0, 1e7)),
      command.add_option("--lane", options.lane, "The lane in the read names"),
      add_choice(command, "--adapter", options.adapter, {{"truseq", Adapter::truseq}, {"nextera", Adapter::nextera}},
                 "What follows a short insert; TruSeq by default")};
  command.callback([=, &common, &options] {
    if (*poly_g && options.platform != Platform::novaseq)
      throw Failure(Failure::usage, "--poly-g is for --platform novaseq.");
    if (options.platform == Platform::nanopore) {
      for (const CLI::Option* option : illumina_only) {
        if (*option) throw Failure(Failure::usage, option->get_name() + " is not for --platform nanopore.");
      }
      if (!*length) options.length = 8000;
      if (!*indels) options.mutation.indels = 0.015;
    }
    refuse_to_overwrite(options.reference, {options.out1, options.out2, options.truth});
    write_reads(common, options);
  });
}

void add_genome(CLI::App& app, Common& common, GenomeOptions& options) {
  CLI::App& command = add_command(app, "genome", "A random genome with repeats", common);
  command.add_option("-o,--out", options.out, "FASTA, or - for standard output")->required();
  add_count(command, "--length", options.length, "Bases in all");
  command.add_option("--contigs", options.contigs, "Contigs, of equal length")->check(CLI::PositiveNumber);
  add_fraction(command, "--gc", options.gc, "Share of G and C");
  add_fraction(command, "--repeats", options.repeats, "Share of mobile elements, tandem repeats and duplications");
  command.callback([&] { write_genome(common, options); });
}

void add_proteins(CLI::App& app, Common& common, ProteinOptions& options) {
  CLI::App& command = add_command(app, "proteins", "Mutated copies of proteins, or random ones", common);
  auto* source = command.add_option("source", options.source, "FASTA whose proteins are copied in turn");
  command.add_option("-o,--out", options.out, "FASTA, or - for standard output")->required();
  add_count(command, "-n,--count", options.count, "Proteins");
  add_fraction(command, "--divergence", options.mutation.substitutions, "Substitutions per residue")->needs(source);
  add_fraction(command, "--indels", options.mutation.indels, "Indels per residue")->needs(source);
  command.callback([&] {
    refuse_to_overwrite(options.source, {options.out});
    write_proteins(common, options);
  });
}

void add_pairs(CLI::App& app, Common& common, PairOptions& options) {
  CLI::App& command = add_command(app, "pairs", "Random sequences, and a mutated copy of each", common);
  command.add_option("-o,--out1", options.queries, "FASTA of the sequences")->required();
  command.add_option("-O,--out2", options.targets, "FASTA of the copies")->required();
  add_count(command, "-n,--count", options.count, "Pairs");
  command.add_option("--length", options.length, "Of each sequence")->check(CLI::Range(1, 10'000'000));
  command.add_flag("--proteins", options.proteins, "Amino acids instead of bases");
  add_fraction(command, "--divergence", options.mutation.substitutions, "Substitutions per residue");
  add_fraction(command, "--indels", options.mutation.indels, "Indels per residue");
  command.callback([&] {
    refuse_to_overwrite("", {options.queries, options.targets});
    write_pairs(common, options);
  });
}

int run(int argc, char** argv) {
  CLI::App app("Makes seeded inputs for warpseq's tests and benchmarks.", "warpseq-simulate");
  app.footer(
      "Examples:\n  warpseq-simulate genome --length 50M -o genome.fa\n"
      "  warpseq-simulate reads genome.fa -n 1M -o r1.fq.gz -O r2.fq.gz --truth origins.tsv\n"
      "  warpseq-simulate example -o example");
  app.option_defaults()->always_capture_default();
  app.require_subcommand(1);
  Common common;
  common.threads = usable_cores();
  ReadOptions reads;
  GenomeOptions genome;
  ProteinOptions proteins;
  PairOptions pairs;
  std::string folder;
  add_reads(app, common, reads);
  add_genome(app, common, genome);
  add_proteins(app, common, proteins);
  add_pairs(app, common, pairs);
  CLI::App& example =
      add_command(app, "example", "A genome, proteins, profiles, reads and their sample sheet", common, false);
  example.add_option("-o,--out", folder, "Folder")->required();
  example.callback([&] { write_example(common, folder); });
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    throw Failure(Failure::usage, error.what());
  }
  return 0;
}

}  // namespace
}  // namespace warpseq::simulate

int main(int argc, char** argv) {
  try {
    return warpseq::simulate::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "warpseq-simulate: %s\n", error.what());
    const auto* failure = dynamic_cast<const warpseq::simulate::Failure*>(&error);
    return failure != nullptr ? failure->code : 70;
  }
}
