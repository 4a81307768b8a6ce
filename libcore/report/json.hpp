#pragma once

#include <cmath>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

namespace warpseq::report {

using Json = nlohmann::ordered_json;

/// Rounded to six decimals, which keeps curves short.
inline double rounded(double value) { return std::round(value * 1e6) / 1e6; }

inline Json rounded(std::vector<double> values) {
  for (double& value : values) value = rounded(value);
  return values;
}

/// Bytes of a file's name that are not UTF-8 become U+FFFD.
inline std::string to_text(const Json& json) {
  return json.dump(1, '\t', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace warpseq::report
