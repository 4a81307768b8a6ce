#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace warpseq {

/// One option's declaration, from which its flag, config key, help and docs row all come.
struct Option {
  using Setter = std::function<void(const std::string&)>;
  /// A `bool` is a flag without a value; a vector may be repeated. What the target holds beforehand is the default.
  using Target = std::variant<bool*, int*, int64_t*, double*, std::string*, std::optional<int>*, std::optional<double>*,
                              std::vector<std::string>*, Setter>;

  /// `all_names` is "-i,--in1", or "READS" for a positional argument.
  Option(std::string all_names, Target destination, std::string description, std::string section);

  /// How the help calls the value: "FILE".
  Option& value(std::string name);
  Option& range(double lowest, double highest);
  Option& one_of(std::vector<std::string> values);
  Option& required();

  [[nodiscard]] bool is_switch() const { return std::holds_alternative<bool*>(target); }
  [[nodiscard]] bool is_positional() const { return !names.front().starts_with('-'); }
  [[nodiscard]] bool takes_many() const { return std::holds_alternative<std::vector<std::string>*>(target); }
  /// Checks what the user gave under `name`, and stores it in the target. Throws `Exit::usage`.
  void set(const std::string& name, std::vector<std::string> values) const;

  std::vector<std::string> names;
  Target target;
  std::string help;
  std::string group;
  std::string value_name;
  std::string default_text;
  std::optional<std::pair<double, double>> bounds;
  std::vector<std::string> allowed;
  bool is_required = false;
};

}  // namespace warpseq
