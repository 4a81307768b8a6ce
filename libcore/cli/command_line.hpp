#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "warpseq/runtime_options.hpp"

namespace YAML {
class Node;
}

namespace warpseq {

/// One option's declaration, from which its flag, config key, help and docs row all come.
struct Option {
  /// A `bool` is a flag without a value; a vector may be repeated. What the target holds beforehand is the default.
  using Target = std::variant<bool*, int*, int64_t*, double*, std::string*, std::optional<int>*, std::optional<double>*,
                              std::vector<std::string>*, std::function<void(const std::string&)>>;

  std::string names;  ///< "-i,--in1", or "READS" for a positional argument
  Target target;
  std::string help;
  std::string group;
  std::string value_name;
  std::string default_text;
  std::optional<std::pair<double, double>> bounds;
  std::vector<std::string> allowed;
  bool is_required = false;

  /// How the help calls the value: "FILE".
  Option& value(std::string name);
  Option& range(double lowest, double highest);
  Option& one_of(std::vector<std::string> values);
  Option& required();
};

/// A command's options. Each long flag is also a key of the `--config` file, with '-' and '_' alike; flags win.
class CommandLine {
 public:
  /// `name` is "warpseq-trim" or "warpseq-align-score map"; `examples` closes the help.
  CommandLine(std::string name, std::string purpose, std::string examples);

  /// Starts a section of the help.
  void group(std::string title);
  Option& add(std::string names, Option::Target target, std::string help);

  /// An option whose values name the members of an enum.
  template <class Enum>
  Option& add_choice(std::string names, Enum* target, std::vector<std::pair<std::string, Enum>> choices,
                     std::string help) {
    const auto set = [target, choices](const std::string& given) {
      for (const auto& [word, choice] : choices) {
        if (word == given) *target = choice;
      }
    };
    Option& option = add(std::move(names), set, std::move(help));
    for (const auto& [word, choice] : choices) {
      option.allowed.push_back(word);
      if (choice == *target) option.default_text = word;
    }
    return option;
  }

  /// Adds --device, --gpus, --threads, --batch-size and --quiet. `thread_names` may add a peer's: "-w,--thread,--threads".
  void add_runtime(RuntimeOptions* runtime, const std::string& thread_names = "--threads");
  /// A config key with a list or map for its value. `read` runs before the flags are applied.
  void add_config_section(std::string key, std::function<void(const YAML::Node&)> read);

  /// Fills the targets; `arguments` lacks the program's name. Returns false if it printed the help or the version
  /// instead, or for --help-table the Markdown table of the docs. Throws `Error`.
  bool parse(const std::vector<std::string>& arguments);
  /// Whether the command line or the config file set the option with this name, such as "--in1".
  [[nodiscard]] bool given(const std::string& name) const;

 private:
  void read_config(const std::string& path);
  [[nodiscard]] std::string help_table() const;

  std::string name_, purpose_, examples_, group_ = "Options";
  std::vector<std::unique_ptr<Option>> options_;
  std::vector<std::pair<std::string, std::function<void(const YAML::Node&)>>> sections_;
  std::vector<const Option*> given_;
  RuntimeOptions* runtime_ = nullptr;
};

/// Refuses an unknown key of a config file, naming the nearest of `known`.
[[noreturn]] void fail_unknown_key(const std::string& key, const std::vector<std::string>& known);

}  // namespace warpseq
