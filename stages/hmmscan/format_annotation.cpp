// GFF3, the tables of counts and of pattern matches, and the JSON report.

#include <algorithm>
#include <nlohmann/json.hpp>

#include "stages/hmmscan/command.hpp"
#include "stages/hmmscan/formats.hpp"

namespace warpseq::hmmscan {
namespace {

template <class IsPlain>
std::string percent_encoded(std::string_view text, IsPlain is_plain) {
  std::string encoded;
  for (const unsigned char letter : text) {
    if (is_plain(letter)) {
      encoded += static_cast<char>(letter);
    } else {
      print(encoded, "%{:02X}", letter);
    }
  }
  return encoded;
}

std::string gff_name(std::string_view name) {
  return percent_encoded(name, [](unsigned char letter) {
    return (letter < 128 && std::isalnum(letter) != 0) ||
           std::string_view(".:^*$@!+_?-|").find(static_cast<char>(letter)) != std::string_view::npos;
  });
}

std::string gff_value(std::string_view value) {
  return percent_encoded(value, [](unsigned char letter) {
    return letter >= ' ' && letter < 127 &&
           std::string_view("%;=&,").find(static_cast<char>(letter)) == std::string_view::npos;
  });
}

/// Starts a feature's line, up to its attributes, for residues `from` to `to`. A translation is placed on its DNA.
void start_feature(std::string& out, const Sequence& sequence, const char* type, int from, int to,
                   std::string_view score, const Label& source) {
  const bool translated = sequence.frame.strand != 0;
  const auto [first, last] = translated ? sequence.frame.bases(from, to) : std::pair<int64_t, int64_t>(from, to);
  print(out, "{}\twarpseq\t{}\t{}\t{}\t{}\t{}\t.\tName={}", gff_name(sequence.source()), type, std::min(first, last),
        std::max(first, last), score, translated ? sequence.frame.sign() : '.', gff_value(source.name));
  if (!source.accession.empty()) print(out, ";accession={}", gff_value(source.accession));
  if (!source.description.empty()) print(out, ";Note={}", gff_value(source.description));
}

}  // namespace

void append_gff(std::string& out, const Query& query) {
  for (const Hit* hit : query.hits) {
    for (const Domain& domain : hit->domains) {
      if (!domain.score.reported) continue;
      start_feature(out, hit->sequence, "protein_hmm_match", domain.from, domain.to,
                    fmt::format("{:.1f}", domain.score.bits), Label(*hit->profile));
      print(out, ";Target={} {} {};evalue={:.2g};included={}\n", gff_value(hit->profile->name), domain.node_from,
            domain.node_to, domain.score.evalue(query.space), domain.score.included);
    }
  }
}

void append_pattern_row(std::string& out, const Sequence& sequence, const Label& pattern, int from,
                        Span<const uint8_t> codes) {
  print(out, "{}\t{}\t{}\t{}\t{}\t", sequence.name, one_line({std::string(pattern.name)}),
        or_dash(one_line({std::string(pattern.accession)})), from, from + codes.size() - 1);
  append_residues(out, codes);
  print(out, "\t{}\n", or_dash(one_line({std::string(pattern.description)})));
}

void append_pattern_feature(std::string& out, const Sequence& sequence, const Label& pattern, int from, int to) {
  start_feature(out, sequence, "polypeptide_motif", from, to, ".", pattern);
  out += '\n';
}

std::string count_table(const Profiles& profiles, const std::vector<ProfileCount>& counts) {
  std::string table = "profile\taccession\thits\tdomains\tdescription\n";
  for (size_t index = 0; index < profiles.size(); ++index) {
    const Profile& profile = profiles[index];
    print(table, "{}\t{}\t{}\t{}\t{}\n", profile.name, or_dash(profile.accession), counts[index].hits,
          counts[index].domains, or_dash(one_line({profile.description})));
  }
  return table;
}

std::string json_report(const Options& options, const Result& result, const std::string& device,
                        const Profiles& profiles, const std::vector<ProfileCount>& counts) {
  using Json = nlohmann::ordered_json;
  Json report{{"program", program_name(options.mode)},
              {"version", version()},
              {"command", options.runtime.command_line},
              {"device", device},
              {"profiles", result.profiles},
              {"nodes", result.nodes},
              {"sequences", result.sequences},
              {"residues", result.residues},
              {"hits", result.hits},
              {"domains", result.domains}};
  if (options.translate) {
    report["reads"] = result.reads;
    report["sampled_reads"] = result.sampled_reads;
  }
  if (!options.patterns.empty()) {
    report["patterns"] = result.patterns;
    report["pattern_matches"] = result.pattern_matches;
  }
  Json& rows = report["counts"] = Json::array();
  for (size_t index = 0; index < profiles.size(); ++index) {
    if (counts[index].hits == 0) continue;
    rows.push_back({{"profile", profiles[index].name},
                    {"accession", profiles[index].accession},
                    {"description", profiles[index].description},
                    {"hits", counts[index].hits},
                    {"domains", counts[index].domains}});
  }
  return report.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace warpseq::hmmscan
