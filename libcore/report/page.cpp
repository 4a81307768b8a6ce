#include "libcore/report/page.hpp"

#include <fmt/format.h>

#include "warpseq/runtime_options.hpp"

namespace warpseq::report {
namespace {

constexpr std::string_view kStyle = R"(
*{box-sizing:border-box;print-color-adjust:exact;-webkit-print-color-adjust:exact}
body{font:15px/1.45 system-ui,sans-serif;color:#1c2530;background:#fff;max-width:1120px;margin:0 auto;padding:24px}
h1{font-size:24px;margin:0}h2{font-size:18px;margin:0}h1,header p,li,td,footer{overflow-wrap:anywhere}
header p,section>p,footer,.legend{color:#4f5b68;margin:2px 0 8px}
main,section.wide{display:grid;grid-template-columns:1fr 1fr;column-gap:32px;align-content:start}
main>*,section.wide>h2,section.wide>p{grid-column:1/-1}main>.narrow{grid-column:auto}
section{border-top:1px solid #d9dfe6;padding:14px 0 10px;break-inside:avoid;min-width:0}
.pass{--ink:#005a8d;--tint:#e6f2fa}.warn{--ink:#7a5200;--tint:#fdf3d8}.fail{--ink:#a33a00;--tint:#fce8dc}
.verdict{background:var(--tint);border-left:6px solid var(--ink);border-radius:4px;padding:14px 18px;margin:12px 0}
.verdict h2{font-size:20px;color:var(--ink)}.verdict ul{margin:6px 0 0;padding-left:20px}
.grade{font-size:13px;color:var(--ink);background:var(--tint);border-radius:10px;padding:2px 10px;margin-left:10px;
white-space:nowrap;vertical-align:2px}
.figures{display:flex;flex-wrap:wrap;gap:8px 40px;margin:6px 0 18px}.figures dt{color:#4f5b68;font-size:13px}
.figures dd{margin:0;font-size:23px;font-weight:600}
figure{margin:4px 0 8px;break-inside:avoid}figcaption{font-weight:600;font-size:14px}figure>svg{width:100%;display:block}
svg text{font-size:11.5px;fill:#4f5b68}.grid{stroke:#e6eaef}.axis{stroke:#8793a0}
.line{fill:none;stroke-width:1.8;stroke-linejoin:round}
.legend{font-size:13px;text-align:center}.legend span{margin:0 7px;display:inline-block}
.legend svg{width:26px;height:10px;margin-right:5px}
table{border-collapse:collapse;width:100%;margin:4px 0 10px;font-size:14px;font-variant-numeric:tabular-nums;align-self:start}
table:only-of-type:last-child:nth-child(3){grid-column:1/-1}
th,td{text-align:right;padding:4px 0 4px 14px;border-bottom:1px solid #e6eaef}td+td{overflow-wrap:normal}
th:first-child,td:first-child{text-align:left;padding-left:0}
footer{font-size:13px;border-top:1px solid #d9dfe6;padding-top:10px}
@media screen and (max-width:760px){main,section.wide{display:block}}
@media print{body{font-size:12px;padding:0}table{font-size:11px}.figures dd{font-size:17px}}
)";

constexpr std::string_view kGradeNames[] = {"pass", "warn", "fail"};
constexpr std::string_view kGradeBadges[] = {"&#10003; pass", "! warning", "&#10005; fail"};

}  // namespace

Page::Page(std::string_view title, std::string_view subtitle)
    : html_(fmt::format(
          R"(<!DOCTYPE html><html lang="en"><head><meta charset="utf-8">)"
          R"(<meta name="viewport" content="width=device-width,initial-scale=1">)"
          "<title>{0}</title><style>{1}</style></head>\n<body><header><h1>{0}</h1><p>{2}</p></header><main>\n",
          escape(title), kStyle, escape(subtitle))) {}

void Page::verdict(Grade grade, std::string_view headline, const std::vector<std::string>& findings) {
  html_ +=
      fmt::format(R"(<div class="verdict {}"><h2>{}</h2><ul>)", kGradeNames[static_cast<int>(grade)], escape(headline));
  for (const std::string& finding : findings) html_ += "<li>" + escape(finding) + "</li>";
  html_ += "</ul></div>\n";
}

void Page::figures(const std::vector<std::pair<std::string, std::string>>& values) {
  html_ += R"(<dl class="figures">)";
  for (const auto& [label, value] : values)
    html_ += fmt::format("<div><dt>{}</dt><dd>{}</dd></div>", escape(label), escape(value));
  html_ += "</dl>\n";
}

void Page::section(std::string_view title, std::string_view explanation, std::optional<Grade> grade, bool narrow) {
  if (std::exchange(in_section_, true)) html_ += "</section>\n";
  html_ += fmt::format(R"(<section class="{}"><h2>{})", narrow ? "narrow" : "wide", escape(title));
  if (grade) {
    const auto index = static_cast<int>(*grade);
    html_ += fmt::format(R"(<span class="grade {}">{}</span>)", kGradeNames[index], kGradeBadges[index]);
  }
  html_ += "</h2><p>" + escape(explanation) + "</p>";
}

void Page::table(const Row& heads, const std::vector<Row>& rows) {
  html_ += "<table><tr>";
  for (const std::string& head : heads) html_ += "<th>" + escape(head) + "</th>";
  for (const Row& row : rows) {
    html_ += "</tr><tr>";
    for (const std::string& cell : row) html_ += "<td>" + escape(cell) + "</td>";
  }
  html_ += "</tr></table>";
}

std::string Page::finish(std::string_view command_line, std::string_view device) {
  return html_ + fmt::format("{}</main><footer>warpseq {}, on the {}<br><code>{}</code></footer></body></html>\n",
                             in_section_ ? "</section>" : "", version(), escape(device), escape(command_line));
}

std::string percent(double fraction) {
  const double margin = std::min(fraction, 1 - fraction);
  if (fraction > 0 && fraction < 1e-4) return "<0.01%";
  return fmt::format("{:.{}f}%", 100 * fraction, margin <= 0 ? 0 : margin < 1e-3 ? 2 : 1);
}

std::string base_count(uint64_t bases) {
  auto value = static_cast<double>(bases);
  for (const char* unit : {"b", "kb", "Mb", "Gb"}) {
    if (value < 999.5) return fmt::format("{:.3g} {}", value, unit);
    value /= 1000;
  }
  return fmt::format("{:.2f} Tb", value);
}

Axis cycle_axis(const CycleTable& table) {
  return {"Position in read", 1, stats::first_cycle_of_bin(table.bins()), table.bins() > stats::kExactCycles};
}

Plot base_content_plot(std::string title, const CycleTable& table) {
  Plot plot{std::move(title), cycle_axis(table), {"% of bases"}, {}};
  for (const char base : {'A', 'T', 'C', 'G', 'N'}) {
    plot.series.push_back({{base}, table.positions(), table.curve(CycleTable::count_of(base), stats::kBases, 100)});
  }
  return plot;
}

}  // namespace warpseq::report
