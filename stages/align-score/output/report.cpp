#include "stages/align-score/output/report.hpp"

#include <nlohmann/json.hpp>

#include "libcore/cli/fail.hpp"

namespace warpseq::align_score {
namespace {

double ratio(uint64_t part, uint64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

/// Rounded as samtools does, in single precision.
std::string percent(uint64_t part, uint64_t whole) {
  return whole == 0 ? "N/A" : fmt::format("{:.2f}%", 100.0 * (static_cast<float>(part) / static_cast<float>(whole)));
}

}  // namespace

std::string json_report(const MapResult& result, const std::string& command_line) {
  using Json = nlohmann::ordered_json;
  Json lanes = Json::array(), contigs = Json::array();
  for (const LaneResult& lane : result.lanes) {
    Json inserts;
    if (const auto& size = lane.insert_size) {
      inserts = {{"mean", size->mean}, {"deviation", size->deviation}, {"low", size->low}, {"high", size->high}};
    }
    lanes.push_back({{"read_group", lane.read_group}, {"reads", lane.reads}, {"insert_size", inserts}});
  }
  uint64_t length = 0, covering = 0;
  for (const ContigResult& contig : result.contigs) {
    length += contig.length;
    covering += contig.aligned_bases;
    contigs.push_back({{"name", contig.name},
                       {"length", contig.length},
                       {"reads", contig.reads},
                       {"aligned_bases", contig.aligned_bases},
                       {"mean_depth", ratio(contig.aligned_bases, contig.length)}});
  }
  const Json summary = {{"reads", result.reads},
                        {"bases", result.bases},
                        {"paired", result.paired},
                        {"mapped", result.mapped},
                        {"mapped_rate", ratio(result.mapped, result.reads)},
                        {"properly_paired", result.properly_paired},
                        {"singletons", result.singletons},
                        {"mate_on_other_contig", result.mate_on_other_contig},
                        {"supplementary_records", result.supplementary_records},
                        {"duplicates", result.duplicates},
                        {"duplicate_rate", ratio(result.duplicates, result.mapped)},
                        {"aligned_bases", result.aligned_bases},
                        {"error_rate", ratio(result.edits, result.aligned_bases)},
                        {"mean_depth", ratio(covering, length)}};
  const Json report = {{"program", "warpseq-align-score"},
                       {"version", version()},
                       {"command", command_line},
                       {"device", result.device},
                       {"summary", summary},
                       {"reads_at_mapping_quality", result.reads_at_quality},
                       {"lanes", lanes},
                       {"contigs", contigs}};
  return report.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string flagstat_report(const MapResult& result) {
  std::string text;
  const auto add = [&text](uint64_t count, std::string_view label) {
    text += fmt::format("{} + 0 {}\n", count, label);
  };
  const auto add_share = [&](uint64_t count, uint64_t whole, std::string_view label) {
    add(count, fmt::format("{} ({} : N/A)", label, percent(count, whole)));
  };
  const uint64_t records = result.reads + result.supplementary_records;
  add(records, "in total (QC-passed reads + QC-failed reads)");
  add(result.reads, "primary");
  add(0, "secondary");
  add(result.supplementary_records, "supplementary");
  add(result.duplicates, "duplicates");
  add(result.duplicates, "primary duplicates");
  add_share(result.mapped + result.supplementary_records, records, "mapped");
  add_share(result.mapped, result.reads, "primary mapped");
  add(result.paired, "paired in sequencing");
  add(result.paired / 2, "read1");
  add(result.paired / 2, "read2");
  add_share(result.properly_paired, result.paired, "properly paired");
  add(result.with_mate_mapped, "with itself and mate mapped");
  add_share(result.singletons, result.paired, "singletons");
  add(result.mate_on_other_contig, "with mate mapped to a different chr");
  add(result.mate_on_other_contig_quality_5, "with mate mapped to a different chr (mapQ>=5)");
  return text;
}

std::string summary_line(const MapResult& result, double seconds) {
  std::string line = fmt::format("mapped {} of {} reads", with_commas(result.mapped), with_commas(result.reads));
  if (result.reads > 0) line += fmt::format(" ({})", percent(result.mapped, result.reads));
  if (result.paired > 0) line += fmt::format(", {} in proper pairs", percent(result.properly_paired, result.paired));
  if (result.duplicates > 0) line += fmt::format(", {} duplicates", percent(result.duplicates, result.mapped));
  return line + fmt::format(", in {:.1f} s", seconds);
}

}  // namespace warpseq::align_score
