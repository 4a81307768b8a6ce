#include "libcore/report/json.hpp"
#include "stages/qc/reports.hpp"

namespace warpseq::qc {
namespace {

using report::CycleTable;
using report::Json;
using report::rounded;

Json per_cycle(const Sample& sample) {
  const CycleTable& cycles = sample.counts.cycles;
  Json json;
  for (int bin = 0; bin < cycles.bins(); ++bin) {
    json["position"].push_back(stats::first_cycle_of_bin(bin) + 1);
    json["bases"].push_back(cycles.at(bin, stats::kBases));
    for (const char base : {'A', 'C', 'G', 'T', 'N'})
      json[std::string{base}].push_back(cycles.at(bin, CycleTable::count_of(base)));
    const double mean = report::share(cycles.at(bin, stats::kQualitySum), cycles.at(bin, stats::kBases));
    if (sample.counts.has_qualities) json["mean_quality"].push_back(rounded(mean - sample.summary.quality_shift));
  }
  return json;
}

Json per_read(const Sample& sample) {
  Json json;
  for (const auto& [length, reads] : sample.counts.by_length) {
    json["length"]["length"].push_back(length);
    json["length"]["reads"].push_back(reads);
  }
  for (int quality = 0; quality < stats::kQualityLevels && sample.counts.has_qualities; ++quality) {
    if (sample.counts.by_mean_quality[quality] == 0) continue;
    json["mean_quality"]["quality"].push_back(quality - sample.summary.quality_shift);
    json["mean_quality"]["reads"].push_back(sample.counts.by_mean_quality[quality]);
  }
  return json;
}

Json module_json(const Module& module) {
  Json json;
  json["grade"] = grade_name(module.grade);
  for (const auto& [name, value] : module.figures) json[name] = rounded(value);
  for (size_t column = 0; column < module.columns.size(); ++column) {
    Json& values = json["table"][module.columns[column]];
    for (const Row& row : module.rows) {
      const auto* number = std::get_if<double>(&row[column]);
      values.push_back(number != nullptr ? Json(rounded(*number))
                                         : std::visit([](const auto& value) { return Json(value); }, row[column]));
    }
  }
  return json;
}

}  // namespace

std::string as_utf8(const std::string& name) { return Json::parse(report::to_text(name)); }

std::string json_report(const Sample& sample, const Modules& modules, const std::string& device) {
  const Summary& summary = sample.summary;
  Json json;
  json["warpseq_version"] = version();
  json["file"] = summary.file_name;
  Json& totals = json["summary"];
  totals["reads"] = summary.reads;
  totals["bases"] = summary.bases;
  totals["min_length"] = summary.min_length;
  totals["max_length"] = summary.max_length;
  totals["mean_length"] = rounded(report::share(summary.bases, summary.reads));
  totals["n50"] = summary.n50;
  totals["gc_content"] = rounded(summary.gc);
  totals["encoding"] = summary.encoding;
  if (sample.counts.has_qualities) {
    totals["mean_quality"] = rounded(summary.mean_quality);
    totals["q20_bases"] = summary.q20_bases;
    totals["q30_bases"] = summary.q30_bases;
  }
  json["per_cycle"] = per_cycle(sample);
  json["per_read"] = per_read(sample);
  for (const Module& module : modules) json["modules"][module.name] = module_json(module);
  json["device"] = device;
  json["command"] = sample.options.runtime.command_line;
  return report::to_text(json);
}

}  // namespace warpseq::qc
