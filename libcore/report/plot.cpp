#include "libcore/report/plot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace warpseq::report {
namespace {

constexpr double kWidth = 520, kHeight = 270, kLeft = 58, kRight = kWidth - 14, kTop = 10, kBottom = kHeight - 42;

// Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
constexpr std::string_view kColours[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#222222", "#e69f00", "#56b4e9"};
constexpr std::string_view kDashes[] = {"none", "7 3", "2 2", "9 3 2 3", "4 4", "12 3", "1 4"};

std::string short_number(double value) {
  if (value >= 1e9) return fmt::format("{:g}G", value / 1e9);
  if (value >= 1e6) return fmt::format("{:g}M", value / 1e6);
  return value >= 1e3 ? fmt::format("{:g}k", value / 1e3) : fmt::format("{:g}", value);
}

/// An axis fitted to its data, between two places on the page.
class Scale {
 public:
  Scale(const Axis& axis, double lowest, double highest, double from, double to, bool round_up)
      : axis_(axis), from_(from), to_(to), low_(axis.lowest.value_or(lowest)), high_(axis.highest.value_or(highest)) {
    if (!std::isfinite(low_)) low_ = 0;
    if (axis.logarithmic) low_ = std::max(low_, 1.0);
    if (!(high_ > low_)) high_ = low_ + 1;
    const double rough = (high_ - low_) / 6, unit = std::pow(10, std::floor(std::log10(rough)));
    step_ = unit * (rough <= unit ? 1 : rough <= 2 * unit ? 2 : rough <= 5 * unit ? 5 : 10);
    if (!round_up) step_ = std::max(step_, 1.0);
    if (round_up && !axis.highest) high_ = std::ceil(high_ / step_) * step_;
  }

  [[nodiscard]] double place(double value) const {
    value = std::clamp(value, low_, high_);
    const double part =
        axis_.logarithmic ? std::log(value / low_) / std::log(high_ / low_) : (value - low_) / (high_ - low_);
    return from_ + part * (to_ - from_);
  }

  [[nodiscard]] std::vector<std::pair<double, std::string>> ticks() const {
    std::vector<std::pair<double, std::string>> ticks;
    if (!axis_.names.empty()) {
      size_t longest = 0;
      for (const std::string& name : axis_.names) longest = std::max(longest, name.size());
      const size_t room = longest <= 4 && to_ > from_ ? 16 : longest <= 7 ? 8 : 5;
      for (size_t index = 0; index < axis_.names.size(); index += (axis_.names.size() + room - 1) / room) {
        ticks.emplace_back(place(static_cast<double>(index)), axis_.names[index]);
      }
      return ticks;
    }
    const double first = std::ceil(axis_.logarithmic ? std::log10(low_) : low_ / step_);
    for (int index = 0;; ++index) {
      const double value = axis_.logarithmic ? std::pow(10, first + index) : (first + index) * step_ + 0.0;
      if (value > high_ * (1 + 1e-9)) return ticks;
      ticks.emplace_back(place(value), short_number(value));
    }
  }

 private:
  const Axis& axis_;
  double from_, to_, low_, high_, step_;
};

std::string frame(const std::string& title, const Axis& x_axis, const Axis& y_axis, const Scale& x, const Scale& y,
                  bool grid) {
  std::string svg =
      fmt::format(R"(<figure><figcaption>{0}</figcaption><svg viewBox="0 0 {1} {2}" role="img" aria-label="{0}">)",
                  escape(title), kWidth, kHeight);
  for (const auto& [at, name] : y.ticks()) {
    if (grid) svg += fmt::format(R"(<path class="grid" d="M{} {:.1f}H{}"/>)", kLeft, at, kRight);
    svg += fmt::format(R"(<text x="{}" y="{:.1f}" text-anchor="end">{}</text>)", kLeft - 6, at + 4, escape(name));
  }
  for (const auto& [at, name] : x.ticks()) {
    svg += fmt::format(
        R"(<path class="axis" d="M{0:.1f} {1}v4"/><text x="{0:.1f}" y="{2}" text-anchor="middle">{3}</text>)", at,
        kBottom, kBottom + 17, escape(name));
  }
  return svg + fmt::format(R"(<path class="axis" d="M{} {}H{}"/><text x="{}" y="{}" text-anchor="middle">{}</text>)"
                           R"svg(<text transform="translate(12 {}) rotate(-90)" text-anchor="middle">{}</text>)svg",
                           kLeft, kBottom, kRight, (kLeft + kRight) / 2, kHeight - 6, escape(x_axis.label),
                           (kTop + kBottom) / 2, escape(y_axis.label));
}

std::string outline(const Series& series, const Scale& x, const Scale& y) {
  std::string path;
  double last = -1;
  const auto add = [&](size_t index, double value) {
    const double at = x.place(series.x[index]);
    if (!std::isfinite(value) || (series.x.size() > 1000 && std::abs(at - last) < 0.5)) return;
    path += fmt::format("{}{:.1f} {:.1f}", path.empty() ? 'M' : 'L', last = at, y.place(value));
  };
  const size_t count = series.x.size();
  for (size_t index = 0; index < count; ++index) {
    if (series.look != Series::Look::bars) {
      add(index, series.y[index]);
    } else if (series.y[index] > 0) {
      const double at = series.x[index];
      const double half = count < 2 ? 0.4 : 0.45 * std::abs(series.x[index + 1 < count ? index + 1 : index - 1] - at);
      const double left = x.place(at - half);
      path += fmt::format("M{:.1f} {}V{:.1f}H{:.1f}V{}z", left, kBottom, y.place(series.y[index]),
                          std::max(x.place(at + half), left + 1), kBottom);
    }
  }
  for (size_t index = series.top.size(); index-- > 0;) add(index, series.top[index]);
  return path;
}

}  // namespace

std::string escape(std::string_view text) {
  std::string safe;
  for (const char letter : text) {
    if (std::string_view("<>&\"'").find(letter) == std::string_view::npos) {
      safe += letter;
    } else {
      safe += fmt::format("&#{};", static_cast<int>(letter));
    }
  }
  return safe;
}

std::string draw(const Plot& plot) {
  double x_low = INFINITY, x_high = -INFINITY, y_high = 0;
  for (const Series& series : plot.series) {
    const double margin = series.look != Series::Look::bars ? 0
                          : series.x.size() < 2             ? 3
                                                            : (series.x[1] - series.x[0]) / 2;
    for (const double value : series.x)
      x_low = std::min(x_low, value - margin), x_high = std::max(x_high, value + margin);
    for (const double value : series.top.empty() ? series.y : series.top) y_high = std::fmax(y_high, value);
  }
  const Scale x(plot.x, x_low, x_high, kLeft, kRight, false), y(plot.y, 0, y_high, kBottom, kTop, true);
  std::string svg = frame(plot.title, plot.x, plot.y, x, y, true), legend;
  size_t lines = 0, bands = 0;
  for (const Series& series : plot.series) {
    const bool is_line = series.look == Series::Look::line;
    const size_t style = series.look == Series::Look::band ? 0 : lines++ % std::size(kColours);
    const double opacity = series.look == Series::Look::band ? 0.14 + 0.14 * static_cast<double>(bands++) : 0.8;
    const std::string paint =
        is_line ? fmt::format(R"(class="line" stroke="{}" stroke-dasharray="{}")", kColours[style], kDashes[style])
                : fmt::format(R"(fill="{}" fill-opacity="{:.2f}")", kColours[style], opacity);
    svg += fmt::format(R"(<path {} d="{}"/>)", paint, outline(series, x, y));
    legend += fmt::format(R"(<span><svg viewBox="0 0 26 10"><path {} d="{}"/></svg>{}</span>)", paint,
                          is_line ? "M0 5H26" : "M0 0H26V10H0z", escape(series.name));
  }
  return svg + "</svg>" + (plot.series.size() > 1 ? "<p class=\"legend\">" + legend + "</p>" : "") + "</figure>";
}

std::string draw(const Heatmap& map) {
  constexpr int kShades = 10;
  const size_t columns = map.x.names.size();
  const Scale x(map.x, -0.5, static_cast<double>(columns) - 0.5, kLeft, kRight, false);
  const Scale y(map.y, -0.5, static_cast<double>(map.rows.size()) - 0.5, kBottom, kTop, false);
  std::string shades[kShades + 1];
  for (size_t row = 0; row < map.rows.size(); ++row) {
    for (size_t column = 0; column < columns; ++column) {
      const int shade =
          static_cast<int>(std::lround(std::clamp(map.rows[row][column] / map.darkest, 0.0, 1.0) * kShades));
      const double left = static_cast<double>(column) - 0.5, bottom = static_cast<double>(row) - 0.5;
      if (shade == 0) continue;
      shades[shade] += fmt::format("M{0:.1f} {1:.2f}H{2:.1f}V{3:.2f}H{0:.1f}z", x.place(left), y.place(bottom),
                                   x.place(left + 1), y.place(bottom + 1));
    }
  }
  std::string svg = frame(map.title, map.x, map.y, x, y, false);
  svg += fmt::format(R"(<path fill="#f3f6f9" d="M{0} {1}H{2}V{3}H{0}z"/>)", kLeft, kTop, kRight, kBottom);
  for (int shade = 1; shade <= kShades; ++shade) {
    svg += fmt::format(R"(<path fill="#08306b" fill-opacity="{:.1f}" d="{}"/>)", 1.0 * shade / kShades, shades[shade]);
  }
  return svg + fmt::format(R"(</svg><p class="legend">{}</p></figure>)", escape(map.scale_label));
}

}  // namespace warpseq::report
