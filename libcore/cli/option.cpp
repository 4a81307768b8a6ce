#include "libcore/cli/option.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <sstream>

#include "libcore/cli/fail.hpp"
#include "libcore/io/text.hpp"

namespace warpseq {
namespace {

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};

bool parse_switch(const std::string& name, const std::string& text) {
  const std::string word = in_lower_case(text);
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  fail(Exit::usage, "{} takes true or false, not '{}'.", name, excerpt(text));
}

template <class Number>
Number parse_number(const Option& option, const std::string& name, const std::string& text) {
  Number number{};
  const char* const end = text.data() + text.size();
  const auto [stop, status] = std::from_chars(text.data() + (text.starts_with('+') ? 1 : 0), end, number);
  const auto value = static_cast<double>(number);
  if (status != std::errc() || stop != end || !std::isfinite(value)) {
    fail(Exit::usage, "{} takes a {}number, not '{}'.", name, std::is_integral_v<Number> ? "whole " : "",
         excerpt(text));
  }
  if (option.bounds && (value < option.bounds->first || value > option.bounds->second)) {
    fail(Exit::usage, "{} must lie between {} and {}, not {}.", name, option.bounds->first, option.bounds->second,
         text);
  }
  return number;
}

}  // namespace

Option::Option(std::string all_names, Target destination, std::string description, std::string section)
    : target(std::move(destination)), help(std::move(description)), group(std::move(section)) {
  std::istringstream list(std::move(all_names));
  for (std::string one; std::getline(list, one, ',');) names.push_back(one);
  std::visit(Overloaded{
                 [](bool*) {},
                 [&](std::string* text) { value_name = "TEXT", default_text = *text; },
                 [&]<class Number>(Number* number) { value_name = "N", default_text = fmt::to_string(*number); },
                 [&]<class Number>(std::optional<Number>*) { value_name = "N"; },
                 [&](std::vector<std::string>*) { value_name = "TEXT"; },
                 [&](const Setter&) { value_name = "TEXT"; },
             },
             target);
}

Option& Option::value(std::string name) {
  value_name = std::move(name);
  return *this;
}

Option& Option::range(double lowest, double highest) {
  bounds = {lowest, highest};
  return *this;
}

Option& Option::one_of(std::vector<std::string> values) {
  allowed = std::move(values);
  value_name = fmt::to_string(fmt::join(allowed, "|"));
  return *this;
}

Option& Option::required() {
  is_required = true;
  return *this;
}

void Option::set(const std::string& name, std::vector<std::string> values) const {
  for (std::string& text : values) {
    if (allowed.empty()) break;
    const auto match = std::ranges::find(allowed, in_lower_case(text), in_lower_case);
    if (match == allowed.end())
      fail(Exit::usage, "{} takes {}, not '{}'.", name, fmt::join(allowed, ", "), excerpt(text));
    text = *match;
  }
  if (!takes_many() && values.size() != 1) fail(Exit::usage, "{} takes one value, but got {}.", name, values.size());
  std::visit(
      Overloaded{
          [&](bool* on) { *on = parse_switch(name, values[0]); },
          [&](std::string* text) { *text = values[0]; },
          [&]<class Number>(Number* number) { *number = parse_number<Number>(*this, name, values[0]); },
          [&]<class Number>(std::optional<Number>* number) { *number = parse_number<Number>(*this, name, values[0]); },
          [&](std::vector<std::string>* texts) { *texts = values; },
          [&](const Setter& setter) { setter(values[0]); },
      },
      target);
}

}  // namespace warpseq
