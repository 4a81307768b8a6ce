#include "stages/trim/plan.hpp"

#include <algorithm>
#include <cmath>

#include "libcore/cli/fail.hpp"
#include "libcore/cli/option.hpp"
#include "libcore/io/text_reader.hpp"
#include "libcore/report/kits.hpp"

namespace warpseq::trim {
namespace {

constexpr int kMaxQuality = stats::kQualityLevels - 1;

int parse_integer(const std::string& flag, const std::string& text, int lowest, int highest) {
  int number = 0;
  Option("", &number, "", "").range(lowest, highest).set(flag, {text});
  return number;
}

bool is_given(const std::string& adapter_sequence) { return !adapter_sequence.empty() && adapter_sequence != "auto"; }

MateRules make_mate_rules(const Options& options, int index) {
  const MateOptions &mate = options.mates[index], &first = options.mates[0];
  MateRules rules;
  rules.front = mate.trim_front.value_or(first.trim_front.value_or(0));
  rules.tail = mate.trim_tail.value_or(first.trim_tail.value_or(0));
  for (const std::string& text : mate.cuts) {
    const int bases = parse_integer("--cut", text, -(1 << 20), 1 << 20);
    (bases > 0 ? rules.front : rules.tail) += std::abs(bases);
  }
  if (const int length = mate.max_length.value_or(first.max_length.value_or(0)); length > 0) rules.max_length = length;
  if (const std::string& text = (mate.quality_cutoff.empty() ? first : mate).quality_cutoff; !text.empty()) {
    const size_t comma = text.find(',');
    if (comma != std::string::npos)
      rules.front_cutoff = parse_integer("--quality-cutoff", text.substr(0, comma), 0, kMaxQuality);
    rules.tail_cutoff = parse_integer("--quality-cutoff", text.substr(comma + 1), 0, kMaxQuality);
  }
  const UmiLocation umi = options.names.umi_location;
  if (umi == UmiLocation::per_read || umi == (index == 0 ? UmiLocation::read1 : UmiLocation::read2)) {
    rules.umi_bases = options.names.umi_length + options.names.umi_skip;
  }
  return rules;
}

void set_cuts(const Options& options, const ReadBatch& sample, Rules& rules) {
  const CutOptions& cuts = options.cuts;
  const auto window = [&](const WindowOptions& own) {
    return own.enabled ? Window{own.size.value_or(cuts.window_size), own.quality.value_or(cuts.window_quality)}
                       : Window{};
  };
  for (int mate = 0; mate < 2; ++mate) rules.mates[mate] = make_mate_rules(options, mate);
  rules.cut_front = window(cuts.front);
  rules.cut_tail = window(cuts.tail);
  rules.cut_right = window(cuts.right);
  rules.dark_cycle_cutoff = cuts.nextseq_quality;
  if (cuts.poly_g || (!cuts.no_poly_g && options.preset != Preset::cutadapt && is_two_colour(sample)))
    rules.poly_g = cuts.poly_g_length;
  if (cuts.poly_x) rules.poly_x = cuts.poly_x_length;
  rules.poly_a = cuts.poly_a;
  rules.trim_n = cuts.trim_n;
}

void set_quality_filters(const FilterOptions& given, Preset preset, Filters& filters) {
  // "As much as 0%" drops every read that has any.
  const auto percent = [](double value) { return std::max(value, 1e-9); };
  if (!given.no_quality_filter) {
    if (preset == Preset::fastp) {
      filters.max_low_percent = 40;
      filters.max_n = 5;
    } else if (preset == Preset::metagenome) {
      filters.min_mean_quality = 20;
      filters.min_base_quality = 5;
      filters.low_run = {5, 10};
      if (!given.unqualified_percent) filters.failing_low_percent = 20;
      filters.failing_n_percent = 10;
    }
    if (given.low_quality_percent) filters.max_low_percent = 100;
    if (given.n_percent || given.max_n) filters.max_n = kUnlimited;
    filters.max_low_percent = given.unqualified_percent.value_or(filters.max_low_percent);
    filters.max_n = given.n_bases.value_or(filters.max_n);
    filters.min_mean_quality = given.mean_quality.value_or(filters.min_mean_quality);
  }
  filters.low_quality = given.qualified_quality;
  filters.min_base_quality = given.min_base_quality.value_or(filters.min_base_quality);
  if (given.low_quality_percent) filters.failing_low_percent = percent(*given.low_quality_percent);
  if (given.n_percent) filters.failing_n_percent = percent(*given.n_percent);
  if (given.max_n && *given.max_n < 1) filters.max_n_fraction = *given.max_n;
  if (given.max_n && *given.max_n >= 1) filters.max_n = std::min(filters.max_n, static_cast<int>(*given.max_n));
  if (const std::string& run = given.low_quality_run; !run.empty()) {
    const size_t colon = run.find(':');
    if (colon == std::string::npos)
      fail(Exit::usage, "--low-quality-run takes LEN:Q, such as 5:10, not '{}'.", excerpt(run));
    filters.low_run = {parse_integer("LEN of --low-quality-run", run.substr(0, colon), 0, 1 << 20),
                       parse_integer("Q of --low-quality-run", run.substr(colon + 1), 0, kMaxQuality)};
  }
  if (given.max_expected_errors) {
    filters.max_expected_errors =
        static_cast<int64_t>(std::ceil(std::ldexp(*given.max_expected_errors, kErrorFractionBits)));
    for (int quality = 0; quality <= kMaxQuality; ++quality) {
      filters.error_of_quality[quality] =
          static_cast<int64_t>(std::ldexp(std::pow(10, -quality / 10.0), kErrorFractionBits));
    }
  }
}

Filters make_filters(const FilterOptions& given, Preset preset) {
  Filters filters;
  set_quality_filters(given, preset, filters);
  // fastp never writes an empty read, and cutadapt does.
  filters.min_length = preset == Preset::cutadapt ? 0 : 1;
  if (!given.no_length_filter) {
    filters.min_length = std::max(filters.min_length, given.min_length.value_or(preset == Preset::cutadapt ? 0 : 15));
    if (given.max_length > 0) filters.max_length = *given.max_length;
  }
  filters.max_dimer_length = given.dimer_length.value_or(-1);
  if (given.low_complexity) filters.min_complexity_percent = given.complexity_percent;
  filters.drop_with_adapter = given.discard_trimmed;
  filters.drop_without_adapter = given.discard_untrimmed;
  return filters;
}

void set_fragment_rules(const AdapterOptions& options, const DetectedAdapters& library, Rules& rules) {
  rules.overlap = {options.overlap_length.value_or(rules.overlap.min_length),
                   options.overlap_mismatches.value_or(rules.overlap.max_mismatches),
                   options.overlap_mismatch_percent.value_or(rules.overlap.max_mismatch_percent)};
  const OverlapRule usual;
  FragmentRules& fragment = rules.fragment;
  fragment.adapter_suffices =
      options.gap_overlaps ||
      (rules.overlap.min_length <= usual.min_length && rules.overlap.max_mismatches >= usual.max_mismatches &&
       rules.overlap.max_mismatch_percent >= usual.max_mismatch_percent);
  fragment.overlap_suffices = library.overhangs_are_adapters;
  const auto add_kit = [&](std::string_view first, std::string_view second) {
    constexpr int kBasesPerMismatch = 5;
    Kit& kit = fragment.kits[fragment.kit_count++];
    for (int mate = 0; mate < 2; ++mate) {
      kit.heads[mate] = head_probe(mate == 0 ? first : second, 0);
      kit.heads[mate].max_mismatches = kit.heads[mate].length / kBasesPerMismatch;
    }
  };
  static_assert(std::size(report::kLibraryKits) + 2 <= FragmentRules::kMaxKits);
  if (!library.sequences[0].empty()) add_kit(library.sequences[0], library.sequences[1]);
  for (const report::LibraryKit& kit : report::kLibraryKits) add_kit(kit.adapters[0], kit.adapters[1]);
}

void set_adapters(const Options& options, const ReadBatch& sample, Plan& plan) {
  const AdapterOptions& adapters = options.adapters;
  const bool paired = sample.mate_count == 2, as_fastp = options.preset != Preset::cutadapt;
  const auto& [first, second] = options.mates;
  const bool listed = !adapters.named.empty() || !first.adapters.empty() || !second.adapters.empty();
  const bool detects = !adapters.disabled && (adapters.detect_for_pairs ||
                                              (as_fastp && (paired || (!listed && !is_given(first.adapter_sequence)))));
  if (detects) plan.library = detect_adapters(sample);
  plan.rules.fragment.cut = paired && detects;

  // What the pairs themselves show is the better guide to their overhangs, whatever adapter was given.
  DetectedAdapters overhangs = plan.library;

  std::vector<AdapterSet::Label> fasta;
  if (!adapters.fasta.empty() && !adapters.disabled) fasta = read_adapter_fasta(adapters.fasta);
  for (int mate = 0; mate < sample.mate_count && !adapters.disabled; ++mate) {
    const MateOptions& own = options.mates[mate];
    AdapterSet& set = plan.adapters;
    plan.rules.mates[mate].first_adapter = static_cast<int>(set.adapters.size());
    const std::string& given = (is_given(own.adapter_sequence) || !as_fastp ? own : first).adapter_sequence;
    std::string& sequence = plan.library.sequences[mate];
    if (is_given(given)) {
      sequence = clean_bases(given);
      plan.library.kit.clear();
    }
    if (is_given(given) && !as_fastp) {
      set.add_cutadapt(given, Side::back, adapters);
    } else if (is_given(given) || (!sequence.empty() && (!paired || adapters.detect_for_pairs))) {
      // In a pair a real adapter nearly always comes with an overlap, so a short match without one is chance.
      set.add_fastp({plan.library.kit, sequence}, paired ? 12 : 5, true);
    }
    for (const AdapterSet::Label& label : fasta)
      set.add_fastp(label, fasta.size() > 256 ? 7 : fasta.size() > 16 ? 6 : 5, false);
    for (const NamedAdapter& named : adapters.named) set.add_named(named, adapters);
    static_assert(static_cast<int>(NotedAdapter::Place::anywhere) == static_cast<int>(Side::anywhere));
    for (const auto& [place, notation] : own.adapters) set.add_cutadapt(notation, static_cast<Side>(place), adapters);
    plan.rules.mates[mate].adapter_end = static_cast<int>(set.adapters.size());
    if (overhangs.sequences[mate].empty() && as_fastp) overhangs.sequences[mate] = sequence;
  }
  plan.seeds = make_seed_table(plan.adapters.adapters);
  const bool any_best = std::ranges::count(plan.adapters.adapters, Adapter::Choice::best, &Adapter::choice) > 0;
  plan.rules.adapter_rounds = any_best ? adapters.times : 0;
  plan.cuts_adapters = plan.rules.fragment.cut || !plan.adapters.adapters.empty();
  set_fragment_rules(adapters, overhangs, plan.rules);
}

void read_barcodes(const std::string& path, int mate, std::vector<Barcode>& barcodes) {
  TextReader reader(path);
  while (const std::optional<std::string_view> line = reader.next_line()) {
    const std::string bases = clean_bases(*line);
    if (bases.empty()) continue;
    if (bases.size() > Barcode::kMaxLength || bases.find_first_not_of("ACGTN") != std::string::npos) {
      fail(Exit::bad_input, "{}, line {}: '{}' is not a barcode of up to {} bases.", path, reader.line_number(),
           excerpt(*line), int{Barcode::kMaxLength});
    }
    Barcode& barcode = barcodes.emplace_back(Barcode{static_cast<uint8_t>(mate), static_cast<uint8_t>(bases.size())});
    std::ranges::copy(bases, barcode.bases);
  }
}

format::Style make_style(const Options& options, const ReadBatch& sample) {
  static_assert(static_cast<int>(CropMode::none) == static_cast<int>(format::Crop::none));
  static_assert(static_cast<int>(UmiLocation::per_read) == static_cast<int>(format::UmiPlace::per_read));
  const NameOptions& names = options.names;
  format::Style style;
  style.has_tags = any_header_holds(sample, "\t");
  if (options.adapters.crop_mode == CropMode::mask && any_header_holds(sample, "\tMM:Z:")) {
    fail(Exit::usage, "--crop-mode mask would spoil the reads' base modifications; use trim or softclip.");
  }
  style.mark_trimmed = names.mark_trimmed;
  style.detach_mate_number = names.fix_mgi;
  style.crop = static_cast<format::Crop>(options.adapters.crop_mode);
  style.umi_place = static_cast<format::UmiPlace>(names.umi_location);
  style.umi_length = names.umi_length;
  const std::string lead = names.umi_delimiter + (names.umi_prefix.empty() ? "" : names.umi_prefix + "_");
  if (lead.size() > format::Style::kMaxUmiLead || std::ranges::any_of(lead, [](char letter) { return letter < ' '; })) {
    fail(Exit::usage, "--umi_delim and --umi_prefix take at most {} printable letters together.",
         format::Style::kMaxUmiLead - 1);
  }
  style.umi_lead_length = static_cast<int>(lead.size());
  std::ranges::copy(lead, style.umi_lead);
  return style;
}

}  // namespace

bool Plan::keeps_prefixes() const {
  const auto cuts_front = [](const MateRules& mate) { return mate.umi_bases + mate.front + mate.front_cutoff > 0; };
  return rules.cut_front.size == 0 && !rules.poly_a && !rules.trim_n && !rules.correct &&
         std::ranges::none_of(rules.mates, cuts_front) &&
         std::ranges::all_of(adapters.adapters, [](const Adapter& adapter) { return adapter.side == Side::back; });
}

bool keeps_case(const Options& options) {
  const AdapterOptions& adapters = options.adapters;
  return options.preset == Preset::cutadapt && adapters.named.empty() && adapters.fasta.empty() &&
         !adapters.detect_for_pairs && !options.correct && !options.merge && !options.cuts.poly_g &&
         !options.cuts.poly_x && adapters.crop_mode != CropMode::softclip && adapters.crop_mode != CropMode::lowercase;
}

void check_options(const Options& options, bool paired) {
  const auto refuse_if = [](bool wrong, std::string_view message) {
    if (wrong) fail(Exit::usage, "{}", message);
  };
  const MateOptions& second = options.mates[1];
  const NameOptions& names = options.names;
  const UmiLocation umi = names.umi_location;
  const bool umi_in_reads = umi == UmiLocation::read1 || umi == UmiLocation::read2 || umi == UmiLocation::per_read;
  for (const auto& [given, flag] : {std::pair{options.merge, "--merge"},
                                    {!second.output.empty(), "--out2"},
                                    {!options.files.overlapped_output.empty(), "--overlapped_out"},
                                    {!second.adapters.empty(), "An adapter for read 2"},
                                    {umi == UmiLocation::read2 || umi == UmiLocation::index2, "This --umi_loc"}}) {
    if (given && !paired)
      fail(Exit::usage, "{} needs pairs: give the second mates with --in2, or add --interleaved_in.", flag);
  }
  refuse_if(names.umi && umi == UmiLocation::none, "--umi needs --umi_loc, which says where the UMI is.");
  refuse_if(umi_in_reads && names.umi_length == 0, "a UMI in the reads needs its length, from --umi_len.");
  refuse_if(!umi_in_reads && names.umi_length + names.umi_skip > 0,
            "--umi_len and --umi_skip need a --umi_loc in the reads.");
  refuse_if(options.cuts.poly_g && options.cuts.no_poly_g,
            "--trim_poly_g and --disable_trim_poly_g contradict each other.");
  refuse_if(options.filters.discard_trimmed && options.filters.discard_untrimmed,
            "--discard-trimmed and --discard-untrimmed together would drop every read.");
  refuse_if(!options.merge && (options.include_unmerged || !options.files.merged_output.empty()),
            "--merged_out and --include_unmerged need --merge.");
}

Plan make_plan(const Options& options, const ReadBatch& sample) {
  static_assert(static_cast<int>(FailingMates::first) == static_cast<int>(PairFilter::first));
  Plan plan;
  Rules& rules = plan.rules;
  if (sample.has_qualities && (options.files.phred64 || options.files.quality_base == 64))
    plan.quality_shift = '!' - '@';
  plan.style = make_style(options, sample);
  set_cuts(options, sample, rules);
  set_adapters(options, sample, plan);
  rules.filters = make_filters(options.filters, options.preset);
  rules.pair_filter = static_cast<PairFilter>(options.filters.failing_mates);
  rules.merge = options.merge;
  rules.merge_includes_unmerged = options.include_unmerged;
  rules.correct = sample.mate_count == 2 && (options.correct || options.merge);
  rules.barcode_mismatches = options.filters.barcode_mismatches;
  for (int mate = 0; mate < 2; ++mate) {
    const std::string& path = options.mates[mate].unwanted_barcodes;
    if (!path.empty()) read_barcodes(path, mate, plan.unwanted_barcodes);
  }
  return plan;
}

}  // namespace warpseq::trim
